"""The math section: f32 functions in the cache, beside SLEEF, core-math and pxfm."""

import math
import os
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from native import SCRATCH
from timing import Table

TIMES = ["roundonce", "SLEEF", "scalar", "core-math", "pxfm"]
RATIOS = ["over SLEEF", "over correct", "scalar time"]


def cell(number: float) -> str:
    return "-" if math.isnan(number) else f"{number:.2f}"


def elementary(_: Namespace) -> None:
    manifest = Path(__file__).with_name("math") / "Cargo.toml"
    command = ["cargo", "run", "--quiet", "--release", "--manifest-path", str(manifest)]
    command += ["--target-dir", str(SCRATCH / "math")]
    variables = os.environ | {"RUSTFLAGS": "-C target-cpu=native"}
    output = subprocess.check_output(command, env=variables, text=True)
    table = Table("f32 math in cache: ns an element", "function", TIMES + RATIOS)
    all_ratios = []
    for name, *cells in (line.split("\t") for line in output.splitlines()):
        ours, sleef, scalar, core, pxfm = times = [float(text) for text in cells]
        ratios = [sleef / ours, min(core, pxfm) / ours, scalar / core]
        all_ratios.append(ratios)
        table.row(name, [cell(number) for number in times + ratios])
    columns = zip(*all_ratios, strict=True)
    means = [geometric_mean([r for r in column if not math.isnan(r)]) for column in columns]
    table.row("geometric mean", ["-"] * len(TIMES) + [cell(mean) for mean in means])
