"""Sums and means of what `groupby`, `resample` and `rolling` give in pandas and xarray.

The library says which elements belong together, and one kernel call for each variable or column does the rest.
"""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._apply import Keywords
from ._core import Kernel
from ._dtypes import type_name
from ._labelled import is_from, unlabelled
from ._tracer import Tracer, record, traced

#: Summarises a bare array along an axis.
Summary = Callable[[Any, int], Any]


def summarised(name: str, grouping: Any, keywords: Keywords, options: Mapping[str, Any]) -> Any:
    kind = type(grouping).__name__
    if name not in ("sum", "mean", "nansum", "nanmean"):
        raise TypeError(f"a {kind} has a `sum`, `mean`, `nansum` and `nanmean`, but no `{name}`")
    for keyword in [
        *dict(keywords).keys() - {"dtype"},
        *options.keys() & {"out", "order", "casting"},
    ]:
        raise TypeError(f"the `{name}` of a {kind} takes no `{keyword}`")
    is_pandas, rolls = is_from("pandas", grouping), "Rolling" in kind or "Expanding" in kind
    request = _Request(
        name.removeprefix("nan"),
        is_pandas or name.startswith("nan"),
        keywords,
        tuple(options.items()),
    )
    if is_pandas:
        return (_pandas_windows if rolls else _pandas_groups)(request, grouping)
    return (_xarray_windows if rolls else _xarray_groups)(request, grouping)


class _Request(NamedTuple):
    statistic: str
    skips_nan: bool
    keywords: Keywords
    settings: Keywords

    def of_groups(self, codes: Any, count: int) -> Summary:
        """An element whose code is -1 belongs to no group."""

        def summary(data: Any, axis: int) -> Any:
            kernel = _group_kernel(
                self.statistic, self.skips_nan, axis, self.keywords, self.settings
            )
            return kernel(data, codes, count + 1)[(*[slice(None)] * axis, slice(1, None))]

        return summary

    def of_windows(self, window: int, is_centred: bool, least: int | None) -> Summary:
        """As in both libraries, a NaN is skipped, and a window with too few numbers gives a NaN."""

        def summary(data: Any, axis: int) -> Any:
            dtype = np.dtype(float) if data.dtype.kind in "biu" else data.dtype
            after = (window - 1) // 2 if is_centred else 0
            shapes = [
                (*data.shape[:axis], n, *data.shape[axis + 1 :])
                for n in (window - 1 - after, after)
            ]
            ends = [np.broadcast_to(np.array(np.nan, dtype), shape) for shape in shapes]
            keywords = self.keywords or (("dtype", type_name(dtype)),)
            kernel = _window_kernel(self.statistic, axis, keywords, self.settings)
            return kernel(
                np.ma.filled(data.astype(dtype), np.nan) if np.ma.isMA(data) else data,
                *ends,
                window,
                window if least is None else least,
            )

        return summary


@functools.lru_cache(maxsize=64)
def _group_kernel(
    statistic: str, skips_nan: bool, axis: int, keywords: Keywords, settings: Keywords
) -> Kernel:
    def function(x: Tracer, codes: Tracer, count: Tracer) -> Tracer:
        named = {
            "count": count,
            "axis": axis,
            **dict(keywords),
            **({"where": None} if skips_nan else {}),
        }
        selection = [~record("isnan", x)] if skips_nan else []
        return record(f"segment_{statistic}", x, record("i64", codes) + 1, *selection, **named)

    return traced(function, ["x", "codes", "count"], **dict(settings))


@functools.lru_cache(maxsize=64)
def _window_kernel(statistic: str, axis: int, keywords: Keywords, settings: Keywords) -> Kernel:
    def function(x: Tracer, before: Tracer, after: Tracer, window: Tracer, least: Tracer) -> Tracer:
        padded = record("concatenate", before, x, after, axis=axis)
        is_number, along = ~record("isnan", padded), {"window": window, "axis": axis}
        result = record(
            f"moving_{statistic}", padded, is_number, where=None, **along, **dict(keywords)
        )
        return record("where", record("moving_sum", is_number, **along) >= least, result, math.nan)

    return traced(function, ["x", "before", "after", "window", "least"], **dict(settings))


def _xarray_groups(request: _Request, grouping: Any) -> Any:
    codes = grouping.encoded.codes
    if len(grouping.groupers) > 1 or codes.ndim > 1:
        raise ValueError(
            "only groups by one key of one dimension can be summed; `stack` the others first"
        )
    (dim,), labels, name = codes.dims, grouping.encoded.full_index, grouping.groupers[0].name
    name = dim if name == "__resample_dim__" else name
    source = grouping._original_obj
    source = source.drop_vars(
        [name, *(key for key, it in source.coords.items() if dim in it.dims)], errors="ignore"
    )
    result = _each_variable(source, dim, name, request.of_groups(codes.data, len(labels)))
    return result.assign_coords({name: labels.rename(name)})


def _xarray_windows(request: _Request, rolling: Any) -> Any:
    if len(rolling.dim) > 1:
        raise ValueError("only windows along one dimension can be summed")
    summary = request.of_windows(rolling.window[0], rolling.center[0], rolling.min_periods)
    return _each_variable(rolling.obj, rolling.dim[0], rolling.dim[0], summary)


def _each_variable(source: Any, dim: Any, new_dim: Any, summary: Summary) -> Any:
    """A variable without that dimension stays as it is, and one that holds no numbers is dropped."""
    xr = importlib.import_module("xarray")

    def summarise(array: Any) -> Any:
        if dim not in array.dims:
            return array.variable
        dims = [new_dim if it == dim else it for it in array.dims]
        return xr.Variable(dims, summary(array.data, array.get_axis_num(dim)))

    if isinstance(source, xr.DataArray):
        return xr.DataArray(summarise(source), coords=source.coords, name=source.name)
    kept = {
        key: it
        for key, it in source.data_vars.items()
        if it.dtype.kind in "biufV" or dim not in it.dims
    }
    return xr.Dataset({key: summarise(array) for key, array in kept.items()}, source.coords)


def _pandas_groups(request: _Request, grouping: Any) -> Any:
    if not grouping.as_index:
        raise ValueError(
            "groups with `as_index=False` cannot be summed; call `reset_index()` afterwards"
        )
    sizes = grouping.size()
    # `ngroup` numbers only the groups that have elements.
    numbers = grouping.ngroup().to_numpy(np.int64, na_value=-1)
    codes = np.append(np.flatnonzero(sizes), -1)[numbers]
    return _each_column(
        grouping._obj_with_exclusions, sizes.index, request.of_groups(codes, len(sizes))
    )


def _pandas_windows(request: _Request, rolling: Any) -> Any:
    is_plain = type(rolling).__name__ == "Rolling" and isinstance(rolling.window, int | np.integer)
    if (
        not is_plain
        or rolling.on is not None
        or rolling.closed not in (None, "right")
        or rolling.step not in (None, 1)
    ):
        raise ValueError(
            "only windows of a whole number of rows can be summed, with `min_periods` and `center`"
        )
    summary = request.of_windows(int(rolling.window), rolling.center, rolling.min_periods)
    return _each_column(rolling._selected_obj, rolling.obj.index, summary)


def _each_column(source: Any, index: Any, summary: Summary) -> Any:
    from . import _pandas

    def summarise(name: Any, column: Any) -> Any:
        return _pandas.column_of(summary(unlabelled(str(name), column), 0))

    if source.ndim == 1:
        return type(source)(summarise(source.name, source), index=index, name=source.name)
    return _pandas.frame_of([summarise(*pair) for pair in source.items()], index, source.columns)
