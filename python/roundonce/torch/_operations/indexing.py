"""Operations that add several values into one element."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import FLOATS, expression
from .._table import Kind, RefusedOperation, enter, routine, steps
from .products import check_types

aten = torch.ops.aten
_by_group = expression(lambda x, group, count, function, axis: function(x, group, count, axis))


def _is_integral(x: Tensor) -> bool:
    if x.is_complex():
        raise RefusedOperation("the reproducible mode adds no complex numbers")
    return x.dtype not in FLOATS


def _combine_along(
    self: Tensor,
    axis: int,
    index: Tensor,
    values: Tensor,
    function: Any = ro.segment_sum,
    include_self: bool = True,
) -> Tensor:
    """Replaces each part of `self` that `index` names by one exact reduction."""
    check_types(self, values)
    if not values.numel():
        return self
    size = self.shape[axis]
    if index.min() < 0 or index.max() >= size:
        raise IndexError(f"an index is out of range for an axis of {size}")
    if include_self and size <= 4 * len(index):
        touched, group, old = None, index.long(), self
    else:
        touched, group = index.long().unique(return_inverse=True)
        old = self.index_select(axis, touched)
    count = old.shape[axis]
    if include_self:
        values, group = torch.cat([old, values], axis), torch.cat([torch.arange(count), group])
    new = _by_group(values, group, count, function=function, axis=axis)
    return self.copy_(new) if touched is None else self.index_copy_(axis, touched, new)


def _combine_at(
    self: Tensor, select: Callable[[Tensor], Tensor], values: Tensor, *how: Any
) -> Tensor:
    """`select` picks the elements that `values` go to, from any tensor of the shape of `self`."""
    places, stride = select(torch.tensor(0).expand(self.shape)), 1
    for axis in reversed(range(self.ndim)):
        offsets = (torch.arange(self.shape[axis]) * stride).view(-1, *[1] * (self.ndim - 1 - axis))
        places, stride = places + select(offsets.expand(self.shape)), stride * self.shape[axis]
    while values.ndim > places.ndim and len(values) == 1:
        values = values[0]
    flat = self.contiguous().view(-1)
    _combine_along(flat, 0, places.reshape(-1), values.expand_as(places).reshape(-1), *how)
    return self if self.is_contiguous() else self.copy_(flat.view_as(self))


@routine("_index_put_impl_")
def _index_put(
    self: Tensor, indices: Any, values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Any:
    """Each element and all that is added to it are one exact sum. Of several writes, the last wins."""
    if not accumulate or _is_integral(self):
        return stock(aten._index_put_impl_.default, self, indices, values, accumulate, unsafe)
    return _combine_at(self, lambda x: aten.index(x, indices), values)


@routine("put_")
def _put(self: Tensor, index: Tensor, values: Tensor, accumulate: bool = False) -> Any:
    """As `_index_put_impl_`."""
    flat = self.contiguous().view(-1)
    flat.index_put_((index.reshape(-1),), values.reshape(index.numel()), accumulate)
    return self.copy_(flat.view_as(self))


@routine("index_add_")
def _index_add(self: Tensor, dim: int, index: Tensor, values: Tensor, alpha: Any = 1) -> Any:
    """As `_index_put_impl_`, of `alpha*source`."""
    if _is_integral(self):
        return stock(aten.index_add_.default, self, dim, index, values, alpha=alpha)
    whole, values = torch.atleast_1d(self, values if alpha == 1 else values * alpha)
    _combine_along(whole, dim, index.reshape(-1), values)
    return self


@routine("scatter_reduce_")
def _scatter_reduce(
    self: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, include_self: bool = True
) -> Any:
    """Sums and means are exact. Products of floats are refused."""
    if _is_integral(self) or reduce in ("amax", "amin", "max", "min"):
        # For an expanded index PyTorch has another kernel, which orders the zeros differently.
        operands = self, dim, index.contiguous(), values, reduce
        return stock(aten.scatter_reduce_.two, *operands, include_self=include_self)
    if reduce not in ("sum", "mean"):
        raise RefusedOperation(f"the reproducible mode does not scatter floats with {reduce!r}")
    if not index.numel():
        return self
    index, values = torch.atleast_1d(index, values)
    how = getattr(ro, f"segment_{reduce}"), include_self
    values = values[tuple(map(slice, index.shape))]
    return _combine_at(self, lambda x: x.gather(dim, index), values, *how)


@routine("scatter_add_")
def _scatter_add(self: Tensor, dim: int, index: Tensor, values: Tensor) -> Any:
    """As `_index_put_impl_`."""
    return _scatter_reduce(self, dim, index, values, "sum")


enter("scatter.src scatter_.src scatter.src_out", Kind.MOVES)
enter("scatter.value scatter_.value scatter.value_out", Kind.MOVES)


@routine("scatter_")
def _scatter(self: Tensor, dim: int, index: Tensor, values: Any, reduce: str) -> Any:
    """With `reduce`, as `scatter_reduce_`."""
    values = values if isinstance(values, Tensor) else self.new_full(index.shape, values)
    return _scatter_reduce(self, dim, index, values, {"add": "sum", "multiply": "prod"}[reduce])


@routine("index_reduce_")
def _index_reduce(
    self: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, include_self: bool = True
) -> Any:
    """As `scatter_reduce_`."""
    values = torch.atleast_1d(values)
    index = index.long().reshape(-1, *[1] * (values.ndim - 1 - dim % values.ndim))
    return _scatter_reduce(self, dim, index.expand_as(values), values, reduce, include_self)


@routine("embedding_dense_backward")
def _embedding_backward(g: Tensor, index: Tensor, count: int, padding: int, by_count: bool) -> Any:
    """The exact sum of each word's gradients, or with `scale_grad_by_freq` their mean."""
    function, rows = (
        ro.segment_mean if by_count else ro.segment_sum,
        g.flatten(0, -2) if index.ndim else g[None],
    )
    sums = _combine_along(
        g.new_zeros(count, g.shape[-1]), 0, index.reshape(-1), rows, function, False
    )
    if padding >= 0:
        sums[padding] = 0
    return sums


