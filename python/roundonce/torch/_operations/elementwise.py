"""Arithmetic, math functions and activations."""

from __future__ import annotations

import math
from typing import Any

import roundonce as ro
import torch

from .._plans import equals
from .._table import Function, elementwise, formula


def _the_function(name: str) -> Function:
    def function(*operands: Any) -> Any:
        return getattr(ro, name)(*operands)

    function.__doc__ = "The function of the same name."
    return function


for _name in """
    neg sqrt rsqrt floor ceil trunc sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
    atanh exp exp2 expm1 log log2 log10 log1p erf erfc sigmoid silu hypot xlogy logaddexp copysign
    minimum maximum fmin fmax fmod floor_divide mul lerp lgamma
""".split():
    elementwise(_name)(_the_function(_name))

_FORMULAS: dict[str, Function] = {
    "reciprocal": lambda x: 1 / x,
    "remainder": lambda x, y: x % y,
    "frac": lambda x: x - ro.trunc(x),
    "sign sgn": lambda x: ro.where(x > 0, 1, ro.where(x < 0, -1, 0)),
    "angle": lambda x: ro.where(x < 0, math.pi, ro.where(ro.isnan(x), x, 0)),
    "addcmul": lambda x, a, b, value=1: ro.fma(value * a, b, x),
    "addcdiv": lambda x, a, b, value=1: ro.fma(value, a / b, x),
    "clamp_min": lambda x, low: ro.maximum(x, low),
    "clamp_max": lambda x, high: ro.minimum(x, high),
    "relu": lambda x: ro.maximum(x, 0),
    "hardtanh": lambda x, low=-1, high=1: ro.clip(x, low, high),
    "hardtanh_backward": lambda g, x, low, high: ro.where((x <= low) | (x >= high), 0, g),
    "threshold": lambda x, limit, value: ro.where(x <= limit, value, x),
    "threshold_backward": lambda g, x, limit: ro.where(x <= limit, 0, g),
    "hardshrink_backward softshrink_backward": lambda g, x, limit: ro.where(abs(x) <= limit, 0, g),
    "leaky_relu _prelu_kernel": lambda x, slope=0.01: ro.where(x > 0, x, x * slope),
    "hardsigmoid": lambda x: ro.clip(x + 3, 0, 6) / 6,
    "hardsigmoid_backward": lambda g, x: ro.where(abs(x) < 3, g / 6, 0),
    "hardswish": lambda x: x * ro.clip(x + 3, 0, 6) / 6,
    "hardswish_backward": lambda g, x: ro.where(x <= -3, 0, ro.where(x < 3, g * (x / 3 + 0.5), g)),
    "mish": lambda x: x * ro.tanh(ro.softplus(x)),
    "mish_backward": lambda g, x: (
        g * ro.fma(x * ro.sigmoid(x), 1 - (t := ro.tanh(ro.softplus(x))) * t, t)
    ),
    "softplus": lambda x, beta=1, limit=20: ro.where(
        (z := x * beta) > limit, x, ro.softplus(z) / beta
    ),
    "softplus_backward": lambda g, x, beta, limit: ro.where(
        (z := x * beta) > limit, g, g * ro.sigmoid(z)
    ),
    "elu": lambda x, alpha=1, scale=1, inner=1: ro.where(
        x > 0, x * scale, ro.expm1(x * inner) * (alpha * scale)
    ),
    "sigmoid_backward": lambda g, y: g * (1 - y) * y,
    "tanh_backward": lambda g, y: g * ro.fma(-y, y, 1),
    "silu_backward": lambda g, x: g * (s := ro.sigmoid(x)) * ro.fma(x, 1 - s, 1),
}
for _names, _function in _FORMULAS.items():
    elementwise(_names)(_function)


@elementwise("add")
def _add(x: Any, y: Any, alpha: Any = 1) -> Any:
    """`fma(alpha, y, x)`"""
    return x + y if equals(alpha, 1) else ro.fma(alpha, y, x)


@elementwise("sub")
def _sub(x: Any, y: Any, alpha: Any = 1) -> Any:
    """`fma(-alpha, y, x)`"""
    return x - y if equals(alpha, 1) else ro.fma(-alpha, y, x)


@elementwise("rsub")
def _reversed_sub(x: Any, y: Any, alpha: Any = 1) -> Any:
    """`fma(-alpha, x, y)`"""
    return _sub(y, x, alpha)


