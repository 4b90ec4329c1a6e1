"""The protocol itself, with libraries that roundonce knows nothing of."""

import gc
import types

import numpy as np
import pytest
import roundonce
from numpy.testing import assert_array_equal
from producer import IS_COPIED, METAL, READ_ONLY, Producer

GRID = np.arange(24, dtype=np.float32).reshape(4, 6).copy()
double = roundonce.compile("a*2")


@pytest.mark.parametrize("version", [None, (1, 0), (1, 7)])
@pytest.mark.parametrize("view", [GRID, GRID[1:, ::-2].T, GRID[2, 3, ...], GRID[:0]])
def test_a_tensor_is_read_and_given_back_once(version, view):
    a = Producer(view, version=version)
    result = double(a)
    assert type(result) is np.ndarray
    assert_array_equal(result, view * 2, strict=True)
    assert (a.exports, a.deletions, a.streams) == (1, 1, [None])


def test_null_strides_mean_c_order():
    assert_array_equal(double(Producer(GRID[1:], packed=True)), GRID[1:] * 2)


@pytest.mark.parametrize("dtype", "?bhilBHILefd")
def test_each_type(dtype):
    a = np.array([0, 1, 100]).astype(dtype)
    assert_array_equal(roundonce.evaluate("a", a=Producer(a)), a, strict=True)


def test_out_is_written_where_it_lies_and_returned():
    memory = np.zeros((6, 8))
    out = Producer(memory[:, ::2].T)
    assert double(GRID, out=out) is out
    assert_array_equal(memory[:, ::2].T, GRID * 2)
    assert not memory[:, 1::2].any()


def test_an_out_that_cannot_be_written():
    memory = np.zeros_like(GRID)
    for flags, cause in [(READ_ONLY, "read-only"), (IS_COPIED, "copy")]:
        assert_array_equal(double(Producer(GRID, flags=flags)), GRID * 2)
        with pytest.raises(ValueError, match=cause):
            double(GRID, out=Producer(memory, flags=flags))

    class Frozen:
        __dlpack__ = Producer(memory, version=None).__dlpack__
        __dlpack_device__ = memory.__dlpack_device__

    with pytest.raises(TypeError, match="immutable"):
        double(GRID, out=Frozen())
    assert not memory.any()


def test_what_cannot_be_read_is_named():
    with pytest.raises(BufferError, match=r"DLPack 2\.0"):
        double(Producer(GRID, version=(2, 0)))
    with pytest.raises(TypeError, match="neither the CPU nor an NVIDIA GPU"):
        double(Producer(GRID, device=(METAL, 0)))


def test_a_tensor_is_given_back_after_an_error():
    a = Producer(GRID)
    with pytest.raises(ValueError, match="broadcast"):
        roundonce.evaluate("a + b", a=a, b=np.ones(5))
    gc.collect()
    assert a.deletions == 1


def test_a_library_imports_its_own_results():
    class Standard(Producer):
        def __array_namespace__(self):
            return types.SimpleNamespace(from_dlpack=lambda it: Standard(np.from_dlpack(it).copy()))

    total, larger = roundonce.evaluate("sum(a), a > 3", a=Standard(GRID))
    assert type(total) is type(larger) is Standard
    assert_array_equal(total.view, np.float32(276), strict=True)
    assert_array_equal(larger.view, GRID > 3, strict=True)
