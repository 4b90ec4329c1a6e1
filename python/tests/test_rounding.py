"""What values are rounded to, through the options and the `out` of Python."""

import math
import pickle

import ml_dtypes
import mpmath
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

BF16 = ml_dtypes.bfloat16


def bf16(*values):
    return np.array(values, BF16)


def test_a_thousand_steps_of_a_running_average_keep_a_model():
    start = np.random.default_rng(0).normal(size=1000).astype(BF16)
    step, weights = ro.compile("0.998*a + 0.002*b"), start
    for _ in range(1000):
        weights = step(weights, start)
    assert_same(weights, start)


def test_compute_takes_names_and_types():
    a = np.array([1], "f4")
    for compute in "f64", "float64", np.float64, np.dtype("f8"), float:
        assert ro.compile("a", compute=compute).compute == "f64"
        assert ro.evaluate("(a + 1e-9) - 1", a=a, compute=compute) == np.float32((1 + 1e-9) - 1)
        assert ro.add(a, 1, compute=compute) == 2
    assert ro.compile("a", compute="auto").compute is None
    assert ro.evaluate("0.998*a + 0.002*a", a=bf16(100), compute="storage") == 99.5
    for wrong in np.float16, np.int32, 32, "f8":
        with pytest.raises(ValueError, match="`compute` is f32 or f64, storage or auto"):
            ro.compile("a", compute=wrong)


def test_a_result_is_rounded_once_to_out():
    single = np.zeros(1, "f4")
    assert ro.sum([1, 2**-24, 2**-80], out=np.zeros((), "f4")) == np.float32(1 + 2**-23)
    assert ro.divide(bf16(1), 3, compute="f32", out=single) == np.float32(1) / np.float32(3)
    assert ro.add(np.ones(1), 1e-30, rounding="rup", out=single) == np.float32(1 + 2**-23)
    assert ro.add(bf16(1), 1e-6, rounding="rup", compute="f32") == 1 + 2**-7


@pytest.mark.parametrize(
    ("name", "inverse", "results"),
    [
        ("exp", mpmath.log, (1, 2)),
        ("log", mpmath.exp, (4, 8)),
        ("cos", mpmath.acos, (0.9, 1)),
        ("atan", mpmath.tan, (1, 1.5)),
        ("cbrt", lambda y: y**3, (1, 2)),
        ("erf", mpmath.erfinv, (0.9, 1)),
    ],
)
@pytest.mark.parametrize(("wide", "narrow"), [("f8", "f4"), ("f4", "f2")])
def test_a_math_function_is_rounded_once_to_out(name, inverse, results, wide, narrow):
    below = np.random.default_rng(1).uniform(*results, 40).astype(narrow)
    ties = below.astype("f8") - np.spacing(below).astype("f8") / 2
    with mpmath.workprec(200):
        x = np.array([float(inverse(mpmath.mpf(tie))) for tie in ties], wide)
        exact = [getattr(mpmath, name)(mpmath.mpf(float(it))) for it in x]
        bits = np.finfo(narrow).nmant + 1
        expected = np.array([float(mpmath.mpf(it, prec=bits)) for it in exact], narrow)
    function = getattr(ro, name)
    assert (function(x).astype(narrow) != expected).sum() >= 5
    assert_same(function(x, out=np.zeros(40, narrow)), expected)


def test_an_integer_exponent_keeps_its_parity():
    assert ro.pow(bf16(-1), 257) == -1
    assert ro.pow(np.array([-1], "f4"), 2**24 + 1) == -1


def test_lerp_reaches_both_ends():
    a, b = bf16(1, -np.inf, -0.0), bf16(1e-6, -np.inf, 3)
    assert_same(ro.lerp(a, b, 0), a)
    assert_same(ro.lerp(a, b, 1.0), b)
    assert_same(ro.kernel(lambda a, b: ro.lerp(a, b, 0.5))(a, b), bf16(0.5, -np.inf, 1.5))


def test_integers_widen_in_dot_and_compare_by_value():
    small = np.array([100, -100], np.int8)
    assert ro.dot(small, small) == 20000
    assert ro.less(np.array([2**63 - 1]), 2**63).all()
    assert ro.evaluate("x < 256", x=np.array([255], np.uint8)).all()
    with pytest.raises(ValueError, match="needs an `axis`"):
        ro.dot(np.ones((2, 2)), np.ones(2))


def test_a_forgotten_e_is_an_error():
    with pytest.raises(NameError, match=r"exp\(1\)"):
        ro.evaluate("(a+b+c+d+e)/5", a=1, b=1, c=1, d=1)


def test_names_are_normalised_as_pythons_are():
    micro, mu = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"
    scope = {"ro": ro}
    exec(f"{micro} = 2\nresult = ro.evaluate('{micro} + 1')", scope)  # noqa: S102
    assert scope["result"] == 3
    for given in micro, mu:
        assert ro.evaluate(f"{micro} + 1", {given: 2}) == 3
        assert ro.evaluate(f"{micro} + 1", **{given: 2}) == 3
        assert ro.compile(f"{micro} + 1")(**{given: 2}) == 3
        assert ro.compile(f"{micro} + 1", [given])(2) == 3


def version_1(text, args, compute=None):
    """A kernel, from the pickle that the first release wrote for it."""
    names = "".join(f"V{name}\n" for name in args)
    ending = f"V{compute}\n" if compute else "N"
    state = f"(V{text}\n({names}t(tVauto\nNValways\n{ending}t"
    stored = f"cbuiltins\ngetattr\n(croundonce\nKernel\nV_unpickle\ntR(I1\n{state}tR."
    return pickle.loads(stored.encode())


def test_a_pickle_of_version_1_keeps_its_bits():
    average = version_1("0.998*a + 0.002*a", "a")
    for kernel in average, pickle.loads(pickle.dumps(average)):
        assert kernel(bf16(100)) == 99.5
    # 259 is a tie of bf16, and f32 loses the term that breaks it.
    assert version_1("fma(a, b, c)", "abc", "f32")(bf16(37), bf16(7), bf16(-(2**-20))) == 260
    assert version_1("x*e # e", "x")(2.0) == 2 * math.e
    assert version_1("x*e", "xe")(2, 3) == 6
    assert version_1("dot(a, dot(a, b),)", "ab")(np.ones((2, 2)), np.ones(2)) == 16
    assert pickle.loads(pickle.dumps(ro.compile(average.expression)))(bf16(100)) == 100
