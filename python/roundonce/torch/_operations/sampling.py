"""Sampling an image at the positions of a grid.

PyTorch's decomposition cannot serve. It multiplies the first pixel by zero for each position outside the image,
which spreads a NaN, and its gradient on the border is neither of the two slopes that meet there.
"""

from __future__ import annotations

import torch
from torch import Tensor

from .._plans import FLOATS, working
from .._table import steps

_BILINEAR, _NEAREST, _BICUBIC = _INTERPOLATIONS = range(3)
_ZEROS, _BORDER, _REFLECTION = _PADDINGS = range(3)
#: The slope of the cubic weight at a distance of one pixel.
_SLOPE = -0.75


def _padded(place: Tensor, length: int, padding: int, align_corners: bool) -> Tensor:
    """Where the padding moves a position along an axis."""
    if padding == _ZEROS:
        return place
    if padding == _REFLECTION:
        mirror, span = (0.0, length - 1) if align_corners else (-0.5, length)
        folded = (place - mirror).abs().fmod(2 * span)
        place = folded.where(folded <= span, 2 * span - folded) + mirror
    # Unlike `clamp`, this leaves no gradient on the border itself, and no NaN.
    place = place.where(place > 0, 0)
    return place.where(place < length - 1, length - 1)


def _cubic_weights(fraction: Tensor) -> Tensor:
    def near(distance: Tensor) -> Tensor:
        return ((_SLOPE + 2) * distance - (_SLOPE + 3)) * distance * distance + 1

    def far(beyond_one: Tensor) -> Tensor:
        return _SLOPE * beyond_one * (1 - beyond_one) * (1 - beyond_one)

    return torch.cat([far(fraction), near(fraction), near(1 - fraction), far(1 - fraction)], -1)


def _taps(
    coordinate: Tensor, length: int, interpolation: int, padding: int, align_corners: bool
) -> tuple[Tensor, Tensor]:
    """Along one axis, the pixels that each position reads, and their weights. Any outside is `length`."""
    place = coordinate[..., None] * ((length - align_corners) / 2) + (length - 1) / 2
    if interpolation != _BICUBIC:
        place = _padded(place, length, padding, align_corners)
    below = place.detach().floor()
    fraction = place - below
    if interpolation == _NEAREST:
        # Filling a copy keeps the grid in the graph, with a gradient of zero.
        pixels, weights = place.round(), place.clone().fill_(1)
    elif interpolation == _BILINEAR:
        pixels, weights = below + torch.arange(2), torch.cat([1 - fraction, fraction], -1)
    else:
        pixels = _padded(below + torch.arange(-1, 3), length, padding, align_corners)
        weights = _cubic_weights(fraction)
    return pixels.where((pixels >= 0) & (pixels < length), length).long(), weights


@steps("grid_sampler_2d")
def _grid_sample(
    x: Tensor, grid: Tensor, interpolation: int, padding: int, align_corners: bool
) -> Tensor:
    """The exact sum of the rounded products of each nearby pixel and its weight, which is that of its
    row times that of its column. The positions and the weights are computed in at least f32."""
    if interpolation not in _INTERPOLATIONS or padding not in _PADDINGS:
        raise RuntimeError(f"grid_sample has no mode {interpolation} with padding {padding}")
    if x.dtype not in FLOATS or grid.dtype != x.dtype:
        raise RuntimeError(f"grid_sample needs floats of one type, not {x.dtype} and {grid.dtype}")
    if x.ndim != 4 or 0 in x.shape[2:] or grid.ndim != 4 or grid.shape[::3] != (len(x), 2):
        raise RuntimeError(
            "grid_sample needs an input (N, C, H, W) with pixels and a grid (N, H', W', 2), "
            f"not {tuple(x.shape)} and {tuple(grid.shape)}"
        )
    wide, (height, width) = working(x.dtype), x.shape[2:]
    (columns, across), (rows, down) = (
        _taps(coordinate, length, interpolation, padding, align_corners)
        for coordinate, length in zip(grid.to(wide).unbind(-1), (width, height), strict=True)
    )
    pixels = rows[..., None] * (width + 1) + columns[..., None, :]
    with_zeros = torch.constant_pad_nd(x.to(wide), [0, 1, 0, 1]).flatten(2)
    values = with_zeros.gather(2, pixels.flatten(1)[:, None].expand(-1, x.shape[1], -1))
    weights = down[..., None] * across[..., None, :]
    return (values.unflatten(2, pixels.shape[1:]) * weights[:, None]).sum((-2, -1)).to(x.dtype)
