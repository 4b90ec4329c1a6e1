"""A matrix product or a convolution over chunks.

A task is far quicker if it has all the terms of its results, so chunks are joined along the summed
axes where they fit in memory. Otherwise each task gives an unrounded shard, and a tree merges those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise, product
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from ._chunks import Operand, plain
from ._graph import Key, Layer
from ._reduction import merged
from ._stage import Block, Stage

Range = tuple[int, int]
#: The results of a task are cut no finer than this along an axis, to make room for all their terms.
SHORTEST = 256


def multiply(stage: Stage, inputs: Sequence[Operand]) -> da.Array:
    native, shapes = stage.native(), [operand.shape for operand in inputs]
    space, kept, subscripts = native.contraction(shapes)
    arrays = [it if isinstance(it, da.Array) else da.from_array(it, chunks=-1) for it in inputs]
    cuts = [{0, extent} for extent in space]
    for array, axes in zip(arrays, subscripts, strict=True):
        for sizes, terms in zip(array.chunks, axes, strict=True):
            for axis, factor in terms[:1]:
                cuts[axis] |= {min(cut // factor, space[axis]) for cut in accumulate(sizes[:-1])}

    # What is in memory already takes no more room.
    lazy = [at for at, operand in enumerate(inputs) if isinstance(operand, da.Array)]
    room = parse_bytes(dask.config.get("array.chunk-size"))

    def fits(ranges: Sequence[Sequence[Range]]) -> bool:
        reads = native.reads(shapes, [max(it, key=_length) for it in ranges])
        return all(
            math.prod(map(_length, reads[at]))
            <= max(room // arrays[at].itemsize, math.prod(arrays[at].chunksize))
            for at in lazy
        )

    ranges = _ranges([list(pairwise(sorted(it))) or [(0, 0)] for it in cuts], kept, fits)
    layer = Layer("product", (stage.token, ranges), arrays)
    pieces = [cache(partial(_piece, layer, array)) for array in arrays]
    for block in product(*(enumerate(it) for it in ranges[:kept])):
        keys = []
        for summed in product(*ranges[kept:]):
            own = [*(it for _, it in block), *summed]
            reads = zip(pieces, native.reads(shapes, own), strict=True)
            work = partial(_multiply, stage, shapes, own)
            keys.append(layer.step("multiply", work, *(piece(tuple(it)) for piece, it in reads)))
        if len(keys) > 1:
            keys = [layer.step("round", stage.round, merged(layer, partial(stage.merge, 0), keys))]
        layer.block([index for index, _ in block], np.asarray, keys[0])
    return layer.array(tuple(tuple(map(_length, it)) for it in ranges[:kept]), native.dtype)


def _length(bounds: Range) -> int:
    return bounds[1] - bounds[0]


def _ranges(
    chunks: list[list[Range]], kept: int, fits: Callable[[list[list[Range]]], bool]
) -> list[list[Range]]:
    """The ranges that the tasks have on each axis of the space, given those of the chunks."""
    ranges = [*chunks[:kept], *([(it[0][0], it[-1][1])] for it in chunks[kept:])]
    while not fits(ranges):
        longest = max((_length(it) for along in ranges[:kept] for it in along), default=0)
        if longest <= SHORTEST:
            return chunks
        for axis in range(kept):
            ranges[axis] = [half for it in ranges[axis] for half in _halves(it, longest // 2)]
    return ranges


def _halves(bounds: Range, most: int) -> list[Range]:
    middle = sum(bounds) // 2
    return [(bounds[0], middle), (middle, bounds[1])] if _length(bounds) > most else [bounds]


def _piece(layer: Layer, array: da.Array, ranges: Sequence[Range]) -> Key:
    """The task that puts a block of an array together from its chunks."""
    shape, overlaps = tuple(map(_length, ranges)), []
    for sizes, (start, stop) in zip(array.chunks, ranges, strict=True):
        spans = enumerate(pairwise([0, *accumulate(sizes)]))
        parts = [(at, first, max(start, first), min(stop, end)) for at, (first, end) in spans]
        overlaps.append(
            [
                (at, slice(low - first, high - first), slice(low - start, high - start))
                for at, first, low, high in parts
                if low < high
            ]
        )
    keys, places = [], []
    for part in product(*overlaps):
        chunk = (array.name, *(at for at, _, _ in part))
        keys.append(layer.step("cut", partial(_cut, tuple(it for _, it, _ in part)), chunk))
        places.append(tuple(it for _, _, it in part))
    return layer.step("join", partial(_join, shape, array.dtype.newbyteorder("="), places), *keys)


def _cut(slices: tuple[slice, ...], chunk: Any) -> Block:
    whole: Any = plain(chunk)
    part: Block = whole[(*slices, ...)]
    # A view would keep the whole of the chunk in memory.
    return part if part.size == whole.size else part.copy()


def _join(
    shape: Sequence[int], dtype: Any, places: Sequence[tuple[slice, ...]], *parts: Block
) -> Block:
    if len(parts) == 1:
        return parts[0]
    whole = np.empty(shape, dtype)
    for place, part in zip(places, parts, strict=True):
        whole[place] = part
    return whole


def _multiply(
    stage: Stage, shapes: Sequence[Sequence[int]], ranges: Sequence[Range], *blocks: Block
) -> Any:
    return stage.native().multiply(shapes, ranges, blocks)
