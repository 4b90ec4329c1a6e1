"""The functions, and `ulp_diff`."""

import math
import pickle
from fractions import Fraction

import ml_dtypes
import mpmath
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

X = np.array([0.125, 0.3, 0.75, 0.999])
mp = mpmath.mp.clone()
mp.prec = 200
MATH = {
    **{
        name: getattr(mp, name)
        for name in "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp expm1 log log10 "
        "log1p cbrt erf erfc sigmoid sqrt".split()
    },
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: mp.log(x, 2),
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "tgamma": mp.gamma,
    "lgamma": mp.loggamma,
    "silu": lambda x: x * mp.sigmoid(x),
    "gelu": lambda x: x * mp.ncdf(x),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
}


@pytest.mark.parametrize("name", MATH)
def test_math_is_correctly_rounded(name):
    expected = [float(MATH[name](mp.mpf(x))) for x in X]
    assert_same(getattr(ro, name)(X, backend="reference"), expected)


def test_exact_functions_are_numpys():
    floats, integers = np.array([-2.5, 0.5, 3.0, 7.25]), np.array([3, 1, 0, 6])
    on_floats = """negative positive square abs absolute fabs floor ceil trunc rint isnan isinf
        isfinite signbit logical_not add subtract multiply divide floor_divide mod fmod copysign
        minimum maximum fmin fmax equal not_equal less less_equal greater greater_equal logical_and
        logical_or logical_xor"""
    on_integers = "invert bitwise_and bitwise_or bitwise_xor left_shift right_shift power"
    for names, x in (on_floats, floats), (on_integers, integers):
        for name in names.split():
            operands = (x, x[::-1])[: getattr(np, name).nin]
            assert_same(getattr(ro, name)(*operands), getattr(np, name)(*operands))
    assert_same(ro.where(integers, floats, 0), np.where(integers, floats, 0))


def test_fma_rounds_once_and_in_any_mode():
    assert_same(ro.fma(X, X, -X), [float(Fraction(x) ** 2 - Fraction(x)) for x in X])
    assert ro.fma(1.0, 1.0, 1e-30, rounding="rup") == math.nextafter(1, 2)
    assert ro.add(1.0, -1e-30, rounding="rtz") == math.nextafter(1, 0)
    with pytest.raises(ValueError, match="rup"):
        ro.sqrt(X, rounding='rtz") + (1')


def test_casts_take_any_name_of_a_type():
    for dtype in "bf16", "bfloat16", ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16):
        assert ro.cast(1 + 2**-8 + 2**-40, dtype) == 1 + 2**-7
    assert_same(ro.cast([1e9], "int8"), np.array([127], "i1"))
    assert_same(ro.cast([1], float), [1.0])
    assert_same(ro.cast([2], bool), [True])
    assert_same(ro.bitcast(X, np.uint64), X.view("u8"))
    with pytest.raises(TypeError, match="bytes"):
        ro.cast(X, bytes)


@pytest.mark.parametrize("name", ["i8", "u8", "f16"])
def test_a_type_that_numpy_reads_otherwise_is_refused(name):
    for call in (
        lambda: ro.sum(np.ones(1000, bool), dtype=name),
        lambda: ro.cast(X, name),
        lambda: ro.bitcast(X, name),
        lambda: ro.kernel(lambda x: x.astype(name)),
        lambda: ro.compile(f"sum(x, dtype='{name}')"),
        lambda: ro.Accumulator().sum(name),
    ):
        with pytest.raises(TypeError, match=f'"{name}" is .* to NumPy'):
            call()


def test_any_other_spelling_means_what_it_does_to_numpy():
    for name in "i1 i2 i4 u1 u2 u4 f2 f4 f8 b B e f d ? int float half single <i8 uint8".split():
        assert ro.cast(X, name).dtype == np.dtype(name)
    for name in "torch.float", np.dtype("f4").newbyteorder():
        with pytest.raises(TypeError):
            ro.cast(X, name)


def test_an_option_that_would_be_ignored_is_named():
    for call in (
        lambda: ro.add(X, 1, where=X > 0),
        lambda: ro.kernel(lambda x: np.add(x, 1, where=x > 0)),
        lambda: ro.compile("sum(x)")(X, where=X > 0),
    ):
        with pytest.raises(TypeError, match="['`]where['`]"):
            call()
    for function in lambda x: np.linalg.norm(x, 1), lambda x: pow(x, 2, 5):
        with pytest.raises(TypeError, match="takes no"):
            ro.kernel(function)
    with pytest.raises(TypeError, match="`axis` is a whole number"):
        ro.sum(X, True)


def test_reductions():
    assert_same(ro.sum(np.full(10**6, 0.1, "f4")), np.float32(100000))
    assert ro.sum(np.ones(1000, ml_dtypes.bfloat16)) == 1000
    assert ro.dot([1e200, 3, 1e200], [1e200, 5, -1e200]) == 15
    assert isinstance(ro.mean(X), np.float64)
    x = np.arange(24).reshape(2, 3, 4) % 5
    for name in "sum mean prod min max argmin argmax any all".split():
        for keywords in {}, {"axis": np.int64(-1)}, {"axis": 1, "keepdims": True}:
            assert_same(getattr(ro, name)(x, **keywords), getattr(np, name)(x, **keywords))
    for axes in (0, 2), (1,), ():
        assert_same(ro.sum(x, axes, dtype="f32"), x.sum(axes, "f4"))


def test_options_reach_the_kernel():
    out = np.zeros(4, "i1")
    assert ro.multiply(X, 8, out=out, casting="unsafe", threads=1) is out
    assert out.tolist() == [1, 2, 6, 7]
    with pytest.raises(TypeError, match=r"^sin\(\).*'thread'"):
        ro.sin(X, thread=1)


def test_functions_pickle_by_name():
    assert pickle.loads(pickle.dumps([ro.arcsin, ro.fma, ro.sum])) == [ro.asin, ro.fma, ro.sum]


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ml_dtypes.bfloat16])
def test_ulp_diff_counts_steps(dtype):
    start = np.array([1, -1, ml_dtypes.finfo(dtype).smallest_subnormal, np.inf], dtype)
    moved = start
    for steps in range(4):
        assert_same(ro.ulp_diff(start, moved), np.full(4, steps))
        moved = np.nextafter(moved, np.array(-np.inf, dtype))
    a, b = np.array([[0.0, np.nan, np.nan], [-0.0, -np.nan, 1]], dtype)
    assert ro.ulp_diff(a, b).tolist() == [0, 0, 2**63 - 1]


def test_ulp_diff_at_the_extremes():
    assert ro.ulp_diff(np.inf, -np.inf) == 2**63 - 1
    assert ro.ulp_diff(np.int8(-128), np.int8(127)) == 255
    assert ro.ulp_diff(np.uint64(2**64 - 1), np.uint64(2**63 + 5)) == 2**63 - 6
    with pytest.raises(TypeError, match="f32 and f64"):
        ro.ulp_diff(X.astype("f4"), X)
