"""The back end that `torch.compile` knows as "roundonce"."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._dynamo.repro.after_dynamo import WrapBackendDebug
from torch.fx import GraphModule

from ._fusion import fuse
from ._mode import as_it_is_set, is_enabled


def _needs_the_mode(_: Tensor) -> None:
    if not is_enabled():
        raise RuntimeError(
            "the gradient of a model that roundonce compiled needs the reproducible mode; "
            "call `backward` inside `with roundonce.torch.reproducible():`"
        )


def backend(module: GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
    """Fuses a graph, unless it has gradients or autocast, which act on each of its steps."""
    nodes = [it for it in module.graph.nodes if it.op not in ("placeholder", "get_attr")]
    is_tracked = any(getattr(it.meta.get("example_value"), "requires_grad", False) for it in nodes)
    casts = torch.is_autocast_enabled("cpu") or any("autocast" in str(it.target) for it in nodes)
    if not (
        is_tracked
        and torch.is_grad_enabled()
        or casts
        or any("grad" in str(it.target) for it in nodes)
    ):
        fuse(module)

    def run(*inputs: Any) -> Any:
        with as_it_is_set():
            outputs = module.forward(*inputs)
        for output in outputs if is_tracked else ():
            if isinstance(output, Tensor) and output.grad_fn is not None:
                output.register_hook(_needs_the_mode)
        return outputs

    return run


def _context(wrapper: Any) -> contextlib.AbstractContextManager[None]:
    chosen = wrapper._torchdynamo_orig_backend
    is_ours = getattr(chosen, "compiler_fn", chosen) is backend
    return as_it_is_set() if is_ours else contextlib.nullcontext()


backend.keeps_the_bits = True  # type: ignore[attr-defined]
# What a model computes between its graphs must be in the mode too. The compiler asks a back end for
# such a context, but the wrappers that `torch.compile` puts around it do not pass the question on.
WrapBackendDebug.backend_ctx_ctor = _context
