"""PyTorch and CuPy on a real GPU, for `.ci/gpu python`. None of this has run on hardware yet."""

import cupy
import numpy as np
import pytest
import roundonce
import torch

GRID = np.arange(-30, 30, dtype=np.float32).reshape(3, 4, 5)
GPUS = range(torch.cuda.device_count())
double = roundonce.compile("a*2")


def test_there_is_a_gpu():
    assert GPUS


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int64])
def test_torch_layouts(gpu, dtype):
    whole = torch.tensor(GRID, device=f"cuda:{gpu}").to(dtype)
    for a in [whole, whole.permute(2, 0, 1), whole[1:, ::2, 1:]]:
        twice, least = roundonce.evaluate("a*2, min(a, 1)", a=a)
        assert twice.device == least.device == a.device
        assert torch.equal(twice, a * 2)
        assert torch.equal(least, a.amin(1))
        assert torch.equal(double(a, out=a), twice)


def test_torch_work_on_a_side_stream_comes_first():
    a = torch.zeros(1 << 20, device="cuda")
    double(a)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1 << 30)
        a += 1
        assert bool((double(a) == 2).all())


def test_torch_does_not_wait_and_the_default_stream_follows():
    a, side = torch.ones(1 << 20, device="cuda"), torch.cuda.Stream()
    with torch.cuda.stream(side):
        double(a)
        torch.cuda.synchronize()
        torch.cuda._sleep(1 << 32)
        twice = double(a)
        assert not side.query()
    del a
    torch.zeros(1 << 20, device="cuda")
    assert bool((twice == 2).all())


@pytest.mark.parametrize("gpu", GPUS)
def test_cupy_layouts(gpu):
    with cupy.cuda.Device(gpu):
        a = cupy.asarray(GRID)[::-1, :, ::2].T
    twice, total = roundonce.evaluate("a*2, sum(a, 0)", a=a)
    assert twice.device.id == total.device.id == gpu
    assert twice.get().tolist() == (GRID[::-1, :, ::2].T * 2).tolist()
    assert total.get().tolist() == GRID[::-1, :, ::2].T.sum(0).tolist()


def test_cupy_work_on_a_side_stream_comes_first():
    a = cupy.zeros(1 << 26, cupy.float32)
    double(a)
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(500):
            a += 1
        assert bool((double(a) == 1000).all())


@pytest.mark.parametrize("gpu", GPUS)
def test_the_cuda_array_interface(gpu):
    class Wrapper:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    with cupy.cuda.Device(gpu), cupy.cuda.Stream(non_blocking=True):
        a = cupy.asarray(GRID)[::-1, :, ::2] + 0
        twice = cupy.from_dlpack(double(Wrapper(a[:, ::-1])))
        assert twice.device.id == gpu
        assert twice.get().tolist() == (GRID[::-1, ::-1, ::2] * 2).tolist()
