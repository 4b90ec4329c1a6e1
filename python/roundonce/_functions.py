"""The functions of the expression language, as Python functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._apply import (
    apply,
    arithmetic,
    binary,
    reduce,
    reduction,
    rounded,
    type_name,
    typed_reduction,
    unary,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Axis, Options, Rounding

sin = unary("sin")
cos = unary("cos")
tan = unary("tan")
asin = unary("asin")
acos = unary("acos")
atan = unary("atan")
sinh = unary("sinh")
cosh = unary("cosh")
tanh = unary("tanh")
asinh = unary("asinh")
acosh = unary("acosh")
atanh = unary("atanh")
exp = unary("exp")
exp2 = unary("exp2")
exp10 = unary("exp10")
expm1 = unary("expm1")
log = unary("log")
log2 = unary("log2")
log10 = unary("log10")
log1p = unary("log1p")
cbrt = unary("cbrt")
rsqrt = unary("rsqrt")
erf = unary("erf")
erfc = unary("erfc")
sigmoid = unary("sigmoid")
silu = unary("silu")
gelu = unary("gelu")
softplus = unary("softplus")
negative = unary("negative")
positive = unary("positive")
square = unary("square")
abs = unary("abs")
fabs = unary("fabs")
floor = unary("floor")
ceil = unary("ceil")
trunc = unary("trunc")
round = unary("round")
round_away = unary("round_away")
rint = unary("rint")
isnan = unary("isnan")
isinf = unary("isinf")
isfinite = unary("isfinite")
signbit = unary("signbit")
invert = unary("invert")
logical_not = unary("logical_not")

atan2 = binary("atan2")
pow = binary("pow")
hypot = binary("hypot")
floor_divide = binary("floor_divide")
mod = binary("mod")
fmod = binary("fmod")
copysign = binary("copysign")
minimum = binary("minimum")
maximum = binary("maximum")
fmin = binary("fmin")
fmax = binary("fmax")
equal = binary("equal")
not_equal = binary("not_equal")
less = binary("less")
less_equal = binary("less_equal")
greater = binary("greater")
greater_equal = binary("greater_equal")
bitwise_and = binary("bitwise_and")
bitwise_or = binary("bitwise_or")
bitwise_xor = binary("bitwise_xor")
left_shift = binary("left_shift")
right_shift = binary("right_shift")
logical_and = binary("logical_and")
logical_or = binary("logical_or")
logical_xor = binary("logical_xor")

add = arithmetic("add")
subtract = arithmetic("subtract")
multiply = arithmetic("multiply")
divide = arithmetic("divide")

sum = typed_reduction("sum")
mean = typed_reduction("mean")
prod = typed_reduction("prod")
min = reduction("min")
max = reduction("max")
argmin = reduction("argmin")
argmax = reduction("argmax")
any = reduction("any")
all = reduction("all")

arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
power = pow
absolute = abs
sub = subtract
mul = multiply
div = divide


def sqrt(x: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]) -> Any:
    """The square root, rounded once."""
    return apply("sqrt", (x,), rounded(rounding), options)


def fma(
    a: Any, b: Any, c: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]
) -> Any:
    """`a*b + c`, rounded once on every machine."""
    return apply("fma", (a, b, c), rounded(rounding), options)


def mul_add(a: Any, b: Any, c: Any, /, **options: Unpack[Options]) -> Any:
    """`fma(a, b, c)` or `a*b + c`, as the option `fuse` says."""
    return apply("mul_add", (a, b, c), "", options)


def where(condition: Any, x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
    """`x` where the condition is nonzero, and elsewhere `y`."""
    return apply("where", (condition, x, y), "", options)


def cast(
    x: Any, dtype: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]
) -> Any:
    """`x` as another type. A float is rounded once, and saturates if it becomes an integer."""
    return apply(type_name(dtype), (x,), rounded(rounding), options)


def bitcast(x: Any, dtype: Any, /, **options: Unpack[Options]) -> Any:
    """The same bits as another type of the same width."""
    return apply("bitcast", (x,), f', "{type_name(dtype)}"', options)


def dot(
    a: Any,
    b: Any,
    /,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: Any = None,
    **options: Unpack[Options],
) -> Any:
    """The exact sum of the unrounded products, rounded once. It is not a matrix product."""
    return reduce("dot", (a, b), axis, keepdims, dtype, options)
