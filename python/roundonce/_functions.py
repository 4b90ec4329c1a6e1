"""The functions of the expression language, as Python functions.

`UPDATE_PYTHON=1 cargo test -p roundonce python_functions` writes this file from their table.
"""

# fmt: off
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._apply import apply, given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Axis, Options, Rounding

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "all", "angle", "any",
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax",
    "argmin", "asin", "asinh", "atan", "atan2", "atanh", "bitcast", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "complex", "conj", "conjugate",
    "conv", "copysign", "cos", "cosh", "cumsum", "diff", "div", "divide",
    "dot", "equal", "erf", "erfc", "exact", "exp", "exp2", "exp10",
    "expm1", "fabs", "floor", "floor_divide", "fma", "fmax", "fmin", "fmod",
    "gamma", "gammaln", "gelu", "greater", "greater_equal", "hypot", "imag", "invert",
    "isfinite", "isinf", "isnan", "left_shift", "lerp", "less", "less_equal", "lgamma",
    "log", "log1p", "log2", "log10", "logaddexp", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logsumexp", "matmul", "max", "maximum", "mean", "median", "min",
    "minimum", "mod", "moving_mean", "moving_sum", "mul", "mul_add", "multiply", "nancumsum",
    "nanmax", "nanmean", "nanmedian", "nanmin", "nanquantile", "nanstd", "nansum", "nanvar",
    "nearbyint", "neg", "negative", "norm", "not_equal", "positive", "pow", "power",
    "prod", "quantile", "random_bits", "random_normal", "random_uniform", "real", "reshape", "right_shift",
    "rint", "roll", "round", "round_away", "rsqrt", "segment_mean", "segment_sum", "sigmoid",
    "sign", "signbit", "silu", "sin", "sinh", "softplus", "sqrt", "square",
    "std", "sub", "subtract", "sum", "take", "tan", "tanh", "tgamma",
    "transpose", "true_divide", "trunc", "var", "where", "xlogy",
]

