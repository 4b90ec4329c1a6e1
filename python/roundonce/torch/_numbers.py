"""Correct rounding for the plain numbers that PyTorch's Python code computes with.

Python takes its powers and its math functions from the C library, which differs between machines.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import roundonce as ro


class ExactPowers(float):
    """A count of steps, from which an optimizer computes `(1 - beta**step)**0.5`."""

    def __pow__(self, exponent: Any) -> Any:  # type: ignore[override]
        return _power(self, exponent)

    def __rpow__(self, base: Any) -> Any:  # type: ignore[override]
        return _power(base, self)

    def __rsub__(self, other: Any) -> Any:
        return ExactPowers(other - float(self))


def _power(base: Any, exponent: Any) -> Any:
    if not (isinstance(base, (int, float)) and isinstance(exponent, (int, float))):
        return NotImplemented
    return ExactPowers(ro.pow(float(base), float(exponent)))


def with_exact_powers(value_of: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda step: ExactPowers(it) if type(it := value_of(step)) is float else it


class ExactMath:
    """Stands in for the module `math`, in initialisation and in schedules of the learning rate."""

    def __getattr__(self, name: str) -> Any:
        if name in ("cos", "erf"):
            return lambda x: float(getattr(ro, name)(float(x)))
        return getattr(math, name)
