"""The bf16 section: slice fma on storage types, in a default build and in a native one."""

import os
import subprocess
from argparse import Namespace
from pathlib import Path

from native import SCRATCH
from tables import Table

BUILDS = {"default": "", "native": "-C target-cpu=native"}


def storage(_: Namespace) -> None:
    manifest = Path(__file__).parent.parent / "crates" / "roundonce-core" / "Cargo.toml"
    columns = ["roundonce", "half a*b + c", "half mul_add", "speed-up"]
    table = Table("bf16 slice fma in cache: ns an element", "build, data", columns)
    for build, flags in BUILDS.items():
        command = ["cargo", "run", "--quiet", "--release", "--example", "bf16_speed"]
        command += ["--manifest-path", str(manifest), "--target-dir", str(SCRATCH / build)]
        output = subprocess.check_output(command, env=os.environ | {"RUSTFLAGS": flags}, text=True)
        for data, *cells in (line.split("\t") for line in output.splitlines()):
            ours, *theirs = times = [float(cell) for cell in cells]
            ratio = f"{min(theirs) / ours:.2f}x"
            table.row(f"{build}, {data}", [*(f"{time:.3f}" for time in times), ratio])
