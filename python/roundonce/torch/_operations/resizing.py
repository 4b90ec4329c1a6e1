"""Resizing a signal, an image or a volume."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from .._plans import working
from .._table import Kind, enter, steps

_LINEAR = "upsample_linear1d upsample_bilinear2d upsample_trilinear3d"
_DECOMPOSED = """
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_bicubic2d
"""
enter(_DECOMPOSED, Kind.STEPS)
enter(" ".join(f"{name}.vec" for name in (_DECOMPOSED + _LINEAR).split()), Kind.BUILT)


def _along(x: Tensor, axis: int, count: int, align_corners: bool, scale: float | None) -> Tensor:
    length = x.shape[axis]
    if count == length:
        return x
    results = torch.arange(count, dtype=x.dtype)
    if align_corners:
        places = results * ((length - 1) / max(count - 1, 1))
    else:
        places = (results + 0.5) * (1 / scale if scale else length / count) - 0.5
    places = places.clamp(0, length - 1)
    a, b = (x.index_select(axis, it.long()) for it in (places.floor(), places.ceil()))
    t = places.frac().view(-1, *[1] * (x.ndim - 1 - axis))
    return (a * (1 - t) + b * t).where(t > 0, a)


# PyTorch's decomposition computes `a + (b - a)*t`, which makes a NaN of an infinite `a`.
@steps(_LINEAR)
def _linear(x: Tensor, size: Sequence[int], align_corners: bool, *scales: float | None) -> Tensor:
    """`a*(1 - t) + b*t` between neighbours, or `a` where `t` is 0, along one axis after another from the last, in at least f32."""
    if x.ndim != len(size) + 2 or min(*x.shape[1:], *size) <= 0:
        raise RuntimeError(f"cannot resize a tensor of shape {tuple(x.shape)} to {tuple(size)}")
    wide = working(x.dtype) if x.is_floating_point() else torch.float32
    y = x.to(wide, copy=x.shape[2:] == tuple(size))
    for axis, (count, scale) in reversed(list(enumerate(itertools.zip_longest(size, scales), 2))):
        y = _along(y, axis, count, align_corners, scale)
    y = y if x.is_floating_point() else y.round()
    return y.to(x.dtype).contiguous(memory_format=suggest_memory_format(x))
