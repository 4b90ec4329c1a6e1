# The libraries that the Python tests use. PyPI's PyTorch would bring gigabytes of CUDA with it.
channels: [conda-forge]
dependencies:
  [python=3.13, pip, numpy=2, ml_dtypes, numexpr=2.14, pandas, xarray, jax, pytorch-cpu=2.10, transformers=5, dask-core, distributed,
   pytest, hypothesis, mpmath, {pip: [expecttest, compressed-tensors==0.21.0]}]
