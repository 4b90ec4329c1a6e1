"""Estimates cycles an element of the NEON emitter's hot loops, and of LLVM's, with llvm-mca.

Nothing runs on ARM hardware: the figures come from LLVM's scheduling models, with every access in
the first-level cache and every branch predicted. Both compilers get the same lowered IR and the
ARMv8.0 baseline, and LLVM is tuned for the model in question.
"""

import argparse
import json
import re
import subprocess
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rows import horner

ROOT = Path(__file__).resolve().parent.parent
MODELS = ("neoverse-n1", "neoverse-v1", "neoverse-v2", "apple-m1")
SIZES = {"f64": 8, "f32": 4, "bf16": 2}
REGISTER_SIZES = {"q": 16, "d": 8, "x": 8, "s": 4, "w": 4, "h": 2, "b": 1}
ITERATIONS = 30

ARITHMETIC = {
    "multiply-add": ("mul_add(a, b, c)", "a b c"),
    "lerp": ("a + t*(b - a)", "a b t:float"),
    "horner": (horner(8), "x"),
}
MATH = {
    **{name: (f"{name}(x)", "x") for name in ("sin", "exp", "log", "tanh")},
    "swiglu": ("g/(1 + exp(-g))*u", "g u"),
    "gelu": ("0.5*x*(1 + erf(x*0.7071067811865476))", "x"),
    "haversine": (
        "12742.0*arcsin(sqrt(sin((v-u)*0.5)**2 + cos(u)*cos(v)*sin((b-a)*0.5)**2))",
        "a b u v",
    ),
}

BRANCH = re.compile(r"(b|b\.\w+|[ct]bn?z)\s.*?(\.L\w+)$")
STORE = re.compile(r"st(u?r|n?p)\s+([a-z])\d+,.*\[(\w+)")
# The registers that point to the frame.
OUR_FRAME, LLVM_FRAME = ("sp", "x19"), ("sp", "x29")


def output(command: list[str], text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass
class Listing:
    """Instructions, and the position of each label among them."""

    instructions: list[str]
    labels: dict[str, int]
    frame: tuple[str, ...]

    @staticmethod
    def parse(assembly: str, frame: tuple[str, ...]) -> "Listing":
        listing = Listing([], {}, frame)
        for line in (line.split("//")[0].strip() for line in assembly.splitlines()):
            if line.endswith(":"):
                listing.labels[line[:-1]] = len(listing.instructions)
            elif line and not line.startswith("."):
                listing.instructions.append(line)
        return listing

    def successors(self, position: int) -> list[int]:
        """Where control may go next. A call is to a rare case, so it leads nowhere."""
        instruction = self.instructions[position]
        if branch := BRANCH.match(instruction):
            return [self.labels[branch[2]]] + [position + 1] * (branch[1] != "b")
        return [] if instruction.split()[0] in ("ret", "bl", "brk") else [position + 1]

    def shortest_cycle(self, start: int) -> list[str]:
        before: dict[int, int] = {}
        queue = deque([start])
        while queue and start not in before:
            position = queue.popleft()
            for successor in self.successors(position):
                if successor not in before and successor < len(self.instructions):
                    before[successor] = position
                    queue.append(successor)
        if start not in before:
            return []
        cycle = [before[start]]
        while cycle[-1] != start:
            cycle.append(before[cycle[-1]])
        return [self.instructions[position] for position in reversed(cycle)]

    def hot_loop(self) -> list[str]:
        """Of the shortest ways from a store back to itself, the one that stores the most."""
        stores = (i for i, line in enumerate(self.instructions) if self.stored_bytes([line]))
        cycles = map(self.shortest_cycle, stores)
        # The loop that copies a partial group has no instruction on floats.
        computing = (cycle for cycle in cycles if any(line.startswith("f") for line in cycle))
        return max(computing, key=lambda cycle: (self.stored_bytes(cycle), -len(cycle)))

    def stored_bytes(self, instructions: list[str]) -> int:
        stores = (store for store in map(STORE.match, instructions) if store)
        outputs = (store for store in stores if store[3] not in self.frame)
        return sum(REGISTER_SIZES[store[2]] * (1 + store[1].endswith("p")) for store in outputs)


def cycles_an_element(listing: Listing, ty: str, model: str, mca: str) -> float:
    loop = listing.hot_loop()
    options = ["-mtriple=aarch64", f"-mcpu={model}", f"-iterations={ITERATIONS}", "-json"]
    report = json.loads(output([mca, *options], "\n".join(loop)))
    cycles: int = report["CodeRegions"][0]["SummaryView"]["TotalCycles"]
    return cycles / ITERATIONS / (listing.stored_bytes(loop) / SIZES[ty])


def main() -> None:
    workloads = ARITHMETIC | MATH
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca", help="version 19 or later")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--rows", nargs="+", default=workloads, choices=workloads)
    parser.add_argument("--types", nargs="+", default=SIZES, choices=SIZES)
    args = parser.parse_args()
    for target in (["roundonce-cli"], ["roundonce-llvm", "--example", "assembly"]):
        subprocess.run(["cargo", "build", "-q", "-p", *target], cwd=ROOT, check=True)
    built = ROOT / "target/debug"

    print("Estimated cycles an element: ours / LLVM's (ratio)\n")
    print("| workload | type |", " | ".join(args.models), "|")
    print("|---" * (2 + len(args.models)) + "|")
    for name in args.rows:
        expression, names = workloads[name]
        for ty in (ty for ty in args.types if ty != "f64" or name in ARITHMETIC):
            operands = [each if ":" in each else f"{each}:{ty}" for each in names.split()]
            command = [f"{built}/roundonce", "compile", expression, *operands, "--target=aarch64"]
            ours, ir = Listing.parse(output(command), OUR_FRAME), output([*command, "--emit=ir"])
            cells = []
            for model in args.models:
                # The features that the name implies would let LLVM go beyond the baseline.
                machine = ["aarch64-unknown-linux-gnu", model, "-sve,-fullfp16,-bf16,-sha3"]
                assembly = output([f"{built}/examples/assembly", *machine], ir)
                theirs = Listing.parse(assembly, LLVM_FRAME)
                a, b = (cycles_an_element(code, ty, model, args.mca) for code in (ours, theirs))
                cells.append(f"{a:.2f} / {b:.2f} ({a / b:.2f})")
            print(f"| {name} | {ty} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
