"""Attention as PyTorch calls it: its arguments, its operators and its gradient."""

from __future__ import annotations

import functools
import math
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.function import _SingleLevelFunction

from .._plans import FLOATS
from .._table import Function, RefusedOperation, steps
from . import attention_blocks as blocks
from .products import check_types
from .random import new_seed

# As operators, the two are single steps for whatever traces or transforms a model.
_library = torch.library.Library("roundonce", "FRAGMENT")
_INPUTS = "Tensor q, Tensor k, Tensor v, Tensor? mask, Tensor? seed, float share, bool is_causal, float scale"


def _define(name: str, signature: str, kernel: Function, allocate: Function) -> Any:
    _library.define(name + signature)
    _library.impl(name, kernel, "CPU")
    torch.library.register_fake(f"roundonce::{name}", allocate, lib=_library)
    return getattr(torch.ops.roundonce, name).default


_operator = _define(
    "attention", f"({_INPUTS}) -> (Tensor, Tensor, Tensor)", blocks.forward, blocks.allocate
)
_gradient_operator = _define(
    "attention_backward",
    f"(Tensor g, Tensor out, Tensor greatest, Tensor totals, bool has_bias, {_INPUTS})"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    blocks.backward,
    blocks.allocate_gradients,
)


def _below_autograd(operator: Any, inputs: Any) -> Any:
    # An outer transform still needs to see whether gradients are on.
    with torch.enable_grad(), torch._C._AutoDispatchBelowAutograd():
        return operator(*inputs)


class _Gradient(_SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _below_autograd(_gradient_operator, inputs)

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def backward(*_: Any) -> NoReturn:
        raise RefusedOperation("the reproducible mode has no second derivative of attention")


class _Attention(_SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _below_autograd(_operator, inputs)

    @staticmethod
    def setup_context(context: Any, inputs: Any, results: Any) -> None:
        context.mark_non_differentiable(*results[1:])
        context.save_for_backward(*inputs[:5], *results)
        context.options = inputs[5:]

    @staticmethod
    def backward(context: Any, g: Tensor, *_: Any) -> Any:
        saved, has_bias = context.saved_tensors, context.needs_input_grad[3]
        gradients = _gradient_operator(g, *saved[5:], has_bias, *saved[:5], *context.options)
        return *gradients[:3], gradients[3] if has_bias else None, None, None, None, None


def _with_gradient(operator: Any, function: Any, *inputs: Any) -> Any:
    if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs)):
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*inputs)
    # Inside a kernel, `torch.func` has seen to its transforms already.
    with enable_single_level_autograd_function():
        return function.apply(*inputs)


for _each, _function in (_operator, _Attention), (_gradient_operator, _Gradient):
    _library.impl(_each, functools.partial(_with_gradient, _each, _function), "Autograd")


@steps("scaled_dot_product_attention")
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    share: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """`s = (q @ k.T)*scale + mask; p = exp(s - max(s)); (p @ v)/sum(p) + 0`. A key whose `p` is 0
    does not count, whatever its value, and a query without keys gives 0."""
    check_types(q, k, v)
    if q.dtype not in FLOATS or mask is not None and mask.dtype not in (torch.bool, *FLOATS):
        raise RuntimeError("attention takes floats, and a mask of floats or of truth values")
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2] or not 0 <= share <= 1:
        shapes = ", ".join(str(list(it.shape)) for it in (q, k, v))
        raise RuntimeError(f"attention cannot take the shapes {shapes} with a dropout of {share}")
    if scale is None:
        scale = 1 / math.sqrt(max(q.shape[-1], 1))
    is_grouped = enable_gqa and not q.shape[-3] == k.shape[-3] == v.shape[-3]
    if is_grouped and k.shape[-3] != v.shape[-3]:
        k, v = (it.repeat_interleave(q.shape[-3] // it.shape[-3], -3) for it in (k, v))
    if mask is not None:
        mask = mask.expand(
            *(q.shape[:-2] if is_grouped else mask.shape[:-2]), q.shape[-2], k.shape[-2]
        )
    if is_grouped:
        heads = k.shape[-3], -1
        q, k, v = q.unflatten(-3, heads), k.unsqueeze(-3), v.unsqueeze(-3)
        mask = None if mask is None else mask.unflatten(-3, heads)
    given = [it for it in (q, k, v, mask) if it is not None]
    is_tracked = torch.is_grad_enabled() and any(it.requires_grad for it in given)
    if torch.autograd.forward_ad._current_level >= 0:
        raise RefusedOperation("the reproducible mode has no forward derivative of attention")
    batch = q.shape[:-2]
    if is_tracked or q.ndim < 3 or not all(_fits(it, q) for it in given[1:]):
        # Autograd then sums the heads that share a key as it does for a model that repeats them.
        batch = torch.broadcast_shapes(*(it.shape[:-2] for it in given))
        given = [it.expand(*(batch or [1]), *it.shape[-2:]) for it in given]
    inputs = *(*given, None)[:4], new_seed() if share else None, share, is_causal, scale
    out = _operator(*inputs)[0]
    return out.flatten(-4, -3) if is_grouped else out if batch else out[0]


def _fits(x: Tensor, q: Tensor) -> bool:
    return x.ndim == q.ndim and all(
        n in (1, m) for n, m in zip(x.shape[:-2], q.shape, strict=False)
    )
