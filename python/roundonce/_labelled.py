"""Passes pandas and xarray objects to their adapters, which import those libraries."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from ._adapting import outputs
from ._core import Kernel
from ._outline import has_products, has_views

_LIBRARIES = ("pandas", "xarray")


def call(kernel: Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    if has_views(kernel) and any(is_from(name, it) for name in _LIBRARIES for it in values):
        raise TypeError(
            "a subscript or a function such as `roll` would part the values of a pandas or xarray "
            "object from their labels; select with its own methods first, or pass its bare array"
        )
    if has_products(kernel) and any(is_from(name, it) for name in _LIBRARIES for it in values):
        raise TypeError(
            "a matrix product or a convolution would ignore the labels of a pandas or xarray "
            "object; pass its bare array, or sum over a named axis with `dot(a, b, axis)`"
        )
    outs = outputs(kernel, out)
    return _adapter([*values, *outs]).call(kernel, values, outs, order, casting)


def unlabelled(name: str, value: Any) -> Any:
    """The data of a labelled object, masked where it is missing."""
    return _adapter([value]).unlabelled(name, value)


def check_alike(named: Sequence[tuple[str, Any]]) -> None:
    """Checks that these objects have the same labels, if their axes are matched by position."""
    if named:
        _adapter([value for _, value in named]).check_alike(named)


def _adapter(values: Sequence[Any]) -> Any:
    if not any(is_from("xarray", value) for value in values):
        return importlib.import_module("._pandas", __package__)
    if any(is_from("pandas", value) for value in values):
        raise TypeError("pandas and xarray objects cannot be mixed; convert with `to_xarray()`")
    return importlib.import_module("._xarray", __package__)


def is_from(library: str, value: Any) -> bool:
    kind: type = type(value)
    return library in _libraries_of(kind)


@functools.lru_cache(maxsize=256)
def _libraries_of(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)
