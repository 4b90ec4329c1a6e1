"""Kernels inside PyTorch's graphs.

Importing this registers the operator `roundonce::evaluate`, which stands for a kernel's call in a
traced graph. Tracing does so by itself, but loading a graph that was saved elsewhere does not.
"""

from . import _operator  # noqa: F401
