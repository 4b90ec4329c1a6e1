"""A row with the NumPy arrays that every contender shares, and roundonce's way to evaluate it."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np
import roundonce
from native import Buffers
from rows import Row

# Gives the result: an array that `numpy.asarray` reads, or a total that `float` does.
Evaluate = Callable[[], Any]

DTYPES: dict[str, Any] = {"f64": np.float64, "f32": np.float32, "bf16": ml_dtypes.bfloat16}
HUGE_PAGE = 2 << 20
# Arrays that start alike within a page fight over the same cache sets.
STAGGER = 4096 + 320
# Random numbers would take longer to make than to time, so they repeat.
DISTINCT = 1 << 18


@dataclass(frozen=True)
class Job:
    row: Row
    ty: str
    threads: int
    inputs: dict[str, Any]
    out: Any
    allocate: Callable[[], Any]
    # How the peers that keep their own copies of the inputs catch up with a change.
    reloads: list[Callable[[], None]] = field(default_factory=list)

    def fill(self, seed: int) -> None:
        random, size = np.random.default_rng(seed), self.out.size
        for array in self.inputs.values():
            values = random.uniform(*self.row.span, min(size, DISTINCT)).astype(array.dtype)
            for start in range(0, size, DISTINCT):
                array[start : start + DISTINCT] = values[: size - start]
        self.reload()

    def reload(self) -> None:
        for reload in self.reloads:
            reload()

    def buffers(self) -> Buffers:
        addresses = [array.ctypes.data for array in self.inputs.values()]
        return Buffers.at(addresses, self.out.ctypes.data, self.out.nbytes)


def make_job(row: Row, ty: str, size: int, threads: int) -> Job:
    offsets = count(0, STAGGER)

    def allocate() -> Any:
        offset = next(offsets)
        length = offset + size * np.dtype(DTYPES[ty]).itemsize + 2 * HUGE_PAGE
        memory = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_HUGEPAGE)
        start = -np.frombuffer(memory, np.uint8).ctypes.data % HUGE_PAGE + offset
        return np.frombuffer(memory, DTYPES[ty], size, start)

    job = Job(row, ty, threads, {name: allocate() for name in row.arrays}, allocate(), allocate)
    job.fill(0)
    return job


def ours(job: Job, expression: str | None = None, **options: Any) -> Evaluate:
    row = job.row
    options |= {"threads": job.threads}
    kernel = roundonce.compile(expression or row.expression, [*job.inputs, *row.numbers], **options)
    call = partial(kernel, *job.inputs.values(), *row.numbers.values())
    return call if row.total else partial(call, out=job.out)
