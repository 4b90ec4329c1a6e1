"""Arrays on two fake GPUs, whose memory the host cannot touch. `test_gpu.py` runs this."""

import contextlib
import ctypes as c
import gc
import sys
import types

import numpy as np
import pytest
import roundonce
from numpy.testing import assert_array_equal
from producer import CUDA, Producer, tensor_in

LEGACY_STREAM = 1
driver = c.CDLL("libcuda.so.1")
driver.fakeCudaCount.restype = c.c_uint64


def cuda(name, *args):
    words = [c.c_uint64(arg) if isinstance(arg, int) else c.byref(arg) for arg in args]
    assert getattr(driver, name)(*words) == 0, name


def made_by(name, *args):
    handle = c.c_uint64()
    cuda(name, handle, *args)
    return handle.value


@contextlib.contextmanager
def on(gpu):
    cuda("cuInit", 0)
    cuda("cuCtxPushCurrent_v2", made_by("cuDevicePrimaryCtxRetain", gpu))
    yield
    made_by("cuCtxPopCurrent_v2")


def download(gpu, address, like):
    """Reads on a stream that waits for no other, so any work that is left undone shows."""
    with on(gpu):
        pinned, stream = made_by("cuMemHostAlloc", like.nbytes, 0), made_by("cuStreamCreate", 1)
        cuda("cuMemcpyDtoHAsync_v2", pinned, address, like.nbytes, stream)
        cuda("cuStreamSynchronize", stream)
    return np.frombuffer(c.string_at(pinned, like.nbytes), like.dtype).reshape(like.shape)


class OnGpu(Producer):
    """Its memory holds junk until the stream that the consumer names has done its work."""

    def __init__(self, view, gpu=0):
        super().__init__(view, device=(CUDA, gpu))
        self.gpu = gpu
        with on(gpu):
            self.address = made_by("cuMemAlloc_v2", self.base.nbytes)

    def __dlpack__(self, stream=None, **newer):
        if not self.exports:
            with on(self.gpu):
                pinned = made_by("cuMemHostAlloc", self.base.nbytes, 0)
                c.memmove(pinned, self.base.ctypes.data, self.base.nbytes)
                cuda("cuMemcpyHtoDAsync_v2", self.address, pinned, self.base.nbytes, stream)
        return super().__dlpack__(stream, **newer)

    def fetch(self):
        self.base[...] = download(self.gpu, self.address, self.base)
        return self.view


def assert_on_gpu(result, gpu, expected):
    assert result.__dlpack_device__() == (CUDA, gpu)
    capsule = result.__dlpack__(stream=LEGACY_STREAM)
    tensor, expected = tensor_in(capsule), np.asarray(expected)
    assert (tuple(tensor.shape[: tensor.ndim]), tensor.bits) == (
        expected.shape,
        8 * expected.itemsize,
    )
    assert_array_equal(download(gpu, tensor.data, expected), expected)


def grid():
    return np.arange(-30, 30, dtype=np.float32).reshape(3, 4, 5).copy()


LAYOUTS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a[1:, ::2, 1:],
    lambda a: a[::-1, :, ::-2].transpose(1, 2, 0),
]
double = roundonce.compile("a*2")


