"""Saves the output of each module, for `roundonce diff`."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor

_TYPES = {
    torch.bool: "BOOL",
    torch.bfloat16: "BF16",
    torch.complex64: "C64",
    torch.float8_e4m3fn: "F8_E4M3",
    torch.float8_e5m2: "F8_E5M2",
    **{getattr(torch, f"float{bits}"): f"F{bits}" for bits in (16, 32, 64)},
    **{getattr(torch, f"int{bits}"): f"I{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(torch, f"uint{bits}"): f"U{bits}" for bits in (8, 16, 32, 64)},
}


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield name, value
    elif isinstance(value, (Mapping, tuple, list)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(f"{name}/{key}", item)


class _Recording:
    """The outputs wait in a file, since all of them together may not fit in memory."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.calls: Counter[str] = Counter()
        #: For each name, its type, its shape and where its bytes start.
        self.outputs: dict[str, tuple[torch.dtype, torch.Size, int]] = {}

    def add(self, module: str, _: Any, __: Any, output: Any) -> None:
        self.calls[module] += 1
        call = module if self.calls[module] == 1 else f"{module}#{self.calls[module]}"
        for name, tensor in _tensors(call, output):
            if tensor.dtype not in _TYPES:
                raise TypeError(f"`{name}` is {tensor.dtype}, which safetensors cannot hold")
            self.outputs[name] = tensor.dtype, tensor.shape, self.spool.tell()
            packed = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(
                tensor.detach()
            )
            self.spool.write(packed.view(-1).view(torch.uint8).numpy().data)

    def write(self, file: IO[bytes]) -> None:
        order = json.dumps({"version": 1, "names": list(self.outputs)})
        header: dict[str, Any] = {"__metadata__": {"roundonce.order": order}}
        parts, end = [], 0
        # With the widest types first, every tensor is aligned.
        by_width = sorted(self.outputs.items(), key=lambda it: -it[1][0].itemsize)
        for name, (dtype, shape, start) in by_width:
            parts.append((start, size := shape.numel() * dtype.itemsize))
            header[name] = {
                "dtype": _TYPES[dtype],
                "shape": shape,
                "data_offsets": [end, end + size],
            }
            end += size
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        file.write(len(text).to_bytes(8, "little") + text)
        for start, size in parts:
            self.spool.seek(start)
            file.write(self.spool.read(size))


@contextlib.contextmanager
def save_outputs(model: torch.nn.Module, path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes what each module of `model` returns during the block to a `.safetensors` file.

    `roundonce diff` compares two such files in the order of execution. It works in the reproducible
    mode and outside it. If the block raises an exception, `path` is left as it was.
    """
    path = Path(path)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent)))
        recording = _Recording(stack.enter_context(open(folder / "outputs", "w+b")))
        for name, module in model.named_modules():
            hook = functools.partial(recording.add, name or type(model).__name__)
            stack.enter_context(module.register_forward_hook(hook))
        yield
        with open(folder / "whole", "wb") as file:
            recording.write(file)
        os.replace(folder / "whole", path)
