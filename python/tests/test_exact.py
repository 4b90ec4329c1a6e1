"""`exact`, against rational arithmetic."""

import contextlib
import math
import pickle
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same, backends, rounded

TYPES = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16]
IN_FRACTIONS = {
    "fma": lambda a, b, c: a * b + c,
    "minimum": min,
    "maximum": max,
    "where": lambda condition, a, b: a if condition else b,
}
FORMS = [
    *["({} + {})", "({} - {})", "({} * {})"] * 3,
    *["({} / {})", "fma({}, {}, {})", "({})**2", "({})**-3", "abs({})", "-{}"],
    *["minimum({}, {})", "maximum({}, {})", "where({} < {}, {}, {})", "where({} == {}, {}, {})"],
    *["({} * 3)", "(1 - {})"],
]


def formula(rng, operations):
    if operations <= 0:
        return rng.choice("abcd")
    form = rng.choice(FORMS)
    shares = [0] * form.count("{}")
    for _ in range(operations - 1):
        shares[rng.randrange(len(shares))] += 1
    return form.format(*(formula(rng, share) for share in shares))


def defined_formula(rng, operations):
    """One that does not always divide by zero."""
    while True:
        text, values = formula(rng, operations), map(Fraction, (3, 7, -19, 101))
        with contextlib.suppress(ZeroDivisionError):
            eval(text, dict(IN_FRACTIONS), dict(zip("abcd", values, strict=True)))
            return text


def operands(rng, dtype, count):
    """Ordinary numbers, a coarse grid, neighbours that cancel, and the whole range."""
    info = ml_dtypes.finfo(dtype)
    exponents = rng.integers(info.minexp - info.nmant, info.maxexp - 1, (4, count))
    kinds = [
        rng.normal(size=(4, count)),
        rng.integers(-4, 5, (4, count)) / 2,
        rng.normal(size=count) * (1 + rng.integers(-2, 3, (4, count)) * float(info.eps)),
        np.ldexp(rng.uniform(-1, 1, (4, count)), exponents),
    ]
    return dict(zip("abcd", np.concatenate(kinds, axis=1).astype(dtype), strict=True))


@pytest.mark.parametrize("seed", range(48))
def test_random_formulas_are_rounded_once(seed):
    dtype, is_rooted = TYPES[seed % 4], seed % 5 == 0
    text = defined_formula(random.Random(seed), 2 + seed % 9)
    arrays = operands(np.random.default_rng(seed), dtype, 40)
    kept, expected = [], []
    for at in range(160):
        values = {name: Fraction(float(array[at])) for name, array in arrays.items()}
        try:
            value = eval(text, dict(IN_FRACTIONS), values)
        except ZeroDivisionError:
            continue
        kept.append(at)
        expected.append(rounded(abs(value) if is_rooted else value, dtype, is_rooted))
    whole = f"exact(sqrt(abs({text})))" if is_rooted else f"exact({text})"
    results = [ro.evaluate(whole, arrays, backend=backend) for backend in backends()]
    assert len(kept) >= 20, text
    # The sign of an exact zero is not a fraction's to say.
    assert results[0][kept].astype("f8").tolist() == expected, whole
    for other in results[1:]:
        assert_same(other, results[0])


@pytest.mark.parametrize("text", ["a + b", "a - b", "a * b", "a / b", "sqrt(a)", "maximum(a, b)"])
@pytest.mark.parametrize("dtype", TYPES[:2])
def test_one_operation_is_that_of_ieee_754(text, dtype):
    info = np.finfo(dtype)
    edges = np.array([0, info.smallest_subnormal, 1, 3, info.max, np.inf, np.nan], dtype)
    a, b = np.meshgrid(*[np.concatenate([edges, -edges])] * 2)
    arrays = {"a": a, "b": b}
    assert_same(ro.evaluate(f"exact({text})", arrays), ro.evaluate(text, arrays))


def test_nothing_overflows_or_cancels_on_the_way():
    a, b, c = np.array([[94906265.625], [-189812534.0], [94906268.375]])
    assert ro.evaluate("exact(b*b - 4*a*c)", a=a, b=b, c=c).tolist() == [7.5625]
    big = np.array([1e300])
    assert ro.evaluate("exact(x*x*x/(x*x))", x=big).tolist() == [1e300]
    assert ro.evaluate("exact(sqrt(x*x + x*x*0))", x=1 / big).tolist() == [1 / 1e300]
    assert ro.evaluate("exact(0.1*10 - 1)") == float(Fraction(0.1) * 10 - 1)


def test_orientation_is_robust():
    ax, ay = 0.5 + np.indices((64, 64)) * 2.0**-53
    side = ro.evaluate("sign(exact((ax-24)*(12-24) - (ay-24)*(12-24)))", ax=ax, ay=ay)
    assert_same(side, np.sign(ay - ax))
    assert_same(ro.evaluate("exact((ax-24)*12 < (ay-24)*12)", ax=ax, ay=ay), ax < ay)


def test_integers_and_a_result_type():
    n = np.array([2**62 + 1, -(2**63)])
    expected = [rounded(Fraction(int(it)) ** 2 - 2**124, "f8") for it in n]
    assert ro.evaluate("exact(n*n - 2.0**124)", n=n).tolist() == expected
    x = np.array([1 + 2.0**-24, 3.0])
    assert_same(ro.evaluate("exact(x + 2.0**-80, dtype=f32)", x=x), np.float32([1 + 2.0**-23, 3]))


@pytest.mark.parametrize("flag", [False, True])
def test_a_plain_truth_value_counts_as_a_number(flag):
    assert ro.evaluate("exact(flag + 0.25)", flag=flag) == flag + 0.25
    assert ro.evaluate("exact(where(flag, t, 2) * 3)", flag=flag, t=0.5) == (1.5 if flag else 6)


@pytest.mark.parametrize("backend", backends())
def test_the_last_resort_within_a_reduction(backend):
    d, c = np.ones((7, 32)), np.arange(32.0)
    d[2, 1::3] = 1e308
    expected = np.where(d[2] > 1, np.inf, 3 - c)
    assert_same(ro.evaluate("max(exact(3*d - c), 0)", d=d, c=c, backend=backend), expected)


def test_a_traced_kernel_and_its_pickle():
    kernel = ro.kernel(lambda a, b: ro.exact(a * a - b * b))
    a, b = np.array([1 + 2.0**-52]), np.array([1.0])
    expected = [float(Fraction(a[0]) ** 2 - 1)]
    assert kernel(a, b).tolist() == expected
    assert pickle.loads(pickle.dumps(ro.compile(kernel.expression)))(a=a, b=b).tolist() == expected
    with pytest.raises(TypeError, match="rounded this formula already"):
        ro.exact(a * a - b * b)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("exact(sin(x) + 1)", "sin"),
        ("exact(sqrt(x) + 1)", "sqrt"),
        ("exact(x**0.5)", "power|exponent"),
        ("exact(x**x)", "power|exponent"),
        ("exact(x % 2)", "%"),
        ("exact(sum(x))", "sum"),
        ("exact(x**65)", "degree"),
        ("exact((((x**60)**60)**60)**60)", "degree"),
        ("exact(x**1000000000000)", "degree"),
    ],
)
def test_anything_else_is_refused_by_name(text, named):
    with pytest.raises((TypeError, ValueError), match=named):
        ro.evaluate(text, x=np.ones(2))


def test_the_highest_degree():
    x = np.array([1.1, math.pi, 1e-5])
    assert ro.evaluate("exact(x**64)").tolist() == [rounded(Fraction(it) ** 64, "f8") for it in x]
