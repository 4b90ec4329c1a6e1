"""The math section: f32 and f64 functions in the cache, beside SLEEF, core-math and pxfm."""

import math
import os
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from native import SCRATCH
from tables import Table

TIMES = ["roundonce", "SLEEF", "scalar", "core-math", "pxfm"]
RATIOS = ["over SLEEF", "over correct", "scalar time"]
HARD = ["cold in 10^6", "all cold", "core-math", "hardest", "core-math"]

Times = dict[str, list[float]]


def cell(number: float) -> str:
    return "-" if math.isnan(number) else f"{number:.2f}"


def mean(numbers: tuple[float, ...]) -> float:
    known = [number for number in numbers if not math.isnan(number)]
    return geometric_mean(known) if known else math.nan


def measure(ty: str, options: Namespace) -> Times:
    manifest = Path(__file__).with_name("math") / "Cargo.toml"
    command = ["cargo", "run", "--quiet", "--release", "--manifest-path", str(manifest)]
    command += ["--target-dir", str(SCRATCH / "math"), "--", ty, options.vectors]
    variables = os.environ | {"RUSTFLAGS": "-C target-cpu=native"}
    run = subprocess.run(
        command + options.functions, env=variables, text=True, stdout=subprocess.PIPE, check=False
    )
    if run.returncode:
        raise SystemExit(f"the {ty} math benchmark failed")
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {name: [float(text) for text in cells] for name, *cells in lines}


def ordinary(ty: str, rows: Times) -> None:
    table = Table(f"{ty} math in cache: ns an element", "function", TIMES + RATIOS)
    all_ratios = []
    for name, cells in rows.items():
        ours, sleef, scalar, core, pxfm = times = cells[: len(TIMES)]
        ratios = [sleef / ours, min(core, pxfm) / ours, scalar / core]
        all_ratios.append(ratios)
        table.row(name, [cell(number) for number in times + ratios])
    means = [cell(mean(column)) for column in zip(*all_ratios, strict=True)]
    table.row("geometric mean", ["-"] * len(TIMES) + means)


def hard(rows: Times) -> None:
    table = Table("f64 math on hard cases alone: ns an element", "function", HARD)
    all_times = []
    for name, cells in rows.items():
        share, *times = cells[len(TIMES) :]
        all_times.append(times)
        table.row(name, [f"{share * 1e6:.0f}", *map(cell, times)])
    means = [cell(mean(column)) for column in zip(*all_times, strict=True)]
    table.row("geometric mean", ["-", *means])


def elementary(options: Namespace) -> None:
    for ty in (ty for ty in ("f32", "f64") if ty in options.types):
        rows = measure(ty, options)
        ordinary(ty, rows)
        if ty == "f64":
            hard(rows)
