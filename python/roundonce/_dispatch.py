"""Finds the adapter for a call whose operands are not all plain NumPy arrays and numbers."""

import functools
import importlib
from typing import Any

import numpy as np

from ._adapting import as_plain
from ._core import Kernel

# By the module that defines a type. One that can wrap another's arrays comes before it.
_ADAPTERS = {
    "roundonce._tracer.": "_tracer",
    "xarray.": "_labelled",
    "pandas.": "_labelled",
    "dask.": "_dask",
    "numpy.ma.": "_masked",
}
_RANKED = [*dict.fromkeys(_ADAPTERS.values()), "_dlpack"]


@functools.lru_cache(maxsize=256)
def _rank(kind: type) -> int:
    """The position of a type's adapter, which is past the last if NumPy can read it."""
    modules = [f"{base.__module__}." for base in kind.__mro__]
    for prefix, adapter in _ADAPTERS.items():
        if any(module.startswith(prefix) for module in modules):
            return _RANKED.index(adapter)
    is_foreign = hasattr(kind, "__dlpack__") and not issubclass(kind, np.ndarray)
    return _RANKED.index("_dlpack") if is_foreign else len(_RANKED)


@functools.cache
def _adapter(rank: int) -> Any:
    return importlib.import_module(f".{_RANKED[rank]}", __package__)


def call(kernel: Kernel, values: list[Any], out: Any, order: str, casting: str) -> Any:
    outs = out if isinstance(out, tuple) else (out,)
    rank = min(map(_rank, map(type, (*values, *outs))))
    if rank < len(_RANKED):
        return _adapter(rank).call(kernel, values, out, order, casting)
    return kernel._run(list(map(as_plain, kernel.args, values)), out, order, casting)
