"""Layer, group and batch normalisation, which differ only in the axes that they sum over."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._plans import FLOATS, expression, working
from .._table import Kind, enter, routine, steps

_Axes = tuple[int, ...]


@expression
def _moments(x: Any, eps: Any, axes: _Axes, wide: torch.dtype) -> Any:
    mean, variance = (it(x, axes, keepdims=True, dtype=wide) for it in (ro.mean, ro.var))
    return mean, ro.rsqrt(variance + eps)


@expression
def _affine(x: Any, mean: Any, scale: Any, weight: Any, bias: Any, dtype: torch.dtype) -> Any:
    y = (x - mean) * scale
    if weight is not None and bias is not None:
        return ro.cast(ro.fma(y, weight, bias), dtype)
    return ro.cast(y * weight if weight is not None else y if bias is None else y + bias, dtype)


def _normalised(x: Tensor, mean: Tensor, scale: Tensor, *parameters: Tensor | None) -> Any:
    if x.dtype not in FLOATS:
        raise RuntimeError(f"a normalisation takes floats, not {x.dtype}")
    if any(it is not None and it.dtype not in (x.dtype, working(x.dtype)) for it in parameters):
        raise RuntimeError(f"the weight and the bias of a normalisation must suit {x.dtype}")
    return _affine(x, mean, scale, *parameters, dtype=x.dtype, out=(torch.empty_like(x),))


@expression
def _of_input(g: Any, x: Any, mean: Any, scale: Any, weight: Any, axes: Any, dtype: Any) -> Any:
    g, y = ro.cast(g, working(dtype)), (x - mean) * scale
    g = g if weight is None else g * weight
    if axes is not None:
        level, slope = (ro.mean(it, axes, keepdims=True) for it in (g, g * y))
        g = ro.fma(-y, slope, g - level)
    return ro.cast(g * scale, dtype)


@expression
def _of_weight(g: Any, x: Any, mean: Any, scale: Any, axes: _Axes, dtype: torch.dtype) -> Any:
    return ro.dot(g, (x - mean) * scale, axes, dtype=dtype)


_of_bias = expression(lambda g, axes, dtype: ro.sum(g, axes, dtype=dtype))


def _gradients(
    operands: tuple[Tensor, Tensor, Tensor, Tensor],
    weight: Tensor | None,
    measured: _Axes | None,
    shared: _Axes,
    wanted: Sequence[bool],
) -> tuple[Any, Any, Any]:
    """The statistics were taken along the axes `measured`, and the weight is one along `shared`."""
    g, x = operands[:2]
    dtype = x.dtype if weight is None else weight.dtype
    return (
        _of_input(*operands, weight, axes=measured, dtype=x.dtype) if wanted[0] else None,
        _of_weight(*operands, axes=shared, dtype=dtype) if wanted[1] else None,
        _of_bias(g, axes=shared, dtype=dtype) if wanted[2] else None,
    )


def _shaped(x: Tensor | None, *shape: int) -> Any:
    return None if x is None else x.reshape(shape)


@routine("native_layer_norm")
def _layer_norm(x: Tensor, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    """`r = rsqrt(var(x) + eps); y = (x - mean(x))*r; fma(y, weight, bias)`"""
    given = [x.shape[-len(shape) :], *(it.shape for it in (weight, bias) if it is not None)]
    if not shape or any(list(it) != shape for it in given):
        raise RuntimeError(f"layer normalisation over {shape} cannot take the shapes {given}")
    x = x.contiguous()
    mean, scale = _moments(x, eps, axes=tuple(range(-len(shape), 0)), wide=working(x.dtype))
    return _normalised(x, mean, scale, weight, bias), mean, scale


@routine("native_layer_norm_backward")
def _layer_norm_backward(
    g: Tensor, x: Tensor, shape: Any, mean: Tensor, scale: Tensor, weight: Any, _: Any, wanted: Any
) -> Any:
    """`h = g*weight; fma(-y, mean(h*y), h - mean(h))*r`, `dot(g, y)` and `sum(g)`"""
    measured, shared = tuple(range(-len(shape), 0)), tuple(range(x.ndim - len(shape)))
    return _gradients((g, x, mean, scale), weight, measured, shared, wanted)


@routine("native_group_norm")
def _group_norm(
    x: Tensor, weight: Any, bias: Any, batch: int, channels: int, size: int, groups: int, eps: float
) -> Any:
    """As `native_layer_norm`."""
    grouped = x.reshape(batch, groups, channels // groups, size)
    mean, scale = _moments(grouped, eps, axes=(2, 3), wide=working(x.dtype))
    parameters = (_shaped(it, *grouped.shape[1:3], 1) for it in (weight, bias))
    y = _normalised(grouped, mean, scale, *parameters)
    return y.reshape(x.shape), mean.view(batch, groups), scale.view(batch, groups)


@routine("native_group_norm_backward")
def _group_norm_backward(
    g: Tensor, x: Tensor, mean: Tensor, scale: Tensor, weight: Any, *others: Any
) -> Any:
    """As `native_layer_norm_backward`."""
    batch, channels, size, groups, wanted = others
    shape, single = (batch, groups, channels // groups, size), (batch, groups, 1, 1)
    operands = g.reshape(shape), x.reshape(shape), mean.reshape(single), scale.reshape(single)
    of_x, *rest = _gradients(operands, _shaped(weight, *shape[1:3], 1), (2, 3), (0, 3), wanted)
    return _shaped(of_x, *x.shape), *(_shaped(it, channels) for it in rest)


def _by_channel(x: Tensor, *values: Tensor | None) -> list[Any]:
    return [_shaped(it, x.shape[1], *[1] * (x.ndim - 2)) for it in values]


@expression
def _running(mean: Any, variance: Any, eps: Any, wide: torch.dtype) -> Any:
    return ro.cast(mean, wide), ro.rsqrt(ro.cast(variance, wide) + eps)


_unbiased = expression(lambda x, axes, wide: ro.var(x, axes, ddof=1, dtype=wide))
_blend = expression(lambda old, new, share, dtype: ro.cast(ro.lerp(old, new, share), dtype))


@routine("native_batch_norm _native_batch_norm_legit")
def _batch_norm(x: Tensor, weight: Any, bias: Any, *others: Any) -> Any:
    """As `native_layer_norm`, or outside training with the running statistics. Training moves each
    by `lerp(running, new, momentum)`."""
    *running, is_training, momentum, eps = others
    axes, wide = (0, *range(2, x.ndim)), working(x.dtype)
    if not is_training:
        mean, scale = _running(*_by_channel(x, *running), eps, wide=wide)
        y = _normalised(x, mean, scale, *_by_channel(x, weight, bias))
        return y, mean.new_empty(0), mean.new_empty(0)
    mean, scale = _moments(x, eps, axes=axes, wide=wide)
    y = _normalised(x, mean, scale, *_by_channel(x, weight, bias))
    for at, old in enumerate(running):
        if old is not None:
            new = _unbiased(x, axes=axes, wide=wide) if at else mean.view(-1)
            _blend(old, new, momentum, dtype=old.dtype, out=(old,))
    return y, mean.view(-1), scale.view(-1)


enter("_native_batch_norm_legit_no_training _native_batch_norm_legit_functional", Kind.BUILT)


@routine("native_batch_norm_backward")
def _batch_norm_backward(g: Tensor, x: Tensor, weight: Any, *others: Any) -> Any:
    """As `native_layer_norm_backward`, or outside training `g*weight*r`."""
    *statistics, is_training, eps, wanted = others
    weight, *statistics = _by_channel(x, weight, *statistics[2 * is_training :][:2])
    mean, scale = statistics if is_training else _running(*statistics, eps, wide=working(x.dtype))
    axes = 0, *range(2, x.ndim)
    return _gradients((g, x, mean, scale), weight, axes if is_training else None, axes, wanted)


@steps("_weight_norm_interface")
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Any:
    """`v*(g/norm(v))`"""
    norms = torch.norm_except_dim(v, 2, dim)
    return v * (g / norms), norms
