"""Hands complex numbers and strings to numexpr itself, if the user allows it."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from .expressions import _REDUCTIONS, _python_operator, _Step, functions

_enabled = os.environ.get("ROUNDONCE_NUMEXPR_FALLBACK", "") not in ("", "0")


class NeedsNumexpr(Exception):
    """An expression has what roundonce lacks, which the message names."""


def set_fallback(enabled: bool) -> bool:
    """Sets whether numexpr evaluates expressions with complex numbers or strings.

    Its results may differ between machines. Returns the previous setting, which at first is whether
    `ROUNDONCE_NUMEXPR_FALLBACK` is 1.
    """
    global _enabled
    previous, _enabled = _enabled, bool(enabled)
    return previous


def require(lacking: str) -> Any:
    """The real numexpr, or the error that says how to get it."""
    problem = f"roundonce does not compute with {lacking}"
    if not _enabled:
        raise TypeError(
            f"{problem}: to hand such expressions to numexpr, install it and call "
            "roundonce.numexpr.set_fallback(True) or set ROUNDONCE_NUMEXPR_FALLBACK=1"
        ) from None
    try:
        numexpr = importlib.import_module("numexpr")
    except ImportError as error:
        raise TypeError(f"{problem}, and the fallback needs numexpr to be installed") from error
    if numexpr.__name__ == __package__:
        raise TypeError(f"{problem}, and there is no fallback while it is imported as numexpr")
    return numexpr


def rebuild(numexpr: Any, steps: Sequence[_Step], kinds: dict[str, str]) -> Any:
    """An expression that was made from `E`, in numexpr's own nodes."""
    theirs = numexpr.expressions
    nodes: list[Any] = []
    for op, places, value in steps:
        operands = [nodes[place] for place in places]
        if op == "variable":
            nodes.append(theirs.VariableNode(value, kinds[value]))
        elif op == "constant":
            nodes.append(theirs.ConstantNode(value))
        else:
            build: Callable[..., Any] = (
                theirs.functions[op] if op in functions else _python_operator(op)
            )
            nodes.append(build(*operands, value) if op in _REDUCTIONS else build(*operands))
    return nodes[-1]
