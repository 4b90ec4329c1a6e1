"""The fresh section: each call as people type it, into new memory from the default allocator."""

import importlib
from argparse import Namespace
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import roundonce
from jobs import DTYPES
from peers import PEERS, numexpr_text
from results import BASELINE, OURS
from rows import Row, select
from tables import Table
from timing import fastest

# Results of this size come from the system afresh or from the heap, as `malloc` sees fit.
MEDIUM = 1 << 18


def speedup(row: Row, ty: str, size: int, threads: int, rounds: int) -> float:
    library, random = importlib.import_module(BASELINE), np.random.default_rng(0)
    library.set_num_threads(threads)
    arrays: dict[str, Any] = {
        name: np.resize(random.uniform(*row.span, MEDIUM).astype(DTYPES[ty]), size)
        for name in row.arrays
    }
    text, values = numexpr_text(row, DTYPES[ty], arrays)
    calls = {
        OURS: partial(roundonce.evaluate, row.expression, arrays | row.numbers, threads=threads),
        BASELINE: partial(library.evaluate, text, values),
    }
    times = fastest(calls, rounds)
    return times[BASELINE] / times[OURS]


def fresh(options: Namespace) -> None:
    settings = [(size, count) for size in (1 << options.size, MEDIUM) for count in options.threads]
    columns = [f"2^{size.bit_length() - 1} on {threads}" for size, threads in settings]
    table = Table(f"Into new arrays: speed-up over {BASELINE}", "row", columns)
    rows = []
    for row, ty in select(options.rows, options.types):
        if not {ty, row.name} & set(PEERS[BASELINE].lacks):
            rows.append([speedup(row, ty, *setting, options.rounds) for setting in settings])
            table.row(f"{row.name} {ty}", [f"{ratio:.2f}" for ratio in rows[-1]])
    if rows:
        by_setting = list(zip(*rows, strict=True))
        table.row("geometric mean", [f"{geometric_mean(each):.2f}" for each in by_setting])
        table.row("worst", [f"{min(each):.2f}" for each in by_setting])
