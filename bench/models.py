"""Whole models in the reproducible mode, beside stock eager PyTorch."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import timeit
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from roundonce.torch import reproducible
from roundonce.torch._backend import backend
from tables import Table, on_threads
from timing import Call, seconds

torch = importlib.import_module("torch")
transformers = importlib.import_module("transformers")
SMOL = "HuggingFaceTB/SmolLM2-135M"
#: Decoding starts after this many tokens, and gives this many.
PROMPT, DECODED = 64, 16


def load(kind: str, name: str, dtype: Any) -> Any:
    return getattr(transformers, f"AutoModel{kind}").from_pretrained(name, dtype=dtype)


def tokens(*shape: int) -> Any:
    return torch.randint(1000, 30000, shape, generator=torch.Generator().manual_seed(0))


def decoding(dtype: Any) -> Callable[[bool], Call]:
    model, given = load("ForCausalLM", SMOL, dtype), tokens(1, PROMPT + DECODED)
    with torch.no_grad():
        cache = model(given[:, :PROMPT]).past_key_values

    def with_model(is_compiled: bool) -> Call:
        step = torch.compile(model, backend=backend) if is_compiled else model

        @torch.no_grad()  # type: ignore[untyped-decorator]
        def decode() -> None:
            for at in range(PROMPT, PROMPT + DECODED):
                step(given[:, at : at + 1].clone(), past_key_values=cache)
            cache.crop(-DECODED)

        return decode  # type: ignore[no-any-return]

    return with_model


def inference(model: Any, given: Any) -> Callable[[bool], Call]:
    return lambda _: torch.no_grad()(lambda: model(given))


def training(dtype: Any) -> Callable[[bool], Call]:
    model, given = load("ForCausalLM", "distilbert/distilgpt2", dtype).train(), tokens(4, 128)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step() -> None:
        model(given, labels=given).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return lambda _: step


#: Each loads its model in a type, and gives a function of whether to compile it.
JOBS: dict[str, Callable[[Any], Callable[[bool], Call]]] = {
    "SmolLM2, decoding": decoding,
    "SmolLM2, decoding, compiled": decoding,
    "SmolLM2, prefill of 256": lambda dtype: inference(
        load("ForCausalLM", SMOL, dtype), tokens(1, 256)
    ),
    "MiniLM, 32 of 64 tokens": lambda dtype: inference(
        load("", "sentence-transformers/all-MiniLM-L6-v2", dtype), tokens(32, 64)
    ),
    "distilgpt2, a step on 4 of 128": training,
    "ResNet-50, 4 images": lambda dtype: inference(
        load("ForImageClassification", "microsoft/resnet-50", dtype),
        torch.randn(4, 3, 224, 224).to(dtype),
    ),
}


def least_times(name: str, dtype: Any, rounds: int) -> tuple[float, float]:
    job = JOBS[name](dtype)
    calls = job(name.endswith("compiled")), job(False)
    times: list[list[float]] = [[], []]
    for _ in range(1 + rounds):
        with reproducible():
            times[0].append(seconds(calls[0]))
        times[1].append(seconds(calls[1]))
    return min(times[0]), min(times[1])


def peak_memory(name: str, side: str) -> int:
    """Of a process of its own, with the allocator as it comes."""
    plain = {key: value for key, value in os.environ.items() if key != "GLIBC_TUNABLES"}
    return int(subprocess.check_output([sys.executable, __file__, name, side], env=plain))


def report(options: Namespace, threads: int) -> None:
    title = f"Models on {on_threads(threads)}: our time over stock PyTorch's in the same type"
    has_memory = threads == options.threads[-1]
    table = Table(title, "work", ["f32, ms", "f32", "bf16, ms", "bf16", "f32 memory"], width=30)
    for name in JOBS:
        cells = []
        for dtype in torch.float32, torch.bfloat16:
            ours, theirs = least_times(name, dtype, min(options.rounds, 3))
            cells += [f"{ours * 1e3:.0f}", f"{ours / theirs:.2f}x"]
        memory = peak_memory(name, "ours") / peak_memory(name, "theirs") if has_memory else None
        table.row(name, [*cells, f"{memory:.2f}x" if memory else "-"])


class Passing(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, name-defined]
    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return op(*args, **(kwargs or {}))


def interception(rounds: int) -> None:
    ways = {
        "stock": contextlib.nullcontext,
        "our kernels": reproducible,
        "an idle dispatch mode": Passing,
    }
    table, x = Table("A call on 576 elements: µs", "call", list(ways)), torch.ones(1, 576)
    for name, call in ("a view", x.t), ("a product", partial(x.mul, x)):
        cells = []
        for way in ways.values():
            with way():  # type: ignore[operator]
                cells.append(f"{min(timeit.repeat(call, number=1000, repeat=rounds)) * 1e3:.1f}")
        table.row(name, cells)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if sys.argv[1] in JOBS:
        is_ours = sys.argv[2] == "ours"
        with reproducible() if is_ours else contextlib.nullcontext():
            call = JOBS[sys.argv[1]](torch.float32)(is_ours and sys.argv[1].endswith("compiled"))
            call()
            call()
        # The peak that `getrusage` gives starts from that of the parent.
        print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    else:
        options, threads = Namespace(**json.loads(sys.argv[1])), int(sys.argv[2])
        report(options, threads)
        if threads == 1:
            interception(options.rounds)
