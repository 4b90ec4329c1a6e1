"""Arithmetic, broadcasting and promotion are NumPy 2's, bit for bit."""

import warnings

import numpy as np
import pytest
import roundonce as ro
from bits import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

TYPES = st.sampled_from("? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()).map(np.dtype)
ARITHMETIC = st.sampled_from(["+", "-", "*", "/", "//", "%"])
COMPARISONS = st.sampled_from(["<", "<=", "==", "!=", ">", ">="])
NUMBERS = st.booleans() | st.integers(0, 127) | st.floats(allow_nan=False)


@st.composite
def arrays(draw, shape):
    array = draw(hnp.arrays(TYPES, shape))
    if draw(st.booleans()):
        array = array.astype(array.dtype.newbyteorder(), order="F")
    return np.flip(array) if shape and draw(st.booleans()) else array


@st.composite
def cases(draw):
    shapes = draw(
        hnp.mutually_broadcastable_shapes(num_shapes=3, max_dims=3, min_side=0, max_side=9)
    )
    a, b, c = shapes.input_shapes
    values = {"a": draw(arrays(a)), "b": draw(arrays(b) | NUMBERS), "c": draw(arrays(c) | NUMBERS)}
    inner = " ".join(draw(st.permutations("ab"))).replace(" ", f" {draw(ARITHMETIC)} ")
    outer = draw(ARITHMETIC | COMPARISONS)
    return draw(st.sampled_from([f"({inner}) {outer} c", f"c {outer} ({inner})"])), values


@settings(max_examples=600)
@given(cases())
def test_two_operations_agree_with_numpy(case):
    text, values = case
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = eval(text, {}, values)
        except TypeError:
            with pytest.raises(TypeError):
                ro.evaluate(text, values)
        else:
            assert_same(ro.evaluate(text, values), expected)
