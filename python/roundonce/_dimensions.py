"""Follows named dimensions through an expression, as xarray would through its operations.

A kernel broadcasts by position. So every array is viewed in one layout that has an axis for each
name, and every reduction is rewritten to count in that layout and to keep its axes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ._core import Kernel
from ._outline import Keywords, Term, outline, with_axes


class Unnamed(NamedTuple):
    """An axis of an array without labels. It takes the name of the dimension that it meets."""

    arg: int
    axis: int


#: The name of any axis of length 1 in an array without labels, which broadcasts against all.
UNIT = Unnamed(-1, -1)


class Argument(NamedTuple):
    """The dimensions of one argument, which are None for a number."""

    dims: tuple[Hashable, ...] | None
    is_labelled: bool
    #: If it is a variable of a Dataset, all the dimensions of that.
    dataset_dims: frozenset[Hashable] | None = None


class Dim(NamedTuple):
    name: Hashable
    #: The arguments that run along it. There are none if `keepdims` has left it.
    args: frozenset[int]


class Value(NamedTuple):
    """What is known of one term."""

    dims: tuple[Dim, ...] = ()
    is_labelled: bool = False
    dataset_dims: frozenset[Hashable] | None = None
    #: The arrays that it depends on.
    sources: frozenset[int] = frozenset()


class Plan(NamedTuple):
    #: The kernel to call on arrays in the layout.
    kernel: Kernel
    layout: tuple[Hashable, ...]
    #: The name of each axis of each argument.
    arg_dims: Sequence[tuple[Hashable, ...]]
    results: Sequence[Value]
    #: The dimensions along which several arguments meet, and so must agree.
    meetings: Sequence[Dim]


@functools.lru_cache(maxsize=256)
def plan(kernel: Kernel, arguments: tuple[Argument, ...]) -> Plan:
    terms, results = outline(kernel)
    walk = _Walk(kernel.args)
    values: list[Value] = []
    for term in terms:
        if term.arg is None:
            values.append(walk.call(term, [values[at] for at in term.operands]))
        else:
            values.append(_given(term.arg, arguments[term.arg]))
    seen = [walk.resolved(value) for value in dict.fromkeys([*values, *walk.operands])]
    arg_dims = [tuple(map(walk.name, argument.dims or ())) for argument in arguments]
    reduced = [None if names is None else list(map(walk.name, names)) for names in walk.reduced]

    # Any order will do, but that of the widest value needs the fewest transposes.
    widest = sorted(seen, key=lambda value: -len(value.dims))
    names = [*(dim.name for value in widest for dim in value.dims), *itertools.chain(*arg_dims)]
    spare = [UNIT] if any(UNIT in names for names in reduced if names) else []
    layout = _ordered(
        [*spare, *(name for name in dict.fromkeys(names) if name != UNIT)],
        [list(map(walk.name, order)) for order in walk.orders],
    )
    keywords: list[Keywords] = [
        (None if names is None else tuple(map(layout.index, dict.fromkeys(names))), True)
        for names in reduced
    ]
    met = dict.fromkeys(dim for value in seen for dim in value.dims if len(dim.args) > 1)
    meetings = [a for a in met if not any(a.name == b.name and a.args < b.args for b in met)]
    final = [walk.resolved(values[at]) for at in results]
    return Plan(with_axes(kernel, tuple(keywords)), layout, arg_dims, final, meetings)


def _given(arg: int, argument: Argument) -> Value:
    if argument.dims is None:
        return Value()
    own = frozenset([arg])
    dims = tuple(Dim(name, frozenset() if name == UNIT else own) for name in argument.dims)
    return Value(dims, argument.is_labelled, argument.dataset_dims, own)


def _ordered(names: list[Hashable], orders: Sequence[Sequence[Hashable]]) -> tuple[Hashable, ...]:
    """The names, moved as little as it takes for each of the orders to hold."""
    pairs = {pair for order in orders for pair in itertools.pairwise(order)}
    layout = []
    while names:
        waiting = {later for earlier, later in pairs if earlier in names}
        ready = [name for name in names if name not in waiting]
        if not ready:
            raise ValueError(
                "`argmin`, `argmax` and `prod` follow the order of their operand's dimensions, "
                f"and here they need two orders of {_listed(waiting)}; use a call for each"
            )
        layout.append(ready[0])
        names.remove(ready[0])
    return tuple(layout)


def _listed(names: Iterable[Hashable]) -> str:
    return f"({', '.join('unnamed' if isinstance(it, Unnamed) else repr(it) for it in names)})"


class _Walk:
    """What the terms so far have settled."""

    def __init__(self, args: Sequence[str]) -> None:
        self.args = args
        #: The dimension, or the other unnamed axis, that each unnamed axis has met.
        self.met: dict[Hashable, Hashable] = {}
        #: For each reduction: its operands together, and the dimensions that it reduces, if not all.
        self.operands: list[Value] = []
        self.reduced: list[list[Hashable] | None] = []
        #: Dimensions that the layout must have in this order.
        self.orders: list[list[Hashable]] = []

    def name(self, name: Hashable) -> Hashable:
        while name in self.met:
            name = self.met[name]
        return name

    def resolved(self, value: Value) -> Value:
        dims = tuple(Dim(self.name(dim.name), dim.args) for dim in value.dims)
        names = [dim.name for dim in dims if dim.name != UNIT]
        if len(set(names)) < len(names):
            raise ValueError(
                f"arrays without labels would have the dimensions {_listed(names)}, which repeat; "
                "make each a DataArray"
            )
        return value._replace(dims=dims)

    def call(self, term: Term, operands: Sequence[Value]) -> Value:
        joined = self._broadcast(operands)
        return joined if term.reduction is None else self._reduce(term, operands, joined)

    def _broadcast(self, operands: Sequence[Value]) -> Value:
        """Labelled operands match by name. Any other lies along the last of their dimensions."""
        by_name: dict[Hashable, frozenset[int]] = {}
        labelled = [operand for operand in operands if operand.is_labelled]
        for name, args in (dim for operand in labelled for dim in operand.dims):
            by_name[name] = by_name.get(name, args) | args
        dims = [Dim(*pair) for pair in by_name.items()]
        for operand in (operand for operand in operands if not operand.is_labelled):
            extra = len(operand.dims) - len(dims)
            if extra > 0 and labelled:
                raise ValueError(
                    f"`{self.args[min(operand.sources)]}` has no labels, and more axes than the "
                    f"labelled shape {_listed(by_name)} that it meets"
                )
            dims[:0] = [Dim(UNIT, frozenset())] * extra
            for at, dim in enumerate(operand.dims, len(dims) - len(operand.dims)):
                dims[at] = Dim(self._match(dim.name, dims[at].name), dims[at].args | dim.args)
        datasets = [it.dataset_dims for it in operands if it.dataset_dims is not None]
        dataset_dims = frozenset[Hashable]().union(*datasets) if datasets else None
        sources = frozenset[int]().union(*(operand.sources for operand in operands))
        return Value(tuple(dims), bool(labelled), dataset_dims, sources)

    def _match(self, axis: Hashable, other: Hashable) -> Hashable:
        """Notes that an axis of an array without labels lies along another."""
        if UNIT in (axis, other):
            return axis if other == UNIT else other
        first, second = self.name(axis), self.name(other)
        if first != second:
            if not isinstance(first, Unnamed):
                first, second = second, first
            if not isinstance(first, Unnamed):
                assert isinstance(axis, Unnamed)
                raise ValueError(
                    f"`{self.args[axis.arg]}` has no labels, and one axis of it meets both "
                    f"{second!r} and {first!r}; make it a DataArray"
                )
            self.met[first] = second
        return other

    def _reduce(self, term: Term, operands: Sequence[Value], value: Value) -> Value:
        reduction = term.reduction
        assert reduction is not None
        if not reduction.has_axis:
            self._check_same_dims(term, operands[: 1 + (term.function == "dot")])
        axes = _axes(term, value)
        names = [dim.name for at, dim in enumerate(value.dims) if at in axes]
        self.operands.append(value)
        if term.kind == "sweep":
            if len(names) > 1:
                raise ValueError(f"`{term.function}` needs an `axis`, one of {_listed(names)}")
            self.reduced.append(names or [UNIT])
            return value
        if reduction.numbers is None or not value.sources:
            self.reduced.append(None)
        else:
            # `argmax` needs an axis even if its operand has none to reduce.
            self.reduced.append(names or ([UNIT] if reduction.is_ordered else []))
        if reduction.is_ordered:
            self.orders.append([value.dims[at].name for at in sorted(axes) if value.dims[at].args])
        dims = tuple(
            Dim(dim.name, frozenset()) if at in axes else dim
            for at, dim in enumerate(value.dims)
            if reduction.keepdims or at not in axes
        )
        if not value.is_labelled:
            dims = tuple(dim if dim.args else Dim(UNIT, dim.args) for dim in dims)
        left = value.dataset_dims
        if left is not None and not reduction.keepdims:
            left = frozenset() if reduction.numbers is None else left.difference(reduction.names)
        return value._replace(dims=dims, dataset_dims=left)

    def _check_same_dims(self, term: Term, operands: Sequence[Value]) -> None:
        """Without an axis, xarray's `dot` sums over shared dimensions, and ours over all."""
        shapes = [[self.name(dim.name) for dim in it.dims] for it in operands if it.dims]
        labelled = {frozenset(dim.name for dim in it.dims) for it in operands if it.is_labelled}
        if len(set(map(len, shapes))) > 1 or len(labelled - {frozenset()}) > 1:
            raise ValueError(
                f"the operands of `{term.function}` have the dimensions "
                f"{' and '.join(map(_listed, shapes))}, so it needs an `axis`"
            )


