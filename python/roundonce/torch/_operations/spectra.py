"""The Fourier transform of short real frames, which speech models take their features from."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import expression
from .._table import RefusedOperation, routine

#: The matrix takes time and memory as the square of this.
_LONGEST = 4096


@expression
def _cosine(quarters: Any, length: Any) -> Any:
    """Of a quarter turn times `quarters/length`. Its zeros and its symmetries are exact."""
    folded = abs(quarters % (4 * length) - 2 * length) - length
    return ro.sin(folded / length * (math.pi / 2))


@functools.lru_cache(maxsize=4)
def _matrix(length: int, count: int, dtype: torch.dtype) -> Any:
    """For each sample, the real and the imaginary factor of each frequency."""
    quarters = 4 * torch.arange(length)
    turns = _cosine(torch.stack([quarters, quarters + length], 1), length).to(dtype)
    return turns[torch.arange(length).outer(torch.arange(count)) % length].flatten(1)


@routine("_fft_r2c")
def _transform(x: Tensor, dim: Sequence[int], norm: int, is_one_sided: bool) -> Any:
    """Along one axis of up to 4,096 elements, the product with a matrix of sines and cosines."""
    length = x.shape[dim[0]]
    if len(dim) > 1 or length > _LONGEST:
        raise RefusedOperation(
            f"the reproducible mode transforms along one axis of up to {_LONGEST} elements"
        )
    parts = x.movedim(dim[0], -1) @ _matrix(
        length, length // 2 + 1 if is_one_sided else length, x.dtype
    )
    parts = parts / (math.sqrt(length) if norm == 1 else length) if norm else parts
    return torch.view_as_complex(parts.unflatten(-1, (-1, 2))).movedim(-1, dim[0])


@routine("abs")
def _abs(x: Tensor) -> Any:
    """`abs(x)`, or for a complex number `hypot` of its parts."""
    if x.is_complex():
        return x.real.hypot(x.imag)
    return stock(torch.ops.aten.abs.out, x, out=torch.empty_like(x))


@routine("polar")
def _polar(size: Tensor, angle: Tensor) -> Any:
    """`size*cos(angle)` and `size*sin(angle)`"""
    return torch.complex(size * angle.cos(), size * angle.sin())
