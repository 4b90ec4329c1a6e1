"""The libm section: the C library under libm's names, beside glibc."""

import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from native import SCRATCH
from tables import Table

HERE = Path(__file__).parent


def libm(_: Namespace) -> None:
    prefix, program = SCRATCH / "libm-names", SCRATCH / "libm"
    install = HERE.parent / "crates" / "roundonce-capi" / "install"
    subprocess.run([install, "--libm-names", prefix], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cc", "-O2", HERE / "libm.c", "-ldl", "-o", program], check=True)
    output = subprocess.check_output([program, prefix / "lib" / "libroundonce.so"], text=True)
    rows = [line.split("\t") for line in output.splitlines()]

    columns = ["double", "glibc", "our time", "float", "glibc", "our time"]
    table = Table("A call from C: ns", "function", columns, width=None)
    ratios: tuple[list[float], list[float]] = ([], [])
    for pair in zip(rows[::2], rows[1::2], strict=True):
        cells = []
        for (_name, ours, theirs), column in zip(pair, ratios, strict=True):
            column.append(float(ours) / float(theirs))
            cells += [f"{float(ours):.1f}", f"{float(theirs):.1f}", f"{column[-1]:.2f}x"]
        table.row(pair[0][0], cells)
    double, single = (f"{geometric_mean(column):.2f}x" for column in ratios)
    table.row("geometric mean", ["-", "-", double, "-", "-", single])
