"""`evaluate` and its relatives, with their caches."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._core import check_variable
from .._torch_hook import when_imported
from ._parse import is_special
from ._program import Array, NumExpr, Source, as_array, disassemble, kind_of, optimization_in

__all__ = [
    "NumExpr",
    "disassemble",
    "double",
    "evaluate",
    "getExprNames",
    "getType",
    "re_evaluate",
    "validate",
]

double = np.float64

_Scope = Mapping[str, Any] | None

_CACHE_ENTRIES = 256
_MISSING = object()
_CO_OPTIMIZED = 1  # The flag of a function's code. `inspect` has it, but is slow to import.

_sources: dict[str, Source] = {}
# By the text, `optimization` and the inputs' types.
_programs: dict[tuple[Any, ...], NumExpr] = {}
# What `re_evaluate` repeats: the program, a weak reference to `out`, the order and the casting.
_last: ContextVar[tuple[NumExpr, weakref.ref[Array] | None, str, str]] = ContextVar("last")


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    # Each step is atomic, so there is no lock for a fork to leave held.
    cache[key] = value
    if len(cache) > _CACHE_ENTRIES:
        for oldest in list(cache)[:-_CACHE_ENTRIES]:
            cache.pop(oldest, None)


def _weakly(out: object) -> weakref.ref[Array] | None:
    return weakref.ref(out) if isinstance(out, np.ndarray) else None


def _look_up(
    names: Sequence[str], local_dict: _Scope, global_dict: _Scope, depth: int
) -> list[Array]:
    """The variables as arrays. A scope that is `None` is that of the frame `depth` above this one."""
    snapshot = frame = None
    if local_dict is None:
        frame = sys._getframe(depth)
        local_dict = frame.f_locals
        # Any reference but the frame's, ours and the argument is the caller's, from `locals()`.
        is_copy = type(local_dict) is dict and frame.f_code.co_flags & _CO_OPTIMIZED
        if is_copy and sys.getrefcount(local_dict) == 3:
            snapshot = local_dict
    arrays = []
    try:
        for name in names:
            try:
                value = local_dict[name]
            except KeyError:
                value = _MISSING
            if frame:
                check_variable(frame, name, value is not _MISSING)
            if value is _MISSING:
                if global_dict is None:
                    global_dict = sys._getframe(depth).f_globals
                try:
                    value = global_dict[name]
                except KeyError:
                    raise KeyError(name) from None
            arrays.append(value if type(value) is np.ndarray else as_array(name, value))
    finally:
        # Before Python 3.13 a function's frame keeps this copy, and with it arrays that were deleted.
        if snapshot is not None:
            snapshot.clear()
    return arrays


def _prepare(
    ex: str,
    local_dict: _Scope,
    global_dict: _Scope,
    sanitize: bool | None,
    options: dict[str, Any],
    depth: int,
    cached: bool,
) -> tuple[NumExpr, list[Array], list[np.dtype[Any]]]:
    if not isinstance(ex, str):
        raise ValueError(f"the expression must be a string, not {type(ex).__name__}")  # noqa: TRY004
    optimization = optimization_in(options) if options else "aggressive"
    source = _sources.get(ex) if cached else None
    if source is None:
        source = Source(ex, sanitize)
        # Whether such names are allowed depends on `sanitize`, which is no part of the key.
        if cached and not any(map(is_special, source.names)):
            _remember(_sources, ex, source)
    arrays = _look_up(source.names, local_dict, global_dict, depth + 1)
    dtypes = [array.dtype for array in arrays]
    key = (ex, optimization, *dtypes)
    program = _programs.get(key) if cached else None
    if program is None:
        signature = zip(source.names, map(getType, arrays), strict=True)
        program = NumExpr(source, signature, optimization=optimization)
        if cached:
            _remember(_programs, key, program)
    return program, arrays, dtypes


def evaluate(
    ex: str,
    local_dict: _Scope = None,
    global_dict: _Scope = None,
    out: Array | None = None,
    order: str = "K",
    casting: str = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **kwargs: Any,
) -> Array:
    """Evaluates `ex` element by element, with numexpr's types.

    Variables come from `local_dict`, then `global_dict`, which default to the caller's. `out`, `order`
    and `casting` are as for a ufunc. With `disable_cache` nothing is remembered, not even for
    `re_evaluate`. The other keywords are `optimization`, which only changes the type of some constant
    powers, and `truediv`, which changes nothing.
    """
    program, arrays, dtypes = _prepare(
        ex, local_dict, global_dict, sanitize, kwargs, _frame_depth - 1, not disable_cache
    )
    if not disable_cache:
        _last.set((program, _weakly(out), order, casting))
    return program._call(arrays, dtypes, out, order, casting)


def validate(
    ex: str,
    local_dict: _Scope = None,
    global_dict: _Scope = None,
    out: Array | None = None,
    order: str = "K",
    casting: str = "safe",
    _frame_depth: int = 2,
    sanitize: bool | None = None,
    **kwargs: Any,
) -> Exception | None:
    """Checks `ex` against its variables and readies it for `re_evaluate`. Returns the error, if any."""
    try:
        program, _, _ = _prepare(ex, local_dict, global_dict, sanitize, kwargs, _frame_depth, True)
        _last.set((program, _weakly(out), order, casting))
    except Exception as error:  # noqa: BLE001
        return error
    return None


def re_evaluate(
    local_dict: _Scope = None, global_dict: _Scope = None, _frame_depth: int = 2
) -> Array:
    """Repeats this thread's or task's last `evaluate` or `validate` on the variables' new values."""
    try:
        program, out, order, casting = _last.get()
    except LookupError:
        raise RuntimeError(
            "re_evaluate needs an earlier evaluate or validate in this thread"
        ) from None
    arrays = _look_up(program.input_names, local_dict, global_dict, _frame_depth)
    dtypes = [array.dtype for array in arrays]
    return program._call(arrays, dtypes, out() if out else None, order, casting)


def getExprNames(
    text: str, context: Mapping[str, Any], sanitize: bool = True
) -> tuple[list[str], bool]:
    """The variables of `text` in alphabetical order, and whether it uses VML, which it never does."""
    return list(Source(text, sanitize).names), False


def getType(a: Array) -> type:
    """What stands for the type of `a` in a signature."""
    return kind_of(a.dtype).declared


# These count frames up to their caller, and a compiled function would add some.
when_imported("leave_uncompiled", [evaluate, validate, re_evaluate])
