"""pandas objects. A Series beside a DataFrame lies along its columns, as in pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._adapting import any_given, returned, run
from ._core import Kernel
from ._labelled import is_from
from ._masked import Nullable
from ._missing import skipping_nan
from ._outline import outline, resizes
from ._pandas_axes import Axis, result_axes, span_of, with_numbered_axes

_VECTORS = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}


def call(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> Any:
    if any(is_from("pandas", target) for target in outs):
        raise TypeError(
            "a pandas object cannot be `out`, since it may share its data; assign to it"
        )
    kernel = with_numbered_axes(kernel)
    named = list(zip(kernel.args, values, strict=True))
    labels = _common_labels(named)
    arrays = [unlabelled(name, value) for name, value in named]
    if kernel._reduces:
        _check_sweeps(kernel, len(labels))
        own = tuple(at for at, value in enumerate(values) if is_from("pandas", value))
        kernel, arrays = skipping_nan(kernel, own), list(map(_as_one_array, kernel.args, arrays))
    if resizes(kernel) and not any(map(_is_frame, arrays)):
        return returned(outs, run(kernel, arrays, outs, order, casting).__getitem__)
    if not labels:
        results = run(kernel, arrays, outs, order, casting)
        return returned(outs, lambda at: _without_index(results[at], values))

    lengths = [len(index) for index in labels]
    spans = [span_of(name, it, lengths) for name, it in zip(kernel.args, arrays, strict=True)]
    if any(map(_is_frame, arrays)):
        return _each_column(kernel, arrays, outs, labels, order, casting)
    axes = result_axes(kernel, arrays, spans, len(labels))
    results = run(kernel, arrays, outs, order, casting)
    names = [value.name for value in values if isinstance(value, pd.Series)]
    name = names[0] if len(labels) == 1 and len(set(names)) == 1 else None
    return returned(outs, lambda at: _labelled(results[at], labels, axes[at], name))


def _is_frame(value: Any) -> bool:
    return isinstance(value, pd.DataFrame)


def _check_sweeps(kernel: Kernel, rank: int) -> None:
    for term in outline(kernel)[0]:
        if rank > 1 and term.kind == "sweep" and term.keywords.get("axis") is None:
            raise ValueError(f"`{term.function}` of a DataFrame needs an `axis`")


def _as_one_array(name: str, value: Any) -> Any:
    """Joins the columns of a DataFrame, if they all have one nullable type."""
    if not _is_frame(value) or len(set(value.dtypes)) > 1:
        return value
    return np.ma.stack([unlabelled(name, column) for _, column in value.items()], 1).view(Nullable)


def check_alike(named: Sequence[tuple[str, Any]]) -> None:
    _common_labels(named)


def _common_labels(named: Sequence[tuple[str, Any]]) -> list[Any]:
    """The labels along each axis, which must be the same in all that have that axis."""
    found: dict[int, tuple[str, Any]] = {}
    for name, value in named:
        if not isinstance(value, (pd.Series, pd.DataFrame)):
            continue
        for at, index in enumerate(value.axes, -value.ndim):
            ours = f"the {'columns' if (at, value.ndim) == (-1, 2) else 'index'} of `{name}`"
            theirs, first = found.setdefault(at, (ours, index))
            if not index.equals(first):
                raise ValueError(f"{theirs} and {ours} differ; use `align` or `reindex` first")
    return [found[at][1] for at in sorted(found)]


def unlabelled(name: str, value: Any) -> Any:
    """An array, masked if its type is nullable. A DataFrame that is not one array stays as it is."""
    if _is_frame(value):
        dtypes = set(value.dtypes)
        is_uniform = len(dtypes) <= 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
        return value.to_numpy() if is_uniform else value
    if not isinstance(value, _VECTORS):
        if is_from("pandas", value):
            raise TypeError(f"`{name}` is a pandas {type(value).__name__}, which is not a number")
        return value
    if isinstance(value.dtype, np.dtype) or isinstance(value, pd.arrays.NumpyExtensionArray):
        return value.to_numpy()
    dtype = getattr(value.dtype, "numpy_dtype", None)
    # The types of other libraries may carry units.
    is_pandas_own = type(value.dtype).__module__.partition(".")[0] == "pandas"
    if dtype is None or dtype.kind not in _NULLABLE or not is_pandas_own:
        raise TypeError(f"`{name}` has the pandas type {value.dtype}; convert it with `astype`")
    data = value.to_numpy(dtype=dtype, na_value=dtype.type(0))
    return Nullable(data, np.asarray(value.isna()))


def column_of(result: Any) -> Any:
    """A result of one dimension, with a nullable type if it is masked."""
    if not isinstance(result, np.ma.MaskedArray):
        return np.asarray(result)
    if result.dtype.kind not in _NULLABLE or (result.dtype.kind, result.itemsize) == ("f", 2):
        raise TypeError(f"pandas has no nullable type for {result.dtype}")
    return _NULLABLE[result.dtype.kind](np.asarray(result.data), np.ma.getmaskarray(result))


def _scalar(result: Any) -> Any:
    return pd.NA if np.ma.is_masked(result) else np.asarray(result)[()]


def _without_index(result: Any, values: Sequence[Any]) -> Any:
    if result.ndim != 1:
        return result if result.ndim else _scalar(result)
    if any(isinstance(value, pd.Index) for value in values):
        return pd.Index(column_of(result), copy=False)
    column = column_of(result)
    return pd.arrays.NumpyExtensionArray(column) if isinstance(column, np.ndarray) else column


def _labelled(result: Any, labels: Sequence[Any], axes: Sequence[Axis], name: Any) -> Any:
    indexes = [None if it.source is None or it.is_reduced else labels[it.source] for it in axes]
    if not indexes:
        return _scalar(result)
    if len(indexes) == 1:
        return pd.Series(column_of(result), index=indexes[0], name=name, copy=False)
    if isinstance(result, np.ma.MaskedArray):
        return frame_of([column_of(column) for column in result.T], *indexes)
    return pd.DataFrame(np.asarray(result), index=indexes[0], columns=indexes[1], copy=False)


def frame_of(columns: Sequence[Any], index: Any, names: Any) -> Any:
    frame = pd.DataFrame(dict(enumerate(columns)), index=index, copy=False)
    if names is not None:
        frame.columns = names
    return frame


def _each_column(
    kernel: Kernel,
    arrays: Sequence[Any],
    outs: Sequence[Any],
    labels: Sequence[Any],
    order: Any,
    casting: Any,
) -> Any:
    """Each column keeps its own type, which one array for the whole frame would change."""

    def part(name: str, value: Any, at: int) -> Any:
        if _is_frame(value):
            return unlabelled(f"{name}[{labels[1][at]!r}]", value.iloc[:, at])
        return value[..., at % value.shape[-1]] if getattr(value, "ndim", 0) else value

    def joined(results: Sequence[Any]) -> Any:
        if results[0].ndim:
            rows = len(labels[0])
            whole = [it if len(it) == rows else it.repeat(rows) for it in results]
            return frame_of([column_of(it) for it in whole], *labels)
        # It depends on no frame, so it has one type.
        stack = np.ma.stack if any(map(np.ma.is_masked, results)) else np.array
        return pd.Series(column_of(stack(results)), index=labels[1])

    named = list(zip(kernel.args, arrays, strict=True))
    parts = [[part(*pair, at) for pair in named] for at in range(len(labels[1]))]
    if any_given(outs) or kernel._reduces:
        frame = next(name for name, value in named if _is_frame(value))
        raise TypeError(
            f"`{frame}` has columns of several types, or of a nullable one; with `astype`, give them "
            "one type for a reduction, and one NumPy type for `out`"
        )
    columns = [run(kernel, column, (), order, casting) for column in parts]
    return returned(outs, lambda at: joined([column[at] for column in columns]))
