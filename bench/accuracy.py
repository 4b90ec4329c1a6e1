"""Whether each contender does its job, and how often a peer rounds wrongly."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
from jobs import Evaluate, Job, ours
from peers import function, numpy_names
from results import OURS
from rows import working_type

PRECISION = {"f64": 53, "f32": 24, "bf16": 8}
EPSILON = {ty: 2.0 ** (1 - bits) for ty, bits in PRECISION.items()}
# How many sets of small arrays a share comes from. A total is one result a set.
SETS, TOTAL_SETS = 16, 200
SPOT_CHECKS = 64
# Bits that hold any product or total of these inputs, and leave no doubt about a function.
WIDE = 400

OPERATIONS: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    "mul_add": lambda a, b, c: a * b + c,
    "arcsin": mpmath.asin,
}


def check(contenders: dict[str, Evaluate], job: Job) -> None:
    """Stops unless each does the job, since a time for anything else means nothing."""
    if job.row.total:
        check_totals(contenders, job)
        return
    sample = np.linspace(0, job.out.size - 1, 4099).astype(int)
    inputs = (array[sample].astype(float) for array in job.inputs.values())
    expected = function(job.row, numpy_names())(*inputs)
    tolerance = 8 * EPSILON[job.ty] * np.abs(expected).max()
    for name, evaluate in contenders.items():
        job.out[sample] = np.nan
        result = np.asarray(evaluate())
        error = np.abs(result[sample].astype(float) - expected).max()
        if result.dtype != job.out.dtype or not error <= tolerance:
            raise SystemExit(
                f"{name} gets {job.row.name} {job.ty} wrong: {result.dtype}, off by {error}"
            )


def check_totals(contenders: dict[str, Evaluate], job: Job) -> None:
    """The peers' errors are large, and so is their tolerance."""
    terms = np.ones(job.out.size)
    for array in job.inputs.values():
        terms *= array
    expected, norm = terms.sum(), np.linalg.norm(terms)
    for name, evaluate in contenders.items():
        share = 64 * EPSILON["f64"] + EPSILON[job.ty] if name == OURS else 0.05
        if not abs((total := float(evaluate())) - expected) <= share * (abs(expected) + norm):
            raise SystemExit(f"{name} gets {job.row.name} {job.ty} wrong: {total}, not {expected}")


def rounded(value: Any, ty: str) -> Any:
    """No value in these rows overflows or is subnormal, so the precision is all that matters."""
    return mpmath.mpf(value, prec=PRECISION[ty])


def as_written(node: ast.expr, values: dict[str, float], ty: str) -> Any:
    """The value by mpmath, with each operation rounded once."""
    key: object
    match node:
        case ast.Name(id=name):
            return rounded(values[name], ty)
        case ast.UnaryOp(op=sign, operand=operand):
            key, children = type(sign), [operand]
        case ast.BinOp(left=left, op=op, right=right):
            key, children = type(op), [left, right]
        case ast.Call(func=ast.Name(id=key), args=children):
            pass
        case _:
            return rounded(ast.literal_eval(node), ty)
    operation = OPERATIONS.get(key) or getattr(mpmath, str(key))
    return rounded(operation(*(as_written(child, values, ty) for child in children)), ty)


def spot_check(reference: Any, job: Job) -> None:
    """Stops unless mpmath agrees with the first few results."""
    row, tree = job.row, ast.parse(job.row.expression, mode="eval").body
    columns = [array.astype(float).tolist() for array in job.inputs.values()]
    elements = list(zip(*columns, strict=True))
    with mpmath.workprec(WIDE):
        if row.total:
            values = [mpmath.fsum(map(mpmath.fprod, elements))]
        else:
            named = (dict(zip(job.inputs, each, strict=True)) for each in elements[:SPOT_CHECKS])
            ty = working_type(row, job.ty)
            values = [as_written(tree, each | row.numbers, ty) for each in named]
        expected = [float(rounded(value, job.ty)) for value in values]
    if expected != reference[: len(expected)].tolist():
        raise SystemExit(f"{OURS} and mpmath disagree on {row.name} {job.ty}")


def wrong_shares(contenders: dict[str, Evaluate], job: Job) -> dict[str, float]:
    """The share of each peer's results that differ from roundonce's, however those are fused."""

    def values(evaluate: Evaluate) -> Any:
        result = [float(evaluate())] if job.row.total else evaluate()
        return np.asarray(result).astype(float)

    references = [ours(job, fuse="always"), ours(job, fuse="never")]
    references += [ours(job, expression) for expression in job.row.fused]
    peers = {name: evaluate for name, evaluate in contenders.items() if name != OURS}
    shares: dict[str, list[float]] = {name: [] for name in peers}
    spot_check(values(references[0]), job)
    for seed in range(TOTAL_SETS if job.row.total else SETS):
        job.fill(seed)
        right = np.array([values(reference) for reference in references])
        for name, evaluate in peers.items():
            shares[name].append((values(evaluate) != right).all(axis=0).mean())
    # A peer that went on reading the first set would seem to round wrongly.
    check(contenders, job)
    return {name: float(np.mean(each)) for name, each in shares.items()}
