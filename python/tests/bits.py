"""Comparing arrays by their bits."""

import functools
import math
import os
from fractions import Fraction

import ml_dtypes
import numpy as np
import roundonce


def assert_same(got, expected):
    """The type, the shape and the bits agree. Any NaN that is expected must be the canonical one."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fV":
        expected = np.where(np.isnan(expected), np.array(np.nan, expected.dtype), expected)
    assert got.tobytes() == expected.astype(got.dtype).tobytes(), f"{got!r} is not {expected!r}"


def rounded(value, dtype, root=False):
    """A fraction, or its square root, to nearest in a float type, in integer arithmetic."""
    info = ml_dtypes.finfo(dtype)
    size, power = abs(Fraction(value)), 2 if root else 1
    if size == 0:
        return 0.0
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    last = max(exponent // power, info.minexp) - info.nmant
    # In quarters of the last place, with the lowest bit set if anything was dropped.
    scaled = size / Fraction(2) ** ((last - 2) * power)
    quarters = math.isqrt(math.floor(scaled)) if root else math.floor(scaled)
    result = round(Fraction(quarters | (quarters**power != scaled), 4)) * Fraction(2) ** last
    magnitude = math.inf if result > Fraction(float(info.max)) else float(result)
    return -magnitude if value < 0 else magnitude


@functools.cache
def backends():
    """Those on the host that run here."""

    def runs(backend):
        try:
            roundonce.evaluate("x + 1", x=np.zeros(1), backend=backend)
        except RuntimeError:
            assert backend not in os.environ.get("ROUNDONCE_NEEDED", "").split()
            return False
        return True

    return [it for it in ("reference", "avx2", "avx512", "neon", "llvm") if runs(it)]
