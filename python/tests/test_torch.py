import subprocess
import sys

import numpy as np
import pytest
import roundonce
import torch

GRID = torch.arange(24.0).reshape(4, 6)
double = roundonce.compile("a*2")


def assert_same(result, expected):
    assert type(result) is torch.Tensor
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "half",
        "bfloat16",
        "float",
        "double",
    ],
)
def test_each_type(dtype):
    a = GRID.to(getattr(torch, dtype))
    assert_same(roundonce.evaluate("a", a=a), a)


@pytest.mark.parametrize("a", [GRID.T, GRID[1:, ::2], GRID[0].expand(3, 6), GRID[1, 2], GRID[:0]])
def test_any_layout(a):
    assert_same(double(a), a * 2)


def test_the_order_of_a_result():
    image = torch.ones(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert double(image).stride() == image.stride()
    assert double(image, order="C").is_contiguous()
    assert double(GRID, order="F").stride() == (1, 4)
    assert double(GRID.T, order="A").stride() == (1, 6)


def test_with_numpy_numbers_several_results_and_reductions():
    row = np.arange(6, dtype=np.float32)
    shifted, total = roundonce.evaluate("a + row*t, sum(a, 1)", a=GRID, row=row, t=0.5)
    assert_same(shifted, GRID + torch.arange(6.0) / 2)
    assert_same(total, GRID.sum(1))
    assert_same(roundonce.sum(GRID), torch.tensor(276.0))


def test_bf16_needs_no_ml_dtypes():
    script = """
import sys
sys.modules["ml_dtypes"] = None
import roundonce, torch
ones = torch.ones(1000, dtype=torch.bfloat16)
total = roundonce.sum(roundonce.fma(ones, ones, ones))
assert total.dtype == torch.bfloat16 and total.item() == 2000
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_subnormals_survive_set_flush_denormal():
    tiny = torch.arange(1, 300_001, dtype=torch.int32)
    torch.set_flush_denormal(True)
    try:
        result = roundonce.evaluate("a + a", a=tiny.view(torch.float32))
    finally:
        torch.set_flush_denormal(False)
    assert torch.equal(result.view(torch.int32), 2 * tiny)


@pytest.mark.parametrize("tiny", [-1e-310, np.float64(5e-324), np.float32(1e-40)])
def test_so_do_those_that_a_traced_function_captures(tiny):
    torch.set_flush_denormal(True)
    try:
        kernel = roundonce.kernel(lambda x: x + tiny)
    finally:
        torch.set_flush_denormal(False)
    assert kernel(np.zeros_like(tiny)).tobytes() == np.asarray(tiny).tobytes()


def test_a_parameter_is_updated_in_place_and_autograd_sees_it():
    weight = torch.nn.Parameter(torch.ones(3))
    loss = (weight * weight).sum()
    with torch.no_grad():
        assert_same(double(weight), torch.full((3,), 2.0))
        assert double(weight, out=weight) is weight
    assert weight.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_refused_call_leaves_the_version_alone():
    out = torch.zeros(5)
    with pytest.raises(ValueError, match="broadcast"):
        double(GRID, out=out)
    assert out._version == 0


def test_a_gradient_is_never_lost_silently():
    weight = torch.nn.Parameter(torch.ones(3))
    with pytest.raises(RuntimeError, match="`a` requires a gradient"):
        double(weight)
    with pytest.raises(RuntimeError, match="`out` requires a gradient"):
        double(torch.ones(3), out=weight)
    assert_same(roundonce.evaluate("a > 0", a=weight), weight > 0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_nor_is_a_forward_gradient():
    ad = torch.autograd.forward_ad
    with ad.dual_level(), pytest.raises(RuntimeError, match="forward gradient"):
        double(torch._make_dual(torch.ones(3), torch.ones(3), level=0))


def test_a_transform_is_refused():
    with pytest.raises(TypeError, match="vmap"):
        torch.vmap(lambda row: double(row))(GRID)


def test_inference_mode():
    with torch.inference_mode():
        a = torch.ones(3)
        assert double(a, out=a).tolist() == [2, 2, 2]


def test_the_negative_bit_is_honoured():
    lazy = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert lazy.is_neg()
    assert double(lazy).tolist() == [-4, -8]
    with pytest.raises(ValueError, match="resolve_neg"):
        double(torch.ones(2), out=lazy)


def test_out():
    y = torch.arange(6.0)
    double(y[:-1], out=y[1:])
    assert y.tolist() == [0, 0, 2, 4, 6, 8]
    wide, plain = torch.zeros(4, 6, dtype=torch.float64), np.zeros((4, 6), np.float32)
    first, second, third = roundonce.evaluate("a, -a, a + 1", a=GRID, out=(wide, plain, None))
    assert first is wide
    assert second is plain
    assert (wide.tolist(), plain.tolist()) == (GRID.tolist(), (-GRID).tolist())
    assert_same(third, GRID + 1)
    with pytest.raises(ValueError, match="overlap"):
        double(GRID, out=torch.zeros(6).expand(4, 6))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.view_as_complex(torch.ones(2, 2).half()), "complex32"),
        (lambda: torch.ones(2).to(torch.float8_e4m3fnuz), "float8"),
        (lambda: torch.eye(2).to_sparse(), "layout"),
        (lambda: torch.ones(2, device="meta"), "meta"),
    ],
)
def test_what_cannot_be_read_is_named(make, cause):
    with pytest.raises((TypeError, ValueError, BufferError), match=cause):
        double(make())
