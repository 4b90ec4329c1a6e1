"""Interleaved timing, and the tables that report it."""

import time
from collections.abc import Callable, Mapping, Sequence

Call = Callable[[], object]

# Long enough for the last contender's workers to stop spinning and give up their cores.
SETTLE_SECONDS = 0.01


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def fastest(calls: Mapping[str, Call], rounds: int) -> dict[str, float]:
    """The least time of each call. They take turns, so a busy moment harms them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(SETTLE_SECONDS)
            # The second call finds its threads awake, and the cache as it leaves it.
            times[name] += [seconds(call), seconds(call)]
    return {name: min(samples) for name, samples in times.items()}


class Table:
    """A Markdown table, printed as its rows are measured."""

    def __init__(self, title: str, label: str, columns: Sequence[str], width: int = 18) -> None:
        self.widths = [width] + [max(len(column), 6) for column in columns]
        print(f"\n{title}\n")
        self.row(label, columns)
        self.row("-" * width, [":".rjust(each, "-") for each in self.widths[1:]])

    def row(self, label: str, cells: Sequence[str]) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True)]
        print("|", " | ".join([label.ljust(self.widths[0]), *padded]), "|", flush=True)
