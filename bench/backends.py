"""The direct emitters beside LLVM, on the same kernels in cache."""

import subprocess
from argparse import Namespace
from dataclasses import replace
from functools import partial

from jobs import make_job
from native import TARGET, Kernel, Library
from rows import Row, select
from tables import Table
from timing import Call, fastest, seconds

SIZE = 4096
TIMES = 64


def usable() -> list[str]:
    listing = subprocess.check_output([TARGET / "release" / "roundonce", "backends"], text=True)
    names = [line.split()[0] for line in listing.splitlines() if "not usable" not in line]
    return [name for name in names if not name.startswith(("reference", "cuda", "opencl"))]


def run_times(library: Library, row: Row, ty: str, names: list[str], rounds: int) -> list[float]:
    job = make_job(row, ty, SIZE, 1)
    buffers = job.buffers()
    calls: dict[str, Call] = {}
    results = set()
    for name in names:
        kernel = Kernel(library, row, ty, backend=name)
        kernel.compile()
        job.out[:] = 0
        kernel.run(buffers)
        results.add(job.out.tobytes())
        calls[name] = partial(kernel.run, buffers, TIMES)
    if len(results) != 1:
        raise SystemExit(f"the back ends disagree on {row.name} {ty}")
    return [time / (SIZE * TIMES) for time in fastest(calls, rounds).values()]


def compile_time(library: Library, row: Row, ty: str, name: str) -> float:
    # Another constant each time keeps the kernel cache out of it.
    variants = [replace(row, expression=f"({row.expression})*{factor}") for factor in (3, 5, 7)]
    return min(seconds(Kernel(library, each, ty, backend=name).compile) for each in variants)


def backends(options: Namespace) -> None:
    library, names = Library(), usable()
    if "llvm" not in names or len(names) < 2:
        raise SystemExit("the section `backends` needs LLVM and a direct emitter")
    # The widest emitter is the one that `auto` picks.
    ours, llvm = len(names) - 2, len(names) - 1
    columns = [*names, "time over llvm", "compile ms", "llvm ms", "speed-up"]
    table = Table("Back ends in cache: ns an element", "row", columns)
    for row, ty in select(options.rows, options.types, totals=False):
        times = run_times(library, row, ty, names, options.rounds)
        quick, slow = (compile_time(library, row, ty, names[i]) for i in (ours, llvm))
        cells = [f"{time * 1e9:.3f}" for time in times] + [f"{times[ours] / times[llvm]:.2f}x"]
        cells += [f"{quick * 1e3:.2f}", f"{slow * 1e3:.1f}", f"{slow / quick:.0f}x"]
        table.row(f"{row.name} {ty}", cells)
