"""Pooling and padding."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._plans import FLOATS, working
from .._table import Function, Kind, RefusedOperation, enter

#: For each result along an axis: where its window starts and ends, and the length it counts as.
_Windows = tuple[Tensor, Tensor, Tensor]


def _averages(x: Tensor, axes: Sequence[_Windows], divisor: int | None = None) -> Tensor:
    if x.dtype not in FLOATS:
        raise RefusedOperation(f"the reproducible mode does not average {x.dtype}")
    first, counts = x.ndim - len(axes), torch.tensor(1)
    # One zero at the end of each axis fills up the windows that are short.
    terms = torch.constant_pad_nd(x, [0, 1] * len(axes))
    for at, (starts, ends, lengths) in enumerate(axes):
        places = starts[:, None] + torch.arange(max((ends - starts).tolist(), default=0))
        places = places.where((places >= 0) & (places < ends[:, None]), x.shape[first + at])
        axis = first + 2 * at
        terms = terms.index_select(axis, places.view(-1)).unflatten(axis, places.shape)
        counts = counts[..., None] * lengths
    sums = terms.sum(tuple(range(first + 1, terms.ndim, 2)), dtype=working(x.dtype))
    return (sums / (counts if divisor is None else divisor)).to(x.dtype)


def _avg_pool(
    op: Any,
    count: int,
    x: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Tensor:
    """The exact sum of a window, over its count."""
    shape = op(
        x.detach().to("meta"), size, stride, padding, ceil_mode, counts_padding, divisor
    ).shape
    axes = []
    for axis in range(-count, 0):
        width, step, margin = (it[axis % len(it)] for it in (size, stride or size, padding))
        starts = torch.arange(shape[axis]) * step - margin
        ends = (starts + width).clamp(max=x.shape[axis] + margin)
        inside = ends.clamp(max=x.shape[axis])
        axes.append((starts, inside, ends - starts if counts_padding else inside - starts.clamp(0)))
    return _averages(x, axes, divisor)


def _adaptive_avg_pool(op: Any, count: int, x: Tensor, size: Sequence[int]) -> Tensor:
    """The exact sum of a window, over its count."""
    shape, axes = op(x.detach().to("meta"), size).shape, []
    for length, results in zip(x.shape[-count:], shape[-count:], strict=True):
        edges, results = torch.arange(results + 1) * length, max(results, 1)
        starts, ends = edges[:-1] // results, (edges[1:] + results - 1) // results
        axes.append((starts, ends, ends - starts))
    return _averages(x, axes)


def _gradient(forward: Function, g: Tensor, x: Tensor, *options: Any) -> Any:
    """The gradient of the steps of the operation itself."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros(x.shape, dtype=x.dtype, requires_grad=True)
        y = forward(x, *(options or [g.shape[-forward.args[1] :]]))  # type: ignore[attr-defined]
        return torch.autograd.grad(y, x, g.clone(), create_graph=g.requires_grad)[0]


for _count in (2, 3):
    for _name, _pool in (
        (f"avg_pool{_count}d", _avg_pool),
        (f"_adaptive_avg_pool{_count}d", _adaptive_avg_pool),
    ):
        _forward = functools.partial(_pool, getattr(torch.ops.aten, _name), _count)
        _backward = functools.partial(_gradient, _forward)
        _forward.__doc__, _backward.__doc__ = _pool.__doc__, _gradient.__doc__
        enter(_name, Kind.STEPS, _forward)
        enter(f"{_name}_backward", Kind.STEPS, _backward)

enter(" ".join(f"reflection_pad{n}d replication_pad{n}d" for n in (1, 2, 3)), Kind.STEPS)
