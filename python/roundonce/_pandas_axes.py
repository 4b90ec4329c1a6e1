"""The axes of pandas objects, which match by position: their names, and which a result keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._adapting import Shape, shapes_if
from ._core import Kernel
from ._outline import Keywords, outline, with_axes

_NUMBERS = {"index": 0, "rows": 0, "columns": 1}


def with_numbered_axes(kernel: Kernel) -> Kernel:
    """The kernel, with a number for each axis that has one of pandas' names."""
    reductions = [term.reduction for term in outline(kernel)[0] if term.reduction]
    names = [name for reduction in reductions for name in reduction.names]
    if unknown := [name for name in names if name not in _NUMBERS]:
        raise ValueError(f'no axis is named {unknown[0]!r}; pandas has "index" and "columns"')
    keywords: list[Keywords] = [
        (None if numbers is None else (*numbers, *(_NUMBERS[it] for it in named)), keepdims)
        for _, numbers, named, keepdims, _ in reductions
    ]
    return with_axes(kernel, tuple(keywords)) if names else kernel


class Axis(NamedTuple):
    """One axis of a result."""

    #: Which of the labelled axes it is. None if it has length 1, and belongs to none.
    source: int | None
    #: Whether it is what `keepdims` left of that axis, whose labels no longer apply.
    is_reduced: bool = False


def result_axes(
    kernel: Kernel, values: Sequence[Any], spans: Sequence[Sequence[bool]], rank: int
) -> list[list[Axis]]:
    """Follows `rank` labelled axes through the kernel, by giving each a length of its own.

    Each value's axes are the last of them, and its span says along which it is not broadcast.
    """

    def shape(span: Sequence[bool]) -> Shape:
        return tuple(2 + at if full else 1 for at, full in enumerate(span, rank - len(span)))

    try:
        actual = shapes_if(kernel, values, [shape(span) for span in spans])
        filled = shapes_if(kernel, values, [shape([True] * len(span)) for span in spans])
    except ValueError as error:
        # If the arguments' own shapes are at fault, that is the error to show.
        shapes_if(kernel, values, [getattr(value, "shape", ()) for value in values])
        if "broadcast" not in str(error):
            raise
        raise ValueError(
            "the expression matches one labelled axis with another; "
            "`keepdims=True` keeps a reduced axis in its place"
        ) from None

    def axis(at: int, extent: int, whole: Shape) -> Axis:
        if extent > 1:
            return Axis(extent - 2)
        return Axis(at, is_reduced=True) if whole[at] == 1 and len(whole) == rank else Axis(None)

    return [
        [axis(at, extent, whole) for at, extent in enumerate(result)]
        for result, whole in zip(actual, filled, strict=True)
    ]


def span_of(name: str, array: Any, lengths: Sequence[int]) -> list[bool]:
    """The span of an array without labels, which must fit the labelled axes as they are."""
    shape = getattr(array, "shape", ())
    pairs = list(zip(reversed(shape), reversed(lengths), strict=False))[::-1]
    if len(shape) > len(lengths) or any(extent not in (1, length) for extent, length in pairs):
        raise ValueError(
            f"`{name}` of shape {tuple(shape)} does not broadcast to "
            f"the labelled shape {tuple(lengths)}"
        )
    return [extent == length for extent, length in pairs]
