"""`xlogy`, `logaddexp`, `round`, `clip` and `sign`, against mpmath and fractions."""

import math
from fractions import Fraction

import ml_dtypes
import mpmath
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

FLOATS = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16]
INF, NAN = math.inf, math.nan


def rounded(value, dtype):
    """A fraction, to nearest even."""
    facts = ml_dtypes.finfo(dtype)
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, facts.minexp) - facts.nmant)
    nearest = abs(round(value / unit) * unit)
    return (INF if nearest > float(facts.max) else float(nearest)) * (-1 if value < 0 else 1)


def fraction(value):
    sign, significand, exponent, _ = value._mpf_
    return Fraction((-1) ** sign * int(significand)) * Fraction(2) ** max(exponent, -9000)


def any_finite(random, dtype, count):
    bits = random.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    return np.where(np.isfinite(bits), bits, dtype(1))


def logaddexp(a, b):
    return max(a, b) + mpmath.log1p(mpmath.exp(max(-abs(a - b), -4000)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_xlogy_and_logaddexp_round_once(dtype):
    random, count = np.random.default_rng(0), 1000
    p, far = random.uniform(0.01, 0.99, count), random.uniform(-760, -1, count)
    pairs = [
        (any_finite(random, dtype, count), any_finite(random, dtype, count)),
        random.normal(size=(2, count)) * 5,
        # These two nearly cancel.
        (np.log(p), np.log1p(-p)),
        (far, -np.exp(far)),
        (far, 0 * far),
    ]
    a, b = (np.concatenate([np.asarray(it).astype(dtype) for it in side]) for side in zip(*pairs))
    y = np.where(b == 0, dtype(3), abs(b))
    for found, exact, second in [
        (ro.logaddexp(a, b), logaddexp, b),
        (ro.xlogy(a, y), lambda x, y: x * mpmath.log(y), y),
    ]:
        with mpmath.workprec(500):
            values = [exact(mpmath.mpf(float(x)), mpmath.mpf(float(y))) for x, y in zip(a, second)]
        right = np.array([rounded(fraction(value), dtype) for value in values])
        assert len(right) == 5 * count
        assert found.astype(float).tolist() == right.tolist()


def test_special_cases():
    x, y, right = np.array(
        [[0, 0, 0], [0, -1, 0], [0, INF, 0], [0, NAN, NAN], [2, 0, -INF], [-2, INF, -INF],
         [2, -1, NAN], [-2, 1, -0.0], [INF, 1, NAN], [INF, 0.5, -INF], [NAN, 2, NAN]]
    ).T  # fmt: skip
    assert_same(ro.xlogy(x, y), right)
    a, b, right = np.array(
        [[-INF, -INF, -INF], [INF, INF, INF], [INF, -INF, INF], [3, -INF, 3], [0, -INF, 0],
         [NAN, 1, NAN], [INF, NAN, NAN], [1e308, -1e308, 1e308]]
    ).T  # fmt: skip
    assert_same(ro.logaddexp(a, b), right)
    assert_same(ro.logaddexp(b, a), right)
    assert ro.evaluate("logaddexp(0, 0) + xlogy(0, 0) + round(1250, -2)") == 1200 + math.log(2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("decimals", [-22, -3, -1, 1, 2, 7, 22])
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")
def test_round_goes_by_the_exact_value(dtype, decimals):
    random = np.random.default_rng(1)
    halves = (random.integers(-3000, 3000, 500) + 0.5) / 10.0**decimals
    near_limit = random.uniform(2.0**50, 2.0**55, 300) / 10.0**decimals
    x = np.concatenate(
        [any_finite(random, dtype, 300), *(it.astype(dtype) for it in (halves, near_limit))]
    )
    x = x[np.isfinite(x)]
    right = [math.copysign(rounded(round(Fraction(float(it)), decimals), dtype), it) for it in x]
    assert_same(ro.round(x, decimals), np.array(right).astype(dtype))


def test_integers_round_to_tens():
    x = np.arange(-100, 101, dtype="i2")
    assert_same(ro.round(x, -1), np.array([round(int(it), -1) for it in x], "i2"))
    assert_same(ro.round(x, 2), x)


@pytest.mark.parametrize("dtype", ["f8", "f2", "i1", "u4"])
def test_clip_and_sign_are_numpys(dtype):
    x = np.array(
        [0, 1, 7, 100] + ([] if dtype == "u4" else [-3]) + ([NAN, -INF] if "f" in dtype else []),
        dtype,
    )
    assert_same(ro.sign(x), np.sign(x))
    for low, high in (1, 50), (None, 50), (1, None), (50, 1):
        assert_same(ro.clip(x, low, high), np.clip(x, low, high))
        assert_same(ro.evaluate(f"clip(x, {low}, {high})"), np.clip(x, low, high))
