"""`grid_sample` and `interpolate` where PyTorch's samples do not go. Every step is exact here, so its own kernel is the oracle."""

import math

import pytest

torch = pytest.importorskip("torch")
from roundonce.torch import reproducible
from torch.nn.functional import grid_sample, interpolate

#: On pixels and between them, on both borders, and several reflections away.
STEPS = torch.cat([torch.arange(-24, 25) / 8, torch.tensor([-1000.25, 402.25])]).double()
GRID = torch.cartesian_prod(STEPS, STEPS).view(1, len(STEPS), len(STEPS), 2)


def image(height, width):
    return (torch.arange(2.0 * height * width) ** 2 % 17).double().view(1, 2, height, width)


def with_gradients(x, grid, **options):
    x, grid = x.clone().requires_grad_(), grid.clone().requires_grad_()
    y = grid_sample(x, grid, **options)
    return [it.tolist() for it in (y, *torch.autograd.grad(y.sum(), (x, grid)))]


@pytest.fixture(params=["bilinear", "nearest", "bicubic"])
def mode(request):
    return request.param


@pytest.fixture(params=["zeros", "border", "reflection"])
def options(request, mode):
    return {"mode": mode, "padding_mode": request.param}


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("shape", [(4, 5), (1, 2)])
def test_values_and_gradients_on_the_border_too(options, align_corners, shape):
    expected = with_gradients(image(*shape), GRID, align_corners=align_corners, **options)
    with reproducible():
        found = with_gradients(image(*shape), GRID, align_corners=align_corners, **options)
    assert found == expected


@pytest.mark.parametrize("missing", [math.nan, math.inf])
def test_a_missing_pixel_reaches_only_its_neighbours(options, missing):
    x = image(5, 5)
    x[..., 0, 0] = missing
    expected = grid_sample(x, GRID, align_corners=True, **options)
    with reproducible():
        found = grid_sample(x, GRID, align_corners=True, **options)
    assert found.isfinite().equal(expected.isfinite())
    assert found[found.isfinite()].equal(expected[expected.isfinite()])


@pytest.mark.parametrize(
    ("x", "grid", "cause"),
    [
        (image(2, 2).expand(3, -1, -1, -1), GRID, r"not \(3, 2, 2, 2\) and \(1, 51, 51, 2\)"),
        (image(2, 2), GRID[..., :1], r"and \(1, 51, 51, 1\)"),
        (image(0, 2), GRID, "with pixels"),
        (image(2, 2).float(), GRID, "not torch.float32 and torch.float64"),
    ],
)
def test_a_bad_call_names_its_cause(x, grid, cause):
    with reproducible(), pytest.raises(RuntimeError, match=cause):
        grid_sample(x, grid, align_corners=True)


@pytest.mark.parametrize(("axes", "how"), [(1, "linear"), (2, "bilinear"), (3, "trilinear")])
def test_resizing_keeps_an_infinity(axes, how):
    x = torch.arange(4.0**axes).view(1, 1, *[4] * axes)
    x[(0, 0, *[2] * axes)] = -math.inf
    expected = interpolate(x, scale_factor=2, mode=how)
    assert expected.isinf().sum() == 4**axes
    with reproducible():
        assert interpolate(x, scale_factor=2, mode=how).equal(expected)
        same = interpolate(x, scale_factor=1, mode=how)
        assert same.equal(x) and same.data_ptr() != x.data_ptr()
