"""Fused array expressions with the same, correctly rounded bits on every machine."""

from . import _functions, _torch_hook
from ._apply import cast, clip, concatenate, einsum
from ._compare import ulp_diff
from ._compile import compile
from ._core import (
    Accumulator,
    DeviceArray,
    Kernel,
    __version__,
    evaluate,
    get_num_threads,
    set_num_threads,
)
from ._functions import *
from ._pandas_engine import install_pandas
from ._tracing import kernel

__all__ = [
    "Accumulator",
    "DeviceArray",
    "Kernel",
    "__version__",
    "cast",
    "clip",
    "compile",
    "concatenate",
    "einsum",
    "evaluate",
    "get_num_threads",
    "install_pandas",
    "kernel",
    "set_num_threads",
    "ulp_diff",
]
__all__ += _functions.__all__

_torch_hook.when_imported("register")
