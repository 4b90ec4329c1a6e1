"""xarray objects, which broadcast by the names of their dimensions."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from . import _dimensions
from ._adapting import any_given, is_number, numpy_dtype, returned, run
from ._core import Kernel
from ._dimensions import UNIT, Argument, Plan, Unnamed, Value
from ._labelled import is_from
from ._outline import resizes

_NAMED = (xr.DataArray, xr.Variable)


def call(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> Any:
    if any(isinstance(value, xr.Dataset) for value in [*values, *outs]):
        return _each_variable(kernel, values, outs, order, casting)
    results = _on_arrays(kernel, values, [None] * len(values), outs, order, casting)
    return returned(outs, results.__getitem__)


def unlabelled(name: str, value: Any) -> Any:
    if not isinstance(value, _NAMED):
        raise TypeError(f"`{name}` is a {type(value).__name__}, and not a DataArray or Variable")
    return value.data


def check_alike(named: Sequence[tuple[str, Any]]) -> None:
    arrays = [(name, value) for name, value in named if getattr(value, "dims", ())]
    for name, value in arrays[1:]:
        if value.dims != arrays[0][1].dims:
            raise ValueError(
                f"`{arrays[0][0]}` and `{name}` would be matched by position, but their dimensions "
                "differ; join the arrays of a list with `xarray.concat`, or use `xarray.broadcast`"
            )
    values = [value for _, value in arrays]
    _check_agree(values[0].dims if values else (), values)


def _on_arrays(
    kernel: Kernel,
    values: Sequence[Any],
    dataset_dims: Sequence[frozenset[Hashable] | None],
    outs: Sequence[Any],
    order: Any,
    casting: Any,
) -> Sequence[Any]:
    """The results, with None for each that has gone into an `out`."""
    for value in [*values, *outs]:
        if is_from("xarray", value) and not isinstance(value, _NAMED):
            raise TypeError(f"a {type(value).__name__} is not a DataArray, Variable or Dataset")
        if isinstance(value, _NAMED) and len(set(value.dims)) < value.ndim:
            raise ValueError(f"the dimensions {value.dims} repeat a name")
    if not any(isinstance(value, _NAMED) for value in values):
        return run(kernel, values, [_memory(target) for target in outs], order, casting)

    if resizes(kernel):
        raise TypeError(
            "a sum for each window or group would lose its labels; write `sum(a.rolling(time=7))` "
            'or `sum(a.groupby("time.month"))` with our function, or pass the bare `data`'
        )
    plan = _dimensions.plan(kernel, tuple(map(_argument, itertools.count(), values, dataset_dims)))
    _check_meetings(plan, values)
    arrays = [
        value if is_number(value) else _arranged(_data(value), dims, plan.layout)
        for value, dims in zip(values, plan.arg_dims, strict=True)
    ]
    pairs = list(zip(outs, plan.results, strict=True))
    targets = [_target(target, result, plan, values) for target, result in pairs]
    computed = run(plan.kernel, arrays, targets, order, casting)
    return [
        _labelled(data, result, plan, values, order) if target is None else None
        for data, (target, result) in zip(computed, pairs, strict=True)
    ]


def _argument(arg: int, value: Any, dataset_dims: frozenset[Hashable] | None) -> Argument:
    if isinstance(value, _NAMED):
        return Argument(value.dims, True, dataset_dims)
    if is_number(value):
        return Argument(None, False)
    numpy_dtype(value)
    dims = (UNIT if extent == 1 else Unnamed(arg, at) for at, extent in enumerate(value.shape))
    return Argument(tuple(dims), False)


def _data(value: Any) -> Any:
    return value.data if isinstance(value, _NAMED) else value


def _check_meetings(plan: Plan, values: Sequence[Any]) -> None:
    """Arrays need the same length and labels along a dimension only if they meet along it."""
    shared: dict[frozenset[int], list[Hashable]] = {}
    for name, args in plan.meetings:
        shared.setdefault(args, []).append(name)
        lengths = {arg: values[arg].shape[plan.arg_dims[arg].index(name)] for arg in sorted(args)}
        for arg in (arg for arg in lengths if not isinstance(values[arg], _NAMED)):
            if other := set(lengths.values()) - {lengths[arg]}:
                along = "" if isinstance(name, Unnamed) else f" along {name!r}"
                raise ValueError(
                    f"`{plan.kernel.args[arg]}` of shape {values[arg].shape} does not broadcast "
                    f"to the length {min(other)} that it meets{along}"
                )
    for args, dims in shared.items():
        _check_agree(dims, [values[arg] for arg in sorted(args)])


def _check_agree(dims: Sequence[Hashable], values: Sequence[Any]) -> None:
    """Checks that each of these dimensions has one length, and one set of labels."""
    named = [value for value in values if isinstance(value, _NAMED)]
    for dim in dims:
        lengths = list(dict.fromkeys(value.sizes[dim] for value in named if dim in value.dims))
        if len(lengths) > 1:
            raise ValueError(
                f"dimension {dim!r} has lengths {lengths[0]} and {lengths[1]}; "
                "use `xarray.align` first"
            )
    arrays = [value for value in named if isinstance(value, xr.DataArray)]
    others = {dim for array in arrays for dim in array.dims}.difference(dims)
    try:
        xr.align(*arrays, join="exact", copy=False, exclude=others)
    except ValueError as error:
        raise ValueError(f"the coordinates differ; use `xarray.align` first ({error})") from None


def _arranged(data: Any, dims: Sequence[Hashable], wanted: Sequence[Hashable]) -> Any:
    """A view with the wanted dimensions. Those that it gains or loses have a length of 1."""
    if tuple(dims) == tuple(wanted):
        return data
    kept = [dim for dim in dims if dim in wanted and dim != UNIT]
    data = data[(*(slice(None) if dim in kept else 0 for dim in dims), ...)]
    axes = [kept.index(dim) for dim in wanted if dim in kept]
    data = data if axes == sorted(axes) else data.transpose(axes)
    return data[(*(slice(None) if dim in kept else None for dim in wanted), ...)]


def _memory(target: Any) -> Any:
    if not isinstance(target, _NAMED):
        return target
    # Data that is still in a file would be read into a temporary array.
    return (target if target.chunks else target.load()).data


def _target(target: Any, result: Value, plan: Plan, values: Sequence[Any]) -> Any:
    """A view of `out` in the layout, after any axes that it has beyond the result's."""
    if not hasattr(target, "shape"):
        return target
    own = [dim.name for dim in result.dims]
    if isinstance(target, _NAMED) and result.is_labelled:
        if missing := [dim for dim in own if dim not in target.dims]:
            raise ValueError(f"`out` lacks the result's dimension {missing[0]!r}")
        for name, args in result.dims:
            _check_agree([name], [*(values[arg] for arg in sorted(args)), target])
        dims = list(target.dims)
    elif target.ndim < len(own):
        raise ValueError(f"the result has {len(own)} dimensions, but `out` has {target.ndim}")
    else:
        dims = [*[UNIT] * (target.ndim - len(own)), *own]
    # Along any axis that the result lacks, it is repeated.
    dims = [dim if dim in own and dim != UNIT else object() for dim in dims]
    layout = [dim if dim in own else UNIT for dim in plan.layout]
    return _arranged(_memory(target), dims, [*(it for it in dims if it not in own), *layout])


