"""The exact sum that users fill and merge themselves."""

import copy
import math
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from roundonce import Accumulator


def test_shards_merge_to_the_exact_sum():
    rng = np.random.default_rng(1)
    large = rng.normal(size=200) * 2.0 ** rng.integers(-900, 900, 200)
    x = rng.permutation(np.concatenate([large, -large, rng.normal(size=99)]))
    total = Accumulator()
    for shard in np.array_split(x, 7):
        part = Accumulator()
        part.add(shard)
        total.merge(pickle.loads(pickle.dumps(part)))
    assert (total.count, total.sum()) == (x.size, math.fsum(x))
    assert total.mean() == float(sum(map(Fraction, x)) / x.size)


def test_numbers_lists_and_products_are_exact():
    total = Accumulator()
    total.add(2**62 + 1)
    total.add([-(2.0**62), 0.5])
    total.add_products(np.array([1e300, -1e300]), 1e300)
    total.add_products(1 + 2.0**-30, 1 - 2.0**-30)
    total.add(np.float32(-2.5))
    assert (total.count, total.sum()) == (7, -(2.0**-60))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ml_dtypes.bfloat16])
def test_a_narrow_result_is_rounded_once(dtype):
    step = float(ml_dtypes.finfo(dtype).eps)
    total = Accumulator()
    total.add([1, step / 2, 1e-300, 0])
    assert type(total.sum(dtype)) is dtype
    assert (float(total.sum(dtype)), float(total.mean(dtype=dtype))) == (1 + step, (1 + step) / 4)


def test_copies_bytes_and_merging_with_itself():
    total = Accumulator()
    assert (total.sum(), math.isnan(total.mean())) == (0, True)
    total.add(1.5)
    copies = [copy.copy(total), Accumulator.from_bytes(bytearray(total.to_bytes()))]
    total.merge(total)
    assert [(it.sum(), it.count) for it in [total, *copies]] == [(3, 2), (1.5, 1), (1.5, 1)]
    assert repr(total) == "<Accumulator of 2 terms, with sum 3.0>"


def test_a_pickle_names_only_what_is_public():
    assert b"croundonce\nAccumulator\n" in pickle.dumps(Accumulator(), 0)


def test_mistakes_change_nothing():
    total = Accumulator()
    with pytest.raises(ValueError, match="not an accumulator"):
        Accumulator.from_bytes(b"text")
    with pytest.raises(ValueError, match="broadcast"):
        total.add_products([1, 2], [1, 2, 3])
    for terms in ["text", 1j, np.ma.masked_equal([1, 2], 2)]:
        with pytest.raises(TypeError):
            total.add(terms)
    with pytest.raises(TypeError, match="float"):
        total.sum(np.int64)
    assert total.count == 0
