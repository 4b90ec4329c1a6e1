"""The crate roundonce-bench, through ctypes."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_size_t, c_void_p
from pathlib import Path

from rows import Row

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target")).resolve()
SCRATCH = TARGET / "bench"


class Buffers(ctypes.Structure):
    _fields_ = (
        ("inputs", POINTER(c_void_p)),
        ("input_count", c_size_t),
        ("output", c_void_p),
        ("bytes_each", c_size_t),
    )

    @classmethod
    def at(cls, inputs: Sequence[int], output: int, bytes_each: int) -> "Buffers":
        return cls((c_void_p * len(inputs))(*inputs), len(inputs), output, bytes_each)


class Library:
    def __init__(self) -> None:
        self.c = ctypes.CDLL(str(TARGET / "release" / "libroundonce_bench.so"))
        self.c.bench_compile.argtypes = (*[c_char_p] * 3, c_size_t)
        self.c.bench_compile.restype = c_void_p
        self.c.bench_run.argtypes = (c_void_p, POINTER(Buffers), POINTER(c_double), *[c_size_t] * 2)
        self.c.bench_run.restype = c_bool
        self.c.bench_reduce.argtypes = (c_void_p, POINTER(Buffers), c_size_t)
        self.c.bench_reduce.restype = c_bool
        self.c.bench_free.argtypes = (c_void_p,)
        self.c.bench_free.restype = None
        self.can_stream = hasattr(self.c, "bench_stream")
        if self.can_stream:
            self.c.bench_stream.argtypes = (POINTER(Buffers), c_size_t)
            self.c.bench_stream.restype = c_bool

    def multiply_adds(self, rounds: int) -> int:
        """Runs the processor at its peak, if there is a loop for it, and counts the operations."""
        if not hasattr(self.c, "bench_peak"):
            return 0
        self.c.bench_peak.restype = c_size_t
        return int(self.c.bench_peak(c_size_t(rounds)))

    def stream(self, buffers: Buffers, threads: int) -> bool:
        """Runs the bandwidth loop, if there is one for this processor."""
        return self.can_stream and bool(self.c.bench_stream(buffers, threads))


class Kernel:
    """One row in one type. Nothing is compiled until `compile`, so that it can be timed."""

    def __init__(
        self,
        library: Library,
        row: Row,
        ty: str,
        threads: int = 1,
        backend: str = "auto",
    ) -> None:
        arguments = [f"{name}:{ty}" for name in row.arrays] + [f"{n}:float" for n in row.numbers]
        texts = (row.expression, " ".join(arguments), backend)
        self.request = (*(text.encode() for text in texts), threads)
        self.numbers = (c_double * len(row.numbers))(*row.numbers.values())
        self.c = library.c
        self.handle = None

    def compile(self) -> None:
        self.handle = self.c.bench_compile(*self.request)
        if self.handle is None:
            raise SystemExit(2)

    def run(self, buffers: Buffers, times: int = 1) -> None:
        if not self.c.bench_run(self.handle, buffers, self.numbers, len(self.numbers), times):
            raise SystemExit(2)

    def reduce(self, buffers: Buffers, columns: int) -> None:
        if not self.c.bench_reduce(self.handle, buffers, columns):
            raise SystemExit(2)

    def __del__(self) -> None:
        self.c.bench_free(self.handle)
