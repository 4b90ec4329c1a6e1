"""Measures the speed section's rows, in a process that `sections.pinned` has set up for them."""

import json
import sys
from argparse import Namespace
from functools import partial
from itertools import repeat
from pathlib import Path

import results
from accuracy import check, wrong_shares
from jobs import Job, make_job, ours
from native import Library
from peers import PEERS, prepare
from results import BASELINE, MEMORY, OURS, SMALL, Result
from rows import select
from timing import Call, fastest

# One call on a small array is too short to time.
SMALL_CALLS = 50


def repeated(call: Call) -> None:
    for _ in repeat(None, SMALL_CALLS):
        call()


def measure(job: Job, options: Namespace, library: Library) -> Result:
    size = job.out.size
    contenders = {OURS: ours(job)} | prepare(options.peers, job)
    check(contenders, job)
    calls: dict[str, Call] = dict(contenders)
    if size == SMALL:
        calls = {name: partial(repeated, call) for name, call in calls.items()}
    elif not job.row.total and library.stream(buffers := job.buffers(), job.threads):
        calls[MEMORY] = partial(library.stream, buffers, job.threads)
    times = fastest(calls, options.rounds, may_drop=PEERS.keys() - {BASELINE})
    elements = size * SMALL_CALLS if size == SMALL else size
    ns = {name: time * 1e9 / elements for name, time in times.items()}
    wrong = wrong_shares(contenders, job) if size == SMALL else {}
    return Result(job.row.name, job.ty, size, job.threads, ns, wrong, options.machine)


def main(options: Namespace, threads: int) -> None:
    library = Library()
    for size in results.sizes(options):
        for row, ty in select(options.rows, options.types):
            result = measure(make_job(row, ty, size, threads), options, library)
            results.merge(Path(options.results), result)
            times = ", ".join(f"{name} {time:.3g}" for name, time in result.ns.items())
            print(f"{result.label}, {size} on {threads}: {times}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(Namespace(**json.loads(sys.argv[1])), int(sys.argv[2]))
