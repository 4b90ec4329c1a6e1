"""Operands that mean more than their bare numbers, alone and in lists."""

import collections
import enum

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roundonce as ro
import roundonce.numexpr as ne
import torch
import xarray as xr
from bits import assert_same


class Length(np.ndarray):
    """As the quantities of astropy and unyt are."""

    def __array_ufunc__(self, *args, **keywords):
        return NotImplemented


class OldLength(np.ndarray):
    def __add__(self, other):
        return NotImplemented


class Wrapped:
    """As those of pint are."""

    units = "km"
    __array_ufunc__ = Length.__array_ufunc__

    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


class Metres(float):
    __array_ufunc__ = None


KM = np.ones(2).view(Length)


@pytest.mark.parametrize("value", [KM, np.ones(2).view(OldLength), Wrapped(), Metres(1)])
@pytest.mark.parametrize(
    "hold", [lambda x: x, lambda x: [x], lambda x: ([x], [x]), lambda x: collections.deque([x])]
)
def test_own_arithmetic_is_refused(value, hold):
    for call in lambda x: ro.add(x, 1), ro.compile("-a"), ro.Accumulator().add:
        with pytest.raises(TypeError, match=f"{type(value).__name__}, whose own arithmetic"):
            call(hold(value))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ro.add(np.ones(2), 1, out=KM),
        lambda: ro.add(np.ma.array(KM), 1),
        lambda: ro.add([np.ma.array(KM)], 1),
        lambda: ro.add(pd.Series([1, 2]), KM),
        lambda: ro.add(xr.DataArray([1, 2]), [KM[:1].reshape(())] * 2),
        lambda: ro.add(torch.ones(2), KM),
        lambda: ro.add(da.ones(2), KM),
        lambda: ro.add(da.ones(2).map_blocks(lambda it: it.view(Length), meta=KM[:0]), 1),
        lambda: ne.evaluate("a + 1", {"a": KM}),
        lambda: ne.evaluate("a + 1", {"a": [KM]}),
        lambda: ne.NumExpr("a + 1")(Wrapped()),
    ],
)
def test_nor_does_it_get_in_another_way(call):
    with pytest.raises(TypeError, match="own arithmetic"):
        call()


def test_other_subclasses_are_plain(tmp_path):
    mapped = np.memmap(tmp_path / "data", "f8", "w+", shape=2)
    assert ro.add(mapped, enum.IntEnum("Count", "one").one, out=mapped) is mapped
    assert_same(ro.add(mapped.view(np.recarray), range(2)), [1.0, 2.0])


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_refused_where_it_would_act_otherwise():
    m = np.matrix([[1.0, 2.0], [3.0, 4.0]])
    assert_same(ro.evaluate("2*m + sum(m)*m - sum(m, 1, keepdims=True)"), 12 * m - m.sum(1))
    assert_same(ro.multiply(m, m), np.multiply(m, m))
    for text in "m*m", "(m + 1)**2", "m / sum(m, 1)":
        with pytest.raises(TypeError, match="`m` is an np.matrix"):
            ro.evaluate(text)


def test_a_mask_survives_a_list_and_a_conversion():
    row = np.ma.array([1, 2], mask=[False, True])

    class Stored:
        def __array__(self, dtype=None, copy=None):
            return row

    assert ro.add([row, [3, 4]], 1).tolist() == [[2, None], [4, 5]]
    assert ro.add(Stored(), 1).tolist() == [2, None]
    for holder in [row], [1, np.ma.masked], [pd.Series([1, None], dtype="Int64")], Stored():
        assert ro.sum(holder) == 1
        with pytest.raises(TypeError, match="masked or missing"):
            ro.Accumulator().add(holder)


def test_labels_in_a_list_must_agree():
    s = pd.Series([1, 2], index=["p", "q"])
    a = xr.DataArray([[1, 2], [3, 4]], {"x": [5, 6]}, ("x", "y"))
    assert_same(ro.sum([s, s], 0), [2, 4])
    assert_same(ro.sum((a, a), 0), a.values * 2)
    for pair in (s, s[::-1]), (a, a.T), (a, a[::-1]):
        for call in lambda *both: ro.sum(both, 0), ro.Accumulator().add_products:
            with pytest.raises(ValueError, match="differ"):
                call(*pair)
    with pytest.raises(ValueError, match="differ"):
        ro.add(pd.DataFrame([s]), [s[::-1]])


def test_a_gradient_in_a_list_is_not_lost():
    loss = torch.ones((), requires_grad=True)
    with pytest.raises(RuntimeError, match=r"`x\[1\]` requires a gradient"):
        ro.sum([1, loss])
    with torch.no_grad():
        assert ro.sum([1, loss]) == 2


def test_a_list_that_holds_itself():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested over the limit"):
        ro.sum(endless)
