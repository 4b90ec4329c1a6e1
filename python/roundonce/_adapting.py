"""What the adapters of other libraries' arrays share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._core import Kernel

Shape = tuple[int, ...]


def outputs(kernel: Kernel, out: Any) -> tuple[Any, ...]:
    """The entry of `out` for each result, which is None where a new array is wanted."""
    if out is None:
        return (None,) * kernel.result_count
    entries = out if isinstance(out, tuple) else (out,)
    if len(entries) != kernel.result_count:
        raise ValueError(
            f"the expression has {kernel.result_count} result(s), but `out` has {len(entries)}"
        )
    return entries


def run(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> tuple[Any, ...]:
    """Calls the kernel again, on values that one adapter has unwrapped."""
    results = kernel(
        *values, out=tuple(outs) if any_given(outs) else None, order=order, casting=casting
    )
    return results if isinstance(results, tuple) else (results,)


def any_given(outs: Sequence[Any]) -> bool:
    return any(target is not None for target in outs)


def returned(outs: Sequence[Any], new: Callable[[int], Any]) -> Any:
    """What a call returns: for each result the caller's own object, or else `new` of its index."""
    results = tuple(new(at) if target is None else target for at, target in enumerate(outs))
    return results[0] if len(results) == 1 else results


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float, complex, np.generic))


def shapes_if(kernel: Kernel, values: Sequence[Any], shapes: Sequence[Shape]) -> list[Shape]:
    """The results' shapes, if the arrays among the values had these. It computes nothing."""
    stand_ins = [
        value if is_number(value) else np.broadcast_to(np.zeros((), numpy_dtype(value)), shape)
        for value, shape in zip(values, shapes, strict=True)
    ]
    return [shape for _, shape, _ in kernel._results(stand_ins)]


def numpy_dtype(array: Any) -> np.dtype[Any]:
    dtype = getattr(array, "dtype", None)
    if not isinstance(dtype, np.dtype):
        kind = type(array).__name__
        raise TypeError(f"a {kind} cannot be combined with labelled or masked arrays")
    return dtype
