"""xarray objects, which broadcast by the names of their dimensions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import xarray as xr

from ._adapting import any_given, as_array, returned, run
from ._core import Kernel
from ._labelled import Axis, is_from, result_axes, span_of

_NAMED = (xr.DataArray, xr.Variable)


def call(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> Any:
    if any(isinstance(value, xr.Dataset) for value in [*values, *outs]):
        return _each_variable(kernel, values, outs, order, casting)
    for value in [*values, *outs]:
        if is_from("xarray", value) and not isinstance(value, _NAMED):
            raise TypeError(f"a {type(value).__name__} is not a DataArray, Variable or Dataset")
    named = [value for value in values if isinstance(value, _NAMED)]
    if not named:
        plain = run(kernel, values, [_memory(target) for target in outs], order, casting)
        return returned(outs, plain.__getitem__)

    sizes = _common_sizes([value for value in [*values, *outs] if isinstance(value, _NAMED)])
    dims = list(dict.fromkeys(dim for value in named for dim in value.dims))
    arrays, spans = [], []
    for name, value in zip(kernel.args, values, strict=True):
        if isinstance(value, _NAMED):
            own = dims[min(map(dims.index, value.dims), default=len(dims)) :]
            arrays.append(_arranged(value, [dim if dim in value.dims else None for dim in own]))
            spans.append([dim in value.dims for dim in own])
        else:
            arrays.append(as_array(value))
            spans.append(span_of(name, arrays[-1], [sizes[dim] for dim in dims]))
    axes = result_axes(kernel, arrays, spans, len(dims))

    targets = [_target(target, dims, own) for target, own in zip(outs, axes, strict=True)]
    results = run(kernel, arrays, targets, order, casting)
    return returned(outs, lambda at: _labelled(results[at], dims, axes[at], named))


def _common_sizes(named: Sequence[Any]) -> dict[Hashable, int]:
    """Checks that each dimension has one length, and one set of labels."""
    sizes: dict[Hashable, int] = {}
    for value in named:
        if len(set(value.dims)) < value.ndim:
            raise ValueError(f"the dimensions {value.dims} repeat a name")
        for dim, size in value.sizes.items():
            if sizes.setdefault(dim, size) != size:
                raise ValueError(
                    f"dimension {dim!r} has lengths {sizes[dim]} and {size}; "
                    "use `xarray.align` first"
                )
    try:
        xr.align(*(it for it in named if isinstance(it, xr.DataArray)), join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"the coordinates differ; use `xarray.align` first ({error})") from None
    return sizes


def _arranged(value: Any, dims: Sequence[Hashable | None]) -> Any:
    """A view of the data with these dimensions, and a new one for each None."""
    variable = value.variable if isinstance(value, xr.DataArray) else value
    data = variable.data.transpose([variable.dims.index(dim) for dim in dims if dim is not None])
    return data[(*(None if dim is None else slice(None) for dim in dims), ...)]


def _memory(target: Any) -> Any:
    if not isinstance(target, _NAMED):
        return target
    # Data that is still in a file would be read into a temporary array.
    return (target if target.chunks else target.load()).data


def _target(target: Any, dims: Sequence[Hashable], axes: Sequence[Axis]) -> Any:
    if not isinstance(target, _NAMED):
        return target
    own = [None if axis.source is None else dims[axis.source] for axis in axes]
    if missing := [dim for dim in own if dim is not None and dim not in target.dims]:
        raise ValueError(f"`out` lacks the result's dimension {missing[0]!r}")
    variable = xr.Variable(target.dims, _memory(target))
    return _arranged(variable, [*(dim for dim in target.dims if dim not in own), *own])


def _labelled(
    result: Any, dims: Sequence[Hashable], axes: Sequence[Axis], named: Sequence[Any]
) -> Any:
    data = result[(*(0 if axis.source is None else slice(None) for axis in axes), ...)]
    variable = xr.Variable([dims[it.source] for it in axes if it.source is not None], data)
    arrays = [value for value in named if isinstance(value, xr.DataArray)]
    if not arrays:
        return variable
    coords = arrays[0].coords.to_dataset()
    for array in arrays[1:]:
        coords = coords.coords.merge(array.coords)
    kept = [dims[it.source] for it in axes if it.source is not None and not it.is_reduced]
    coords = coords.drop_dims([dim for dim in coords.dims if dim not in kept])
    name = arrays[0].name if all(array.name == arrays[0].name for array in arrays) else None
    return xr.DataArray(variable, coords=coords.coords, name=name)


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
    for key in first:
        parts = [value[key] if isinstance(value, xr.Dataset) else value for value in values]
        for dataset, result in zip(datasets, run(kernel, parts, (), order, casting), strict=True):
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
