"""The engine and the parser that `install_pandas` gives to pandas.

An expression of plain real columns is one fused loop. pandas works through any other, and through
the operand of a method, one operation at a time. Of those, only `**` and the math functions have
bits that depend on the machine, so they are the ones that are replaced.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.common import flatten
from pandas.core.computation.engines import NumExprEngine, _check_ne_builtin_clash
from pandas.core.computation.ops import BinOp, MathCall, Op

from . import _functions
from .numexpr import evaluate
from .numexpr._program import kind_of

ENGINE = "roundonce"
_EXACT = ("abs", "floor", "ceil", "sqrt")
_CONTAINERS = (pd.Series, pd.DataFrame, pd.Index)


class Engine(NumExprEngine):  # type: ignore[misc]
    def evaluate(self) -> Any:
        root = self.expr.terms
        leaves = _leaves(root)
        if all(map(_is_plain_real, leaves)):
            values = [leaf.value for leaf in leaves]
            try:
                return super().evaluate()
            except MemoryError:
                raise
            except Exception:  # noqa: BLE001
                # pandas may still have a way, as it has for a column named `sin`, or else it has
                # the error that its users know. Aligning has replaced each leaf by a bare array.
                for leaf, value in zip(leaves, values, strict=True):
                    leaf.update(value)
        if isinstance(root, Op):
            _widen(leaves)
        return self.expr()

    def _evaluate(self) -> Any:
        _check_ne_builtin_clash(self.expr)
        return evaluate(self.convert(), self.expr.env.full_scope, {})


def visitor(theirs: type) -> type:
    """A subclass of one of pandas' parsers, which changes nothing for the other engines."""

    class Visitor(theirs):  # type: ignore[misc]
        def visit(self, node: Any, **keywords: Any) -> Any:
            term = super().visit(node, **keywords)
            if self.engine == ENGINE:
                _round_correctly(term)
            return term

        def _maybe_eval(self, binop: Any, eval_in_python: Any) -> Any:
            if self.engine != ENGINE:
                return super()._maybe_eval(binop, eval_in_python)
            # pandas would print each part and parse it again, which fails for many.
            _widen(_leaves(binop))
            return binop.evaluate(self.env, "python", self.parser, self.term_type, eval_in_python)

    return Visitor


def _leaves(term: Any) -> list[Any]:
    return list(flatten(term)) if isinstance(term, Op) else [term]


def _dtypes(value: Any) -> list[Any]:
    if isinstance(value, pd.DataFrame):
        return list(value.dtypes)
    is_number = isinstance(value, (int, float)) and not isinstance(value, np.generic)
    return [np.asarray(value).dtype if is_number else getattr(value, "dtype", None)]


def _is_plain_real(leaf: Any) -> bool:
    # numexpr's types have no room for uint64.
    return all(
        isinstance(it, np.dtype) and it.kind in "biuf" and it.itemsize <= 8 and it != np.uint64
        for it in _dtypes(leaf.value)
    )


def _widen(leaves: Sequence[Any]) -> None:
    """Gives small integers the types that they would have in a fused loop."""
    for leaf in leaves:
        dtype = getattr(leaf.value, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "iu" and dtype.itemsize < 8:
            leaf.value = leaf.value.astype(kind_of(dtype).dtype)


def _round_correctly(term: Any) -> None:
    if isinstance(term, BinOp) and term.op == "**":
        holder, ours = term, _functions.pow
    elif isinstance(term, MathCall) and term.op not in _EXACT and hasattr(_functions, term.op):
        holder = term.func = copy.copy(term.func)
        ours = getattr(_functions, term.op)
    else:
        return
    # A term passes through `visit` once for each node that only wraps it.
    if not isinstance(holder.func, functools.partial):
        holder.func = functools.partial(_with_our_bits, ours, holder.func)


def _with_our_bits(ours: Callable[..., Any], theirs: Callable[..., Any], *operands: Any) -> Any:
    """pandas' result, which settles the labels, types and missing values, with our floats in it."""
    result = theirs(*operands)
    if isinstance(result, (pd.Series, pd.DataFrame)):
        operands = tuple(_aligned(operand, result, operands) for operand in operands)
    if not isinstance(result, pd.DataFrame):
        return _recomputed(ours, result, operands)
    columns = [
        _recomputed(ours, result.iloc[:, at], [_column(it, at, result.shape) for it in operands])
        for at in range(result.shape[1])
    ]
    result = result.copy(deep=False)
    for at, column in enumerate(columns):
        result.isetitem(at, column.array)
    return result


def _aligned(operand: Any, result: Any, operands: Sequence[Any]) -> Any:
    """The operand with the result's labels. A Series beside a DataFrame lies along its columns."""
    if not isinstance(operand, (pd.Series, pd.DataFrame)):
        return operand
    if all(type(it) is type(operands[0]) for it in operands) and len(operands) == 2:
        # Unlike `reindex`, this pairs repeated labels as the operation did.
        operand = operands[0].align(operands[1])[operand is operands[1]]
    axes = result.axes[-operand.ndim :]
    for axis, (own, wanted) in enumerate(zip(operand.axes, axes, strict=True)):
        if not own.equals(wanted):
            operand = operand.reindex(wanted, axis=axis)
    return operand


def _column(operand: Any, at: int, shape: tuple[int, int]) -> Any:
    if isinstance(operand, pd.DataFrame):
        return operand.iloc[:, at]
    if isinstance(operand, pd.Series):
        return operand.iloc[at]
    return np.broadcast_to(operand, shape)[:, at] if np.ndim(operand) else operand


def _recomputed(ours: Callable[..., Any], result: Any, operands: Sequence[Any]) -> Any:
    """A number, an array or one column, computed again if it holds real floats."""
    (given,) = _dtypes(result)
    dtype = getattr(given, "numpy_dtype", given)
    is_known = isinstance(result, (*_CONTAINERS, float, np.generic)) or type(result) is np.ndarray
    if not (is_known and isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize <= 8):
        return result
    bits = ours(*(_floats(operand, dtype) for operand in operands))
    if not isinstance(result, _CONTAINERS):
        return float(bits) if type(result) is float else bits
    column = bits
    if not isinstance(given, np.dtype):
        column, present = result.array.copy(), ~np.asarray(result.isna())
        column[present] = bits[present]
    if isinstance(result, pd.Index):
        return pd.Index(column, name=result.name)
    return result._constructor(column, index=result.index, name=result.name).__finalize__(result)


def _floats(operand: Any, dtype: np.dtype[Any]) -> Any:
    if isinstance(operand, (*_CONTAINERS, pd.api.extensions.ExtensionArray)):
        return operand.to_numpy(dtype=dtype, na_value=np.nan)
    if type(operand) in (int, float):
        return operand
    return np.asarray(np.nan if operand is pd.NA else operand, dtype)
