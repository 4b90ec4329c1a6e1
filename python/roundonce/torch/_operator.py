"""A call of a kernel as one operator, for PyTorch's tracers to record and replay.

Saved graphs hold its arguments, so their meaning must stay:

- `kernel` is JSON, with a version and the keywords of `roundonce.compile`.
- `roles` has a letter for each argument of the kernel, and then one for each result.
- `tensors` has an entry for each of those letters but `_NEW`.

`torch.compile` traces `call`, so that may use only the Python that it understands.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._adapting import outputs
from .._compile import compile
from .._core import DLPackArray, Foreign, Kernel, memory_order
from .._dlpack import run_now
from .._dtypes import long_name, type_name
from .._libraries import library_of
from .._outline import needs_lengths, outline

_VERSION = 1
_ARRAY = "a"
#: A weak number is in a tensor of one element, so that a graph can compute it from a length.
_NUMBER = "n"
#: An integer that int64 cannot hold is in two: its multiple of 2**63, and the rest.
_LONG_INTEGER = "l"
#: One that shapes a view is the difference of two lengths, which even a fake tensor has.
_COUNT = "c"
#: A result takes the type and the shape of its `out`, or else its own.
_OUT, _NEW = "o", "-"


def describe(kernel: Kernel) -> str:
    facts = {name: getattr(kernel, name) for name in "args backend threads fuse compute".split()}
    return json.dumps({"version": _VERSION, "expr": kernel.expression, **facts})


@functools.lru_cache(maxsize=256)
def _kernel_of(description: str) -> Kernel:
    facts = json.loads(description)
    if (version := facts.pop("version")) != _VERSION:
        raise ValueError(f"the graph has a kernel in format {version}, from a later roundonce")
    return compile(**facts)


def call_kernel(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: str, casting: str
) -> Any:
    """A call that is not under `torch.compile`."""
    values = list(map(_as_operand, kernel.args, values))
    if not all(target is None or isinstance(target, torch.Tensor) for target in outs):
        raise TypeError("`out` must be a tensor here, since PyTorch would not see a write to it")
    outs = outputs(kernel, tuple(outs))
    return call(describe(kernel), kernel.args, kernel._counts, values, outs, order, casting)


def _as_operand(name: str, value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        element = getattr(torch, long_name(type_name(value.dtype.newbyteorder("="))))
        copy = np.array(value, value.dtype.newbyteorder("="), order="C")
        if element is torch.bfloat16:
            return torch.from_numpy(copy.view(np.int16)).view(element)
        return torch.from_numpy(copy)
    if not isinstance(value, (torch.Tensor, *NUMBERS)):
        kind = type(value).__name__
        raise TypeError(f"`{name}` is a {kind}, which PyTorch cannot trace; make it a tensor")
    return value


NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)


def call(
    description: str,
    names: Sequence[str],
    counts: Sequence[int],
    values: Sequence[Any],
    outs: Sequence[Any],
    order: str,
    casting: str,
) -> Any:
    """Calls the operator on tensors and numbers, with a tensor or None in `outs` for each result."""
    packed = [_packed(value, at in counts) for at, value in enumerate(values)]
    given = [target for target in outs if target is not None]
    roles = [role for role, _ in packed] + [_NEW if it is None else _OUT for it in outs]
    tensors = [tensor for _, tensor in packed] + given
    new = torch.ops.roundonce.evaluate(description, "".join(roles), tensors, order, casting)
    # Only a float result has a gradient to lose, and only such a one asks for it.
    if any(result.requires_grad for result in new):
        for name, tensor in zip([*names, *["out"] * len(given)], tensors, strict=True):
            library_of(tensor).check_untracked(name, tensor)
    results = [
        it if target is None else target.copy_(it) for target, it in zip(outs, new, strict=True)
    ]
    return results[0] if len(results) == 1 else tuple(results)


def _packed(value: Any, is_count: bool) -> tuple[str, torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return _ARRAY, value
    if is_count and isinstance(value, (int, torch.SymInt)) and not isinstance(value, bool):
        return _COUNT, torch.empty((0, max(value, 0), max(-value, 0)), device="cpu")
    if isinstance(value, (bool, torch.SymBool)):
        dtype = torch.bool
    elif isinstance(value, (float, torch.SymFloat)):
        dtype = torch.float64
    elif isinstance(value, torch.SymInt) or -(2**63) <= value < 2**63:
        dtype = torch.int64
    else:
        return _LONG_INTEGER, torch.tensor([value >> 63, value % 2**63], device="cpu")
    return _NUMBER, torch.scalar_tensor(value, dtype=dtype, device="cpu")


def _unpacked(role: str, tensor: torch.Tensor) -> Any:
    if role == _COUNT:
        return int(tensor.shape[1] - tensor.shape[2])
    if role == _LONG_INTEGER:
        high, low = tensor.tolist()
        return (high << 63) + low
    return tensor.item() if role == _NUMBER else tensor


# A call refuses a stream that is being captured into a CUDA graph.
_TAGS = {"tags": [torch.Tag.cudagraph_unsafe]} if hasattr(torch.Tag, "cudagraph_unsafe") else {}


@torch.library.custom_op("roundonce::evaluate", mutates_args=(), **_TAGS)  # type: ignore[untyped-decorator]
def _evaluate(
    kernel: str, roles: str, tensors: Sequence[torch.Tensor], order: str, casting: str
) -> list[torch.Tensor]:
    compiled = _kernel_of(kernel)
    values = list(map(_unpacked, roles[: len(compiled.args)], tensors))
    results = _empty_results(kernel, roles, tensors, order, casting)
    run_now(compiled, values, results, order, casting)
    return results


def _empty_results(
    kernel: str, roles: str, tensors: Sequence[torch.Tensor], order: str, casting: str
) -> list[torch.Tensor]:
    """It reads no element, and the lengths may be symbols, so it also serves for fake tensors."""
    compiled = _kernel_of(kernel)
    count = len(compiled.args)
    operands, outs = list(zip(roles[:count], tensors, strict=False)), iter(tensors[count:])
    described = compiled._results([_stand_in(compiled, *operand) for operand in operands])
    given = [it.shape if role == _ARRAY else () for role, it in operands]
    shapes = (
        [it[1] for it in described] if needs_lengths(compiled) else _result_shapes(compiled, given)
    )
    arrays = [tensor for role, tensor in operands if role == _ARRAY]
    layouts = list(map(_small_layout, arrays))
    devices = [it.device for it in tensors if it.device.type != "cpu"]
    return [
        torch.empty_like(next(outs))
        if role == _OUT
        else torch.empty_permuted(
            shape,
            memory_order(order, _small_shape(shape), layouts),
            dtype=getattr(torch, long_name(dtype)),
            device=devices[0] if devices else "cpu",
        )
        for role, (dtype, _, _), shape in zip(roles[count:], described, shapes, strict=True)
    ]


_evaluate.register_fake(_empty_results)


def _small_shape(shape: Sequence[Any]) -> list[int]:
    return [1 if extent == 1 else 2 for extent in shape]


def _small_layout(tensor: torch.Tensor) -> tuple[list[int], list[int]]:
    """Plain numbers with the order in memory that its lengths and strides have, which may be symbols."""
    shape, steps = _small_shape(tensor.shape), tensor.stride()
    long = [step for step, extent in zip(steps, shape, strict=True) if extent > 1]
    return shape, [0 if step == 0 else 2 ** sum(bool(it < step) for it in long) for step in steps]


def _stand_in(kernel: Kernel, role: str, tensor: torch.Tensor) -> Any:
    """An operand of the same type and rank. A view needs the true lengths, and so fixes them."""
    if role == _COUNT:
        return _unpacked(role, tensor)
    if role != _ARRAY:
        return 1.0 if tensor.is_floating_point() else True if tensor.dtype == torch.bool else 1
    shape = list(map(int, tensor.shape)) if needs_lengths(kernel) else [1] * tensor.ndim
    return Foreign(DLPackArray(type_name(tensor.dtype), shape, None).__dlpack__())


def _result_shapes(kernel: Kernel, given: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """The kernel's own rule takes only numbers, and has checked the axes on the stand-ins."""
    terms, results = outline(kernel)
    shapes: list[tuple[Any, ...]] = []
    for term in terms:
        arg, operands, reduction = term.arg, term.operands, term.reduction
        shape = given[arg] if arg is not None else _broadcast([shapes[at] for at in operands])
        if reduction is not None and shape:
            numbers = range(len(shape)) if reduction.numbers is None else reduction.numbers
            axes = {number % len(shape) for number in numbers}
            kept = (at for at in range(len(shape)) if reduction.keepdims or at not in axes)
            shape = [1 if at in axes else shape[at] for at in kept]
        shapes.append(tuple(shape))
    return [shapes[at] for at in results]


def _broadcast(shapes: Sequence[tuple[Any, ...]]) -> Sequence[Any]:
    shapes = [shape for shape in shapes if shape]
    return torch.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes[0] if shapes else ()
