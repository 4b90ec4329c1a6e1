"""What Python adds to a call, in a process that `sections.pinned` has set up."""

import importlib
import json
import subprocess
import sys
import timeit
from argparse import Namespace
from functools import partial

import numpy as np
import roundonce
from jobs import make_job, ours
from native import Kernel, Library
from rows import select
from tables import Table, on_threads
from timing import Call, fastest

CALLS = 2000


def short_calls(rounds: int) -> None:
    arrays = {name: np.ones(1000, "f4") for name in "abc"}
    scope = {
        "kernel": roundonce.compile("a*b + c"),
        "roundonce": roundonce,
        "drop_in": importlib.import_module("roundonce.numexpr"),
        "numexpr": importlib.import_module("numexpr"),
        "arrays": arrays,
    }
    statements = {
        "compiled kernel": "kernel(a, b, c)",
        "evaluate": "roundonce.evaluate('a*b + c')",
        "roundonce.fma": "roundonce.fma(a, b, c)",
        "roundonce.numexpr": "drop_in.evaluate('a*b + c')",
        "numpy": "a*b + c",
        "numexpr": "numexpr.evaluate('a*b + c')",
    }
    # The set-up makes the arrays local variables of the function that is timed.
    timers = {
        name: partial(timeit.Timer(text, "a, b, c = arrays.values()", globals=scope).timeit, CALLS)
        for name, text in statements.items()
    }
    times = fastest(timers, rounds)
    table = Table("`a*b + c` on 1,000 f32 into a new array", "call", ["µs", "speed-up on numexpr"])
    for name, time in times.items():
        table.row(name, [f"{time / CALLS * 1e6:.2f}", f"{times['numexpr'] / time:.1f}x"])


def long_calls(options: Namespace, threads: int) -> None:
    title = f"2^{options.size} f32, {on_threads(threads)}: ns an element"
    table, library = Table(title, "row", ["Python", "Rust", "time over Rust"]), Library()
    for row, ty in select(options.rows, ["f32"], totals=False):
        job = make_job(row, ty, 1 << options.size, threads)
        in_rust = Kernel(library, row, ty, threads)
        in_rust.compile()
        calls: dict[str, Call] = {"Python": ours(job), "Rust": partial(in_rust.run, job.buffers())}
        python, rust = (
            time * 1e9 / job.out.size for time in fastest(calls, options.rounds).values()
        )
        table.row(row.name, [f"{python:.3f}", f"{rust:.3f}", f"{python / rust:.2f}x"])


def import_time(rounds: int) -> None:
    code = "import numpy, time; t = time.time(); import roundonce; print(time.time() - t)"
    least = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(rounds))
    table = Table("Importing, after NumPy", "statement", ["ms"])
    table.row("`import roundonce`", [f"{least * 1e3:.1f}"])


def main(options: Namespace, threads: int) -> None:
    if threads == options.threads[0]:
        short_calls(options.rounds)
        import_time(options.rounds)
    long_calls(options, threads)


if __name__ == "__main__":
    main(Namespace(**json.loads(sys.argv[1])), int(sys.argv[2]))