def _labelled(data: Any, result: Value, plan: Plan, values: Sequence[Any], order: Any) -> Any:
    dims = [dim.name for dim in result.dims]
    data = _arranged(data, plan.layout if result.sources else (), dims)
    if order in ("C", "F") and isinstance(data, np.ndarray):
        data = np.asanyarray(data, order=order)
    if dims and not result.is_labelled:
        return data
    variable = xr.Variable(dims, data)
    arrays = {arg: value for arg, value in enumerate(values) if isinstance(value, xr.DataArray)}
    if not arrays:
        return variable
    merged = None
    for arg in sorted(result.sources & arrays.keys()):
        kept = [name for name, args in result.dims if arg in args]
        coords = arrays[arg].coords.to_dataset()
        coords = coords.drop_dims([dim for dim in coords.dims if dim not in kept])
        merged = coords if merged is None else merged.coords.merge(coords.coords)
    first, *others = (array.name for array in arrays.values())
    name = first if all(other == first for other in others) else None
    return xr.DataArray(variable, coords=None if merged is None else merged.coords, name=name)


def _each_variable(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> Any:
    if any_given(outs):
        raise TypeError("`out` cannot be used with a Dataset; pass one of its variables")
    given = [value for value in values if isinstance(value, xr.Dataset)]
    first, *others = (list(it.data_vars) for it in given)
    for other in others:
        if set(other) != set(first):
            raise ValueError(f"the Datasets have different variables: {first} and {other}")
    datasets: list[dict[Hashable, Any]] = [{} for _ in range(kernel.result_count)]
    dims = [frozenset(value.dims) if isinstance(value, xr.Dataset) else None for value in values]
    for key in first:
        parts = [value[key] if isinstance(value, xr.Dataset) else value for value in values]
        results = _on_arrays(kernel, parts, dims, outs, order, casting)
        for dataset, result in zip(datasets, results, strict=True):
            dataset[key] = result
    return returned(outs, lambda at: _with_spare_coordinates(xr.Dataset(datasets[at]), given[0]))


def _with_spare_coordinates(result: Any, source: Any) -> Any:
    """Adds those that no variable carries, such as bounds, unless their axis was reduced."""
    used = {dim for variable in source.data_vars.values() for dim in variable.dims}
    gone = {dim for dim in used if result.sizes.get(dim) != source.sizes[dim]}
    return result.assign_coords(
        {
            name: coordinate
            for name, coordinate in source.coords.items()
            if name not in result.coords and gone.isdisjoint(coordinate.dims)
        }
    )
