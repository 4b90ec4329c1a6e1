"""Evenly spaced numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import FLOATS, expression
from .._table import RefusedOperation, routine
from .conversions import converted

aten = torch.ops.aten
_spaced = expression(lambda i, step, start, dtype: ro.cast(ro.fma(i, step, start), dtype))


@routine("arange.start_out")
def _arange(start: Any, end: Any, step: Any = 1, *, out: Tensor) -> Any:
    """`fma(i, step, start)` in f64."""
    stock(aten.arange.start_out, start, end, step, out=out)
    if out.dtype in FLOATS:
        index = np.arange(out.numel(), dtype=np.float64).reshape(out.shape)
        _spaced(index, float(step), float(start), dtype=out.dtype, out=(out,))
    return out


@expression
def _between(a: Any, b: Any, i: Any, last: Any, dtype: torch.dtype) -> Any:
    return converted(ro.where(i == last, b, a + (b - a) * i / last), dtype)


def _ends(start: Any, end: Any, dtype: torch.dtype) -> list[float]:
    if dtype.is_complex:
        raise RefusedOperation("the reproducible mode spaces no complex numbers")
    return [float(it if dtype in FLOATS else int(it)) for it in (start, end)]


@routine("linspace.out")
def _linspace(start: Any, end: Any, count: int, *, out: Tensor) -> Any:
    """`start + (end - start)*i/(steps - 1)` in f64, and `end` for the last."""
    stock(aten.linspace.out, start, end, count, out=out)
    index = np.arange(count, dtype=np.float64).reshape(out.shape)
    ends = _ends(start, end, out.dtype)
    return _between(*ends, index, max(count - 1, 1), dtype=out.dtype, out=(out,))


@routine("logspace.out")
def _logspace(start: Any, end: Any, count: int, base: float = 10.0, *, out: Tensor) -> Any:
    """`base**linspace(start, end, steps)` in f64."""
    exponents = torch.linspace(*_ends(start, end, out.dtype), count, dtype=torch.float64)
    return out.resize_(count).copy_(base**exponents)