def add(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The sum."""
    return apply("add", (x, y), given(rounding=rounding), options)

def sub(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The difference."""
    return apply("sub", (x, y), given(rounding=rounding), options)
subtract = sub

def mul(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The product."""
    return apply("mul", (x, y), given(rounding=rounding), options)
multiply = mul

def div(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The quotient, as a float."""
    return apply("div", (x, y), given(rounding=rounding), options)
divide = div
true_divide = div

def floor_divide(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The quotient, rounded down to a whole number."""
    return apply("floor_divide", (x, y), (), options)

def mod(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The remainder with the sign of y."""
    return apply("mod", (x, y), (), options)

def fmod(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The remainder with the sign of x."""
    return apply("fmod", (x, y), (), options)

def square(x: Any, /, **options: Unpack[Options]) -> Any:
    """x times x."""
    return apply("square", (x,), (), options)

def negative(x: Any, /, **options: Unpack[Options]) -> Any:
    """x with the other sign."""
    return apply("negative", (x,), (), options)
neg = negative

def positive(x: Any, /, **options: Unpack[Options]) -> Any:
    """x itself."""
    return apply("positive", (x,), (), options)

def sqrt(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The square root."""
    return apply("sqrt", (x,), given(rounding=rounding), options)

def fma(a: Any, b: Any, c: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """a*b + c, rounded once on every machine."""
    return apply("fma", (a, b, c), given(rounding=rounding), options)

def mul_add(a: Any, b: Any, c: Any, /, **options: Unpack[Options]) -> Any:
    """fma(a, b, c) or a*b + c, as the option of fusion says."""
    return apply("mul_add", (a, b, c), (), options)

def lerp(a: Any, b: Any, t: Any, /, **options: Unpack[Options]) -> Any:
    """The exact a + t*(b - a), rounded once."""
    return apply("lerp", (a, b, t), (), options)

def exact(formula: Any, /, *, dtype: Any = None, **options: Unpack[Options]) -> Any:
    """The formula's value as in mathematics, rounded once."""
    return apply("exact", (formula,), given(dtype=dtype), options)

def complex(real: Any, imag: Any, /, **options: Unpack[Options]) -> Any:
    """The complex number of these parts."""
    return apply("complex", (real, imag), (), options)

def real(z: Any, /, **options: Unpack[Options]) -> Any:
    """The real part."""
    return apply("real", (z,), (), options)

def imag(z: Any, /, **options: Unpack[Options]) -> Any:
    """The imaginary part."""
    return apply("imag", (z,), (), options)

def conj(z: Any, /, **options: Unpack[Options]) -> Any:
    """z with the other sign of its imaginary part."""
    return apply("conj", (z,), (), options)
conjugate = conj

def angle(z: Any, /, **options: Unpack[Options]) -> Any:
    """The argument of a complex number, from -pi to pi."""
    return apply("angle", (z,), (), options)

def xlogy(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """x*log(y), rounded once. It is 0 where x is, unless y is a NaN."""
    return apply("xlogy", (x, y), (), options)

def logaddexp(a: Any, b: Any, /, **options: Unpack[Options]) -> Any:
    """log(exp(a) + exp(b)), rounded once."""
    return apply("logaddexp", (a, b), (), options)

def sign(x: Any, /, **options: Unpack[Options]) -> Any:
    """-1, 0 or 1, or NaN for a NaN."""
    return apply("sign", (x,), (), options)

def abs(x: Any, /, **options: Unpack[Options]) -> Any:
    """The magnitude."""
    return apply("abs", (x,), (), options)
absolute = abs

def fabs(x: Any, /, **options: Unpack[Options]) -> Any:
    """The magnitude, as a float."""
    return apply("fabs", (x,), (), options)

def copysign(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The magnitude of x with the sign bit of y."""
    return apply("copysign", (x, y), (), options)

def fmin(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The smaller, skipping a NaN."""
    return apply("fmin", (x, y), (), options)

def fmax(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The larger, skipping a NaN."""
    return apply("fmax", (x, y), (), options)

def minimum(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The smaller, or NaN if either is."""
    return apply("minimum", (x, y), (), options)

def maximum(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The larger, or NaN if either is."""
    return apply("maximum", (x, y), (), options)

def floor(x: Any, /, **options: Unpack[Options]) -> Any:
    """x rounded down."""
    return apply("floor", (x,), (), options)

def ceil(x: Any, /, **options: Unpack[Options]) -> Any:
    """x rounded up."""
    return apply("ceil", (x,), (), options)

def trunc(x: Any, /, **options: Unpack[Options]) -> Any:
    """x rounded toward zero."""
    return apply("trunc", (x,), (), options)

def round(x: Any, /, decimals: int = 0, **options: Unpack[Options]) -> Any:
    """The nearest number with so many decimals, by default none. Ties go to even."""
    return apply("round", (x,), given(decimals=decimals), options)

def round_away(x: Any, /, **options: Unpack[Options]) -> Any:
    """The nearest whole number, with ties away from zero."""
    return apply("round_away", (x,), (), options)

def rint(x: Any, /, **options: Unpack[Options]) -> Any:
    """The nearest whole number, with ties to even, as a float."""
    return apply("rint", (x,), (), options)
nearbyint = rint

def isnan(x: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is a NaN."""
    return apply("isnan", (x,), (), options)

def isinf(x: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is infinite."""
    return apply("isinf", (x,), (), options)

def isfinite(x: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is neither infinite nor a NaN."""
    return apply("isfinite", (x,), (), options)

def signbit(x: Any, /, **options: Unpack[Options]) -> Any:
    """Whether the sign bit is set."""
    return apply("signbit", (x,), (), options)

def equal(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x equals y."""
    return apply("equal", (x, y), (), options)

def not_equal(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x differs from y."""
    return apply("not_equal", (x, y), (), options)

def less(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is below y."""
    return apply("less", (x, y), (), options)

def less_equal(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is at most y."""
    return apply("less_equal", (x, y), (), options)

def greater(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is above y."""
    return apply("greater", (x, y), (), options)

def greater_equal(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is at least y."""
    return apply("greater_equal", (x, y), (), options)

def where(condition: Any, x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """x where the condition is nonzero, and elsewhere y."""
    return apply("where", (condition, x, y), (), options)

def bitwise_and(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The bits that both have."""
    return apply("bitwise_and", (x, y), (), options)

def bitwise_or(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The bits that either has."""
    return apply("bitwise_or", (x, y), (), options)

def bitwise_xor(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """The bits that only one has."""
    return apply("bitwise_xor", (x, y), (), options)

def invert(x: Any, /, **options: Unpack[Options]) -> Any:
    """The bits that x lacks."""
    return apply("invert", (x,), (), options)
bitwise_not = invert

def left_shift(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """x shifted left by y bits."""
    return apply("left_shift", (x, y), (), options)

def right_shift(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """x shifted right by y bits."""
    return apply("right_shift", (x, y), (), options)

def logical_and(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether both are nonzero."""
    return apply("logical_and", (x, y), (), options)

def logical_or(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether either is nonzero."""
    return apply("logical_or", (x, y), (), options)

def logical_xor(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """Whether only one is nonzero."""
    return apply("logical_xor", (x, y), (), options)

def logical_not(x: Any, /, **options: Unpack[Options]) -> Any:
    """Whether x is zero."""
    return apply("logical_not", (x,), (), options)

def random_bits(seed: Any, index: Any, /, **options: Unpack[Options]) -> Any:
    """The 64 random bits that a seed gives at an index."""
    return apply("random_bits", (seed, index), (), options)

def random_uniform(seed: Any, index: Any, /, dtype: Any = None, **options: Unpack[Options]) -> Any:
    """The random number from 0 up to 1 that a seed gives at an index."""
    return apply("random_uniform", (seed, index), given(dtype=dtype), options)

def random_normal(seed: Any, index: Any, /, dtype: Any = None, **options: Unpack[Options]) -> Any:
    """The standard normal number that a seed gives at an index."""
    return apply("random_normal", (seed, index), given(dtype=dtype), options)

def sum(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum, rounded once."""
    return apply("sum", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def mean(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum over the count, rounded once."""
    return apply("mean", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def dot(a: Any, b: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum of the products, rounded once. For a matrix product, see matmul."""
    return apply("dot", (a, b), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def prod(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The product, in a fixed order."""
    return apply("prod", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def min(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The least element, or NaN if any is."""
    return apply("min", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def max(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The greatest element, or NaN if any is."""
    return apply("max", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def argmin(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The first index of the least element."""
    return apply("argmin", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def argmax(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The first index of the greatest element."""
    return apply("argmax", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def any(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """Whether any element is nonzero."""
    return apply("any", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def all(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """Whether every element is nonzero."""
    return apply("all", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def var(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, ddof: int = 0, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact variance, rounded once."""
    return apply("var", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype, ddof=ddof), options, where=where)

def std(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, ddof: int = 0, where: Any = None, **options: Unpack[Options]) -> Any:
    """The square root of the exact variance, rounded once."""
    return apply("std", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype, ddof=ddof), options, where=where)

def norm(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The square root of the exact sum of the squares, rounded once."""
    return apply("norm", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def logsumexp(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """log(sum(exp(x - m))) + m, where m is the greatest element if that is finite."""
    return apply("logsumexp", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def quantile(x: Any, /, q: Any, axis: Axis = None, *, keepdims: bool = False, method: str = "linear", where: Any = None, **options: Unpack[Options]) -> Any:
    """The value below which the share q of the elements lie, rounded once."""
    return apply("quantile", (x,), given(q=q, axis=axis, keepdims=keepdims, method=method), options, where=where)

def median(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The middle element, or the exact mean of the middle two, rounded once."""
    return apply("median", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def nanquantile(x: Any, /, q: Any, axis: Axis = None, *, keepdims: bool = False, method: str = "linear", where: Any = None, **options: Unpack[Options]) -> Any:
    """The quantile of the elements that are not NaN."""
    return apply("nanquantile", (x,), given(q=q, axis=axis, keepdims=keepdims, method=method), options, where=where)

def nanmedian(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The median of the elements that are not NaN."""
    return apply("nanmedian", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def nansum(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The sum of the elements that are not NaN."""
    return apply("nansum", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def nanmean(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The mean of the elements that are not NaN."""
    return apply("nanmean", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype), options, where=where)

def nanvar(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, ddof: int = 0, where: Any = None, **options: Unpack[Options]) -> Any:
    """The variance of the elements that are not NaN."""
    return apply("nanvar", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype, ddof=ddof), options, where=where)

def nanstd(x: Any, /, axis: Axis = None, *, keepdims: bool = False, dtype: Any = None, ddof: int = 0, where: Any = None, **options: Unpack[Options]) -> Any:
    """The standard deviation of the elements that are not NaN."""
    return apply("nanstd", (x,), given(axis=axis, keepdims=keepdims, dtype=dtype, ddof=ddof), options, where=where)

def nanmin(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The least element that is not NaN, or NaN if all are."""
    return apply("nanmin", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def nanmax(x: Any, /, axis: Axis = None, *, keepdims: bool = False, where: Any = None, **options: Unpack[Options]) -> Any:
    """The greatest element that is not NaN, or NaN if all are."""
    return apply("nanmax", (x,), given(axis=axis, keepdims=keepdims), options, where=where)

def cumsum(x: Any, /, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum of each prefix, rounded once."""
    return apply("cumsum", (x,), given(axis=axis, dtype=dtype), options, where=where)

def nancumsum(x: Any, /, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The same, with 0 for each NaN."""
    return apply("nancumsum", (x,), given(axis=axis, dtype=dtype), options, where=where)

def moving_sum(x: Any, /, window: int, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum of each whole window, rounded once."""
    return apply("moving_sum", (x,), given(window=window, axis=axis, dtype=dtype), options, where=where)

def moving_mean(x: Any, /, window: int, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact mean of each whole window, rounded once."""
    return apply("moving_mean", (x,), given(window=window, axis=axis, dtype=dtype), options, where=where)

def segment_sum(x: Any, group: Any, /, count: int, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact sum of each of count groups, rounded once. Their elements may come in any order."""
    return apply("segment_sum", (x, group), given(count=count, axis=axis, dtype=dtype), options, where=where)

def segment_mean(x: Any, group: Any, /, count: int, axis: Axis = None, *, dtype: Any = None, where: Any = None, **options: Unpack[Options]) -> Any:
    """The exact mean of each of count groups, rounded once."""
    return apply("segment_mean", (x, group), given(count=count, axis=axis, dtype=dtype), options, where=where)

def matmul(a: Any, b: Any, /, add: Any = None, dtype: Any = None, **options: Unpack[Options]) -> Any:
    """The matrix product. Each element is its exact sum, with any bias to add, rounded once."""
    return apply("matmul", (a, b), given(dtype=dtype), options, add=add)

def conv(x: Any, weights: Any, /, add: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1, *, dtype: Any = None, **options: Unpack[Options]) -> Any:
    """The convolution of a neural network. Each element is its exact sum, with any bias to add, rounded once."""
    return apply("conv", (x, weights), given(stride=stride, padding=padding, dilation=dilation, groups=groups, dtype=dtype), options, add=add)

def transpose(x: Any, /, axes: Any = None, **options: Unpack[Options]) -> Any:
    """x with its axes in another order, by default the reverse."""
    return apply("transpose", (x,), given(axes=axes), options)

def reshape(x: Any, /, shape: Any, **options: Unpack[Options]) -> Any:
    """The elements of x, in C order, under another shape."""
    return apply("reshape", (x,), given(shape=shape), options)

def roll(x: Any, /, shift: Any, axis: Axis = None, **options: Unpack[Options]) -> Any:
    """x moved along an axis, with what leaves at one end entering at the other."""
    return apply("roll", (x,), given(shift=shift, axis=axis), options)

def diff(x: Any, /, n: int = 1, axis: Axis = -1, **options: Unpack[Options]) -> Any:
    """Each element less the one before it along an axis, n times over."""
    return apply("diff", (x,), given(n=n, axis=axis), options)

def take(x: Any, index: Any, /, axis: Axis = None, **options: Unpack[Options]) -> Any:
    """The elements at an array of indices along an axis."""
    return apply("take", (x, index), given(axis=axis), options)

def bitcast(x: Any, /, dtype: Any, **options: Unpack[Options]) -> Any:
    """The same bits as another type of the same width."""
    return apply("bitcast", (x,), given(dtype=dtype), options)

def sin(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The sine."""
    return apply("sin", (x,), given(rounding=rounding), options)

def cos(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The cosine."""
    return apply("cos", (x,), given(rounding=rounding), options)

def tan(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The tangent."""
    return apply("tan", (x,), given(rounding=rounding), options)

def asin(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse sine."""
    return apply("asin", (x,), given(rounding=rounding), options)
arcsin = asin

def acos(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse cosine."""
    return apply("acos", (x,), given(rounding=rounding), options)
arccos = acos

def atan(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse tangent."""
    return apply("atan", (x,), given(rounding=rounding), options)
arctan = atan

def atan2(y: Any, x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The angle of the point (x, y), from -pi to pi."""
    return apply("atan2", (y, x), given(rounding=rounding), options)
arctan2 = atan2

def sinh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The hyperbolic sine."""
    return apply("sinh", (x,), given(rounding=rounding), options)

def cosh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The hyperbolic cosine."""
    return apply("cosh", (x,), given(rounding=rounding), options)

def tanh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The hyperbolic tangent."""
    return apply("tanh", (x,), given(rounding=rounding), options)

def asinh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse hyperbolic sine."""
    return apply("asinh", (x,), given(rounding=rounding), options)
arcsinh = asinh

def acosh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse hyperbolic cosine."""
    return apply("acosh", (x,), given(rounding=rounding), options)
arccosh = acosh

def atanh(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The inverse hyperbolic tangent."""
    return apply("atanh", (x,), given(rounding=rounding), options)
arctanh = atanh

def exp(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """e to the power x."""
    return apply("exp", (x,), given(rounding=rounding), options)

def exp2(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """2 to the power x."""
    return apply("exp2", (x,), given(rounding=rounding), options)

def exp10(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """10 to the power x."""
    return apply("exp10", (x,), given(rounding=rounding), options)

def expm1(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """exp(x) - 1."""
    return apply("expm1", (x,), given(rounding=rounding), options)

def log(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The natural logarithm."""
    return apply("log", (x,), given(rounding=rounding), options)

def log2(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The logarithm to base 2."""
    return apply("log2", (x,), given(rounding=rounding), options)

def log10(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The logarithm to base 10."""
    return apply("log10", (x,), given(rounding=rounding), options)

def log1p(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """log(1 + x)."""
    return apply("log1p", (x,), given(rounding=rounding), options)

def pow(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """x to the power y."""
    return apply("pow", (x, y), given(rounding=rounding), options)
power = pow

def cbrt(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The cube root."""
    return apply("cbrt", (x,), given(rounding=rounding), options)

def hypot(x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The length of the vector (x, y)."""
    return apply("hypot", (x, y), given(rounding=rounding), options)

def rsqrt(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """1/sqrt(x)."""
    return apply("rsqrt", (x,), given(rounding=rounding), options)

def erf(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The error function."""
    return apply("erf", (x,), given(rounding=rounding), options)

def erfc(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """1 - erf(x)."""
    return apply("erfc", (x,), given(rounding=rounding), options)

def tgamma(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The gamma function."""
    return apply("tgamma", (x,), given(rounding=rounding), options)
gamma = tgamma

def lgamma(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The logarithm of the magnitude of the gamma function."""
    return apply("lgamma", (x,), given(rounding=rounding), options)
gammaln = lgamma

def sigmoid(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """1/(1 + exp(-x))."""
    return apply("sigmoid", (x,), given(rounding=rounding), options)

def silu(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """x/(1 + exp(-x))."""
    return apply("silu", (x,), given(rounding=rounding), options)

def gelu(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """x(1 + erf(x/sqrt(2)))/2."""
    return apply("gelu", (x,), given(rounding=rounding), options)

def softplus(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """log(1 + exp(x))."""
    return apply("softplus", (x,), given(rounding=rounding), options)
