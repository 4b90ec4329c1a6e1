"""A product of floats in its fixed order: each run from left to right, and then those alike.

A piece is a block with its terms along the last axis. The runs that start in a piece are multiplied
there, and its last run is carried on through the pieces that follow.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import dask.array as da
import numpy as np

from .. import _core, compile
from ._chunks import is_unknown
from ._graph import Key, Layer
from ._stage import Block, Stage

RUN = 256


def in_c_order(terms: da.Array, axes: Sequence[int]) -> da.Array:
    """Rechunks, to blocks no larger, so that each holds terms that follow one another."""
    if any(is_unknown(terms.chunks[axis]) for axis in axes):
        raise ValueError(
            "the order of `prod` needs the sizes of the chunks; "
            "call `compute_chunk_sizes()` on the array first"
        )
    if 0 in terms.shape or all(terms.numblocks[axis] == 1 for axis in axes[1:]):
        return terms
    room, sizes = math.prod(max(terms.chunks[axis]) for axis in axes), {}
    for axis in reversed(axes):
        sizes[axis] = max(1, min(room, terms.shape[axis]))
        room //= terms.shape[axis]
    # Under the least limit, no step on the way has larger blocks either.
    ordered: da.Array = terms.rechunk(sizes, block_size_limit=1, method="tasks")
    return ordered


def multiply(
    stage: Stage, layer: Layer, blocks: da.Array, index: Sequence[int], axes: Sequence[int]
) -> Key:
    """The products of the blocks that differ from `index` only along `axes`."""
    threads, place, pieces = stage.native().threads, list(index), []
    for along in product(*(enumerate(blocks.chunks[axis]) for axis in axes)):
        for axis, (block, _) in zip(axes, along, strict=True):
            place[axis] = block
        piece = layer.step("piece", partial(_piece, axes), (blocks.name, *place))
        pieces.append((piece, math.prod(size for _, size in along)))
    while sum(count for _, count in pieces) > RUN or sum(count > 0 for _, count in pieces) > 1:
        pieces = _runs(layer, threads, pieces)
    last, _ = max(pieces, key=lambda piece: piece[1])
    return layer.step("finish", partial(_finish, threads, axes), last)


def _runs(layer: Layer, threads: int, pieces: Sequence[tuple[Key, int]]) -> list[tuple[Key, int]]:
    """From pieces of terms, with their counts, to pieces of the products of their runs."""
    runs: list[tuple[Key, int]] = []
    position = 0
    for piece, count in pieces:
        head = min(count, -position % RUN)
        if head:
            earlier, length = runs[-1]
            runs[-1] = layer.step("carry", partial(_carry, threads, head), earlier, piece), length
        if count > head:
            started = layer.step("runs", partial(_start_runs, threads, head), piece)
            runs.append((started, -((head - count) // RUN)))
        position += count
    return runs


@cache
def _kernel(threads: int) -> _core.Kernel:
    return compile("prod(x, -1, keepdims=True)", threads=threads)


def _prod(threads: int, terms: Block) -> Block:
    products: Block = _kernel(threads)(terms)
    return products


def _piece(axes: Sequence[int], block: Block) -> Block:
    kept = [axis for axis in range(block.ndim) if axis not in axes]
    count = math.prod(block.shape[axis] for axis in axes)
    return block.transpose([*kept, *axes]).reshape(*(block.shape[axis] for axis in kept), count)


def _start_runs(threads: int, head: int, piece: Block) -> Block:
    whole, rest = divmod(piece.shape[-1] - head, RUN)
    runs = piece[..., head : head + whole * RUN].reshape(*piece.shape[:-1], whole, RUN)
    products = _prod(threads, runs)[..., 0]
    if not rest:
        return products
    return np.concatenate([products, _prod(threads, piece[..., -rest:])], axis=-1)


def _carry(threads: int, head: int, runs: Block, piece: Block) -> Block:
    run = np.concatenate([runs[..., -1:], piece[..., :head]], axis=-1)
    return np.concatenate([runs[..., :-1], _prod(threads, run)], axis=-1)


def _finish(threads: int, axes: Sequence[int], piece: Block) -> Block:
    return np.expand_dims(_prod(threads, piece)[..., 0], tuple(axes))
