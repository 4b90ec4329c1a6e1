"""Stencils and statistics beside the tools that a scientist would use, on one thread."""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import roundonce
from reductions import RMS_NORM, SOFTMAX
from tables import Table
from timing import fastest, seconds

#: A sample repeats a call for about this many seconds.
SAMPLE = 0.005
INSIDE = (
    "u[1:-1, 1:-1] + k*(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4*u[1:-1, 1:-1])"
)
PERIODIC = "u + k*(roll(u, -1, 0) + roll(u, 1, 0) + roll(u, -1, 1) + roll(u, 1, 1) - 4*u)"


class Race(NamedTuple):
    name: str
    ours: Callable[[], Any]
    peer: str
    theirs: Callable[[], Any]


def ours(text: str, *args: Any, **keywords: Any) -> Callable[[], Any]:
    return partial(roundonce.compile(text, threads=1), *args, **keywords)


def normal(*shape: int, dtype: str = "f8") -> Any:
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def heat_inside(u: Any, k: float, out: Any) -> Any:
    for i in range(u.shape[0] - 2):
        for j in range(u.shape[1] - 2):
            around = u[i + 2, j + 1] + u[i, j + 1] + u[i + 1, j + 2] + u[i + 1, j]
            out[i, j] = u[i + 1, j + 1] + k * (around - 4 * u[i + 1, j + 1])
    return out


def heat_periodic(u: Any, k: float, out: Any) -> Any:
    """The ends of a row are set apart, so that the loop between them vectorises."""
    rows, columns = u.shape
    for i in range(rows):
        below, above, row, to = u[(i + 1) % rows], u[i - 1], u[i], out[i]
        for j in range(columns - 2):
            around = below[j + 1] + above[j + 1] + row[j + 2] + row[j]
            to[j + 1] = row[j + 1] + k * (around - 4 * row[j + 1])
        for j in (0, columns - 1):
            around = below[j] + above[j] + row[(j + 1) % columns] + row[j - 1]
            to[j] = row[j] + k * (around - 4 * row[j])
    return out


def views() -> Iterator[Race]:
    numba, torch = map(importlib.import_module, ("numba", "torch"))
    for name, text, loop, rim in (
        ("by slices", INSIDE, heat_inside, 2),
        ("by roll", PERIODIC, heat_periodic, 0),
    ):
        for n in 1000, 256:
            u, out = normal(n, n), np.empty((n - rim, n - rim))
            theirs = partial(numba.njit(loop), u, 0.1, out)
            yield Race(f"heat step {name}, {n} x {n}", ours(text, u, 0.1, out=out), "numba", theirs)
    a = normal(2000, 2000)
    yield Race("A + A.T, 2000 x 2000", ours("a + a.T", a), "numpy", partial(np.add, a, a.T))
    t = torch.ones(16), torch.ones(16)
    yield Race("a + b on 16 f32 tensors", ours("a + b", *t), "torch", partial(torch.add, *t))


def layers() -> Iterator[Race]:
    torch = importlib.import_module("torch")
    a = normal(4096, 128, dtype="f4")
    theirs = partial(torch.softmax, torch.from_numpy(a), -1)
    yield Race("softmax, 4096 x 128 f32", ours(SOFTMAX, a), "torch", theirs)
    for rows in 128, 1:
        a, w = normal(rows, 576, dtype="f4"), normal(576, dtype="f4")
        theirs = partial(torch.rms_norm, torch.from_numpy(a), [576], torch.from_numpy(w), 1e-6)
        yield Race(f"RMSNorm, {rows} x 576 f32", ours(RMS_NORM, a, w), "torch", theirs)


def statistics() -> Iterator[Race]:
    yield from layers()
    for shape, axis in ((300_000, 3), 1), ((12, 200_000), 0), ((1400, 1400), 0), ((1400, 1400), 1):
        a, name = normal(*shape), f"sum over axis {axis} of {shape[0]:,} x {shape[1]:,}"
        yield Race(name, ours(f"sum(a, {axis})", a), "numpy", partial(np.sum, a, axis))
    a, b = normal(2, 1000)
    yield Race("sum of 1,000", ours("sum(a)", a), "numpy", partial(np.sum, a))
    yield Race("dot of 1,000", ours("dot(a, b)", a, b), "numpy", partial(np.dot, a, b))

    random, count = np.random.default_rng(1), 4_000_000
    a = normal(count)
    wide, holed = a * 10 ** random.uniform(-130, 130, count), np.where(a > 1.3, np.nan, a)
    yield Race("sum of 4 million over 260 decades", ours("sum(a)", wide), "numpy", wide.sum)
    for name, given in ("std", a), ("nanmean", holed), ("cumsum", a):
        yield Race(
            f"{name} of 4 million",
            ours(f"{name}(a)", given),
            "numpy",
            partial(getattr(np, name), given),
        )
    for groups in 1000, 1_000_000:
        g = random.integers(0, groups, count)
        theirs = partial(np.bincount, g, a, groups)
        yield Race(
            f"4 million in {groups:,} groups",
            ours("segment_sum(a, g, n)", a, g, groups),
            "bincount",
            theirs,
        )
    sparse = importlib.import_module("scipy.sparse")
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(700, 700))
    matrix, x = sparse.kronsum(line, line).tocsr(), normal(700 * 700)
    entries = matrix.tocoo()
    product = ours(
        "segment_sum(a * x[columns], rows, n)", entries.data, x, entries.col, entries.row, x.size
    )
    yield Race("five-point sparse product, 490,000 rows", product, "scipy", partial(matrix.dot, x))


def repeat(call: Callable[[], Any], times: int) -> None:
    for _ in range(times):
        call()


def run(title: str, races: Iterator[Race], rounds: int) -> None:
    table = Table(title, "work", ["ours, µs", "peer".rjust(14), "theirs, µs", "our time"], width=40)
    for race in races:
        found, expected = np.asarray(race.ours()).copy(), np.asarray(race.theirs())
        found, expected = (
            it if it.dtype.kind == "c" else it.astype("f8") for it in (found, expected)
        )
        if not np.allclose(found, expected, 1e-4, 1e-5 * np.abs(expected).max()):
            raise SystemExit(f"roundonce and {race.peer} disagree on {race.name}")
        times = 1 + int(SAMPLE / min(seconds(race.theirs) for _ in range(3)))
        calls = {name: partial(repeat, getattr(race, name), times) for name in ("ours", "theirs")}
        own, other = (time / times * 1e6 for time in fastest(calls, rounds).values())
        table.row(race.name, [f"{own:.2f}", race.peer, f"{other:.2f}", f"{own / other:.2f}x"])


if __name__ == "__main__":
    rounds = Namespace(**json.loads(sys.argv[1])).rounds
    run("Views, on one thread", views(), rounds)
    run("Statistics, on one thread, in f64 unless stated", statistics(), rounds)
