"""Runs formulas on tensors.

PyTorch's own rules check the arguments and give each result's type, shape and strides. They are
slow, and so is tracing, so a plan keeps both for all calls whose arguments look alike.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._apply import cast
from .._core import Builder, Kernel
from .._tracer import Tracer, traced
from ._settings import current
from ._table import Definition, Function, Kind, RefusedOperation

FLOATS = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
_INTEGERS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
TYPES = frozenset([*FLOATS, *(getattr(torch, name) for name in _INTEGERS)])
#: A formula sees these numbers themselves. Any other is an argument, so that it needs no new plan.
_SPECIAL = frozenset([-1, -0.5, 0, 0.5, 1, 2, 3])
_NUMBER_TYPES = {
    bool: torch.bool,
    int: torch.int64,
    float: torch.float64,
    complex: torch.complex128,
}
_MOST_PLANS = 4096
_META = torch.device("meta")


def working(dtype: torch.dtype) -> torch.dtype:
    """The type that values of this one are computed in."""
    return torch.float32 if dtype in FLOATS[2:] else dtype


def equals(value: Any, special: float) -> bool:
    return isinstance(value, (int, float)) and value == special


class Operand(Tracer):
    """A traced value with its example, which is a tensor without elements, or a number."""

    __slots__ = ("example",)

    def __init__(self, value: Tracer, example: Any) -> None:
        super().__init__(value._builder, value._term)
        self.example = example

    shape: Any = property(lambda self: tuple(self.example.shape))
    ndim: Any = property(lambda self: self.example.ndim)
    dtype: Any = property(lambda self: self.example.dtype)


class LeftToPyTorch(Exception):
    """A call is on integers alone, or only copies."""


@functools.cache
def _tensor_places(op: Any) -> list[int]:
    return [at for at, it in enumerate(op._schema.arguments) if str(it.type) == "Tensor"]


def with_tensors(op: Any, args: Sequence[Any], device: Any = "cpu") -> Sequence[Any]:
    """PyTorch hands a kernel the 2 of `x*2` as a number, but takes it back only as a tensor."""
    places = [at for at in _tensor_places(op) if at < len(args)]
    if all(isinstance(args[at], Tensor) for at in places):
        return args
    args, pair = list(args), [args[at] for at in places[:2]]
    for at in places:
        if not isinstance(args[at], Tensor):
            own = _NUMBER_TYPES[type(args[at])]
            args[at] = torch.scalar_tensor(args[at], dtype=own, device=device)
            args[at] = args[at].to(torch.result_type(*pair) if len(pair) > 1 else own)
    return args


def apply(op: Any, definition: Definition, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Traces one operation. Its results are rounded to their types, so that fusing cannot show."""
    assert definition.function is not None
    given = [it.example for it in (*args, *kwargs.values()) if isinstance(it, Operand)]
    named = {name: _example(value) for name, value in kwargs.items()}
    examples = op(*with_tensors(op, list(map(_example, args)), _META), **named)
    several = examples if isinstance(examples, tuple) else (examples,)
    dtypes = {it.dtype for it in (*given, *several) if isinstance(it, Tensor)}
    if (unknown := dtypes - TYPES) and op is not torch.ops.aten._to_copy.default:
        raise RefusedOperation(f"the reproducible mode does not define {op} on {unknown.pop()}")
    if dtypes.isdisjoint(FLOATS):
        raise LeftToPyTorch
    if definition.kind is Kind.ELEMENTWISE:
        args = [_promoted(it, several[0].dtype) for it in args]
    values = definition.function(*args, **kwargs)
    if not isinstance(examples, tuple):
        return _rounded(values, examples)
    return tuple(map(_rounded, values, examples))


def _example(value: Any) -> Any:
    if isinstance(value, torch.device):
        return _META
    return value.example if isinstance(value, Operand) else value


def _promoted(value: Any, dtype: torch.dtype) -> Any:
    if not (isinstance(value, Operand) and isinstance(value.example, Tensor)):
        return value
    if value.dtype == dtype:
        return value
    # As in PyTorch, a tensor of no dimensions counts as a number.
    dtype = dtype if value.ndim else working(dtype)
    return Operand(cast(value, dtype), torch.empty_like(value.example, dtype=dtype))


