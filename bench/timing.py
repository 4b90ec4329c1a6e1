"""Interleaved timing."""

import math
import time
from collections.abc import Callable, Collection, Mapping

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
