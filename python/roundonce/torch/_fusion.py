"""Joins the formulas of a graph that `torch.compile` has captured into single kernels.

Each formula still rounds its result to its type, so a joined kernel has the bits of its steps. Every
other node stays the very call that the model made.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._python_dispatch import TorchDispatchMode

from .._functions import matmul
from ._plans import FLOATS, apply, planned
from ._table import TABLE, Definition, Kind, is_in_place, row_of

aten = torch.ops.aten
#: These return their operand itself when they have nothing to do.
_MAY_BE_IDLE = frozenset("to float half bfloat16 type_as contiguous dropout".split())
_PRODUCTS = frozenset("linear mm bmm mv dot vdot addmm baddbmm addmv addbmm".split())


class _Step(NamedTuple):
    """A formula, whose arguments are nodes and constants."""

    op: Any
    definition: Definition
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def is_product(self) -> bool:
        return self.op._opname in _PRODUCTS

    def inputs(self) -> list[Node]:
        return [it for it in (*self.args, *self.kwargs.values()) if isinstance(it, Node)]


def _definition(op: Any) -> Definition | None:
    return TABLE.get(row_of(op.name()) or "")


class _MayWrite(Exception):
    pass


class _Watcher(TorchDispatchMode):  # type: ignore[misc]
    """Lists the operations of a call, and stops it at one that may have some other effect."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any]] = []

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.namespace != "prim":
            definition = _definition(op)
            is_formula = definition and definition.kind in (Kind.ELEMENTWISE, Kind.FORMULA)
            is_pure = (
                op.is_view or op in (aten.cat.default, aten._unsafe_view.default) or is_formula
            )
            if not is_pure or op._schema.is_mutable or is_in_place(op._opname):
                raise _MayWrite
            self.calls.append((op, args, kwargs or {}))
        return op(*args, **(kwargs or {}))


def _example(node: Node) -> Any:
    return node.meta.get("example_value")


def _is_plain(value: Any) -> bool:
    is_fake = type(value) is torch._subclasses.FakeTensor
    return is_fake and value.is_cpu and value.layout == torch.strided and not value.is_neg()


def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    return matmul(x, weight.T, bias)


def _as_step(node: Node) -> _Step | Node | None:
    """The one formula that a node is, or the node that it merely passes on."""
    examples = {id(_example(it)): it for it in node.all_input_nodes}
    values = [_example(it) for it in node.all_input_nodes]
    tensors = [it for it in (_example(node), *values) if isinstance(it, Tensor)]
    if node.op not in ("call_function", "call_method") or not isinstance(_example(node), Tensor):
        raise _MayWrite
    if not all(map(_is_plain, tensors)) or any(it is None for it in values):
        raise _MayWrite
    args, kwargs = map_arg((node.args, node.kwargs), _example)
    if node.target is torch._C._nn.linear and not kwargs:
        is_usual = args[1].ndim == 2 and all(it is None or it.ndim == 1 for it in args[2:])
        return (
            _Step(aten.linear.default, Definition(Kind.FORMULA, _linear), node.args, {})
            if is_usual
            else None
        )
    function = getattr(Tensor, node.target) if isinstance(node.target, str) else node.target
    with tensors[0].fake_mode, _Watcher() as watcher:
        result = function(*args, **kwargs)
    if not watcher.calls and id(result) in examples and function.__name__ in _MAY_BE_IDLE:
        return examples[id(result)]
    if len(watcher.calls) != 1 or result.dtype not in FLOATS:
        return None
    [(op, args, kwargs)] = watcher.calls
    definition = _definition(op)
    if definition is None or definition.kind is Kind.MOVES or len(op._schema.returns) > 1:
        return None
    if op is aten._to_copy.default and (result.dtype == args[0].dtype or kwargs.get("pin_memory")):
        return None
    given = (*args, *kwargs.values())
    if not all(id(it) in examples if isinstance(it, Tensor) else _is_constant(it) for it in given):
        return None

    def as_node(value: Any) -> Any:
        return examples[id(value)] if isinstance(value, Tensor) else value

    return _Step(
        op, definition, tuple(map(as_node, args)), {k: as_node(v) for k, v in kwargs.items()}
    )


def _is_constant(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_constant, value))
    return not isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool, complex))


def _kernel(steps: dict[Node, _Step], inputs: list[Node]) -> Any:
    def formula(*operands: Any) -> Any:
        values = dict(zip(inputs, operands, strict=True))
        for node, step in steps.items():
            operands_of_step = map_arg((step.args, step.kwargs), values.__getitem__)
            values[node] = apply(step.op, step.definition, *operands_of_step)
        return values[node]

    numbers = [False] * len(inputs)

    def fused(*tensors: Tensor) -> Any:
        plan: Any = planned(formula, formula, tensors, numbers)[0]
        return plan.run(tensors)

    return fused


def fuse(module: GraphModule) -> None:
    """A formula joins the kernel that has all its users, unless a write may come between them."""
    graph, steps, epochs, epoch = module.graph, {}, {}, 0
    for node in list(graph.nodes):
        try:
            step = _as_step(node)
        except _MayWrite:
            step, epoch = None, epoch + (node.op != "placeholder")
        if isinstance(step, Node):
            node.replace_all_uses_with(step)
            graph.erase_node(node)
        elif step is not None:
            steps[node], epochs[node] = step, epoch
    roots: dict[Node, Node] = {}
    for node in reversed(steps):
        theirs = {roots.get(user) for user in node.users}
        root = theirs.pop() if len(theirs) == 1 else None
        # A product reads each element of its operands many times.
        joins = (
            root
            and epochs[root] == epochs[node]
            and not any(steps[it].is_product for it in node.users)
        )
        roots[node] = root if root and joins else node
    groups: dict[Node, dict[Node, _Step]] = {}
    for node, step in steps.items():
        groups.setdefault(roots[node], {})[node] = step
    for root, group in groups.items():
        inputs = list(
            {it: None for step in group.values() for it in step.inputs() if it not in group}
        )
        root.op, root.target = "call_function", _kernel(group, inputs)
        root.args, root.kwargs = tuple(inputs), {}
    for node in reversed(steps):
        if roots[node] is not node:
            graph.erase_node(node)
    module.recompile()
