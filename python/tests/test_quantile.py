"""Quantiles, against sorting and rational arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same, rounded


def interpolated(x, q, dtype):
    ordered, place = np.sort(x.astype("f8")), Fraction(q) * (len(x) - 1)
    low, high = (Fraction(ordered[at]) for at in (math.floor(place), math.ceil(place)))
    return rounded(low + (place - math.floor(place)) * (high - low), dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("count", [1, 2, 1001, 150_000])
def test_each_method(dtype, count):
    x = np.random.default_rng(count).normal(size=count).astype(dtype)
    for q in 0, 0.1, 1 / 3, 0.5, 0.999, 1:
        assert_same(ro.quantile(x, q), dtype(interpolated(x, q, dtype)))
        for method in "lower", "higher", "nearest":
            expected = np.quantile(x.astype("f8"), q, method=method)
            assert_same(ro.quantile(x, q, method=method), dtype(expected))


def test_axes_and_threads():
    x = np.random.default_rng(0).normal(size=(40, 7, 301)).astype("f4")
    for axis in 0, 2, (0, 2), (1, 2):
        expected = np.quantile(x, 0.25, axis=axis, method="lower", keepdims=True)
        for threads in 1, 3:
            got = ro.quantile(x, 0.25, axis=axis, method="lower", keepdims=True, threads=threads)
            assert_same(got, expected)
    centred = ro.evaluate("x - quantile(x, q, axis=1, keepdims=True)", x=x, q=0.5)
    assert_same(centred, x - np.median(x, axis=1, keepdims=True))


@pytest.mark.parametrize("copies", [1, 20_000])
def test_missing_and_infinite_values(copies):
    x = np.repeat([np.nan, -np.inf, 1, 2, 7, np.inf], copies)
    assert np.isnan(ro.median(x))
    assert (ro.nanmedian(x), ro.nanquantile(x, 1), ro.median(x, where=x > 1)) == (2, np.inf, 7)
    assert ro.median(np.ma.masked_invalid(x)) == 2
    assert np.isnan(ro.median(x, where=x == 5))


def test_integers_and_the_largest_numbers():
    assert_same(ro.median(np.array([1, 2], "i1")), np.float64(1.5))
    assert ro.median(np.array([1.7e308, 1.7e308, -1.7e308, 1.79e308])) == 1.7e308


@pytest.mark.parametrize("q", [-0.1, 50, math.nan])
def test_a_share_is_from_0_to_1(q):
    with pytest.raises(ValueError, match="0 to 1"):
        ro.evaluate("quantile(x, q)", x=np.ones(3), q=q)


def test_chunks_and_labels():
    da, pd = pytest.importorskip("dask.array"), pytest.importorskip("pandas")
    x = np.random.default_rng(1).normal(size=(9, 31))
    assert_same(ro.median(da.from_array(x, chunks=4), axis=1).compute(), np.median(x, axis=1))
    assert ro.quantile(pd.Series([1, np.nan, 3]), 0.5) == 2
