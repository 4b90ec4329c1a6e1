"""A view of chunks. The kernel says where each element comes from, and Dask moves it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ._chunks import Operand
from ._stage import Block, Stage


def rearranged(stage: Stage, inputs: Sequence[Operand]) -> Any:
    shape, kind, details = stage.native().arrangement([operand.shape for operand in inputs])
    if 0 in shape:
        return da.empty(shape, dtype=inputs[0].dtype, chunks=-1)
    if kind == "window":
        return _window(inputs[0], shape, *details)
    if kind == "joined":
        axis, parts = details
        before = (slice(None),) * axis
        return da.concatenate([inputs[at][(*before, slice(*ends))] for at, *ends in parts], axis)
    if kind == "taken":
        return _reshaped(_taken(inputs[0], inputs[1].reshape(-1), details), shape)
    return _reshaped(inputs[0], shape)


def _window(
    array: Any, shape: Sequence[int], start: Sequence[int], axes: Sequence[tuple[int, int] | None]
) -> Any:
    index: list[Any] = list(start)
    for length, along in zip(shape, axes, strict=True):
        if along is not None:
            axis, step = along
            stop = start[axis] + length * step
            index[axis] = slice(start[axis], None if stop < 0 else stop, step)
    kept = [along[0] for along in axes if along is not None]
    array = array[(*index, ...)].transpose([sorted(kept).index(axis) for axis in kept])
    return array[(*(None if along is None else slice(None) for along in axes), ...)]


def _reshaped(array: Any, shape: Sequence[int]) -> Any:
    try:
        return array.reshape(tuple(shape))
    except NotImplementedError:
        # Dask either joins axes or splits them.
        return array.reshape(-1).reshape(tuple(shape))


def _taken(array: Any, indices: Any, axis: int) -> Any:
    # Dask itself would pass over a lazy index that is out of range.
    check = partial(_from_start, axis, array.shape[axis])
    if isinstance(indices, da.Array):
        array, indices = da.asarray(array), indices.map_blocks(check, meta=np.empty(0, np.int64))
    else:
        indices = check(indices)
    return array[(*(slice(None),) * axis, indices)]


def _from_start(axis: int, extent: int, indices: Block) -> Block:
    indices = indices.astype(np.int64)
    if (outside := indices[(indices < -extent) | (indices >= extent)]).size:
        raise IndexError(f"index {outside[0]} is out of range for axis {axis} of length {extent}")
    return np.where(indices < 0, indices + extent, indices)
