"""The tables of the reductions section, in a process that `sections.pinned` has set up for them."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from accuracy import EPSILON, check
from jobs import DTYPES, Evaluate, Job, make_job, ours
from merge import MODELS, cached, files_of
from native import Kernel, Library
from peers import PEERS, inductor, prepare, torch_for
from results import OURS
from rows import ROWS, Row
from tables import Table, on_threads
from timing import fastest

SOFTMAX = "p = exp(a - max(a, -1, keepdims=True)); p / sum(p, -1, keepdims=True)"
RMS_NORM = "a * rsqrt(mean(a*a, -1, keepdims=True) + 1e-6) * w"
LAYERS = [Row("softmax", SOFTMAX, ("f32", "bf16")), Row("RMSNorm", RMS_NORM, ("f32", "bf16"))]
STORED = {ty.upper(): dtype for ty, dtype in DTYPES.items()} | {"F16": np.float16}


def typed(rows: list[Row], options: Namespace) -> list[tuple[Row, str]]:
    return [(row, ty) for row in rows for ty in row.types if ty in options.types]


def fill_normal(job: Job) -> None:
    random = np.random.default_rng(0)
    for array in job.inputs.values():
        array[:] = random.standard_normal(array.size)


def tensors(checkpoint: str) -> Iterator[Any]:
    """Its floats. The last name comes first, so that a large embedding is not all there is."""
    for path in files_of(checkpoint):
        file = np.memmap(path, np.uint8, "r")
        start = 8 + int.from_bytes(file[:8].tobytes(), "little")
        for _, entry in sorted(json.loads(file[8:start].tobytes()).items(), reverse=True):
            if entry.get("dtype") in STORED:
                first, last = entry["data_offsets"]
                yield file[start + first : start + last].view(STORED[entry["dtype"]])


def fill_weights(job: Job, models: list[str]) -> None:
    for array, model in zip(job.inputs.values(), models, strict=False):
        filled = 0
        for tensor in tensors(model):
            part = tensor[: array.size - filled]
            array[filled : filled + part.size] = part
            filled += part.size
        if filled < array.size:
            raise SystemExit(f"{model} has only {filled} floats; lower --size")


def fill_whole_range(job: Job) -> None:
    """Finite bit patterns, whose second half cancels the first but for a total of 1."""
    random = np.random.default_rng(0)
    for array in job.inputs.values():
        half, unsigned = array.size // 2, f"u{array.itemsize}"
        infinity = int(np.array(np.inf, array.dtype).view(unsigned))
        array.view(unsigned)[:half] = random.integers(0, infinity, half)
        array[:half] *= random.choice([-1, 1], half).astype(array.dtype)
        array[half:] = -array[:half] if array is job.inputs["a"] else array[:half]
        array[0], array[half] = 1, 0


def cells(times: dict[str, float], names: list[str], size: int, rival: float) -> list[str]:
    each = [f"{times[name] * 1e9 / size:.3f}" if name in times else "-" for name in names]
    return [*each, f"{times[OURS] / rival:.2f}x" if rival else "-"]


def quickest_peer(times: dict[str, float]) -> float:
    return min((time for name, time in times.items() if name != OURS), default=0)


def totals(options: Namespace, threads: int, title: str) -> None:
    size, peers = 1 << options.size, options.peers
    models = options.models or [cached(model) for model in MODELS]
    table = Table(f"Sums: {title}", "row", [OURS, *peers, "our time"], width=21)
    for row, ty in typed([row for row in ROWS if row.total], options):
        job, rivals = make_job(row, ty, size, threads), {}
        exact = {OURS: ours(job)}
        calls = exact | prepare(peers, job)
        for data, fill in (
            ("normal", fill_normal),
            ("weights", partial(fill_weights, models=models)),
        ):
            fill(job)
            job.reload()
            check(calls, job)
            times = fastest(calls, options.rounds, may_drop=PEERS)
            rivals[data] = quickest_peer(times)
            table.row(f"{row.name} {ty} {data}", cells(times, [OURS, *peers], size, rivals[data]))
        # The peers overflow here, and subnormals slow them, so their time on normal data stands.
        fill_whole_range(job)
        if exact[OURS]() != 1:
            raise SystemExit(f"{OURS} gets {row.name} {ty} wrong over the whole range")
        line = cells(fastest(exact, options.rounds), [OURS, *peers], size, rivals["normal"])
        table.row(f"{row.name} {ty} whole range", line)


def our_layer(job: Job, columns: int) -> Evaluate:
    buffers, kernel = job.buffers(), Kernel(Library(), job.row, job.ty, job.threads)
    kernel.compile()

    def evaluate() -> Any:
        kernel.reduce(buffers, columns)
        return job.out

    return evaluate


def torch_layer(job: Job, columns: int, compiles: bool) -> Evaluate:
    torch, wrap = torch_for(job)
    a = wrap(job.inputs["a"]).view(-1, columns)
    if job.row.name == "softmax":
        body = partial(torch.softmax, dim=-1)
    else:
        w = wrap(job.inputs["w"])[:columns]
        body = partial(torch.rms_norm, normalized_shape=[columns], weight=w, eps=1e-6)
    return partial(inductor(lambda a: body(a), job) if compiles else body, a)


def check_layers(calls: dict[str, Evaluate], job: Job, columns: int) -> None:
    a = job.inputs["a"][-columns:].astype(float)
    if job.row.name == "softmax":
        expected = np.exp(a) / np.exp(a).sum()
    else:
        expected = a / np.sqrt(np.mean(a * a) + 1e-6) * job.inputs["w"][:columns].astype(float)
    for name, call in calls.items():
        row = np.array([float(value) for value in call().reshape(-1)[-columns:]])
        if not np.abs(row - expected).max() <= 8 * EPSILON[job.ty] * np.abs(expected).max():
            raise SystemExit(f"{name} gets {job.row.name} {job.ty} wrong")


def layers(options: Namespace, threads: int, title: str) -> None:
    size, columns = 1 << options.size, 1 << options.size // 2
    peers = [name for name in ("torch", "torch.compile") if name in options.peers]
    table = Table(f"Rows of {columns}: {title}", "row", [OURS, *peers, "our time"])
    for row, ty in typed(LAYERS, options):
        job = make_job(row, ty, size, threads)
        fill_normal(job)
        calls = {OURS: our_layer(job, columns)}
        calls |= {name: torch_layer(job, columns, name != "torch") for name in peers}
        check_layers(calls, job, columns)
        times = fastest(calls, options.rounds)
        table.row(f"{row.name} {ty}", cells(times, [OURS, *peers], size, quickest_peer(times)))


def main(options: Namespace, threads: int) -> None:
    title = f"ns an element, 2^{options.size} elements, {on_threads(threads)}"
    for table in totals, layers:
        table(options, threads, title)


if __name__ == "__main__":
    main(Namespace(**json.loads(sys.argv[1])), int(sys.argv[2]))
