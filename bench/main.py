"""Measures roundonce beside its peers, in one run, and prints the ratios."""

import argparse
import os
import platform
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import results
from chart import draw
from native import SCRATCH
from peers import PEERS
from rows import ROWS, TYPES
from sections import SECTIONS
from tables import JOURNAL, write_to_manual


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)

    def some_of(flag: str, names: Iterable[str], nargs: str = "+", note: str = "") -> None:
        choices = list(names)
        text = f"any of {', '.join(choices)} (default: all{note})"
        parser.add_argument(
            flag, nargs=nargs, choices=choices, default=choices, metavar="NAME", help=text
        )

    some_of("--sections", SECTIONS)
    some_of("--rows", (row.name for row in ROWS), nargs="*", note="; the flag alone means none")
    some_of("--types", TYPES)
    some_of("--peers", PEERS, nargs="*", note="; the flag alone means none")
    some_of("--arrays", ("large", "small"), note="; for speed, 2^N and 16,384 elements")
    add = parser.add_argument
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="default: 1 2")
    add("--size", type=positive, default=24, metavar="N", help="2^N elements (default: 24)")
    add("--rounds", type=positive, default=7, metavar="N", help="turns for each (default: 7)")
    add("--models", nargs=2, metavar=("A", "B"), help="two checkpoints (default: SmolLM2)")
    add("--functions", nargs="+", default=[], metavar="NAME", help="for math (default: all)")
    add("--vectors", default="", metavar="FOLDER", help="vector files with hard cases, for math")
    saved = str(SCRATCH / "speed.json")
    add("--results", default=saved, metavar="PATH", help=f"for speed (default: {saved})")
    add("--chart", metavar="PATH", help="then draw those results as an SVG")
    add("--write", action="store_true", help="put each section's tables into the manual")
    options = parser.parse_args()
    # The speed section reports from its saved rows, so its tables are whole whichever were measured.
    narrowing = ["types", "peers", "arrays", "threads", "size", "models", "functions"]
    narrowing += [] if options.sections == ["speed"] else ["rows"]
    for name in narrowing if options.write else []:
        if getattr(options, name) != parser.get_default(name):
            parser.error(f"--write needs whole tables, so it cannot go with --{name}")
    return options


def describe(options: argparse.Namespace) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    huge = pages.exists() and "[never]" not in pages.read_text()
    text = (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} processors,"
        f" huge pages {'on' if huge else 'off'}, load {os.getloadavg()[0]:.1f}"
    )
    if {"speed", "reductions"} & set(options.sections) and options.peers:
        packages = dict.fromkeys(PEERS[name].package for name in options.peers)
        try:
            text += "\n" + ", ".join(f"{name} {metadata.version(name)}" for name in packages)
        except metadata.PackageNotFoundError as missing:
            raise SystemExit(f"{missing.name} is not installed; --peers chooses others") from None
    return text


def main() -> None:
    options = parse()
    options.machine = describe(options)
    print(options.machine, flush=True)
    for name in options.sections:
        with tempfile.NamedTemporaryFile() as journal:
            os.environ[JOURNAL] = journal.name
            SECTIONS[name](options)
            if options.write:
                write_to_manual(Path(journal.name))
    if options.chart:
        draw(results.load(Path(options.results)), 1 << options.size, Path(options.chart))


if __name__ == "__main__":
    main()
