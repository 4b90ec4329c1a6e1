"""Axes of labelled arrays, against xarray's own arithmetic on small integers, which is exact."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
import roundonce as ro
import xarray as xr
from xarray.testing import assert_identical

RNG = np.random.default_rng(0)


def array(*dims):
    """Every dimension has one length, so that no mistake shows in a shape."""
    data = RNG.permutation(4 ** len(dims)).reshape([4] * len(dims)) % 61 - 30.0
    return xr.DataArray(data, {dim: [f"{dim}{at}" for at in range(4)] for dim in dims}, dims)


A, W, R = array("time", "lat"), array("lat"), array("run", "lat", "time")
DATA = xr.Dataset({"heat": array("time", "run"), "area": array("run")})


@pytest.mark.parametrize("axis", ["0", "-2", '"time"', "axis='time'", '("time",)'])
@pytest.mark.parametrize("keep", ["", ", keepdims=True"])
def test_an_axis_counts_in_its_operand(axis, keep):
    result = ro.evaluate(f"w*(a - mean(a, {axis}{keep}))", a=A, w=W)
    assert_identical(result, W * (A - A.mean("time")))


def test_names_in_functions_and_kernels():
    assert_identical(ro.mean(R, "time"), R.mean("time"))
    assert_identical(ro.sum(R, axis=("time", "run")), R.sum(["time", "run"]))
    assert_identical(ro.max(R, ["lat", 0], keepdims=True), R.max(["lat", "run"], keepdims=True))
    assert_identical(ro.argmin(R, "lat"), R.argmin("lat"))
    assert_identical(ro.dot(W, R, "lat"), xr.dot(W, R, dim="lat"))
    anomaly = ro.kernel(lambda a, w: w * (a - a.mean("time")))
    assert_identical(pickle.loads(pickle.dumps(anomaly))(A, W), W * (A - A.mean("time")))
    lazy = anomaly(A.chunk(time=3), W)
    assert lazy.chunks
    assert_identical(lazy.compute(), W * (A - A.mean("time")))


def test_keywords_may_stand_anywhere():
    text = 'dot(axis="lat", (w), dtype=f32, # a comment\n sum(keepdims=False, r, 0),)'
    assert_identical(ro.evaluate(text, w=W, r=R), (W * R.sum("run")).sum("lat").astype("f4"))


@pytest.mark.parametrize("name", ["it's", 'a "b"', "{0}", "x) + (1", "µ", "a\\b", "#"])
def test_a_name_stays_text(name):
    a = A.rename(time=name)
    assert_identical(ro.sum(a, name), a.sum(name))
    assert_identical(ro.kernel(lambda x: x.sum(name))(a), a.sum(name))


def expression(choose, depth):
    """A random text, and its value as xarray computes it."""
    if depth == 0:
        return choose.choice([("a", A), ("w", W), ("r", R), ("t", A.T)])
    text, value = expression(choose, depth - 1)
    if choose.random() < 0.5 or not value.ndim:
        other_text, other = expression(choose, choose.randrange(depth))
        return f"({text} - {other_text})", value - other
    name, at = choose.choice(["sum", "max", "argmax"]), choose.randrange(value.ndim)
    axis = choose.choice([at, at - value.ndim, repr(value.dims[at])])
    return f"{name}({text}, {axis})", getattr(value, name)(value.dims[at])


def test_random_expressions():
    choose = random.Random(1)
    for _ in range(60):
        text, expected = expression(choose, 4)
        scope = {"a": A, "w": W, "r": R, "t": A.T}
        assert_identical(ro.evaluate(text, scope, backend="reference"), expected)


def test_a_flat_index_and_a_product_follow_the_operands_order():
    t = array("lat", "time")
    assert_identical(ro.evaluate("r*argmax(a)", r=R, a=A), R * A.values.argmax())
    # Only in this order does the product overflow.
    big = xr.DataArray([[1e300, 1e300], [1e-300, 1e-300]], dims=("x", "y"))
    assert np.isinf(ro.evaluate("t + prod(big)", t=big.T, big=big)).all()
    with pytest.raises(ValueError, match="two orders"):
        ro.evaluate("argmax(a), argmax(t)", a=A, t=t)


def test_arrays_need_agree_only_where_they_meet():
    base = A.isel(time=slice(2))
    assert_identical(ro.evaluate('a - mean(base, "time")', a=A, base=base), A - base.mean("time"))
    assert_identical(ro.evaluate("mean(base, 0) - a", a=A, base=base), base.mean("time") - A)
    with pytest.raises(ValueError, match="coordinates differ"):
        ro.evaluate('a - mean(base, "time")', a=A, base=base[:, ::-1])
    with pytest.raises(ValueError, match="coordinates differ"):
        ro.evaluate('dot(a, b, "time")', a=A, b=A[::-1])


def test_an_array_without_labels_lies_along_what_it_meets():
    x, column = np.arange(4.0), np.arange(4.0)[:, None]
    scope = {"a": A, "w": W, "x": x, "column": column}
    assert_identical(ro.evaluate("w*(a + x)", scope), W * (A + x))
    assert_identical(ro.evaluate("w*(a + x*column)", scope), W * (A + x * column))
    assert_identical(ro.evaluate("sum(a*x, 1) - sum(x, 0)", scope), (A * x).sum("lat") - 6)
    assert_identical(ro.evaluate("a + argmax(column, 1)", scope), A)
    assert_identical(ro.evaluate("a - sum(y)", a=A, y=np.ones((2, 3, 5))), A - 30)
    with pytest.raises(ValueError, match="meets both 'lat' and 'time'"):
        ro.evaluate("a*x + sum(a, 1)*x", scope)
    with pytest.raises(ValueError, match=r"`x` of shape \(3,\) does not broadcast"):
        ro.evaluate("a*x", a=A, x=np.ones(3))
    with pytest.raises(ValueError, match="more axes"):
        ro.evaluate("w*column", scope)


def test_out_and_order_follow_the_results_dimensions():
    expected = W * (A - A.mean("time"))
    kernel = ro.compile('w*(a - mean(a, "time"))')
    assert kernel(W, A, out=np.zeros((4, 4))).tolist() == expected.values.tolist()
    assert_identical(kernel(W, A, out=xr.zeros_like(A)), expected.T)
    assert kernel(W, A, order="C").values.flags.c_contiguous
    assert ro.sum(A, "lat", out=np.zeros(4)).tolist() == A.sum("lat").values.tolist()


@pytest.mark.parametrize("name", ["mean", "sum", "max", "prod"])
@pytest.mark.parametrize("axis", ["time", "run", ("run", "time"), None])
def test_a_dataset_is_reduced_by_name(name, axis):
    data = DATA % 3
    assert_identical(getattr(ro, name)(data, axis), getattr(data, name)(axis))


def test_a_dataset_in_an_expression():
    result = ro.evaluate('(d - mean(d, "time"))*sum(w, 0)', d=DATA, w=W)
    assert_identical(result, (DATA - DATA.mean("time")) * W.sum())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mean(d, 0)", r"names \('run', 'time'\)"),
        ("mean(d*w, -1)", "Dataset"),
        ('mean(d, "tiem")', "no dimension 'tiem'"),
        ('mean(sum(d, "time"), "time")', "no dimension 'time'"),
        ('a*mean(w, "time")', r"no dimension 'time', only \('lat'\)"),
        ("a*mean(w, 1)", "no axis 1"),
        ('sum(a, (0, "time"))', "'time' twice"),
        ("dot(a, w)", "needs an `axis`"),
        ("dot(w, sum(a, 1))", "needs an `axis`"),
    ],
)
def test_an_unclear_axis_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        ro.evaluate(text, {"d": DATA, "a": A, "w": W})


def test_only_labelled_arrays_have_names():
    for plain in A.values, A.chunk().data:
        with pytest.raises(TypeError, match="no axis is named `time`"):
            ro.mean(plain, "time")
    with pytest.raises(ValueError, match="cannot spell"):
        ro.mean(A, "'\"")


def test_pandas_names_its_axes_too():
    frame = A.to_pandas()
    for axis in "index", "columns":
        pd.testing.assert_series_equal(ro.sum(frame, axis), frame.sum(axis=axis))
    weights = W.to_pandas()
    result = ro.evaluate('w*(a - mean(a, "index")) - sum(w, "index")', w=weights, a=frame)
    pd.testing.assert_frame_equal(result, (frame - frame.mean()) * weights - weights.sum())
    with pytest.raises(ValueError, match="no axis is named 'time'"):
        ro.sum(frame, "time")
