"""The negative log likelihood, on which cross entropy is built."""

from __future__ import annotations

from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._plans import expression, working
from .._table import routine

_NONE, _MEAN = 0, 1


def _targets(x: Tensor, target: Tensor, weight: Tensor | None, ignored: int) -> tuple[Any, ...]:
    """The axis of the classes, and along it each target, whether it counts and its weight."""
    axis = min(x.ndim - 1, 1)
    shape = *x.shape[:axis], 1, *x.shape[axis + 1 :]
    if target.dtype not in (torch.int64, torch.uint8):
        raise RuntimeError(f"expected targets of torch.int64, not {target.dtype}")
    if weight is not None and weight.shape != x.shape[axis : axis + 1]:
        raise RuntimeError(f"expected a weight for each of {x.shape[axis]} classes")
    if target.shape != x.shape[:axis] + x.shape[axis + 1 :] and (axis or target.numel() != 1):
        raise RuntimeError(f"targets of {list(target.shape)} do not suit {list(x.shape)}")
    index = target.long().reshape(shape)
    counts = index != ignored
    index = index * counts
    if (outside := index[(index < 0) | (index >= x.shape[axis])]).numel():
        raise IndexError(f"Target {outside[0]} is out of bounds.")
    weights = counts if weight is None else weight[index].where(counts, 0)
    return axis, index, counts, weights.to(working(x.dtype))


@expression
def _loss(picked: Any, counts: Any, weights: Any, reduction: int, dtype: torch.dtype) -> Any:
    losses, total = ro.where(counts, -picked, 0), ro.sum(weights)
    if reduction == _NONE:
        return ro.cast(losses * weights, dtype), total
    loss = ro.dot(losses, weights) + 0.0
    return ro.cast(loss / total if reduction == _MEAN else loss, dtype), total


@routine("nll_loss_forward nll_loss2d_forward")
def _nll_loss(x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int) -> Any:
    """`dot(-x[target], w) + 0` over the targets that count, and for a mean that over `sum(w)`."""
    axis, index, counts, weights = _targets(x, target, weight, ignored)
    loss, total = _loss(x.gather(axis, index), counts, weights, reduction=reduction, dtype=x.dtype)
    return loss.squeeze(axis) if reduction == _NONE else loss, total


@routine("nll_loss_backward nll_loss2d_backward")
def _nll_loss_backward(
    g: Tensor, x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int, total: Tensor
) -> Any:
    """`-(g/sum(w))*w` at each target that counts, and without a mean `-g*w`."""
    axis, index, counts, weights = _targets(x, target, weight, ignored)
    g = g.to(weights.dtype)
    g = g.reshape(index.shape) if reduction == _NONE else g / total if reduction == _MEAN else g
    return x.new_zeros(x.shape).scatter_(axis, index, (-g * weights).where(counts, 0).to(x.dtype))
