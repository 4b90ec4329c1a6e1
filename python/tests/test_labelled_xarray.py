import numpy as np
import pytest
import roundonce
import xarray as xr
from roundonce import evaluate
from xarray.testing import assert_identical

COORDS = {"x": [10, 20, 30], "y": list("pqr"), "height": ("x", [5, 6, 7]), "time": 1}
A = xr.DataArray(np.arange(9.0).reshape(3, 3), dims=("x", "y"), coords=COORDS, name="a")
Z = xr.DataArray([1.0, 2.0], dims="z")


@pytest.mark.parametrize("b", [A.T, A.isel(y=0), A.isel(x=1), Z, Z[:1], A[0, 0], np.arange(3), 2])
def test_dimensions_match_by_name(b):
    assert_identical(evaluate("a - b*2", a=A, b=b), A - b * 2)
    assert_identical(evaluate("b*2 - a", a=A, b=b), b * 2 - A)


def test_each_result_has_its_own_dimensions():
    column, both = evaluate("-z, z*a", a=A.variable, z=Z.variable)
    assert_identical(column, -Z.variable)
    assert_identical(both, Z.variable * A.variable)


def test_different_labels_or_lengths_are_refused():
    with pytest.raises(ValueError, match="coordinates differ"):
        evaluate("a + b", a=A, b=A[::-1])
    with pytest.raises(ValueError, match="dimension 'z' has lengths 2 and 1"):
        evaluate("a + b", a=Z, b=Z[:1])
    with pytest.raises(TypeError, match="cannot be mixed"):
        evaluate("a + b", a=Z, b=Z.to_pandas())


def test_reductions_keep_the_right_labels_of_a_square():
    assert_identical(roundonce.sum(A, axis=0), A.sum("x"))
    assert_identical(roundonce.max(A, axis=-1), A.max("y"))
    assert_identical(roundonce.sum(A), A.sum())
    assert_identical(roundonce.sum(A, axis=0, keepdims=True), A.sum("x", keepdims=True))
    assert_identical(evaluate("a - mean(a, 1, keepdims=True)", a=A), A - A.mean("y"))
    assert_identical(evaluate("sum(a*z, 1)", a=A, z=Z), (A * Z).sum("y"))
    assert_identical(evaluate("a - mean(a, 1)", a=A), A - A.mean("y"))
    with pytest.raises(ValueError, match=r"no axis 2 in the dimensions \('x', 'y'\)"):
        roundonce.sum(A, axis=2)


def test_a_multi_index_is_kept():
    stacked = A.stack(point=("x", "y"))
    assert_identical(evaluate("a + a", a=stacked), stacked + stacked)


def test_out_matches_by_name():
    out = xr.zeros_like(A.T)
    assert evaluate("a*2", a=A, out=out) is out
    assert_identical(out, (A * 2).T)
    evaluate("sum(a, 1)", a=A, out=out)
    assert out.values.tolist() == [[3, 12, 21]] * 3
    with pytest.raises(ValueError, match="lacks the result's dimension 'z'"):
        evaluate("a*z", a=A, z=Z, out=out)


def test_a_dataset_goes_variable_by_variable():
    data = xr.Dataset({"a": A, "w": Z})
    assert_identical(evaluate("d*d + z", d=data, z=Z), data * data + Z)
    with pytest.raises(ValueError, match="different variables"):
        evaluate("d + e", d=data, e=data[["a"]])


def test_chunked_data_stays_lazy():
    result = evaluate("a + b", a=A.chunk(x=2), b=A.T)
    assert result.chunks
    assert_identical(result.compute(), A + A)


def test_chunked_data_is_reduced_lazily_and_keeps_its_labels():
    a = A.chunk(x=2, y=1)
    results = evaluate("sum(a, 1), a - mean(a, 0, keepdims=True), max(a)", a=a)
    for result, expected in zip(results, [A.sum("y"), A - A.mean("x"), A.max()], strict=True):
        assert hasattr(result.data, "dask")
        assert_identical(result.compute(), expected)


def test_ulp_diff_of_datasets():
    data = xr.Dataset({"a": A, "b": Z})
    assert_identical(roundonce.ulp_diff(data, np.nextafter(data, 99)), xr.ones_like(data, "i8"))


def test_a_dataset_keeps_coordinates_that_no_variable_has():
    data = xr.Dataset({"a": A}, {"bounds": (("x", "side"), np.ones((3, 2))), "z": Z})
    assert_identical(roundonce.add(data, 1), data + 1)
    assert_identical(roundonce.sum(data, "y"), data.sum("y"))
    assert_identical(roundonce.sum(data, "x"), data.sum("x"))
