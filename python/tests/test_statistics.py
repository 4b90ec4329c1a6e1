"""Statistics from Python, on chunks, and with missing values, against fractions."""

import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roundonce as ro
import torch
import xarray as xr
from bits import assert_same

RANDOM = np.random.default_rng(19)


def scattered(*shape):
    return RANDOM.normal(size=shape) * 10.0 ** RANDOM.integers(-12, 12, shape)


def total(terms):
    return float(sum(map(Fraction, terms)))


def mean(terms):
    return float(sum(map(Fraction, terms)) / len(terms)) if len(terms) else math.nan


def test_a_large_offset_does_not_hide_the_variance():
    x = 1e9 + RANDOM.normal(size=1000) * 1e-3
    centre = sum(map(Fraction, x)) / 1000
    assert ro.var(x, ddof=1) == float(sum((Fraction(it) - centre) ** 2 for it in x) / 999)


X, GROUPS = scattered(23, 10), RANDOM.integers(0, 5, 23)
X[3, :4], X[7, 2], X[11, 2], X[5, 5], X[:, 9] = np.nan, 1e308, -1e308, np.inf, -0.0
TEXTS = [
    "var(x, 0), std(x, 1, ddof=1), norm(x[:, 6:])",
    "nanmean(x, 0), nanstd(x[:, 6:]), nanmin(x, 1), sum(x, 0, where=x > 0)",
    "cumsum(x, 0), nancumsum(x, 1), cumsum(x[:, 6:]), cumsum(g)",
    "moving_sum(x, 6, 0), moving_mean(x, 3, where=x > 0), moving_sum(g, 23), moving_sum(g, 30)",
    "segment_sum(x, g, 6), segment_mean(x.T, g, 5, -1, where=x.T == x.T), segment_sum(1, g, 5)",
    "logsumexp(x/1e10, 0), x - cumsum(x, 1)[::-1]",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("chunks", [(1, 10), (4, 3), ((10, 0, 13), 7), -1])
def test_no_chunking_shows(text, chunks):
    lazy = ro.evaluate(text, {"x": da.from_array(X, chunks), "g": da.from_array(GROUPS, 9)})
    for found, right in zip(lazy, ro.evaluate(text, {"x": X, "g": GROUPS}), strict=True):
        assert found.shape == right.shape
        assert_same(found.compute(), right)


@pytest.mark.parametrize("text", TEXTS)
def test_traces_and_tensors(text):
    kernel = ro.kernel(eval(f"lambda x, g: ({text})", dict(vars(ro))))
    again = ro.compile(kernel.expression, ["x", "g"])
    compiled = torch.compile(lambda x, g: again(x, g), backend="aot_eager", fullgraph=True)
    found = compiled(torch.from_numpy(X), torch.from_numpy(GROUPS))
    for result, right in zip(found, ro.evaluate(text, {"x": X, "g": GROUPS}), strict=True):
        assert_same(result.numpy(), right)


def test_a_sparse_product():
    values, rows, columns = scattered(500), *RANDOM.integers(0, 40, (2, 500))
    v = scattered(40)
    found = ro.evaluate("segment_sum(values * v[columns], rows, 40)")
    assert_same(found, [total((values * v[columns])[rows == row]) for row in range(40)])


def test_logsumexp_of_infinities():
    inf = math.inf
    x = np.array([[-inf, -inf], [inf, 1], [inf, -inf], [1000, 1000], [-inf, 3], [np.nan, inf]])
    assert_same(ro.logsumexp(x, 1), [-inf, inf, inf, 1000 + math.log(2), 3, np.nan])
    assert ro.logsumexp(np.empty(0)) == -inf


@pytest.mark.parametrize(
    "name", "sum mean var std prod min max argmin argmax any all cumsum".split()
)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_masked_arrays_reduce_as_numpy_does(name, axis):
    # Each line has 0, 1, 2 or 4 small whole numbers, so NumPy is exact too.
    mask = [[1, 1, 1, 1], [1, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0]]
    mask[1][2] = mask[2][3] = 1
    x = np.ma.array(RANDOM.integers(1, 9, (4, 4)) * 6.0, mask=mask)[:, :]
    x[3, 3] = np.ma.masked if axis is None else x[3, 3]
    x[2, 2] = np.ma.masked if axis is None else x[2, 2]
    found, right = getattr(ro, name)(x, axis), getattr(x, name)(axis)
    if name.startswith("arg"):
        right = np.ma.array(right, mask=x.count(axis) == 0)
    assert_same(np.ma.getmaskarray(found), np.ma.getmaskarray(right))
    assert_same(np.ma.filled(found, 0), np.ma.filled(right, 0))


def test_what_follows_a_reduction_sees_it_skip():
    x = np.ma.array([1.5, 99, 2], mask=[0, 1, 0])
    assert ro.sum(x) == 3.5
    assert ro.evaluate("x - mean(x)").tolist() == [-0.25, None, 0.25]
    assert ro.segment_sum(x, [0, 1, 0], 2).tolist() == [3.5, None]
    assert ro.moving_sum(np.ma.concatenate([x, x]), 2).tolist() == [None, None, 3.5, None, None]


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int64"])
@pytest.mark.parametrize("name", "sum mean prod min max argmax cumsum".split())
def test_pandas_skips_as_it_does_itself(name, dtype):
    frame = pd.DataFrame({"a": [4, None, 2], "b": [None, 3, 5]}, dtype=dtype)
    if name == "cumsum":
        pd.testing.assert_frame_equal(ro.cumsum(frame, "index"), frame.cumsum())
        return
    assert getattr(ro, name)(frame.a) == getattr(frame.a, name)()
    if name != "argmax":
        pd.testing.assert_series_equal(getattr(ro, name)(frame, 0), getattr(frame, name)())
        found, right = getattr(ro, name)(frame.a[1:2]), getattr(frame.a[1:2], name)()
        assert pd.isna(found) if pd.isna(right) else found == right


def climate():
    time = pd.date_range("2001-01-01", periods=500)
    heat = xr.DataArray(scattered(3, 500), {"lat": [10, 20, 30], "time": time})
    heat[1, ::7] = np.nan
    return xr.Dataset({"heat": heat, "area": heat.lat * 2.0})


@pytest.mark.parametrize("chunks", [None, {"time": 17}, {"time": 200, "lat": 1}, {"time": -1}])
def test_xarrays_groups_and_windows(chunks):
    ds = climate()
    lazy, heat = ds.chunk(chunks) if chunks else ds, ds.heat.values
    monthly = ro.nanmean(lazy.groupby("time.month"))
    assert (monthly.heat.chunks is None) == (chunks is None)
    months = [heat[:, ds.time.dt.month == month] for month in range(1, 13)]
    assert_same(
        monthly.heat, [[mean(it[at][it[at] == it[at]]) for it in months] for at in range(3)]
    )
    xr.testing.assert_allclose(monthly.heat, ds.heat.groupby("time.month").mean(), atol=0.1)
    xr.testing.assert_allclose(
        ro.nansum(lazy.heat.resample(time="MS")), ds.heat.resample(time="MS").sum(), atol=0.1
    )

    weekly = ro.sum(lazy.heat.rolling(time=7))
    assert_same(weekly[0], [np.nan] * 6 + [total(heat[0, at : at + 7]) for at in range(494)])
    for keywords in {}, {"min_periods": 2, "center": True}:
        found, right = (
            ro.mean(lazy.rolling(time=4, **keywords)),
            ds.heat.rolling(time=4, **keywords).mean(),
        )
        xr.testing.assert_allclose(found.heat, right, atol=0.1)
    xr.testing.assert_allclose(ro.nancumsum(lazy.heat, "time"), ds.heat.cumsum("time"), atol=1)


@pytest.mark.parametrize("seed", range(3))
def test_pandas_groups_in_any_order_of_rows(seed):
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"key": random.choice(["a", "b", "c", None], 300), "n": np.arange(300)})
    frame["v"] = np.where(frame.n % 9, random.normal(size=300) * 10.0 ** (frame.n % 20), np.nan)
    groups = frame.sample(frac=1, random_state=seed).groupby("key")
    found = ro.sum(groups)
    assert_same(found.v, [total(frame.v[frame.key == key].dropna()) for key in "abc"])
    pd.testing.assert_frame_equal(found, groups.sum())
    assert_same(ro.mean(groups["v"]), [mean(frame.v[frame.key == key].dropna()) for key in "abc"])
    rolling = frame[["n"]].rolling(4, min_periods=2, center=True)
    pd.testing.assert_frame_equal(ro.sum(rolling), rolling.sum(), check_exact=True)


def test_groups_without_elements_keep_their_place():
    keys = pd.Categorical(["c", "a", "c"], ["a", "b", "c"])
    groups = pd.Series([1.0, 2.0, 4.0]).groupby(keys, observed=False)
    pd.testing.assert_series_equal(ro.mean(groups), groups.mean())


def test_conjugate_gradients_give_the_same_iterates_on_any_threads():
    example = Path(__file__).parents[2] / "examples" / "poisson.py"
    output = subprocess.check_output([sys.executable, example, "60"], text=True)
    digests = [line.split()[-1] for line in output.splitlines() if "thread" in line]
    assert len(digests) == 3
    assert len(set(digests)) == 1
    assert float(output.split()[-1]) < 1e-3
