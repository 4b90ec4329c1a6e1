"""Kernel calls on Dask arrays: each stage of the kernel becomes a lazy array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from .. import _core
from .._libraries import is_foreign, library_of
from .._operands import check_arithmetic
from .._outline import has_products, has_views, resizes
from ._chunks import Aligned, Operand, common_chunks, is_unknown
from ._graph import blockwise
from ._product import multiply
from ._reduction import reduce
from ._scan import scan
from ._stage import Stage
from ._views import rearranged


def call(kernel: _core.Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    if out is not None:
        raise TypeError(
            "`out` cannot be used with Dask arrays; write the result with `dask.array.store`"
        )
    sources = list(map(_operand, kernel.args, values))
    if (has_views(kernel) or has_products(kernel) or resizes(kernel)) and any(
        math.isnan(math.prod(np.shape(source))) for source in sources
    ):
        raise ValueError(
            "views, products, windows and groups need the sizes of the chunks; "
            "call `compute_chunk_sizes()` on the array first"
        )
    # Errors and warnings come now, as they would on one machine, and not from each task.
    kernel._check([_stand_in(source, _known_shape(source)) for source in sources], order, casting)

    *earlier, last = Stage.all(kernel, [_stand_in(source, ()) for source in sources])
    for stage in earlier:
        inputs = [sources[source] for source in stage.native().sources]
        if stage.native().sweep[0] in ("prefixes", "windows"):
            sources.append(scan(stage, inputs))
        elif stage.native().reduces:
            sources.append(reduce(stage, inputs))
        elif stage.native().multiplies:
            sources.append(multiply(stage, inputs))
        elif stage.native().rearranges:
            sources.append(rearranged(stage, inputs))
        else:
            sources.extend(_map(stage, inputs))
    results = _map(last, [sources[source] for source in last.native().sources])
    return results[0] if len(results) == 1 else tuple(results)


def _operand(name: str, value: Any) -> Any:
    """A Dask array of NumPy chunks, a NumPy array, or a weak number."""
    if hasattr(value, "__dask_graph__") and not isinstance(value, da.Array):
        raise TypeError(
            f"a Dask {type(value).__name__} is not an array; convert it with "
            "`to_dask_array()` or `dask.array.from_delayed`"
        )
    if isinstance(value, da.Array):
        if not isinstance(value._meta, np.ndarray | np.generic) or np.ma.isMA(value._meta):
            raise TypeError(
                f"the chunks of a Dask array must be NumPy arrays, not {type(value._meta).__name__}"
            )
        check_arithmetic(f"{name}.blocks[0]", value._meta)
        return value
    if np.ma.isMA(value):
        raise TypeError("a masked array cannot be used with Dask arrays; fill it first")
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return value
    if is_foreign(value):
        library_of(value).check_convertible(name, value)
    return np.asarray(value)


def _known_shape(source: Any) -> tuple[int, ...]:
    """An unknown extent becomes 1, which fits any other."""
    return tuple(1 if math.isnan(extent) else extent for extent in np.shape(source))


def _stand_in(source: Any, shape: tuple[int, ...]) -> Any:
    if not isinstance(source, da.Array | np.ndarray):
        return source
    return np.broadcast_to(np.zeros((), source.dtype.newbyteorder("=")), shape)


def _map(stage: Stage, inputs: Sequence[Operand]) -> list[da.Array]:
    """The results of a map. Those with the same chunks are computed together."""
    needs = stage.native().dependencies
    groups: dict[object, list[int]] = {}
    for result, needed in enumerate(needs):
        chunks = common_chunks([inputs[index] for index in needed])
        key = frozenset(needed) if any(map(is_unknown, chunks)) else chunks
        groups.setdefault(key, []).append(result)

    arrays: dict[int, da.Array] = {}
    for group in groups.values():
        used = sorted({index for result in group for index in needs[result]})
        aligned = Aligned.of(inputs, used)
        dtypes = [block.dtype for block in stage.map(group, aligned.stand_ins())]
        if len(group) == 1:
            work = partial(stage.one_of_map, group[0])
            arrays[group[0]] = aligned.apply("map", (stage.token, group), work, dtypes[0])
            continue
        both = aligned.apply("maps", (stage.token, group), partial(stage.map, group), object)
        for place, (result, dtype) in enumerate(zip(group, dtypes, strict=True)):
            arrays[result] = blockwise("map", place, itemgetter(place), [both], both.chunks, dtype)
    return [arrays[result] for result in range(len(needs))]
