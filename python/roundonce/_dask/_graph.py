"""Layers of a graph, named by what they compute."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import DTypeLike

#: The sizes along one axis, which are NaN where they are unknown.
Sizes = tuple[Any, ...]
Chunks = tuple[Sizes, ...]
Key = tuple[Any, ...]


class Layer:
    """Tasks on the blocks of `sources`. `identity` stands for whatever else they depend on."""

    def __init__(self, label: str, identity: object, sources: Sequence[da.Array]) -> None:
        self.token = tokenize(label, identity, [(it.name, it.chunks) for it in sources])
        self.name = f"roundonce-{label}-{self.token}"
        self.sources = sources
        self.tasks: dict[Key, Any] = {}

    def step(self, label: str, work: Callable[..., Any], *inputs: Key) -> Key:
        """Adds a task whose result other tasks of this layer read."""
        key = (f"roundonce-{label}-{self.token}", len(self.tasks))
        self.tasks[key] = (work, *inputs)
        return key

    def block(self, index: Sequence[int], work: Callable[..., Any], *inputs: Key) -> None:
        """Adds the task that gives a block of the array."""
        self.tasks[(self.name, *index)] = (work, *inputs)

    def array(self, chunks: Chunks, dtype: DTypeLike) -> da.Array:
        graph = HighLevelGraph.from_collections(self.name, self.tasks, self.sources)
        return da.Array(graph, self.name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def blockwise(
    label: str,
    identity: object,
    work: Callable[..., Any],
    arrays: Sequence[da.Array],
    chunks: Chunks,
    dtype: DTypeLike,
) -> da.Array:
    """Calls `work` on the matching blocks of aligned arrays, in a layer that Dask can fuse."""
    layer = Layer(label, identity, arrays)
    if not arrays:
        layer.block((), work)
        return layer.array((), dtype)
    axes = tuple(range(len(chunks)))
    result: da.Array = da.blockwise(
        work,
        axes,
        *(part for array in arrays for part in (array, axes[len(axes) - array.ndim :])),
        name=layer.name,
        adjust_chunks=dict(enumerate(chunks)),
        align_arrays=False,
        meta=np.empty((0,) * len(chunks), dtype),
    )
    return result
