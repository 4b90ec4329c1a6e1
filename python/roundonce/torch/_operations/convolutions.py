"""Convolutions, their transposes and their gradients, all as one exact sum for each result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import roundonce as ro
import torch
from torch import Tensor

from .._plans import expression
from .._table import routine
from .products import check_types


class _Filter(NamedTuple):
    """How a filter moves along each spatial axis."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int


def _each(values: Sequence[int], x: Tensor) -> tuple[int, ...]:
    return tuple(values) * (int(x.ndim - 2) // len(values))


def _filter(x: Tensor, groups: int, *lengths: Sequence[int]) -> _Filter:
    stride, padding, dilation = (_each(it, x) for it in lengths)
    return _Filter(stride, padding, dilation, groups)


_direct = expression(lambda x, weight, bias, moves: ro.conv(x, weight, bias, *moves))


def _cropped(x: Tensor, lengths: Sequence[int]) -> Tensor:
    return x[(..., *map(slice, lengths))].contiguous()


def _transposed(
    x: Tensor, weight: Tensor, bias: Tensor | None, moves: _Filter, lengths: Sequence[int]
) -> Any:
    spans = [(n - 1) * step + 1 for n, step in zip(x.shape[2:], moves.stride, strict=True)]
    spread = x.new_zeros(*x.shape[:2], *spans)
    spread[(..., *(slice(None, None, step) for step in moves.stride))] = x
    margins: list[int] = []
    for axis, taps in enumerate(weight.shape[2:]):
        reach, padding = (taps - 1) * moves.dilation[axis], moves.padding[axis]
        margins[:0] = reach - padding, lengths[axis] + padding - spans[axis]
    flipped = weight.flip(*range(2, x.ndim)).unflatten(0, (moves.groups, -1)).transpose(1, 2)
    by_one = moves._replace(stride=_each([1], x), padding=_each([0], x))
    return _direct(
        torch.constant_pad_nd(spread, margins), flipped.flatten(0, 1), bias, moves=by_one
    )


@routine("convolution _convolution")
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    *_: bool,
) -> Any:
    """`conv(x, weight, add=bias)`. If transposed, `x` has zeros between its elements and the filter
    is flipped."""
    check_types(x, weight, bias)
    moves = _filter(x, groups, stride, padding, dilation)
    if not is_transposed:
        return _direct(x, weight, bias, moves=moves)
    on_meta = x.to("meta"), weight.to("meta"), None
    shape = torch.convolution(*on_meta, *moves[:3], True, output_padding, groups).shape
    return _transposed(x, weight, bias, moves, shape[2:])


def _weight_gradient(x: Tensor, g: Tensor, moves: _Filter, taps: Sequence[int]) -> Tensor:
    by_channel = x.unflatten(1, (moves.groups, -1)).transpose(0, 2).flatten(1, 2)
    swapped = moves._replace(stride=moves.dilation, dilation=moves.stride)
    sums = _direct(by_channel, g.transpose(0, 1), None, moves=swapped)
    return _cropped(sums.transpose(0, 1), taps)


@routine("convolution_backward")
def _convolution_backward(
    g: Tensor,
    x: Tensor,
    weight: Tensor,
    _: Any,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    __: Sequence[int],
    groups: int,
    wanted: Sequence[bool],
) -> Any:
    """Each element of each gradient is its exact sum, rounded once."""
    moves = _filter(x, groups, stride, padding, dilation)
    of_x = of_weight = None
    if wanted[0] and is_transposed:
        of_x = _cropped(_direct(g, weight, None, moves=moves), x.shape[2:])
    elif wanted[0]:
        of_x = _transposed(g, weight, None, moves, x.shape[2:])
    if wanted[1]:
        wide, narrow = (g, x) if is_transposed else (x, g)
        of_weight = _weight_gradient(wide, narrow, moves, weight.shape[2:])
    return of_x, of_weight, g.sum((0, *range(2, g.ndim))) if wanted[2] else None
