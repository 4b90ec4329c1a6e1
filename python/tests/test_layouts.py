"""NumPy arrays in any layout, as inputs and as `out`."""

import itertools
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

TYPES = [*map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split())]
RULES = ["no", "equiv", "safe", "same_kind", "unsafe"]


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, "u1")[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def swapped(array):
    return array.byteswap().view(array.dtype.newbyteorder())


@pytest.mark.parametrize("dtype", [*TYPES[1:], np.dtype(ml_dtypes.bfloat16)], ids=str)
@pytest.mark.parametrize(
    "store", [misaligned, swapped, lambda a: misaligned(swapped(a))[::-1][::-1]]
)
def test_alignment_and_byte_order(dtype, store):
    a = np.random.default_rng(1).integers(0, 64, 77 * dtype.itemsize, "u1").view(dtype)
    assert_same(ro.evaluate("a + a", a=store(a)), a + a)
    out = store(np.zeros_like(a))
    ro.evaluate("a + b", b=store(a), out=out)
    assert out.tobytes() == store(a + a).tobytes()
    assert_same(ro.max(store(a)), a.max())


def test_no_layout_is_copied():
    a = misaligned(np.arange(2**18, dtype=">f8").reshape(512, 512)).T[::-1]
    out = np.zeros(a.shape, ">f4")
    tracemalloc.start()
    ro.evaluate("a + 1", out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 16
    assert (out == a + 1).all()


def test_a_reversed_strided_view():
    a = np.arange(6 * 7 * 8.0).reshape(6, 7, 8)[::-2, 1::3, ::-1]
    assert_same(ro.evaluate("a*a - 1"), a.copy() * a.copy() - 1)


@pytest.mark.parametrize("order", "KCFA")
def test_order_lays_out_as_numpy_does(order):
    cube = np.zeros((3, 3, 3))
    arrays = [cube.transpose(axes) for axes in itertools.permutations(range(3))]
    for a, b in itertools.product(arrays, [*arrays, np.zeros(3), np.float64(1)]):
        assert ro.evaluate("a + b", order=order).strides == np.add(a, b, order=order).strides


@pytest.mark.parametrize("rule", RULES)
def test_casting_allows_what_numpy_does(rule):
    for result, target in itertools.product(TYPES, [*TYPES, np.dtype(">f4")]):
        a, out = np.array([0, 1.75, 100]).astype(result), np.zeros(3, target)
        if np.can_cast(result, target, rule):
            assert ro.evaluate("a", out=out, casting=rule, backend="reference") is out
            assert out.tobytes() == a.astype(target).tobytes()
        else:
            with pytest.raises(TypeError, match=rule):
                ro.evaluate("a", out=out, casting=rule, backend="reference")


def test_a_wider_out_gets_the_rounded_result():
    a = np.array([0.1], "f4")
    assert_same(ro.evaluate("a*a", out=np.zeros(1)), (a * a).astype("f8"))
    assert_same(ro.evaluate("a/3", out=np.zeros(1), compute="f64"), a.astype("f8") / 3)


def test_out_is_as_if_computed_first():
    a = np.arange(5.0)
    ro.evaluate("a + b", b=a[::-1], out=a)
    assert_same(a, np.full(5, 4.0))
    y = np.arange(6.0)
    ro.evaluate("a*2", a=y[:-1], out=y[1:])
    assert_same(y[1:], [0.0, 2, 4, 6, 8])


def test_a_constant_is_broadcast_into_out():
    assert_same(ro.evaluate("1.5", out=np.zeros((2, 2))), np.full((2, 2), 1.5))


def test_several_results():
    a, both = np.arange(3.0), np.zeros((3, 2))
    ro.evaluate("a + 1, a*2", out=(both[:, 0], both[:, 1]))
    assert_same(both, np.stack([a + 1, a * 2], 1))
    fresh, given = ro.evaluate("-a, a + 1", out=(None, a))
    assert given is a
    assert_same(fresh, [-0.0, -1, -2])


def test_empty_arrays():
    assert ro.evaluate("a + 1", a=np.zeros((3, 0))).shape == (3, 0)


def test_an_unfit_out_is_left_alone():
    a, out = np.ones(3), np.zeros(4)
    stuck = np.lib.stride_tricks.as_strided(out, (3,), (0,))
    for text, target, kind, words in [
        ("a", np.broadcast_to(out[:3], 3), ValueError, "read-only"),
        ("a", stuck, ValueError, "overlap"),
        ("a", out, ValueError, "broadcast"),
        ("a, a", out[:3], ValueError, "2 result"),
        ("a, -a", (out[:3], out[1:]), ValueError, "overlap"),
        ("a", [0.0] * 3, TypeError, "list"),
    ]:
        with pytest.raises(kind, match=words):
            ro.evaluate(text, a=a, out=target)
    assert not out.any()


def test_a_memory_map(tmp_path):
    a = np.memmap(tmp_path / "a", "f4", "w+", shape=4)
    assert ro.evaluate("a + 1", out=a) is a
    assert_same(a, np.ones(4, "f4"))
