channels: [conda-forge]
dependencies: [python=3.12, numpy, ml_dtypes, mpmath, scipy, numexpr, numba, jax, pytorch-cpu, transformers]
