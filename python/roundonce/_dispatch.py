"""Finds the adapter for a call whose operands are not all plain NumPy arrays and numbers."""

import functools
import importlib
from typing import Any

import numpy as np

from ._core import Kernel
from ._libraries import is_foreign, is_foreign_type
from ._operands import has_own_arithmetic, screened

# By the module that defines a type. One that can wrap another's arrays comes before it.
_ADAPTERS = {
    "roundonce._tracer.": "_tracer",
    "xarray.": "_labelled",
    "pandas.": "_labelled",
    "dask.": "_dask",
    "numpy.ma.": "_masked",
}
_RANKED = [*dict.fromkeys(_ADAPTERS.values()), "_dlpack"]
_FOREIGN, _PLAIN, _UNKNOWN = len(_RANKED) - 1, len(_RANKED), -1


@functools.lru_cache(maxsize=256)
def _rank(kind: type) -> int:
    """The position of a type's adapter, unless it needs none, or must be screened first."""
    if has_own_arithmetic(kind):
        return _UNKNOWN
    modules = [f"{base.__module__}." for base in kind.__mro__]
    for prefix, adapter in _ADAPTERS.items():
        if any(module.startswith(prefix) for module in modules):
            return _RANKED.index(adapter)
    if is_foreign_type(kind):
        return _FOREIGN
    is_plain = issubclass(kind, (np.ndarray, np.generic, int, float, complex)) and not issubclass(
        kind, np.matrix
    )
    return _PLAIN if is_plain else _UNKNOWN


def _screened_rank(value: Any) -> int:
    kind: type = type(value)
    rank = _rank(kind)
    return rank if rank != _UNKNOWN else _FOREIGN if is_foreign(value) else _PLAIN


@functools.cache
def _adapter(rank: int) -> Any:
    return importlib.import_module(f".{_RANKED[rank]}", __package__)


def call(kernel: Kernel, values: list[Any], out: Any, order: str, casting: str) -> Any:
    entries = out if isinstance(out, tuple) else (out,)
    outs = () if out is None else [target for target in entries if target is not None]
    rank = min(map(_rank, map(type, (*values, *outs))), default=_PLAIN)
    if rank == _UNKNOWN:
        values = screened(kernel, values, outs)
        rank = min(map(_screened_rank, (*values, *outs)))
    if rank == _PLAIN:
        return kernel._run(values, out, order, casting)
    return _adapter(rank).call(kernel, values, out, order, casting)
