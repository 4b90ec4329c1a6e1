"""Puts the mode's kernels into PyTorch's dispatcher, and takes them out again.

A `TorchDispatchMode` would be simpler, but it runs Python for every view as well, holds for one
thread only, and sees `linear` and attention only after the layout has chosen their formula.
"""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch

from . import _operations  # noqa: F401
from ._kernels import STOCK, on_first_call, overload_named, refusal
from ._table import TABLE, Function, Kind, row_of

_native = torch._C
_has_kernel = _native._dispatch_has_kernel_for_dispatch_key
_ANY_DEVICE = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
_LAYOUTS = {
    "SparseCPU": "sparse",
    "SparseCsrCPU": "sparse",
    "QuantizedCPU": "quantized",
    "MkldnnCPU": "oneDNN",
    "NestedTensorCPU": "nested",
}
#: These only fetch a tensor, which is needed to bring it to the CPU.
_TRANSFERS = ("copy_", "_to_copy", "_to_dense")

#: An overload, a dispatch key, and our kernel for the two.
Entry = tuple[str, str, Function]
_entries: dict[str, list[Entry]] = {}
_libraries: list[Any] = []
#: Another thread may be about to call a kernel that is taken out, so the last ones stay alive.
_in_flight: list[Any] = []


def _other_keys() -> dict[str, str]:
    keys = {key: f" on {layout} tensors" for key, layout in _LAYOUTS.items()}
    if (device := torch.accelerator.current_accelerator()) is not None:
        key = _native._dispatch_key_for_device(device.type)
        keys[key] = f" on {device.type}"
    return keys


def _entries_of(qualified: str, others: dict[str, str]) -> list[Entry]:
    row = row_of(qualified)
    kind = TABLE[row].kind if row else None
    if kind in (Kind.MOVES, Kind.BUILT):
        return []
    is_generic = any(_has_kernel(qualified, key) for key in _ANY_DEVICE)
    is_above_autograd = kind in (Kind.STEPS, Kind.REFUSED)
    entries = [
        (qualified, key, refusal(qualified, where))
        for key, where in others.items()
        if row not in _TRANSFERS
        and (_has_kernel(qualified, key) or is_generic and key not in _LAYOUTS)
    ]
    if not (is_generic or is_above_autograd or _has_kernel(qualified, "CPU")):
        return entries
    if row is None or kind is Kind.REFUSED:
        kernel = refusal(qualified)
    else:
        kernel = on_first_call(qualified, row)
        STOCK[overload_named(qualified)] = _computed_kernel(qualified, "CPU")
    keys = ["CPU", "AutogradCPU"] if is_above_autograd else ["CPU"]
    # There `vmap` would otherwise find PyTorch's own steps.
    if is_above_autograd and _has_kernel(qualified, "FuncTorchBatchedDecomposition"):
        keys.append("FuncTorchBatched")
    return entries + [(qualified, key, kernel) for key in keys]


def _computed_kernel(qualified: str, key: str) -> Any:
    return _native._dispatch_get_computed_kernel_for_dispatch_key(qualified, _key(key))


@functools.cache
def _key(name: str) -> Any:
    return _native._dispatch_key_parse(name)


def _register(entries: list[Entry]) -> None:
    libraries: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for qualified, key, kernel in entries:
            namespace = qualified.partition("::")[0]
            if namespace not in libraries:
                libraries[namespace] = _native._dispatch_library("IMPL", namespace, "", __file__, 0)
                _libraries.append(libraries[namespace])
            libraries[namespace].impl(qualified, key, kernel, False)
    _forget_resolved_keys()


def _forget_resolved_keys() -> None:
    """`torch.compile` remembers which key serves an operation, and crashes if that kernel has gone."""
    for overload in list(torch._ops.get_cached_ops()):
        overload._dispatch_cache.clear()


def _new_entries() -> list[Entry]:
    others = _other_keys()
    new = [it for it in _native._dispatch_get_all_op_names() if it not in _entries]
    # Looking at an overload calls `cover_new_operations`, which must not find it new again.
    _entries.update({qualified: [] for qualified in new})
    _entries.update({qualified: _entries_of(qualified, others) for qualified in new})
    return [entry for qualified in new for entry in _entries[qualified]]


def _forget(is_stale: Callable[[str], bool]) -> None:
    for qualified in list(filter(is_stale, _entries)):
        del _entries[qualified]


def install() -> None:
    # Other libraries' operations come and go.
    _forget(lambda qualified: not qualified.startswith("aten::"))
    _new_entries()
    _register([entry for entries in _entries.values() for entry in entries])


def cover_new_operations(changed: str | None = None) -> None:
    """Refuses the operations that were defined inside the mode, and again those of a namespace."""
    _forget(lambda qualified: qualified.startswith(f"{changed}::"))
    _register(_new_entries())


def remove() -> None:
    if threading.active_count() > 1:
        lasting = (entries for name, entries in _entries.items() if name.startswith("aten::"))
        _in_flight[:] = [_computed_kernel(*it[:2]) for entries in lasting for it in entries]
    while _libraries:
        _libraries.pop().reset()
    _forget_resolved_keys()
