"""Shows `torch.compile` Python that it can trace in the place of our native calls.

A call on tensors becomes our operator. Any other call breaks the graph and runs as it always does,
which also raises the usual error for a mistake.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch._C._dynamo import eval_frame

from .. import _apply, _compare, _core, _dispatch, _dtypes
from .._compile import compile
from .._types import OPTIONS
from . import _operator
from ._settings import ACTIVE
from ._variables import is_assigned, of_caller

#: What `_operator.describe` gives, the names of the arguments, and the number of results.
_Facts = tuple[str, tuple[str, ...], int, tuple[int, ...]]


def _constant(function: Callable[..., Any]) -> Any:
    """Has a function of constants run while its caller is traced, without being traced itself."""

    def untraceable(*args: Any, **keywords: Any) -> Any:
        return _as_usual(function, *args, **keywords)

    torch.compiler.substitute_in_graph(function, can_constant_fold_through=True)(untraceable)
    return function


def _call(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    return function(*args, **keywords)


_as_usual = torch.compiler.disable(
    _call,
    reason="roundonce is traced only on tensors, NumPy arrays and numbers, with at least one "
    "tensor; if this call has those, run it without torch.compile to see its mistake",
)


@functools.lru_cache(maxsize=256)
def _facts_of(kernel: _core.Kernel) -> _Facts:
    return _operator.describe(kernel), kernel.args, kernel.result_count, tuple(kernel._counts)


@_constant
def _compiled(text: str, args: Sequence[str], settings: Mapping[str, Any]) -> _Facts | None:
    try:
        return _facts_of(compile(text, args, **settings))
    except (SyntaxError, NameError, TypeError, ValueError):
        return None


@_constant
def _function(
    name: str, arity: int, keywords: _apply.Keywords, settings: Mapping[str, Any]
) -> _Facts | None:
    try:
        return _facts_of(_apply.kernel_of(name, arity, keywords, **settings))
    except (SyntaxError, NameError, TypeError, ValueError):
        return None


@_constant
def _distance(dtype: torch.dtype) -> _Facts:
    return _facts_of(_compare.distance_kernel(_dtypes.type_name(dtype)))


@_constant
def _variables(text: str) -> tuple[str, ...] | None:
    try:
        return tuple(_core.variables(text))
    except (SyntaxError, NameError, TypeError, ValueError):
        return None


def _traced(facts: _Facts | None, values: Sequence[Any], out: Any, order: str, casting: str) -> Any:
    """The results of the operator, or None if the call is not one for it."""
    if facts is None:
        return None
    description, names, count, counts = facts
    outs = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if not (
        (len(values), len(outs)) == (len(names), count)
        and any(isinstance(it, torch.Tensor) for it in (*values, *outs))
        and all(it is None or isinstance(it, torch.Tensor) for it in outs)
        and all(
            isinstance(it, (torch.Tensor, int, float)) or type(it) is np.ndarray for it in values
        )
    ):
        return None
    values = [torch.as_tensor(it) if type(it) is np.ndarray else it for it in values]
    return _operator.call(description, names, counts, values, outs, order, casting)


def _evaluate(
    expr: str,
    local_dict: Any = None,
    global_dict: Any = None,
    out: Any = None,
    order: str = "K",
    casting: str = "same_kind",
    **keywords: Any,
) -> Any:
    settings = {key: value for key, value in keywords.items() if key in OPTIONS}
    arrays = {key: value for key, value in keywords.items() if key not in OPTIONS}
    variables, found = _variables(expr), {}
    for name in variables or ():
        for at, scope in enumerate((arrays, local_dict, global_dict)):
            if scope is None:
                scope = of_caller(name, at == 1)
            if name in scope:
                found[name] = scope[name]
                break
    results = None
    if variables is not None and all(key in found for key in arrays):
        facts = _compiled(expr, tuple(found), settings)
        results = _traced(facts, list(found.values()), out, order, casting)
    if results is None:
        scopes = local_dict, global_dict
        return _as_usual(_core.evaluate, expr, *scopes, out, order, casting, **keywords)
    return results


def _apply_function(
    name: str,
    operands: tuple[Any, ...],
    keywords: _apply.Keywords,
    options: Mapping[str, Any],
    where: Any = None,
    add: Any = None,
) -> Any:
    operands, keywords = _apply.with_last(operands, keywords, where, add)
    settings = {key: it for key, it in options.items() if key not in ("out", "order", "casting")}
    to = options.get("out"), options.get("order", "K"), options.get("casting", "same_kind")
    results = _traced(_function(name, len(operands), keywords, settings), operands, *to)
    return (
        _as_usual(_apply.apply, name, operands, keywords, options) if results is None else results
    )


def _ulp_diff(a: Any, b: Any, /) -> Any:
    results = None
    if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor) and a.dtype == b.dtype:
        results = _traced(_distance(a.dtype), (a, b), None, "K", "same_kind")
    return _as_usual(_compare.ulp_diff, a, b) if results is None else results


def _call_of(kernel: _core.Kernel) -> Callable[..., Any]:
    """A function with the effect of a kernel. PyTorch compiles again when what it captures changes."""
    facts, defaults = _facts_of(kernel), kernel._defaults

    def call(
        *values: Any, out: Any = None, order: str = "K", casting: str = "same_kind", **named: Any
    ) -> Any:
        later = facts[1][len(values) :]
        given = dict(zip(facts[1][::-1], defaults[::-1], strict=False))
        given.update(named)
        results = None
        if all(name in given for name in later) and all(name in later for name in named):
            results = _traced(facts, [*values, *(given[it] for it in later)], out, order, casting)
        if results is None:
            return _as_usual(kernel, *values, out=out, order=order, casting=casting, **named)
        return results

    return call


def register() -> None:
    substitute = torch.compiler.substitute_in_graph
    substitute(_core.evaluate, skip_signature_check=True)(_evaluate)
    substitute(_apply.apply)(_apply_function)
    substitute(_compare.ulp_diff)(_ulp_diff)
    _constant(_apply.keyword_value)
    _constant(_dtypes.type_name)
    # These attributes are how PyTorch finds the function that a callable object stands for.
    setattr(_core.Kernel, "__original_fn", property(_call_of))
    setattr(_core.Kernel, "__script_if_tracing_wrapper", True)
    leave_uncompiled([_apply.apply, _compare.ulp_diff, _dispatch.call, is_assigned.__wrapped__])


def leave_uncompiled(functions: Sequence[Callable[..., Any]]) -> None:
    """After a graph break PyTorch would go on to compile these, and all that they call."""
    skip = eval_frame._FrameAction.SKIP
    strategy = eval_frame._FrameExecStrategy(skip, skip)
    for function in functions:
        eval_frame.set_code_exec_strategy(function.__code__, strategy)


@functools.cache
def _compile_only_with_our_backend() -> None:
    """Any other back end writes code of its own, so in the mode its functions run uncompiled."""
    frames = torch._dynamo.eval_frame
    usual = frames._callback_from_stance

    def callback_for(callback: Any) -> Any:
        if callback and ACTIVE:
            wrapper = frames.innermost_fn(callback, "_torchdynamo_orig_backend")
            if not hasattr(getattr(wrapper, "compiler_fn", wrapper), "keeps_the_bits"):
                return None
        return usual(callback)

    frames._callback_from_stance = callback_for


def keep_to_the_mode(kernel: Callable[..., Any]) -> None:
    """`kernel` has the code that all of the mode's kernels start in."""
    _compile_only_with_our_backend()
    leave_uncompiled([kernel])
