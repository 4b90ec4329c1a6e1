"""Sorting and selecting. Of equal elements, the one with the lower index comes first."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._kernels import stock
from .._table import Kind, enter, routine

aten = torch.ops.aten


@routine("sort")
def _sort(x: Tensor, stable: Any = None, dim: int = -1, descending: bool = False) -> Any:
    """Always stable."""
    return stock(aten.sort.stable, x, stable=True, dim=dim, descending=descending)


@routine("topk")
def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, _: bool = True) -> Any:
    """The first `k` of a stable sort."""
    if not x.ndim or not 0 < k <= x.shape[dim]:
        return stock(aten.topk.default, x, k, dim, largest, True)
    # Selecting is quicker than sorting, and has one answer unless there is a tie or a NaN.
    count = min(k + 1, x.shape[dim])
    found = stock(aten.topk.default, x, count, dim, largest, True)
    before, after = (found[0].narrow(dim, start, count - 1) for start in (0, 1))
    if not (before > after if largest else before < after).all():
        found = _sort(x, dim=dim, descending=largest)
    return tuple(it.narrow(dim, 0, k).contiguous() for it in found)


def _at_rank(x: Tensor, rank: Tensor, dim: int, keepdim: bool) -> Any:
    found = (it.gather(dim, rank) for it in _sort(x, dim=dim))
    return tuple(it if keepdim else it.squeeze(dim) for it in found)


@routine("kthvalue")
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    """The `k`th of a stable sort."""
    if not 1 <= k <= (x.shape[dim] if x.ndim else 1):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    shape = x.narrow(dim, 0, 1).shape if x.ndim else ()
    return _at_rank(x, torch.full(shape, k - 1), dim, keepdim)


def _middle(x: Tensor, dim: int | None, keepdim: bool, skips_nan: bool) -> Any:
    if dim is None:
        if not x.numel():
            return stock(aten.median.default, x)
        return _middle(x.reshape(-1), 0, False, skips_nan)[0]
    count = (~x.isnan()).sum(dim, keepdim=True)
    rank = (count - 1).clamp(min=0) // 2
    if x.ndim and not skips_nan:
        rank = rank.where(count == x.shape[dim], count)
    return _at_rank(x, rank, dim, keepdim)


@routine("median")
def _median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower middle of a stable sort, or the first NaN."""
    return _middle(x, dim, keepdim, skips_nan=False)


@routine("nanmedian")
def _nanmedian(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower middle of a stable sort of the numbers."""
    return _middle(x, dim, keepdim, skips_nan=True)


enter("_unique _unique2 unique_dim unique_consecutive unique_dim_consecutive", Kind.MOVES)
