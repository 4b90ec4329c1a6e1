"""Cuts operands that broadcast together into matching blocks."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from ._graph import Chunks, Layer, Sizes, blockwise
from ._stage import Block

Operand: TypeAlias = "da.Array | Block"


def is_unknown(sizes: Sizes) -> bool:
    return math.isnan(sum(sizes))


def common_chunks(operands: Sequence[Operand]) -> Chunks:
    """Chunks that have every operand's cuts, so that no block grows."""
    rank = max((operand.ndim for operand in operands), default=0)
    return tuple(
        _common_sizes([_chunks(it)[axis] for it in operands if spans(it, axis)])
        for axis in range(-rank, 0)
    )


@dataclass(frozen=True)
class Aligned:
    """The inputs of a stage, of which those that are used have been cut alike."""

    chunks: Chunks
    arrays: dict[int, da.Array]
    dtypes: tuple[np.dtype[Any], ...]
    #: An element for each block, which is passed after the inputs.
    marks: da.Array | None = None

    @classmethod
    def of(cls, inputs: Sequence[Operand], used: Sequence[int]) -> Aligned:
        chunks = common_chunks([inputs[index] for index in used])
        arrays = {index: _cut(inputs[index], chunks) for index in used}
        return cls(chunks, arrays, tuple(operand.dtype.newbyteorder("=") for operand in inputs))

    def stand_ins(self) -> list[Block]:
        """A block of one element for each input."""
        return [np.zeros((1,) * len(self.chunks), dtype) for dtype in self.dtypes]

    def apply(
        self, label: str, identity: object, work: Callable[[list[Block]], Any], dtype: DTypeLike
    ) -> da.Array:
        """Calls `work` with a block of each input, at each place in the chunks."""
        arrays = [*self.arrays.values(), *([] if self.marks is None else [self.marks])]
        in_step = [
            (axis, [index for index, array in self.arrays.items() if spans(array, axis)])
            for axis, sizes in enumerate(self.chunks, -len(self.chunks))
            if len(sizes) > 1
        ]
        task = partial(_apply, work, self.dtypes, tuple(self.arrays), in_step)
        return blockwise(label, identity, task, arrays, self.chunks, dtype)


def _apply(
    work: Callable[[list[Block]], Any],
    dtypes: Sequence[np.dtype[Any]],
    used: Sequence[int],
    in_step: Sequence[tuple[int, Sequence[int]]],
    *given: Any,
) -> Any:
    blocks = [np.zeros((), dtype) for dtype in dtypes]
    for index, block in zip(used, given, strict=False):
        blocks[index] = plain(block)
    # Among blocks of unknown sizes, one of a single element would pass for a broadcast.
    for axis, indices in in_step:
        sizes = sorted({blocks[index].shape[axis] for index in indices})
        if len(sizes) > 1:
            raise ValueError(
                f"chunks of {sizes[0]} and {sizes[1]} elements do not match along axis {axis}; "
                "call `compute_chunk_sizes()` on the arrays first"
            )
    return work([*blocks, *given[len(used) :]])


def plain(block: Any) -> Block:
    """A chunk as an array in the machine's byte order."""
    if np.ma.isMA(block):
        raise TypeError("the chunks of a Dask array must be NumPy arrays, not MaskedArray")
    array = np.asarray(block)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _chunks(operand: Operand) -> Chunks:
    if isinstance(operand, da.Array):
        return tuple(operand.chunks)
    return tuple((extent,) for extent in operand.shape)


def spans(operand: Operand, axis: int) -> bool:
    """Whether it is not broadcast along an axis, which counts from the end."""
    return operand.ndim >= -axis and operand.shape[axis] != 1


def _common_sizes(choices: Sequence[Sizes]) -> Sizes:
    if not choices:
        return (1,)
    known = [sizes for sizes in choices if not is_unknown(sizes)]
    if len(known) < len(choices):
        if len({len(sizes) for sizes in choices}) > 1 or len(set(known)) > 1:
            raise ValueError(
                "chunks of unknown sizes cannot be matched with other chunks; "
                "call `compute_chunk_sizes()` on the array first"
            )
        return (known or choices)[0]
    divided = {sizes for sizes in choices if len(sizes) > 1}
    if len(divided) == 1:
        return divided.pop()
    cuts = sorted({0}.union(*map(accumulate, choices)))
    return tuple(end - start for start, end in pairwise(cuts)) or (0,)


def _cut(operand: Operand, chunks: Chunks) -> da.Array:
    """Each new block is a slice of one old one, so Dask's `rechunk` has nothing to plan."""
    old = _chunks(operand)
    new = tuple(
        (1,) if not spans(operand, axis) else sizes if is_unknown(sizes) else chunks[axis]
        for axis, sizes in enumerate(old, -len(old))
    )
    if not isinstance(operand, da.Array):
        array: da.Array = da.from_array(operand, chunks=new)
        return array
    if new == old:
        return operand
    layer = Layer("cut", new, [operand])
    pieces = [list(enumerate(_pieces(*sizes))) for sizes in zip(old, new, strict=True)]
    for piece in product(*pieces):
        source = (operand.name, *(block for _, (block, _) in piece))
        slices = tuple(part for _, (_, part) in piece)
        layer.block([index for index, _ in piece], partial(_slice, slices), source)
    return layer.array(new, operand.dtype)


def _pieces(old: Sizes, new: Sizes) -> list[tuple[int, slice]]:
    """For each new chunk, the old one that holds it, and where."""
    if old is new:
        return [(block, slice(None)) for block in range(len(old))]
    starts, pieces = [0, *accumulate(old[:-1])], []
    for start, end in pairwise([0, *accumulate(new)]):
        block = bisect_right(starts, start) - 1
        pieces.append((block, slice(start - starts[block], end - starts[block])))
    return pieces


def _slice(slices: tuple[slice, ...], block: Block) -> Block:
    # A view would keep the whole of the old block in memory.
    return block[slices].copy()
