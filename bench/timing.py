"""Interleaved timing, and the tables that report it."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence

Call = Callable[[], object]

# Long enough for the last contender's workers to stop spinning and give up their cores.
SETTLE_SECONDS = 0.01
# A call this long owes nothing to the state in which it finds threads and caches.
LONG_SECONDS = 0.1
# No luck makes up for being this many times slower than another.
HOPELESS = 2.5


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def fastest(
    calls: Mapping[str, Call], rounds: int, may_drop: Collection[str] = ()
) -> dict[str, float]:
    """The least time of each call. They take turns, so a busy moment harms them alike.

    Of those in `may_drop`, any that is far behind the best of them stops after two turns.
    """
    least = dict.fromkeys(calls, math.inf)
    for turn in range(rounds):
        best = min((least[name] for name in may_drop if name in least), default=math.inf)
        for name, call in calls.items():
            if turn >= 2 and name in may_drop and least[name] > HOPELESS * best:
                continue
            time.sleep(SETTLE_SECONDS)
            least[name] = min(least[name], seconds(call))
            if least[name] < LONG_SECONDS:
                # The second call finds its threads awake, and the cache as it leaves it.
                least[name] = min(least[name], seconds(call))
    return least


class Table:
    """A Markdown table, printed as its rows are measured. With no `width` it is not padded."""

    def __init__(
        self, title: str, label: str, columns: Sequence[str], width: int | None = 18
    ) -> None:
        self.widths = [width or 0] + [max(len(column), 6) if width else 0 for column in columns]
        print(f"\n{title}\n")
        self.row(label, columns)
        self.row("-" * (width or 2), ["-:".rjust(each, "-") for each in self.widths[1:]])

    def row(self, label: str, cells: Sequence[str]) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True)]
        print("|", " | ".join([label.ljust(self.widths[0]), *padded]), "|", flush=True)
