"""The speed section's measurements, and the file that gathers them from run to run."""

import json
from argparse import Namespace
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

from rows import ROWS

VERSION = 1
OURS, BASELINE, MEMORY = "roundonce", "numexpr", "memory"
SMALL = 16_384
ORDER = [(row.name, ty) for row in ROWS for ty in row.types]


@dataclass(frozen=True)
class Result:
    """One row, with all its contenders from the same turns."""

    row: str
    type: str
    size: int
    threads: int
    # Nanoseconds an element.
    ns: dict[str, float]
    # The share of results that each peer rounds wrongly, for small arrays only.
    wrong: dict[str, float]
    machine: str

    @property
    def key(self) -> tuple[str, str, int, int]:
        return self.row, self.type, self.size, self.threads

    @property
    def label(self) -> str:
        return f"{self.row} {self.type}"

    @property
    def fastest_peer(self) -> str:
        peers = (name for name in self.ns if name not in (OURS, MEMORY))
        return min(peers, key=self.ns.__getitem__, default="")

    def speedup(self, over: str | None = None) -> float | None:
        """The time of that contender, by default the fastest peer, over ours."""
        time = self.ns.get(over or self.fastest_peer)
        return time and time / self.ns[OURS]


def sizes(options: Namespace) -> list[int]:
    named = {"large": 1 << options.size, "small": SMALL}
    return list(dict.fromkeys(named[name] for name in options.arrays))


def load(path: Path) -> list[Result]:
    if not path.exists():
        return []
    try:
        saved = json.loads(path.read_text())
        if saved["version"] == VERSION:
            return [Result(**fields) for fields in saved["results"]]
    except (ValueError, KeyError, TypeError):
        pass
    raise SystemExit(f"{path} is not a results file of version {VERSION}")


def merge(path: Path, new: Result) -> None:
    """Replaces any earlier measurement of the row. Keeping the best would favour luck."""
    kept = [result for result in load(path) if result.key != new.key]
    saved = {"version": VERSION, "results": [asdict(result) for result in [*kept, new]]}
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_text(json.dumps(saved, indent=1))
    unfinished.replace(path)


def table(results: list[Result], size: int, threads: int) -> list[Result]:
    by_key = {result.key: result for result in results}
    return [by_key[key] for row in ORDER if (key := (*row, size, threads)) in by_key]


def summary(rows: list[Result], over: str | None = None) -> tuple[float, float, str] | None:
    """The geometric mean of the speed-ups, the least of them, and its row."""
    known = [(speedup, row.label) for row in rows if (speedup := row.speedup(over))]
    return (geometric_mean(speedup for speedup, _ in known), *min(known)) if known else None


def percent(share: float) -> str:
    return "<1" if 0 < share < 0.01 else f"{share * 100:.0f}"
