"""One table of the speed section, in a process that `sections.pinned` has set up for it."""

import json
import mmap
import sys
from argparse import Namespace
from functools import partial
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np
from native import Buffers, Kernel, Library
from peers import PEERS, Evaluate, Job, function
from rows import Row, select
from timing import Call, Table, fastest

DTYPES: dict[str, Any] = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
}
EPSILON = {"f64": 2.0**-52, "f32": 2.0**-23, "f16": 2.0**-10, "bf16": 2.0**-7}
OURS, STREAM = "roundonce", "stream"
HUGE_PAGE = 2 << 20
# Arrays that start alike within a page fight over the same cache sets.
STAGGER = 4096 + 320
# Random numbers would take longer to make than to time, so they repeat.
DISTINCT = 1 << 18


def make_job(row: Row, ty: str, size: int, threads: int) -> Job:
    offsets = count(0, STAGGER)

    def allocate() -> Any:
        offset = next(offsets)
        length = offset + size * np.dtype(DTYPES[ty]).itemsize + 2 * HUGE_PAGE
        memory = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_HUGEPAGE)
        start = -np.frombuffer(memory, np.uint8).ctypes.data % HUGE_PAGE + offset
        return np.frombuffer(memory, DTYPES[ty], size, start)

    random = np.random.default_rng(0)
    inputs = {name: allocate() for name in row.arrays}
    for array in inputs.values():
        values = random.uniform(*row.span, DISTINCT).astype(array.dtype)
        for start in range(0, size, DISTINCT):
            array[start : start + DISTINCT] = values[: size - start]
    return Job(row, ty, threads, inputs, allocate(), allocate)


def check(name: str, evaluate: Evaluate, job: Job) -> None:
    """Stops unless a contender does the job, since a time for anything else means nothing."""
    sample = np.linspace(0, job.out.size - 1, 4099).astype(int)
    job.out[sample] = np.nan
    result = np.asarray(evaluate())
    expected = function(job.row, np)(*(a[sample].astype(float) for a in job.inputs.values()))
    tolerance = 4 * EPSILON[job.ty] * np.abs(expected).max()
    error = np.abs(result[sample].astype(float) - expected).max()
    if result.dtype != job.out.dtype or not error <= tolerance:
        raise SystemExit(
            f"{name} gets {job.row.name} {job.ty} wrong: {result.dtype}, off by {error}"
        )


def contenders(library: Library, job: Job, peers: list[str]) -> dict[str, Call]:
    addresses = [array.ctypes.data for array in job.inputs.values()]
    buffers = Buffers.at(addresses, job.out.ctypes.data, job.out.nbytes)
    kernel = Kernel(library, job.row, job.ty, job.threads)
    kernel.compile()

    def ours() -> Any:
        kernel.run(buffers)
        return job.out

    calls: dict[str, Call] = {OURS: ours}
    for name in peers:
        if job.ty not in PEERS[name].lacks:
            calls[name] = PEERS[name].prepare(job)
    for name, call in calls.items():
        check(name, call, job)
    if library.stream(buffers, job.threads):
        calls[STREAM] = partial(library.stream, buffers, job.threads)
    return calls


def cells(job: Job, times: dict[str, float], peers: list[str]) -> list[str]:
    each = {name: f"{time * 1e9 / job.out.size:.3f}" for name, time in times.items()}
    line = [each.get(name, "-") for name in [OURS, *peers]]
    if peers:
        rivals = [times[name] for name in peers if name in times]
        line.append(f"{min(rivals) / times[OURS]:.2f}x" if rivals else "-")
    if STREAM not in times:
        return [*line, "-", "-"]
    moved = job.out.nbytes * (len(job.inputs) + 1)
    return [*line, f"{moved / times[STREAM] / 1e9:.1f}", f"{times[STREAM] / times[OURS]:.0%}"]


def main(options: Namespace, threads: int) -> None:
    library = Library()
    size, peers = 1 << options.size, options.peers
    title = (
        f"Speed: ns an element, 2^{options.size} elements, {threads} thread{'s' * (threads > 1)}"
    )
    speedup = ["speed-up"] if peers else []
    table = Table(title, "row", [OURS, *peers, *speedup, "memory GB/s", "our share"])
    for row, ty in select(options.rows, options.types):
        job = make_job(row, ty, size, threads)
        times = fastest(contenders(library, job, peers), options.rounds)
        table.row(f"{row.name} {ty}", cells(job, times, peers))


if __name__ == "__main__":
    main(Namespace(**json.loads(sys.argv[1])), int(sys.argv[2]))
