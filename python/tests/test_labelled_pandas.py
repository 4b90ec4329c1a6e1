import numpy as np
import pandas as pd
import pytest
import roundonce
from pandas.testing import (
    assert_extension_array_equal,
    assert_frame_equal,
    assert_index_equal,
    assert_series_equal,
)
from roundonce import evaluate

S = pd.Series([1.0, 2.0, 4.0], index=list("xyz"), name="s")
SQUARE = pd.DataFrame(np.arange(9.0).reshape(3, 3), index=[7, 8, 9], columns=list("xyz"))
MIXED = pd.DataFrame({"x": [2**60 + 1, 5], "y": np.float32([0.5, 1.5]), "z": pd.array([1, None])})


def test_series_keep_their_index_and_a_common_name():
    assert_series_equal(evaluate("a*a + b", a=S, b=np.arange(3)), S * S + np.arange(3))
    assert_series_equal(evaluate("a > b", a=S, b=S.rename("t")), S > S.rename("t"))
    assert_series_equal(evaluate("-a", a=S[:0]), -S[:0])
    assert_series_equal(evaluate("-a", a=S[:1]), -S[:1])


@pytest.mark.parametrize("other", [S[::-1], S[:2], S[:1], S.reset_index(drop=True)])
def test_different_indexes_are_refused(other):
    with pytest.raises(ValueError, match="the index of `a` and the index of `b` differ"):
        evaluate("a + b", a=S, b=other)


def test_a_series_lies_along_the_columns():
    assert_frame_equal(evaluate("a - b", a=SQUARE, b=S), SQUARE - S)
    with pytest.raises(ValueError, match="the columns of `a` and the index of `b` differ"):
        evaluate("a - b", a=SQUARE, b=SQUARE["x"])
    with pytest.raises(ValueError, match="labelled shape"):
        evaluate("a - b", a=S, b=np.ones((2, 3)))


def test_reductions_keep_the_right_labels_of_a_square():
    assert_series_equal(roundonce.sum(SQUARE, axis=0), SQUARE.sum(axis=0))
    assert_series_equal(roundonce.sum(SQUARE, axis=1), SQUARE.sum(axis=1))
    total = roundonce.sum(S)
    assert (type(total), total) == (np.float64, 7)
    centred = evaluate("a - mean(a, 1, keepdims=True)", a=SQUARE)
    assert_frame_equal(centred, SQUARE.sub(SQUARE.mean(axis=1), axis=0))
    assert_frame_equal(roundonce.sum(SQUARE, axis=1, keepdims=True), SQUARE.sum(axis=1).to_frame())
    with pytest.raises(ValueError, match="one labelled axis with another"):
        evaluate("a - mean(a, 1)", a=SQUARE)


def test_each_column_keeps_its_type():
    assert_frame_equal(evaluate("a + a*2", a=MIXED), MIXED + MIXED * 2)
    steps = pd.Series([1, 2, 3], index=list("xyz"), dtype=np.int8)
    expected = pd.DataFrame({name: MIXED[name] + steps[name] for name in "xyz"})
    total, negated = evaluate("a + b, -b", a=MIXED, b=steps)
    assert_frame_equal(total, expected)
    assert_series_equal(negated, -steps)
    with pytest.raises(TypeError, match="astype"):
        roundonce.sum(MIXED)


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "Float32"])
def test_missing_values_propagate(dtype):
    a, b = pd.Series([1, None, 3], dtype=dtype), pd.Series([None, 5, 6], dtype=dtype)
    total, larger = evaluate("a + b, a > 2", a=a, b=b)
    assert_series_equal(total, a + b)
    assert_series_equal(larger, a > 2)
    assert_extension_array_equal(evaluate("a*2", a=a.array), a.array * 2)
    assert roundonce.sum(a) == 4


def test_an_index():
    assert_index_equal(evaluate("a*2", a=pd.Index([3, 1])), pd.Index([6, 2]))


@pytest.mark.parametrize(
    ("a", "cause"),
    [
        (pd.Series([1, 2], dtype="category"), "category"),
        (pd.Series(["p", "q"], dtype="string"), "string"),
        (pd.Series(pd.to_datetime([1, 2])), "datetime64"),
        (pd.DataFrame({"n": [1], "kind": pd.Categorical(["p"])}), r"a\['kind'\]"),
        (pd.NA, "NAType"),
    ],
)
def test_what_is_not_numbers_is_named(a, cause):
    with pytest.raises(TypeError, match=cause):
        evaluate("a + 1", a=a)


def test_out():
    with pytest.raises(TypeError, match="cannot be `out`"):
        evaluate("-a", a=S, out=S.copy())
    out = np.zeros(3)
    assert evaluate("-a", a=S, out=out) is out
    assert out.tolist() == [-1, -2, -4]


def test_ulp_diff_keeps_and_checks_labels():
    frame = pd.DataFrame({"dtype": [0.0], "b": [5e-324]}, index=["row"])
    steps = pd.DataFrame({"dtype": [0], "b": [2]}, index=["row"])
    assert_frame_equal(roundonce.ulp_diff(frame, -frame), steps)
    with pytest.raises(ValueError, match="differ"):
        roundonce.ulp_diff(frame, frame[["b", "dtype"]])
    with pytest.raises(TypeError, match="f64 and f32"):
        roundonce.ulp_diff(frame, frame.astype({"b": "f4"}))
    nullable = pd.Series([5e-324, None], dtype="Float64")
    assert_series_equal(roundonce.ulp_diff(nullable, 0.0), pd.Series([1, None], dtype="Int64"))
