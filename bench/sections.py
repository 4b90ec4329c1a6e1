"""The sections of the benchmark. A new one is a function and a line of SECTIONS."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import results
from backends import backends
from elementary import elementary
from fresh import fresh
from merge import merge
from native import SCRATCH, TARGET, Kernel, Library
from peers import PEERS
from report import report
from rows import FOUR_FUNCTIONS, Row, select
from storage import storage
from tables import Table
from timing import seconds

from libm import libm

# Keep freed memory, in huge pages and in one arena, so that no fresh output pays for page faults.
MALLOC = {"hugetlb": 1, "mmap_max": 0, "trim_threshold": 1 << 40, "arena_max": 1}


def environment(threads: int) -> dict[str, str]:
    """What the peers need for their best times, most of it before they are loaded."""
    variables = dict(os.environ)
    for slows_numpy in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        variables.pop(slows_numpy, None)
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "RAYON"):
        variables[f"{pool}_NUM_THREADS"] = str(threads)
    # Without it, conda-forge's torch.compile silently emits scalar code.
    sleef = Path(sys.prefix, "lib", "libsleef.so.3")
    if sleef.exists():
        variables["LD_PRELOAD"] = f"{sleef} {variables.get('LD_PRELOAD', '')}".strip()
    return variables | {
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{key}={value}" for key, value in MALLOC.items()),
        # Idle OpenMP workers would spin for 200 ms, on the next contender's cores.
        "KMP_BLOCKTIME": "2",
        "JAX_PLATFORMS": "cpu",
        "TORCHINDUCTOR_CACHE_DIR": str(SCRATCH / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "TORCHINDUCTOR_CPP_ENABLE_FLOATING_POINT_CONTRACT_FLAG": "fast",
    }


def pinned(name: str, options: Namespace) -> None:
    """Runs a script once for each count of threads, on as many processors."""
    script = str(Path(__file__).with_name(name))
    allowed = sorted(os.sched_getaffinity(0))
    for threads in options.threads:
        if threads > len(allowed):
            raise SystemExit(f"{threads} threads need as many processors; there are {len(allowed)}")
        # jax has no setting for threads, so every contender is held to the same processors.
        os.sched_setaffinity(0, allowed[-threads:])
        command = [sys.executable, script, json.dumps(vars(options)), str(threads)]
        status = subprocess.run(command, env=environment(threads), check=False).returncode
        os.sched_setaffinity(0, allowed)
        if status:
            raise SystemExit(status)


def speed(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # A row without some peer could overstate our lead, so it is not kept.
        path = Path(options.results if set(options.peers) == set(PEERS) else f"{folder}/speed.json")
        if options.rows:
            pinned("speed.py", Namespace(**vars(options) | {"results": str(path)}))
        report(results.load(path), options)


def on_one_thread(name: str, options: Namespace) -> None:
    pinned(name, Namespace(**vars(options) | {"threads": [1]}))


def compile_seconds(row: Row, ty: str, first: bool) -> float:
    library = Library()
    if not first:
        Kernel(library, Row("unrelated", "sqrt(z)"), "f32").compile()
    return seconds(Kernel(library, row, ty).compile)


def in_new_process(measure: Callable[[], float]) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(measure).result()


def compile_time(options: Namespace) -> None:
    title = "Text to machine code: µs, with a cold kernel cache"
    table = Table(title, "row", ["first in its process", "after another kernel"])
    for row, ty in [*select(options.rows, options.types, totals=False), (FOUR_FUNCTIONS, "f32")]:
        measures = [partial(compile_seconds, row, ty, first) for first in (True, False)]
        times = [min(map(in_new_process, [measure] * options.rounds)) for measure in measures]
        table.row(f"{row.name} {ty}", [f"{time * 1e6:.0f}" for time in times])


def scalar(_: Namespace) -> None:
    lines = subprocess.check_output([TARGET / "release" / "scalar"], text=True).splitlines()
    table = Table(
        "The scalar library: ns an element", "row", ["ours", "peer", "theirs", "speed-up"]
    )
    for name, peer, ours, theirs in (line.split("\t") for line in lines):
        ratio = float(theirs) / float(ours)
        table.row(name, [f"{float(ours):.2f}", peer, f"{float(theirs):.2f}", f"{ratio:.2f}"])


def kernels(_: Namespace) -> None:
    lines = subprocess.check_output([TARGET / "release" / "kernels"], text=True).splitlines()
    rows = {name: list(map(float, times)) for name, *times in (line.split("\t") for line in lines)}
    (small, large), (whole, partial_group) = rows.pop("compile"), rows.pop("call")
    beside_c = {
        name: rows.pop(name) for name in list(rows) if name.endswith(("a cell", "a particle"))
    }
    columns = ["roundonce", "plain Rust", "AVX2 by hand", "speed-up on plain", "time over AVX2"]
    table = Table("Kernels on one thread: ns", "row", columns, width=19)
    for name, times in rows.items():
        ours, plain, by_hand = times
        ratios = [f"{plain / ours:.2f}x", f"{ours / by_hand:.2f}x"]
        table.row(name, [*(f"{time:.2f}" for time in times), *ratios])
    table = Table(
        "Kernels beside C, on one thread: ns", "row", ["roundonce", "C", "our time"], width=None
    )
    for name, (ours, theirs) in beside_c.items():
        table.row(name, [f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}x"])
    table = Table("Compiling and calling a kernel", "row", ["least time".rjust(15)], width=25)
    table.row("compile 1,000 operations", [f"{small / 1e6:.2f} ms"])
    table.row("compile 10,000 operations", [f"{large / 1e6:.2f} ms, {large / small:.1f}x"])
    table.row("launch 64 additions", [f"{whole:.0f} ns"])
    table.row("launch 1 addition", [f"{partial_group:.0f} ns"])


SECTIONS: dict[str, Callable[[Namespace], None]] = {
    "speed": speed,
    "reductions": partial(pinned, "reductions.py"),
    "programs": partial(on_one_thread, "programs.py"),
    "language": partial(on_one_thread, "language.py"),
    "products": partial(pinned, "products.py"),
    "models": partial(pinned, "models.py"),
    "python": partial(pinned, "calls.py"),
    "compile": compile_time,
    "merge": merge,
    "scalar": scalar,
    "bf16": storage,
    "math": elementary,
    "libm": libm,
    "kernels": kernels,
    "backends": backends,
    "fresh": fresh,
}