@pytest.mark.parametrize("gpu", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_work_follows_the_producers_and_stays_on_its_gpu(gpu, layout):
    a, before = OnGpu(layout(grid()), gpu), driver.fakeCudaCount(b"bytes out")
    result = double(a)
    assert (a.streams, a.deletions) == ([LEGACY_STREAM], 1)
    assert driver.fakeCudaCount(b"bytes out") == before
    assert driver.fakeCudaCount(b"queued") == driver.fakeCudaCount(b"current contexts") == 0
    assert_on_gpu(result, gpu, a.view * 2)


@pytest.mark.parametrize("layout", [*LAYOUTS, lambda a: np.broadcast_to(a[:, :1], (3, 7, 5))])
def test_reductions(layout):
    a = layout(grid())
    text = "sum(a), argmax(a), min(a, 1), a - max(a, 0), prod(copysign(1.0, a), axis=(0, 2))"
    expected = a.sum(), a.argmax(), a.min(1), a - a.max(0), np.copysign(1, a).prod((0, 2))
    for result, wanted in zip(roundonce.evaluate(text, a=OnGpu(a, 1)), expected, strict=True):
        assert_on_gpu(result, 1, wanted)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_elements_of_out_are_written(layout):
    out, expected = OnGpu(layout(grid())), grid()
    host = np.arange(out.view.size, dtype=np.float32).reshape(out.view.shape)
    assert roundonce.evaluate("a*2 + b", a=out, b=host, out=out) is out
    layout(expected)[...] = layout(expected) * 2 + host
    out.fetch()
    assert_array_equal(out.base, expected)


def test_out_may_overlap_an_input():
    out = OnGpu(np.arange(6.0))
    reversed_view = Producer(out.view[::-1], device=out.place)
    reversed_view.address = out.address
    double(reversed_view, out=out)
    assert out.fetch().tolist() == [10, 8, 6, 4, 2, 0]


def test_out_on_the_host_or_of_another_type():
    assert_array_equal(double(OnGpu(grid().T), out=np.zeros((5, 4, 3))), grid().T * 2)
    assert_array_equal(double(grid(), out=OnGpu(np.zeros((3, 4, 5)), 1)).fetch(), grid() * 2)


def test_a_result_is_an_input_and_is_freed_with_its_last_user():
    a = OnGpu(grid(), 1)
    assert_on_gpu(double(double(a)), 1, grid() * 4)
    gc.collect()
    before = driver.fakeCudaCount(b"buffers")
    capsule = double(a).__dlpack__()
    assert driver.fakeCudaCount(b"buffers") == before + 1
    del capsule
    assert driver.fakeCudaCount(b"buffers") == before


class CuPyArray(OnGpu):
    """Its memory holds junk until the library's current stream has done its work."""

    device = contextlib.nullcontext()

    def __init__(self, view):
        super().__init__(view)
        super().__dlpack__(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def transpose(self, axes):
        return CuPyArray(self.view.transpose(axes))


@pytest.fixture(params=["null", "non-blocking"])
def cupy_stream(request, monkeypatch):
    """The current stream of a stand-in for CuPy."""
    with on(0):
        handle = 0 if request.param == "null" else made_by("cuStreamCreate", 1)
    streams = types.SimpleNamespace(get_current_stream=lambda: types.SimpleNamespace(ptr=handle))
    cupy = types.SimpleNamespace(
        ndarray=CuPyArray, empty=lambda *how: CuPyArray(np.empty(*how)), cuda=streams
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    yield handle
    synchronize(handle)


def synchronize(stream):
    with on(0):
        cuda("cuStreamSynchronize", stream)


def test_the_calls_that_cupy_gets(cupy_stream):
    a = grid().transpose(1, 2, 0)
    result = double(CuPyArray(a))
    assert result.view.strides == a.strides
    synchronize(cupy_stream)
    assert_array_equal(result.fetch(), a * 2, strict=True)


def test_work_goes_on_the_current_stream_without_a_wait(cupy_stream):
    a, before = CuPyArray(grid()), driver.fakeCudaCount(b"waits")
    result = double(double(a))
    assert driver.fakeCudaCount(b"waits") == before
    assert not np.array_equal(result.fetch(), grid() * 4)
    synchronize(cupy_stream)
    assert_array_equal(result.fetch(), grid() * 4)


def test_the_default_stream_follows_the_current_one(cupy_stream):
    result = double(CuPyArray(grid()))
    synchronize(LEGACY_STREAM)
    assert_array_equal(result.fetch(), grid() * 2)


def test_arrays_on_the_host_are_ordered_with_the_current_stream(cupy_stream):
    twice = double(CuPyArray(grid()))
    total = roundonce.evaluate("a + b", a=twice, b=grid(), out=np.zeros_like(grid()))
    assert_array_equal(total, grid() * 3)


def test_an_array_of_another_library_makes_the_call_wait(cupy_stream):
    a = CuPyArray(grid())
    synchronize(cupy_stream)
    assert_array_equal(double(a, out=OnGpu(grid())).fetch(), grid() * 2)
    assert_array_equal(double(OnGpu(grid() + 1), out=a).fetch(), grid() * 2 + 2)


def test_our_own_array_may_follow_work_on_the_current_stream(cupy_stream):
    ours, theirs = double(roundonce.DeviceArray(grid(), "cuda")), CuPyArray(grid())
    synchronize(cupy_stream)
    roundonce.evaluate("a + b", a=ours, b=theirs, out=theirs)
    assert_array_equal(theirs.fetch(), grid() * 3)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_cupy_divides_a_negative_stride_as_if_it_were_unsigned(dtype):
    class Array(OnGpu):
        def element_strides(self):
            return [stride % 2**64 // self.view.itemsize for stride in self.view.strides]

    a = grid().astype(dtype)[::-1, :, ::-2]
    assert_on_gpu(double(Array(a)), 0, a * 2)


class Interface:
    """It has only `__cuda_array_interface__`, and holds junk until its own stream has run."""

    def __init__(self, view, gpu=0, **changes):
        self.memory = memory = OnGpu(view, gpu)
        with on(gpu):
            stream = made_by("cuStreamCreate", 1)
        memory.__dlpack__(stream)
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (memory.address + view.ctypes.data - memory.base.ctypes.data, False),
            "typestr": view.dtype.str,
            "shape": view.shape,
            "strides": None if view.flags.c_contiguous else view.strides,
            "stream": stream,
            **changes,
        }


@pytest.mark.parametrize("gpu", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_cuda_array_interface(gpu, layout):
    a = layout(grid().astype("i8"))
    assert_on_gpu(double(Interface(a, gpu)), gpu, a * 2)
    out = Interface(layout(grid()), gpu)
    assert double(OnGpu(a, gpu), out=out) is out
    assert_array_equal(out.memory.fetch(), a * 2)


def test_what_the_interface_may_also_say():
    assert roundonce.sum(Interface(grid(), shape=(0,), data=(0, False))).__dlpack_device__()
    with pytest.raises(ValueError, match="read-only"):
        out = Interface(grid())
        out.__cuda_array_interface__["data"] = (out.memory.address, True)
        double(grid(), out=out)
    for changes, kind, words in [
        ({"mask": Interface(grid() > 0)}, TypeError, "mask"),
        ({"typestr": "<M8"}, TypeError, "M8"),
        ({"typestr": ">f4"}, TypeError, "byte order"),
        ({"stream": 0}, BufferError, "stream of 0"),
        ({"data": (0, False)}, BufferError, "no memory"),
        ({"data": (4096, False)}, RuntimeError, "cuPointerGetAttribute"),
        ({"strides": (4,)}, ValueError, "strides"),
    ]:
        with pytest.raises(kind, match=words):
            double(Interface(grid(), **changes))


def test_refusals():
    with pytest.raises(ValueError, match=r"different GPUs, cuda:0 and cuda:1"):
        roundonce.evaluate("a + b", a=OnGpu(grid()), b=OnGpu(grid(), 1))
    with pytest.raises(RuntimeError, match="cannot use an array on the GPU"):
        roundonce.evaluate("-a", a=OnGpu(grid()), backend="reference")
    with pytest.raises(ValueError, match="not aligned"):
        double(OnGpu(np.zeros(9, np.uint8)[1:].view(np.float32)))
