"""Byte strings, which NumPy compares before a kernel computes with the answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .expressions import _python_operator, _Step

_TESTS: dict[str, Callable[..., Any]] = {
    **{op: _python_operator(op) for op in ("lt", "le", "gt", "ge", "eq", "ne")},
    "contains": lambda text, part: np.char.find(text, part) >= 0,
}


def are_involved(steps: Sequence[_Step], kinds: Mapping[str, str]) -> bool:
    return any(_is_string(step, kinds) for step in steps)


def _is_string(step: _Step, kinds: Mapping[str, str]) -> bool:
    if step.op == "variable":
        return kinds[step.value] == "bytes"
    return step.op == "constant" and isinstance(step.value, (bytes, str))


def _undefined(op: str, operands: Sequence[_Step], kinds: Mapping[str, str]) -> Exception:
    """It names the instruction as numexpr would: by the kinds of the result and of the operands."""
    named = [kinds[it.value] if it.op == "variable" else "other" for it in operands]
    codes = "".join(
        "s" if _is_string(it, kinds) else kind[0] for it, kind in zip(operands, named, strict=True)
    )
    return NotImplementedError(
        f"there is no '{op}_{'b' if op in _TESTS else 's'}{codes}': "
        "a string can only be compared with another, or searched with `contains`"
    )


class Strings:
    """An expression in which each test of two strings has become a variable."""

    def __init__(self, steps: Sequence[_Step], kinds: Mapping[str, str]):
        self.steps: list[_Step] = []
        self.kinds = {name: kind for name, kind in kinds.items() if kind != "bytes"}
        self._tests: dict[str, tuple[str, list[_Step]]] = {}
        strings: dict[int, _Step] = {}
        places: dict[int, int] = {}
        for at, step in enumerate(steps):
            own = [strings[it] for it in step.operands if it in strings]
            if _is_string(step, kinds) or step.op == "copy" and own:
                strings[at] = own[0] if own else step
                continue
            if own and (step.op not in _TESTS or len(own) != 2):
                raise _undefined(step.op, [steps[it] for it in step.operands], kinds)
            places[at] = len(self.steps)
            if own:
                name = f"test {len(self._tests)} of strings"
                self._tests[name], self.kinds[name] = (step.op, own), "bool"
                self.steps.append(_Step("variable", (), name))
            else:
                self.steps.append(step._replace(operands=tuple(places[it] for it in step.operands)))
        #: The string that is the whole expression, if one is.
        self.whole = strings.get(len(steps) - 1)

    def operands(self, arrays: Mapping[str, Any]) -> list[Any]:
        """The values of the variables that `kinds` has."""
        answers = {
            name: np.asarray(_TESTS[op](*(value_of(it, arrays) for it in strings)))
            for name, (op, strings) in self._tests.items()
        }
        return [answers[name] if name in answers else arrays[name] for name in self.kinds]


def value_of(string: _Step, arrays: Mapping[str, Any]) -> Any:
    if string.op == "constant":
        return np.array(string.value, dtype=bytes)
    if arrays[string.value].dtype.kind != "S":
        raise TypeError(f"cannot cast {string.value!r} from {arrays[string.value].dtype} to bytes")
    return arrays[string.value]
