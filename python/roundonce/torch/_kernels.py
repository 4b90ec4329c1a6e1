"""Makes the kernel of each overload from its row of the table."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from ._plans import apply, planned, with_tensors
from ._table import TABLE, Definition, Function, Kind, RefusedOperation, is_in_place

_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_NUMBER_TYPES = ("Tensor", "number", "float")
#: PyTorch's own kernel for each overload that the mode replaces.
STOCK: dict[Any, Any] = {}


def stock(op: Any, *args: Any, **kwargs: Any) -> Any:
    return STOCK[op].call_boxed(_CPU, *with_tensors(op, args), **kwargs)


def overload_named(qualified: str) -> Any:
    namespace, _, full = qualified.partition("::")
    name, _, overload = full.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def refusal(qualified: str, where: str = "") -> Function:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise RefusedOperation(
            f"the reproducible mode does not define {qualified.replace('::', '.')}{where}; "
            "to use PyTorch's own, whose bits may vary, call it outside the mode"
        )

    return refuse


def on_first_call(qualified: str, row: str) -> Function:
    """An overload's kernel. Few are ever called, so each is made only then."""
    made: Function | None = None

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal made
        if made is None:
            made = _kernel(overload_named(qualified), row)
        return made(*args, **kwargs)

    return kernel


def _kernel(op: Any, row: str) -> Function:
    schema, definition = op._schema, TABLE[row]
    outs = [it.name for it in schema.arguments if it.is_out]
    changes_self = is_in_place(schema.name)
    if is_in_place(row.partition(".")[0]):
        assert definition.function is not None
        write = definition.function
        if changes_self:
            return write
        compute: Function = lambda self, *args, **kwargs: write(self.clone(), *args, **kwargs)
    elif outs and "." in row and definition.kind is Kind.ROUTINE:
        assert definition.function is not None
        return definition.function
    elif (functional := functional_of(op)) is None:
        return refusal(op.name())
    elif definition.kind in (Kind.ELEMENTWISE, Kind.FORMULA):
        return _of_formula(op, functional, definition, outs)
    else:
        compute = definition.function or _decomposition(functional)
    if outs:
        return lambda *args, **kwargs: _into(outs, compute, args, kwargs)
    if changes_self:
        return lambda self, *args, **kwargs: _store(self, compute(self, *args, **kwargs))
    return compute


def functional_of(op: Any) -> Any:
    """The overload that takes the same arguments but for any `out`, and changes none of them."""
    name = op._schema.name.partition("::")[2]

    def inputs(overload: Any) -> list[str]:
        return [str(it.type) for it in overload._schema.arguments if not it.is_out]

    packet = getattr(torch.ops.aten, name[:-1] if is_in_place(name) else name, None)
    for overload in packet.overloads() if packet else ():
        other = getattr(packet, overload)
        if inputs(other) == inputs(op) and not any(it.is_out for it in other._schema.arguments):
            return other
    return None


def _decomposition(op: Any) -> Function:
    from torch._decomp import decomposition_table

    found: Function = decomposition_table.get(op) or refusal(op.name())
    return found


@functools.cache
def number_positions(op: Any) -> dict[str, bool]:
    """For each argument, whether a number there is computed with."""
    kinds = {it.name: str(it.type).removeprefix("Optional[") for it in op._schema.arguments}
    return {name: kind.startswith(_NUMBER_TYPES) for name, kind in kinds.items()}


def _of_formula(op: Any, functional: Any, definition: Definition, outs: list[str]) -> Function:
    numbers = number_positions(functional)
    positional, identity = list(numbers.values()), object()

    def positional_only(*args: Any) -> Any:
        return apply(functional, definition, args, {})

    def plan_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not isinstance(args[0], Tensor) and not any(isinstance(it, Tensor) for it in args):
            args = tuple(with_tensors(op, args))
        if not kwargs:
            return planned(identity, positional_only, args, positional)
        count = len(args)

        def function(*values: Any) -> Any:
            named = dict(zip(kwargs, values[count:], strict=True))
            return apply(functional, definition, values[:count], named)

        kinds = [*positional[:count], *map(numbers.__getitem__, kwargs)]
        return planned((identity, *kwargs), function, (*args, *kwargs.values()), kinds)

    def compute(*args: Any, **kwargs: Any) -> Any:
        plan, operands = plan_for(args, kwargs)
        return plan.run(operands) if plan else stock(op, *args, **kwargs)

    def in_place(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        plan, operands = plan_for((self, *args), kwargs)
        if plan is None:
            return stock(op, self, *args, **kwargs)
        shape, _, dtype = plan.results[0]
        if plan.kernel and shape == self.shape and dtype == self.dtype and 0 not in self.stride():
            return plan.kernel._fill_tensors(operands, (self,))[0]
        return _store(self, plan.run(operands))

    def with_out(*args: Any, **kwargs: Any) -> Any:
        inputs = {name: value for name, value in kwargs.items() if name not in outs}
        if "dtype" in numbers:
            inputs.setdefault("dtype", kwargs[outs[0]].dtype)
        plan, operands = plan_for(args, inputs)
        if plan is None:
            return stock(op, *args, **kwargs)
        return _into(outs, lambda *_, **__: plan.run(operands), args, kwargs)

    return with_out if outs else in_place if is_in_place(op._schema.name) else compute


def _store(target: Tensor, result: Tensor) -> Tensor:
    if not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )
    if result.shape != target.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the shape {list(result.shape)}"
        )
    return target.copy_(result)


def resized(out: Tensor, shape: Any) -> Tensor:
    if out.shape != tuple(shape):
        if out.numel():
            warnings.warn("An output with one or more elements was resized", stacklevel=2)
        out.resize_(shape)
    return out


def _into(
    outs: list[str], compute: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    targets = [kwargs.pop(name) for name in outs]
    results = compute(*args, **kwargs)
    for target, result in zip(targets, [results] if len(outs) == 1 else results, strict=True):
        if result is not None:
            _store(resized(target, result.shape), result)
    return targets[0] if len(outs) == 1 else tuple(targets)