def _axes(term: Term, operand: Value) -> set[int]:
    """Which of its operand's own dimensions a reduction takes."""
    reduction, names = term.reduction, [dim.name for dim in operand.dims]
    assert reduction is not None
    if reduction.numbers is None:
        return set(range(len(names)))
    if reduction.numbers and operand.dataset_dims is not None:
        raise ValueError(
            f"axis {reduction.numbers[0]} may be another dimension in each variable of a Dataset; "
            f"give `{term.function}` one of the names {_listed(sorted(operand.dataset_dims, key=str))}"
        )
    # As in NumPy, a single value passes for a row of one.
    numbers = [] if not names and list(reduction.numbers) in ([0], [-1]) else reduction.numbers
    for number in numbers:
        if not -len(names) <= number < len(names):
            raise ValueError(f"there is no axis {number} in the dimensions {_listed(names)}")
    known = dict.fromkeys([*names, *sorted(operand.dataset_dims or (), key=str)])
    for name in reduction.names:
        if name not in known:
            raise ValueError(
                f"the operand of `{term.function}` has no dimension {name!r}, only {_listed(known)}"
            )
    # As in xarray, a variable of a Dataset that lacks a dimension is not reduced along it.
    axes = [number % len(names) for number in numbers]
    axes += [names.index(name) for name in reduction.names if name in names]
    if len(set(axes)) < len(axes):
        raise ValueError(
            f"`{term.function}` names the dimension {names[max(axes, key=axes.count)]!r} twice"
        )
    return set(axes)
