"""A reduction over chunks: each block gives an unrounded shard, and a tree merges those."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import dask.array as da
import numpy as np

from ._chunks import Aligned, Operand, common_chunks, is_unknown, spans
from ._graph import Key, Layer
from ._stage import Stage

#: The most shards that one task merges.
FAN_IN = 8


def reduce(stage: Stage, inputs: Sequence[Operand]) -> da.Array:
    native, aligned = stage.native(), Aligned.of(inputs, range(len(inputs)))
    chunks, dtype = aligned.chunks, native.dtype
    axes = tuple(native.reduced_axes(len(chunks)))
    if native.needs_all_terms:
        whole = {axis - len(chunks): -1 for axis in axes}
        aligned = Aligned.of([_rechunked(it, whole) for it in inputs], range(len(inputs)))
        chunks = aligned.chunks
    if all(len(chunks[axis]) == 1 for axis in axes):
        blocks, gather = aligned.apply("reduce", stage.token, stage.reduce, dtype), _only
    elif native.needs_consecutive_terms:
        aligned = _in_c_order(inputs, axes)
        chunks = aligned.chunks
        blocks, gather = aligned.apply("fold", stage.token, stage.fold_from, object), _merge
    else:
        blocks, gather = aligned.apply("fold", stage.token, stage.fold, object), _merge

    layer = Layer("result", stage.token, [blocks])
    kept = [(native.sweep[1],) if axis in axes else sizes for axis, sizes in enumerate(chunks)]
    dropped = () if native.keeps_axes else axes
    shown = [axis for axis in range(len(chunks)) if axis not in dropped]
    for index in product(*(range(len(sizes)) for sizes in kept)):
        result = gather(stage, layer, blocks, index, axes)
        layer.block([index[axis] for axis in shown], partial(np.squeeze, axis=dropped), result)
    return layer.array(tuple(kept[axis] for axis in shown), dtype)


def _in_c_order(inputs: Sequence[Operand], axes: Sequence[int]) -> Aligned:
    """Blocks, no larger, whose terms follow one another, with a last input that says where each starts."""
    chunks = common_chunks(inputs)
    if any(is_unknown(chunks[axis]) for axis in axes):
        raise ValueError(
            "the order of `prod` needs the sizes of the chunks; "
            "call `compute_chunk_sizes()` on the array first"
        )
    lengths = {axis: sum(chunks[axis]) for axis in axes}
    if 0 not in lengths.values() and any(len(chunks[axis]) > 1 for axis in axes[1:]):
        room, sizes = math.prod(max(chunks[axis]) for axis in axes), {}
        for axis in reversed(axes):
            sizes[axis - len(chunks)] = max(1, min(room, lengths[axis]))
            room //= lengths[axis]
        inputs = [_rechunked(operand, sizes) for operand in inputs]
    aligned = Aligned.of(inputs, range(len(inputs)))
    starts = np.zeros((1,) * len(chunks), np.int64)
    for axis in axes:
        own = np.cumsum([0, *aligned.chunks[axis][:-1]])
        starts = starts * lengths[axis] + own.reshape(-1, *[1] * (len(chunks) - axis - 1))
    return replace(aligned, marks=da.from_array(starts, chunks=1))


def _rechunked(operand: Operand, sizes: dict[int, int]) -> Operand:
    if not isinstance(operand, da.Array):
        return operand
    own = {axis: size for axis, size in sizes.items() if spans(operand, axis)}
    # Under the least limit, no step on the way has larger blocks either.
    rechunked: da.Array = operand.rechunk(own, block_size_limit=1, method="tasks")
    return rechunked


def _only(
    stage: Stage, layer: Layer, blocks: da.Array, index: Sequence[int], axes: Sequence[int]
) -> Key:
    return (blocks.name, *index)


def _merge(
    stage: Stage, layer: Layer, blocks: da.Array, index: Sequence[int], axes: Sequence[int]
) -> Key:
    """Merges neighbours, one axis at a time, which tells each position where its block lies."""
    is_product = stage.native().needs_consecutive_terms

    def joined(index: Sequence[int], axes: Sequence[int]) -> Key:
        if not axes:
            return (blocks.name, *index)
        axis, merge = axes[0], partial(stage.merge, axes[0])
        keys = [
            joined([*index[:axis], block, *index[axis + 1 :]], axes[1:])
            for block in range(blocks.numblocks[axis])
        ]
        if is_product:
            # Only from the left do the terms of a run multiply, and so stop taking room.
            return functools.reduce(partial(layer.step, "merge", merge), keys)
        return merged(layer, merge, keys)

    return layer.step("round", stage.round, joined(index, axes))


def merged(layer: Layer, merge: Callable[..., bytes], keys: Sequence[Key]) -> Key:
    """The root of a tree of tasks that merge neighbouring shards."""
    while len(keys) > 1:
        groups = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = [layer.step("merge", merge, *it) if it[1:] else it[0] for it in groups]
    return keys[0]