@elementwise("div")
def _div(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    """`x / y`, or with a rounding mode `trunc(x / y)` or `x // y`"""
    if rounding_mode == "floor":
        return x // y
    return ro.trunc(x / y) if rounding_mode else x / y


@elementwise("pow")
def _pow(x: Any, y: Any) -> Any:
    """`pow(x, y)`, but `sqrt(x)` and `rsqrt(x)` for the numbers 0.5 and -0.5"""
    if equals(y, 0.5) or equals(y, -0.5):
        return ro.sqrt(x) if y > 0 else ro.rsqrt(x)
    if equals(y, 1) or equals(y, -1):
        return x if y > 0 else 1 / x
    return x**y


@elementwise("round")
def _round(x: Any, decimals: int = 0) -> Any:
    """`round(x, decimals)`"""
    return ro.round(x, decimals)


@elementwise("clamp")
def _clamp(x: Any, low: Any = None, high: Any = None) -> Any:
    """`clip(x, low, high)`"""
    return ro.clip(x, low, high)


@elementwise("nan_to_num")
def _nan_to_num(x: Any, nan: Any = None, above: Any = None, below: Any = None) -> Any:
    """`x`, with the given numbers for NaN and the infinities"""
    most = torch.finfo(x.dtype).max
    infinite = ro.where(x > 0, most if above is None else above, -most if below is None else below)
    return ro.where(ro.isnan(x), 0 if nan is None else nan, ro.where(ro.isinf(x), infinite, x))


_TWICE_ROOT, _CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


def _gelu_gate(x: Any) -> Any:
    return ro.sigmoid(x * ro.fma(x * x, _TWICE_ROOT * _CUBIC, _TWICE_ROOT))


@elementwise("gelu")
def _gelu(x: Any, approximate: str = "none") -> Any:
    """`gelu(x)`. With `"tanh"` it is `x*s`, where `s = sigmoid(x*fma(x*x, 0.044715*c, c))` and
    `c = 2*sqrt(2/pi)`."""
    return x * _gelu_gate(x) if approximate == "tanh" else ro.gelu(x)


@elementwise("gelu_backward")
def _gelu_backward(g: Any, x: Any, approximate: str = "none") -> Any:
    """`g*fma(x*(1/sqrt(2*pi)), exp(-0.5*x*x), 0.5*erfc(x*-sqrt(0.5)))`. With `"tanh"` it is
    `g*s*fma(x*(1 - s), fma(x*x, 3*0.044715*c, c), 1)`."""
    if approximate == "tanh":
        gate, slope = _gelu_gate(x), ro.fma(x * x, 3 * _CUBIC * _TWICE_ROOT, _TWICE_ROOT)
        return g * gate * ro.fma(x * (1 - gate), slope, 1)
    below = 0.5 * ro.erfc(x * -math.sqrt(0.5))
    return g * ro.fma(x * (1 / math.sqrt(2 * math.pi)), ro.exp(-0.5 * x * x), below)


@elementwise("leaky_relu_backward")
def _leaky_relu_backward(g: Any, x: Any, slope: Any, is_result: bool) -> Any:
    """`where(x > 0, g, g*slope)`"""
    _check_recoverable(is_result, slope)
    return ro.where(x > 0, g, g * slope)


@elementwise("elu_backward")
def _elu_backward(g: Any, alpha: Any, scale: Any, inner: Any, is_result: bool, x: Any) -> Any:
    """`where(x > 0, g*scale, g*inner*d)`, where `d` is `exp(x*inner)*(alpha*scale)`, or
    `x + alpha*scale` if `x` is the result"""
    _check_recoverable(is_result, alpha)
    slope = x + alpha * scale if is_result else ro.exp(x * inner) * (alpha * scale)
    return ro.where(x > 0, g * scale, g * inner * slope)


def _check_recoverable(is_result: bool, slope: Any) -> None:
    if is_result and getattr(slope, "example", slope) < 0:
        raise RuntimeError("an activation in place with a negative slope has no gradient")


@elementwise("erfinv")
def _erfinv(y: Any) -> Any:
    """Three of Halley's steps in f64, from Winitzki's estimate."""
    size = abs(ro.cast(y, torch.float64))
    logarithm = ro.log1p(-size * size)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    x = ro.sqrt(ro.sqrt(middle * middle - logarithm / 0.147) - middle)
    for _ in range(3):
        excess = ro.where(size < 0.5, ro.erf(x) - size, (1 - size) - ro.erfc(x))
        step = excess * (math.sqrt(math.pi) / 2) * ro.exp(x * x)
        x = x - step / ro.fma(x, step, 1)
    return ro.copysign(ro.where(size == 1, math.inf, x), y)


@formula("glu")
def _glu(x: Any, dim: int = -1) -> Any:
    """The first half times `sigmoid` of the second."""
    before, half = (slice(None),) * (dim % x.ndim), x.shape[dim] // 2
    return x[(*before, slice(half))] * ro.sigmoid(x[(*before, slice(half, None))])