@steps("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    weight: Tensor,
    index: Tensor,
    offsets: Tensor,
    by_count: bool = False,
    mode: int = 0,
    sparse: bool = False,
    factors: Tensor | None = None,
    has_end: bool = False,
    padding: int = -1,
) -> Any:
    """`scatter_reduce` of the rows that `embedding` gives."""
    bags = torch.bucketize(torch.arange(len(index)), offsets, right=True) - 1
    count = len(offsets) - has_end
    counts = (index != padding) & (bags < count)
    rows = torch.embedding(weight, index[counts], padding, by_count, sparse)
    rows = rows if factors is None else rows * factors[counts, None]
    reduce, places = ("sum", "mean", "amax")[mode], bags[counts, None].expand_as(rows)
    zeros = weight.new_zeros(count, weight.shape[1])
    sizes = bags[counts].bincount(minlength=count)
    return zeros.scatter_reduce(0, places, rows, reduce, include_self=False), bags, sizes, sizes


@routine("bincount")
def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    """Each sum of weights is exact."""
    counts = stock(aten.bincount.default, x, None, minlength)
    if weights is None or not x.numel():
        return counts
    weights = weights if weights.dtype == torch.float32 else weights.double()
    return _combine_along(weights.new_zeros(len(counts)), 0, x, weights)


@routine("histc")
def _histogram(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Any:
    """The counts of `floor((x - min)*bins/(max - min))` in f64, with `max` in the last bin."""
    values = x.reshape(-1).double()
    if low == high and x.numel():
        low, high = (it.item() for it in values.aminmax())
    if low == high:
        low, high = low - 1, high + 1
    if bins <= 0 or not 0 < high - low < math.inf:
        raise RuntimeError(f"histc cannot make {bins} bins from {low} to {high}")
    inside = values[(values >= low) & (values <= high)]
    places = ((inside - low) * bins / (high - low)).long().clamp(max=bins - 1)
    return places.bincount(minlength=bins).to(x.dtype)


def _max_pool_backward(axes: int, g: Tensor, x: Tensor, *others: Sequence[int] | Tensor) -> Any:
    index: Any = others[-1]
    sums = x.new_zeros(x.shape).flatten(-axes)
    return sums.scatter_add_(-1, index.flatten(-axes), g.flatten(-axes)).view(x.shape)


for _axes in (2, 3):
    _function = functools.partial(_max_pool_backward, _axes)
    _function.__doc__ = "`scatter_add` of the gradient."
    _names = f"max_pool{_axes}d_with_indices_backward adaptive_max_pool{_axes}d_backward"
    enter(_names, Kind.ROUTINE, _function)


@routine("max_unpool2d max_unpool3d")
def _max_unpool(x: Tensor, index: Tensor, size: Sequence[int], *_: Any) -> Any:
    """`scatter` into zeros."""
    out, first = x.new_zeros(*x.shape[: -len(size)], *size), -len(size)
    out.flatten(first).scatter_(-1, index.flatten(first), x.flatten(first))
    return out


enter("col2im unfold_backward", Kind.ROUTINE)
