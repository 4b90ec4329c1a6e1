"""The terms of a kernel's expression, for following names, lengths or classes through it."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _core

#: The axes of one reduction, or None for all, and whether it keeps them.
Keywords = tuple[tuple[int, ...] | None, bool]


class Reduction(NamedTuple):
    #: Whether `axis` is written, even as `None`.
    has_axis: bool
    #: The axes that are given by number, or None if it reduces all.
    numbers: Sequence[int] | None
    names: Sequence[str]
    keepdims: bool
    #: Whether its result depends on the order of the elements.
    is_ordered: bool


class Term(NamedTuple):
    #: The function or operator as it is written. Empty for a number or a variable.
    function: str
    #: Which of the kernel's arguments it is, if any.
    arg: int | None
    #: The positions of its operands, which come before it.
    operands: Sequence[int]
    keywords: Mapping[str, Any]
    #: "map", "view", "product", "sweep", "reduction", or "ordered" for a reduction whose order shows.
    kind: str

    @property
    def reduction(self) -> Reduction | None:
        if self.kind not in ("reduction", "ordered", "sweep"):
            return None
        axis = self.keywords.get("axis")
        axes = axis if isinstance(axis, tuple) else (axis,)
        return Reduction(
            "axis" in self.keywords,
            None if axis is None else [it for it in axes if isinstance(it, int)],
            [it for it in axes if isinstance(it, str)],
            self.keywords.get("keepdims", False),
            self.kind == "ordered",
        )


@functools.lru_cache(maxsize=256)
def outline(kernel: _core.Kernel) -> tuple[Sequence[Term], Sequence[int]]:
    """The terms, and the positions of the results among them."""
    terms, results = _core.outline(kernel)
    return [Term(*fields) for fields in terms], results


@functools.lru_cache(maxsize=256)
def with_axes(kernel: _core.Kernel, keywords: tuple[Keywords, ...]) -> _core.Kernel:
    """The same kernel, with these keywords for each of its reductions in turn."""
    return _core.with_axes(kernel, keywords) if keywords else kernel


@functools.lru_cache(maxsize=256)
def has_views(kernel: _core.Kernel) -> bool:
    return any(term.kind == "view" for term in outline(kernel)[0])


@functools.lru_cache(maxsize=256)
def has_products(kernel: _core.Kernel) -> bool:
    return any(term.kind == "product" for term in outline(kernel)[0])


@functools.lru_cache(maxsize=256)
def resizes(kernel: _core.Kernel) -> bool:
    """Whether it has a result for each window or group, where its operand had one for each element."""
    return any(term.function.startswith(("moving_", "segment_")) for term in outline(kernel)[0])


def needs_lengths(kernel: _core.Kernel) -> bool:
    """Whether its shapes follow from more than broadcasting and dropping axes."""
    return any(term.kind in ("view", "product", "sweep") for term in outline(kernel)[0])
