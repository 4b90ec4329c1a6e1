"""Sums of prefixes and of windows, which reach from one chunk into the next."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, product

import dask.array as da
import numpy as np

from ._chunks import Aligned, Operand, spans
from ._graph import Key, Layer, Sizes
from ._stage import Block, Stage


def scan(stage: Stage, inputs: Sequence[Operand]) -> da.Array:
    native, aligned = stage.native(), Aligned.of(inputs, range(len(inputs)))
    (axis,), (kind, window) = native.reduced_axes(len(aligned.chunks)), native.sweep
    if kind == "windows":
        return _overlapped(aligned, axis, window).apply(
            "windows", stage.token, stage.reduce, native.dtype
        )
    aligned = replace(aligned, marks=_earlier(stage, aligned, axis))
    return aligned.apply("prefixes", stage.token, stage.reduce_after, native.dtype)


def _earlier(stage: Stage, aligned: Aligned, axis: int) -> da.Array:
    """For each block, the exact sums of all that comes before it along the axis."""
    shards = aligned.apply("fold", stage.token, stage.fold, object)
    layer = Layer("earlier", stage.token, [shards])
    for index in product(*map(range, shards.numblocks)):
        before = (*index[:axis], index[axis] - 1, *index[axis + 1 :])
        parts: list[Key] = [(layer.name, *before), (shards.name, *before)]
        if index[axis] == 0:
            layer.block(index, _nothing)
        else:
            layer.block(index, partial(stage.merge, axis), *parts[index[axis] == 1 :])
    return layer.array(shards.chunks, object)


def _nothing() -> None:
    return None


def _overlapped(aligned: Aligned, axis: int, window: int) -> Aligned:
    """Blocks of all the terms that the windows of each chunk of results have."""
    sizes, from_end = aligned.chunks[axis], axis - len(aligned.chunks)
    # Results come in chunks of at least a window, so that no term is read more than twice.
    cuts, total = [0], max(sum(sizes) - window + 1, 0)
    for end in accumulate(sizes):
        if cuts[-1] + window <= end < total:
            cuts.append(end)
    ranges = list(pairwise([*cuts, total]))
    reaches = [(start, min(end + window - 1, sum(sizes))) for start, end in ranges]
    arrays = {
        index: _gathered(array, array.ndim + from_end, reaches) if spans(array, from_end) else array
        for index, array in aligned.arrays.items()
    }
    own = tuple(end - start for start, end in ranges)
    return replace(aligned, arrays=arrays, chunks=_with(aligned.chunks, axis, own))


def _gathered(array: da.Array, axis: int, reaches: Sequence[tuple[int, int]]) -> da.Array:
    """An array with a chunk for each of these ranges along the axis."""
    layer, starts = (
        Layer("overlap", (axis, reaches), [array]),
        [0, *accumulate(array.chunks[axis][:-1])],
    )
    chunks = _with(array.chunks, axis, tuple(end - start for start, end in reaches))
    for index in product(*(range(len(sizes)) for sizes in chunks)):
        start, end = reaches[index[axis]]
        first = bisect_right(starts, start) - 1
        blocks = range(first, max(bisect_left(starts, end), first + 1))
        keys = [(array.name, *index[:axis], block, *index[axis + 1 :]) for block in blocks]
        parts = [slice(max(start - starts[block], 0), end - starts[block]) for block in blocks]
        layer.block(index, partial(_joined, axis, parts), *keys)
    return layer.array(chunks, array.dtype)


def _joined(axis: int, parts: Sequence[slice], *blocks: Block) -> Block:
    before = (slice(None),) * axis
    return np.concatenate(
        [it[(*before, part)] for it, part in zip(blocks, parts, strict=True)], axis
    )


def _with(chunks: Sequence[Sizes], axis: int, sizes: Sizes) -> tuple[Sizes, ...]:
    return (*chunks[:axis], sizes, *chunks[axis + 1 :])
