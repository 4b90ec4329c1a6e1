channels: [conda-forge]
dependencies: [python=3.12, numpy, ml_dtypes, numexpr, numba, jax, pytorch-cpu]
