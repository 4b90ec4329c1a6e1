"""The table that says what the reproducible mode does with each of PyTorch's operations.

A name stands for all of an operation's overloads, with its in-place and `out` forms. One with a
dot stands for a single overload, and comes first. What the table lacks is refused.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]


class RefusedOperation(NotImplementedError):
    """An operation that the reproducible mode does not define."""


class Kind(enum.Enum):
    #: PyTorch's own kernel, which only moves or compares bits, or computes with integers.
    MOVES = enum.auto()
    #: PyTorch's own code, which only calls other operations of the table.
    BUILT = enum.auto()
    #: An expression, whose tensors are first converted to the type of the result.
    ELEMENTWISE = enum.auto()
    #: An expression of the operands as they are.
    FORMULA = enum.auto()
    #: A function of tensors, in the place of the kernel.
    ROUTINE = enum.auto()
    #: A function of tensors that autograd sees into, so that its gradient is that of its steps.
    STEPS = enum.auto()
    #: Refused, although PyTorch builds it from others.
    REFUSED = enum.auto()


@dataclass(frozen=True)
class Definition:
    kind: Kind
    #: A routine or steps without one are the decomposition that PyTorch publishes.
    function: Function | None = None


TABLE: dict[str, Definition] = {}


def enter(names: str, kind: Kind, function: Function | None = None) -> None:
    for name in names.split():
        if TABLE.setdefault(name, row := Definition(kind, function)) is not row:
            raise AssertionError(f"`{name}` has two rows")


def _decorator(kind: Kind) -> Callable[[str], Callable[[Function], Function]]:
    def named(names: str) -> Callable[[Function], Function]:
        def define(function: Function) -> Function:
            enter(names, kind, function)
            return function

        return define

    return named


#: The manual prints each function's docstring, or else the expression that it traces to.
elementwise, formula = _decorator(Kind.ELEMENTWISE), _decorator(Kind.FORMULA)
routine, steps = _decorator(Kind.ROUTINE), _decorator(Kind.STEPS)


def is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def row_of(qualified: str) -> str | None:
    """The name of the row for an overload such as `aten::add_.Tensor`."""
    namespace, _, full = qualified.partition("::")
    name, _, overload = full.partition(".")
    plain = name[:-1] if is_in_place(name) else name
    if namespace != "aten":
        return next((it for it in (f"{namespace}::{name}", f"{namespace}::*") if it in TABLE), None)
    rows = (f"{name}.{overload or 'default'}", name, plain, f"{plain}_")
    return next((it for it in rows if it in TABLE), None)
