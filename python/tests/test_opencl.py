"""Arrays that stay on an OpenCL device, which `CHECK_OPENCL` numbers."""

import math
import os
import pickle

import numpy as np
import pytest
import roundonce
from bits import assert_same
from roundonce import DeviceArray

DEVICE = f"opencl:{os.environ.get('CHECK_OPENCL')}"
needs_device = pytest.mark.skipif("CHECK_OPENCL" not in os.environ, reason="needs OpenCL")


def test_a_kernel_and_its_pickle_keep_the_number_of_the_device():
    kernel = roundonce.compile("x + 1", backend="opencl:7")
    assert pickle.loads(pickle.dumps(kernel)).backend == "opencl:7"


def test_only_a_plain_array_goes_and_only_to_a_device():
    with pytest.raises(ValueError, match="no device"):
        DeviceArray(np.ones(2), "auto")
    with pytest.raises(TypeError, match="MaskedArray"):
        DeviceArray(np.ma.ones(2), "opencl")
    with pytest.raises(TypeError, match="byte order"):
        DeviceArray(np.ones(2, ">f4"), "opencl")
    with pytest.raises(RuntimeError, match="OpenCL"):
        DeviceArray(np.ones(2), "opencl:9999")


@needs_device
def test_results_stay_on_the_device():
    x = np.arange(12, dtype=np.float32).reshape(4, 3).T / 7
    there = DeviceArray(x, DEVICE)
    assert (there.shape, there.dtype, there.device) == ((3, 4), np.float32, DEVICE)
    step = roundonce.compile("x*y + 1")
    result = step(there, x)
    assert isinstance(result, DeviceArray)
    assert step(result, there, out=result) is result
    assert_same(result.numpy(), (x * x + 1) * x + 1)
    assert_same(step(there, there, out=np.empty_like(x)), x * x + 1)


@needs_device
def test_a_sum_stays_on_the_device():
    x = np.array([1e30, 1.5, -1e30, 2**-30])
    assert_same(roundonce.sum(DeviceArray(x, DEVICE)).numpy(), math.fsum(x))


@needs_device
def test_arrays_on_the_host_pass_through_a_named_device():
    x = np.arange(5, dtype=np.float32)
    assert_same(roundonce.evaluate("sqrt(x)", x=x, backend=DEVICE), np.sqrt(x))


@needs_device
def test_nothing_is_copied_unasked():
    there = DeviceArray(np.ones(2), DEVICE)
    for convert in (np.asarray, bool):
        with pytest.raises(TypeError, match=r"numpy\(\)"):
            convert(there)
    with pytest.raises(TypeError):
        roundonce.add(there, np.ma.masked_array([1.0, 2.0], [True, False]))
    with pytest.raises(RuntimeError, match=f"cannot use an array on {DEVICE}"):
        roundonce.add(there, 1, backend="reference")
