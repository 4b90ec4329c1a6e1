"""Sums, extremes, norms and softmax."""

from __future__ import annotations

import math
from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import FLOATS, expression
from .._table import Function, RefusedOperation, formula, routine, steps


def axes(x: Any, dim: Any) -> Any:
    """PyTorch takes an empty list for all axes, and lets a single number have an axis."""
    if dim is None or dim == [] or not x.ndim:
        return None
    return tuple(dim) if isinstance(dim, list) else dim


def _as_asked(x: Any, dtype: Any) -> Any:
    return x if dtype in (None, x.dtype) else ro.cast(x, dtype)


def _reduction(name: str, text: str) -> Function:
    def function(x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
        return getattr(ro, name)(_as_asked(x, dtype), axes(x, dim), keepdims=keepdim)

    function.__doc__ = text
    return function


for _name in ("sum", "nansum", "mean", "prod", "logsumexp"):
    formula(_name)(_reduction(_name, "The function of the same name."))
formula("amax max.default max.unary_out")(_reduction("max", "`max(x)`"))
formula("amin min.default min.unary_out")(_reduction("min", "`min(x)`"))


@formula("aminmax")
def _both_extremes(x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    """`min(x), max(x)`"""
    return tuple(it(x, axes(x, dim), keepdims=keepdim) for it in (ro.min, ro.max))


def _spread(name: str, with_mean: bool) -> Function:
    def function(x: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Any:
        ddof, axis = 1 if correction is None else correction, axes(x, dim)
        if x.dtype not in FLOATS:
            raise RefusedOperation(f"the reproducible mode has no `{name}` of {x.dtype}")
        is_count = ddof >= 0 and ddof == int(ddof)
        spread = _variance(x, name=name, axis=axis, keepdims=keepdim, ddof=int(ddof) * is_count)
        if not is_count and spread.numel():
            count = x.numel() // spread.numel()
            ratio = count / (count - ddof) if count > ddof else math.inf
            spread *= ratio if name == "var" else math.sqrt(ratio)
        return (spread, x.mean(axis, keepdim)) if with_mean else spread

    rescaled = (
        f"`{name}(x, ddof=correction)`, or for a correction that is no count `{name}(x)` rescaled"
    )
    function.__doc__ = "`var` or `std`, and `mean`" if with_mean else rescaled
    return function


_variance = expression(lambda x, name, **keywords: getattr(ro, name)(x, **keywords))
for _name in ("var", "std"):
    routine(_name)(_spread(_name, with_mean=False))
    routine(f"{_name}_mean")(_spread(_name, with_mean=True))


@expression
def _vector_norm(x: Any, order: float, **along: Any) -> Any:
    if order == 2:
        return ro.norm(x, **along)
    if math.isinf(order):
        return (ro.max if order > 0 else ro.min)(abs(x), **along)
    if order == 0:
        return ro.sum(ro.where(x != 0, ro.fmin(abs(x), 0) + 1, abs(x)), **along)
    return (
        ro.sum(abs(x), **along) if order == 1 else ro.sum(abs(x) ** order, **along) ** (1 / order)
    )


@routine("linalg_vector_norm norm")
def _norm(x: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    """`norm(x)` for the order 2, and otherwise `sum(abs(x)**p)**(1/p)` or its limit."""
    x, order = x.to(dtype or x.dtype), 2 if p is None else p
    if x.dtype not in FLOATS:
        raise RefusedOperation(f"the reproducible mode has no norm of {x.dtype}")
    if not x.numel() and (order < 0 or order == math.inf):
        # PyTorch's own rule says which of these have no value. It mistakes a negative axis.
        dim = dim and [it % x.ndim for it in dim]
        return torch.empty_like(
            torch.linalg.vector_norm(x.to("meta"), p, dim, keepdim), device="cpu"
        )
    return _vector_norm(x, order=order, axis=axes(x, dim), keepdims=keepdim)


@formula("cumsum")
def _cumsum(x: Any, dim: int, dtype: Any = None) -> Any:
    """The function of the same name."""
    return ro.cumsum(_as_asked(x, dtype), dim) if x.ndim else _as_asked(x, dtype)


@routine("cumprod")
def _cumprod(x: Tensor, dim: int, dtype: Any = None) -> Any:
    """PyTorch's own products from left to right, in f64."""
    dtype = dtype or x.dtype if dtype or x.is_floating_point() else torch.int64
    if dtype.is_complex:
        raise RefusedOperation(f"the reproducible mode has no `cumprod` of {dtype}")
    wide = x.to(dtype).to(torch.float64 if dtype in FLOATS else dtype)
    return stock(torch.ops.aten.cumprod.default, wide, dim, dtype=wide.dtype).to(dtype)


def _shifted(x: Any, dim: int) -> Any:
    return x - ro.max(x, axes(x, dim), keepdims=True)


@formula("_softmax")
def _softmax(x: Any, dim: int, _: bool) -> Any:
    """`p = exp(x - max(x)); p / sum(p)`"""
    powers = ro.exp(_shifted(x, dim))
    return powers / ro.sum(powers, axes(x, dim), keepdims=True)


@formula("_safe_softmax")
def _safe_softmax(x: Any, dim: int, dtype: Any = None) -> Any:
    """As `_softmax`, but 0 where all of a row is -∞."""
    x, axis = _as_asked(x, dtype), axes(x, dim)
    greatest = ro.max(x, axis, keepdims=True)
    powers = ro.exp(x - greatest)
    return ro.where(greatest == -math.inf, 0, powers / ro.sum(powers, axis, keepdims=True))


@formula("_log_softmax")
def _log_softmax(x: Any, dim: int, _: bool) -> Any:
    """`d = x - max(x); d - log(sum(exp(d)))`"""
    shifted = _shifted(x, dim)
    return shifted - ro.log(ro.sum(ro.exp(shifted), axes(x, dim), keepdims=True))


@formula("_softmax_backward_data")
def _softmax_backward(g: Any, y: Any, dim: int, _: Any) -> Any:
    """`y*(g - dot(g, y))`"""
    return y * (g - ro.dot(g, y, axes(y, dim), keepdims=True))


@formula("_log_softmax_backward_data")
def _log_softmax_backward(g: Any, y: Any, dim: int, _: Any) -> Any:
    """`fma(-exp(y), sum(g), g)`"""
    return ro.fma(-ro.exp(y), ro.sum(g, axes(y, dim), keepdims=True), g)


@steps("cdist _cdist_forward")
def _distances(a: Tensor, b: Tensor, p: float = 2.0, _: Any = None) -> Any:
    """`linalg_vector_norm` of each difference, for any count of rows."""
    if not a.shape[-1]:
        return a @ b.mT
    rows = max(1, (1 << 22) // max(1, b.numel()))
    differences = (part.unsqueeze(-2) - b.unsqueeze(-3) for part in a.split(rows, -2))
    return torch.cat([torch.linalg.vector_norm(it, p, -1) for it in differences], -2)


@steps("_pdist_forward")
def _distances_within(x: Tensor, p: float = 2.0) -> Any:
    """As `cdist`."""
    rows, columns = torch.triu_indices(len(x), len(x), 1)
    return _distances(x, x, p)[rows, columns]
