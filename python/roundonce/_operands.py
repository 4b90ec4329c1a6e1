"""Turns other objects into arrays, and refuses those whose meaning that would lose."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _libraries
from ._adapting import is_number
from ._core import Kernel
from ._labelled import check_alike, is_from, unlabelled
from ._outline import outline

#: The libraries whose arithmetic an adapter reproduces.
_UNDERSTOOD = ("builtins", "numpy", "pandas", "xarray", "dask", "roundonce")
_OPERATORS = ("__add__", "__sub__", "__mul__", "__truediv__")
_NUMBERS = {float, int, bool, complex, np.float64, np.float32, np.int64}
_MAX_DIMENSIONS = 64

#: A name for messages, and a pandas or xarray object.
_Labelled = list[tuple[str, Any]]


def screened(kernel: Kernel, values: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """The operands, each as a number or as an array that an adapter or the kernel takes."""
    for target in outs:
        check_arithmetic("out", target)
    if any(isinstance(value, np.matrix) for value in values):
        _check_matrices(kernel, values)
    named, nested = list(zip(kernel.args, values, strict=True)), _Labelled()
    operands = [
        value if _is_adapted(value) else _converted(name, value, nested) for name, value in named
    ]
    for name, operand in zip(kernel.args, operands, strict=True):
        check_arithmetic(name, operand)
    if nested:
        check_alike([*nested, *(pair for pair in named if _is_labelled(pair[1]))])
    return operands


def summable(values: Sequence[Any]) -> list[Any]:
    """The terms or factors for an accumulator, as NumPy arrays."""
    names, nested = ["terms"] if len(values) == 1 else ["a", "b"], _Labelled()
    arrays = [_converted(name, value, nested) for name, value in zip(names, values, strict=True)]
    check_alike(nested)
    for name, array in zip(names, arrays, strict=True):
        if np.ma.is_masked(array):
            raise TypeError(
                f"`{name}` has masked or missing elements, which a sum does not skip; "
                "fill them or drop them first"
            )
    return list(map(np.asarray, arrays))


@functools.lru_cache(maxsize=256)
def has_own_arithmetic(kind: type) -> bool:
    """Whether its operations may differ from those of its bare numbers, as they do with units."""
    is_array = issubclass(kind, np.ndarray)
    if not is_array and _libraries.is_foreign_type(kind):
        return False
    methods = ["__array_ufunc__", *(_OPERATORS if is_array else ())]
    others = [base for base in kind.__mro__ if base.__module__.partition(".")[0] not in _UNDERSTOOD]
    # A subclass of a pandas or xarray type may mix in helpers from anywhere.
    is_labelled = any(base.__module__.startswith(("pandas", "xarray")) for base in kind.__mro__)
    return not is_labelled and any(name in vars(base) for base in others for name in methods)


def check_arithmetic(name: str, value: Any) -> None:
    kind: type = type(value)
    if has_own_arithmetic(kind):
        raise TypeError(
            f"`{name}` is a {kind.__name__}, whose own arithmetic, such as that of units, would be "
            "lost; pass its plain numbers, as from `np.asarray`, all in units that agree"
        )


def _is_labelled(value: Any) -> bool:
    return is_from("pandas", value) or is_from("xarray", value)


def _is_adapted(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        or _libraries.is_foreign(value)
        or any(is_from(library, value) for library in ("pandas", "xarray", "dask", "roundonce"))
    )


def _converted(name: str, value: Any, labelled: _Labelled, depth: int = 0) -> Any:
    """A number, or a NumPy array that is masked if any part of the value is.

    It adds each labelled part to `labelled`, for the caller to compare.
    """
    check_arithmetic(name, value)
    if is_number(value):
        return value
    if _is_labelled(value):
        labelled.append((name, value))
        value = unlabelled(name, value)
    if is_from("dask", value):
        value = value.compute()
    check_arithmetic(name, value)
    if _libraries.is_foreign(value):
        _libraries.library_of(value).check_convertible(name, value)
    is_nest = isinstance(value, Sequence) and not isinstance(value, (str, bytes, memoryview))
    if is_nest and not holds_only_numbers(value):
        if depth == _MAX_DIMENSIONS:
            raise ValueError(f"a list is nested over the limit of {_MAX_DIMENSIONS} dimensions")
        parts = [
            _converted(f"{name}[{at}]", it, labelled, depth + 1) for at, it in enumerate(value)
        ]
        array = np.asarray(parts) if not any(map(_is_masked_array, parts)) else np.ma.stack(parts)
    else:
        # `__array__` may give a masked array, as that of a netCDF variable does.
        array = np.asanyarray(value)
        check_arithmetic(name, array.data if _is_masked_array(array) else array)
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise TypeError(f"`{name}` is a {type(value).__name__}, and not an array of numbers")
    return array


def _is_masked_array(value: Any) -> bool:
    # Looking at `np.ma` imports it, which a plain list need not wait for.
    is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return is_subclass and isinstance(value, np.ma.MaskedArray)


def holds_only_numbers(items: Sequence[Any]) -> bool:
    """A quick way past long lists and tables, in which there is nothing to check."""
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(items)))
    return kinds <= _NUMBERS


def _check_matrices(kernel: Kernel, values: Sequence[Any]) -> None:
    """Refuses what means something else to an `np.matrix` than to an array."""
    # For each term: the name of a matrix that it depends on, and whether it has several elements.
    matrices: list[str | None] = []
    is_array: list[bool] = []
    for term in outline(kernel)[0]:
        function, arg, operands, reduction = term.function, term.arg, term.operands, term.reduction
        if arg is not None:
            matrices.append(kernel.args[arg] if isinstance(values[arg], np.matrix) else None)
            is_array.append(not is_number(values[arg]))
            continue
        name = next(filter(None, (matrices[at] for at in operands)), None)
        arrays = [is_array[at] for at in operands]
        if name and reduction and reduction.numbers is not None and not reduction.keepdims:
            raise TypeError(
                f"`{name}` is an np.matrix, whose `{function}` would keep both dimensions; "
                "write `keepdims=True`, or pass it through `np.asarray`"
            )
        if name and term.kind == "view" and function != "transpose":
            raise TypeError(
                f"`{name}` is an np.matrix, whose views would keep both dimensions; "
                "pass it through `np.asarray`"
            )
        if name and (function == "*" and all(arrays) or function == "**" and arrays[0]):
            raise TypeError(
                f"`{name}` is an np.matrix, whose `{function}` would be a matrix product; "
                "to work element by element, pass it through `np.asarray`"
            )
        is_single = reduction is not None and reduction.numbers is None
        matrices.append(None if is_single else name)
        is_array.append(any(arrays) and not is_single)
