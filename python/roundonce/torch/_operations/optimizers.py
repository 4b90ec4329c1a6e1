"""The fused optimizers, which here take the very steps of the plain ones."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from .._table import Kind, enter, routine

_Tensors = Sequence[Tensor]


def _unscale(grads: _Tensors, scale: Tensor | None, found_inf: Tensor | None) -> bool:
    """Whether the step is to be taken."""
    if found_inf is not None and found_inf.item() == 1:
        return False
    for grad in grads if scale is not None else ():
        grad.div_(scale)
    return True


def _adam(
    is_decoupled: bool,
    *tensors: _Tensors,
    grad_scale: Any = None,
    found_inf: Any = None,
    **rest: Any,
) -> None:
    *state, counts = tensors
    if _unscale(state[1], grad_scale, found_inf):
        # The caller has counted this step already.
        counts = [count - 1 for count in counts]
        adam(*state, counts, foreach=False, decoupled_weight_decay=is_decoupled, **rest)


for _name in ("_fused_adam_", "_fused_adamw_"):
    _function = functools.partial(_adam, _name == "_fused_adamw_")
    _function.__doc__ = "The steps of the optimizer without `fused`."
    enter(f"{_name}.default {_name}.tensor_lr", Kind.ROUTINE, _function)


@routine("_fused_sgd_.default _fused_sgd_.tensor_lr")
def _sgd(
    params: _Tensors,
    grads: _Tensors,
    buffers: _Tensors,
    *,
    is_first_step: bool,
    grad_scale: Any = None,
    found_inf: Any = None,
    **rest: Any,
) -> None:
    """The steps of the optimizer without `fused`."""
    if _unscale(grads, grad_scale, found_inf):
        momenta: Any = [None] * len(params) if is_first_step or not buffers else list(buffers)
        sgd(params, grads, momenta, foreach=False, **rest)
        for buffer, momentum in zip(buffers, momenta, strict=False) if is_first_step else ():
            buffer.copy_(momentum)


@routine("_amp_foreach_non_finite_check_and_unscale_.default")
def _check_and_unscale(grads: _Tensors, found_inf: Tensor, factor: Tensor) -> None:
    """`grad*inv_scale`"""
    for grad in grads:
        if not grad.isfinite().all():
            found_inf.fill_(1)
        grad.mul_(factor.view(()))


# One product of two f64.
enter("_amp_update_scale", Kind.MOVES)
