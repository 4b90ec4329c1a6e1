"""Comparing arrays by their bits."""

import numpy as np


def assert_same(got, expected):
    """The type, the shape and the bits agree. Any NaN that is expected must be the canonical one."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fV":
        expected = np.where(np.isnan(expected), np.array(np.nan, expected.dtype), expected)
    assert got.tobytes() == expected.astype(got.dtype).tobytes(), f"{got!r} is not {expected!r}"