def _rounded(value: Any, example: Tensor) -> Operand:
    return Operand(cast(value, example.dtype), example)


class Plan:
    """The kernel for one form of call, and the results to allocate for it."""

    __slots__ = ("is_single", "kernel", "results")

    def __init__(self, function: Function, values: Sequence[Any], numbers: Sequence[bool]) -> None:
        builder = Builder()
        names: list[str] = []

        def stand_in(value: Any, is_number: bool) -> Any:
            if isinstance(value, Tensor):
                layout = value.shape, value.stride()
                value = torch.empty_strided(*layout, dtype=value.dtype, device=_META)
            elif not _is_argument(value, is_number):
                return value
            names.append(f"x{len(names)}")
            return Operand(Tracer(builder, names[-1]), value)

        operands = list(map(stand_in, values, numbers))
        results = function(*operands)
        self.is_single = not isinstance(results, tuple)
        results = (results,) if self.is_single else results
        self.results = [(it.shape, it.example.stride(), it.dtype) for it in results]
        wanted = [it for it in results if math.prod(it.shape)]
        backend, threads = current()
        self.kernel = wanted and traced(
            lambda *_: wanted, names, builder=builder, backend=backend, threads=threads
        )

    def run(self, operands: Sequence[Any]) -> Any:
        if self.is_single and self.kernel:
            return self.kernel._fill_tensors(operands, self.results)[0]
        made = [torch.empty_strided(*it[:2], dtype=it[2], device="cpu") for it in self.results]
        if self.kernel:
            self.kernel._fill_tensors(operands, [it for it in made if it.numel()])
        return made[0] if self.is_single else tuple(made)


def _is_argument(value: Any, is_number: bool) -> bool:
    return is_number and type(value) in (int, float) and value not in _SPECIAL


_PLANS: dict[tuple[Any, ...], Plan | None] = {}


def planned(
    name: Any, function: Function, values: Sequence[Any], numbers: Sequence[bool]
) -> tuple[Plan | None, list[Any]]:
    """The plan of a function that has this `name`, unless PyTorch computes it, and its operands.

    `numbers` says for each value whether it is computed with, and is not an axis or a length.
    """
    key, operands = [name, current(), torch.get_default_dtype()], []
    for value, is_number in zip(values, numbers, strict=False):
        if isinstance(value, Tensor):
            key += value.dtype, value.shape, value.stride()
            operands.append(value)
        elif _is_argument(value, is_number):
            key.append(type(value))
            operands.append(value)
        else:
            # The text tells 1 from 1.0 and True, and 0.0 from -0.0.
            key.append(repr(value))
    try:
        return _PLANS[tuple(key)], operands
    except KeyError:
        pass
    try:
        plan = Plan(function, values, numbers)
    except LeftToPyTorch:
        plan = None
    if len(_PLANS) >= _MOST_PLANS:
        _PLANS.clear()
    _PLANS[tuple(key)] = plan
    return plan, operands


def expression(function: Function) -> Callable[..., Any]:
    """Makes a traced function callable on tensors inside a routine.

    Its keywords and any operand that is None are fixed while it is traced. Each result is new,
    unless `out` has a tensor for it.
    """

    @functools.lru_cache(maxsize=256)
    def kernel(backend: str, threads: int, present: tuple[bool, ...], **fixed: Any) -> Kernel:
        def on_present(*given: Tracer) -> Any:
            rest = iter(given)
            return function(*(next(rest) if it else None for it in present), **fixed)

        names = [f"x{at}" for at in range(sum(present))]
        return traced(on_present, names, backend=backend, threads=threads)

    def call(*operands: Any, out: Sequence[Tensor] | None = None, **fixed: Any) -> Any:
        compiled = kernel(*current(), tuple(it is not None for it in operands), **fixed)
        results = compiled._fill_tensors([it for it in operands if it is not None], out)
        return results[0] if len(results) == 1 else results

    return call
