"""Copies that change the type."""

from __future__ import annotations

from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import FLOATS, TYPES, LeftToPyTorch, expression
from .._table import formula, routine

aten = torch.ops.aten


def converted(x: Any, dtype: torch.dtype) -> Any:
    return ro.cast(x if dtype in (*FLOATS, torch.bool) else ro.cast(x, torch.int64), dtype)


def _is_conversion(source: torch.dtype, target: torch.dtype) -> bool:
    return source != target and {source, target} <= TYPES and (source in FLOATS or target in FLOATS)


@formula("_to_copy")
def _to_copy(x: Any, dtype: Any = None, device: Any = None, **others: Any) -> Any:
    """A float is rounded once. One that becomes an integer saturates to 64 bits, and then wraps."""
    is_moved = others.get("pin_memory") or device is not None and device.type != "cpu"
    if is_moved or not _is_conversion(x.dtype, dtype):
        raise LeftToPyTorch
    return converted(x, dtype)


_convert = expression(converted)


@routine("copy_")
def _copy(self: Tensor, source: Any, non_blocking: bool = False) -> Any:
    """As `_to_copy`."""
    if not isinstance(source, Tensor):
        return self.fill_(source)
    if _is_conversion(source.dtype, self.dtype) and source.is_cpu:
        source = source.resolve_neg().expand_as(self)
        # An expanded target is for PyTorch to refuse, and a tensor of zeros has no memory.
        if self.is_neg() or 0 in self.stride() or source._is_zerotensor():
            source = _convert(source.clone(), dtype=self.dtype)
        else:
            return _convert(source, dtype=self.dtype, out=(self,))
    return stock(aten.copy_.default, self, source, non_blocking)
