"""A reduction over chunks: each block gives an unrounded shard, and a tree merges those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product

import dask.array as da
import numpy as np

from . import _product
from ._chunks import Aligned, Operand
from ._graph import Key, Layer
from ._stage import Stage

#: The most shards that one task merges.
FAN_IN = 8


def reduce(stage: Stage, inputs: Sequence[Operand]) -> da.Array:
    native, aligned = stage.native(), Aligned.of(inputs, range(len(inputs)))
    chunks, dtype = aligned.chunks, stage.reduce(aligned.stand_ins()).dtype
    axes = tuple(native.reduced_axes(len(chunks)))
    if all(len(chunks[axis]) == 1 for axis in axes):
        blocks, gather = aligned.apply("reduce", stage.token, stage.reduce, dtype), _only
    elif native.is_product:
        terms = aligned.apply("terms", stage.token, partial(stage.one_of_map, 0), dtype)
        blocks, gather = _product.in_c_order(terms, axes), _product.multiply
    else:
        blocks, gather = aligned.apply("fold", stage.token, stage.fold, object), _merge

    layer = Layer("result", stage.token, [blocks])
    kept = [(1,) if axis in axes else sizes for axis, sizes in enumerate(chunks)]
    dropped = () if native.keeps_axes else axes
    shown = [axis for axis in range(len(chunks)) if axis not in dropped]
    for index in product(*(range(len(sizes)) for sizes in kept)):
        result = gather(stage, layer, blocks, index, axes)
        layer.block([index[axis] for axis in shown], partial(np.squeeze, axis=dropped), result)
    return layer.array(tuple(kept[axis] for axis in shown), dtype)


def _only(
    stage: Stage, layer: Layer, blocks: da.Array, index: Sequence[int], axes: Sequence[int]
) -> Key:
    return (blocks.name, *index)


def _merge(
    stage: Stage, layer: Layer, blocks: da.Array, index: Sequence[int], axes: Sequence[int]
) -> Key:
    """Merges neighbours, one axis at a time, which tells each position where its block lies."""

    def joined(index: Sequence[int], axes: Sequence[int]) -> Key:
        if not axes:
            return (blocks.name, *index)
        axis, merge = axes[0], partial(stage.merge, axes[0])
        keys = [
            joined([*index[:axis], block, *index[axis + 1 :]], axes[1:])
            for block in range(blocks.numblocks[axis])
        ]
        while len(keys) > 1:
            groups = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
            keys = [layer.step("merge", merge, *it) if it[1:] else it[0] for it in groups]
        return keys[0]

    return layer.step("round", stage.round, joined(index, axes))
