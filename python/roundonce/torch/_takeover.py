"""All that the reproducible mode changes in PyTorch."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from .. import _torch_hook
from . import _kernels, _registration
from ._numbers import ExactMath, with_exact_powers

_native = torch._C
_OLDEST = (2, 10)

#: How to read and set each switch, and its value in the mode.
_SWITCHES: list[tuple[Callable[[], Any], Callable[[Any], Any], Any]] = [
    # With these, a module or a script runs as one fused kernel in the place of its steps.
    (_native._get_mkldnn_enabled, _native._set_mkldnn_enabled, False),
    (torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled, False),
    (_native._jit_texpr_fuser_enabled, _native._jit_set_texpr_fuser_enabled, False),
    # Of several writes to one element, the last then wins on any count of threads.
    (
        lambda: (
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        ),
        lambda it: _native._set_deterministic_algorithms(it[0], warn_only=it[1]),
        (True, False),
    ),
    # The switch before would otherwise have every new tensor filled.
    (
        _native._get_deterministic_fill_uninitialized_memory,
        _native._set_deterministic_fill_uninitialized_memory,
        False,
    ),
]


def take_over(undo: ExitStack) -> None:
    if torch.__version__ < _OLDEST:
        raise RuntimeError(f"the reproducible mode needs PyTorch 2.10, not {torch.__version__}")
    for read, write, value in _SWITCHES:
        undo.callback(write, read())
        write(value)

    def replace(owner: Any, name: str, value: Any) -> None:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    # The order in which it multiplies three operands depends on their shapes.
    replace(torch.backends.opt_einsum, "enabled", False)
    for name, module in list(sys.modules.items()):
        if name.startswith("torch.optim.") and "_get_value" in vars(module):
            replace(module, "_get_value", with_exact_powers(module._get_value))
    for module in (torch.nn.init, torch.optim.lr_scheduler):
        replace(module, "math", ExactMath())
    undo.callback(_registration.remove)
    _registration.install()
    replace(torch._ops, "_get_packet", _watching(torch._ops._get_packet))
    replace(torch.library.Library, "impl", _covering(torch.library.Library.impl))
    _torch_hook.when_imported("keep_to_the_mode", _kernels.on_first_call("", ""))


def _watching(look_up: Callable[[str, str], Any]) -> Callable[[str, str], Any]:
    """PyTorch looks an operation up before its first call from Python."""

    def watched(qualified: str, module: str) -> Any:
        if not qualified.startswith(("aten::", "prims::", "prim::")):
            _registration.cover_new_operations()
        return look_up(qualified, module)

    return watched


def _covering(implement: Callable[..., None]) -> Callable[..., None]:
    """A kernel that a library registers inside the mode would otherwise hide our refusal."""

    def covered(library: Any, *args: Any, **keywords: Any) -> None:
        implement(library, *args, **keywords)
        if library.ns not in ("aten", "prims", "roundonce"):
            _registration.cover_new_operations(library.ns)

    return covered
