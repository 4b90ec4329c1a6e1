"""The merge section: the command line on two checkpoints, against moving their bytes."""

import math
import os
import shutil
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from native import SCRATCH, TARGET
from tables import Table
from timing import Call, seconds

MODELS = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct")
OURS = "roundonce"
# Fits in the second-level cache, and makes system calls few.
BLOCK = 1 << 18


def cached(model: str) -> str:
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
    hub = Path(os.environ.get("HF_HUB_CACHE", home / "hub"))
    for path in hub.glob(f"models--{model.replace('/', '--')}/snapshots/*/model.safetensors"):
        return str(path)
    raise SystemExit(f"run `hf download {model} model.safetensors` first, or pass --models")


def files_of(checkpoint: str) -> list[Path]:
    path = Path(checkpoint)
    if not path.exists():
        raise SystemExit(f"{path} does not exist")
    return sorted(path.glob("*.safetensors")) if path.is_dir() else [path]


def read_and_copy(copied: Sequence[Path], read: Sequence[Path], output: Path, sync: bool) -> None:
    block = memoryview(bytearray(BLOCK))
    with output.open("wb") as sink:
        for path, keep in [(path, True) for path in copied] + [(path, False) for path in read]:
            with path.open("rb", buffering=0) as source:
                while length := source.readinto(block):
                    if keep:
                        sink.write(block[:length])
        sink.flush()
        if sync:
            os.fsync(sink.fileno())


def read_all(paths: Sequence[Path]) -> None:
    block = memoryview(bytearray(BLOCK))
    for path in paths:
        with path.open("rb", buffering=0) as source:
            while source.readinto(block):
                pass


def measured(arguments: Sequence[str], peaks: Path, statuses: Sequence[int] = (0,)) -> None:
    """Runs the command, and appends its peak memory to `peaks`."""
    command = ["time", "--quiet", "--format=%M", "--append", f"--output={peaks}"]
    command += [str(TARGET / "release" / "roundonce"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        raise SystemExit(done.stderr)


def report(title: str, times: dict[str, list[float]], peaks: Path) -> None:
    peak = max(map(int, peaks.read_text().split())) / 1024
    columns = ["least ms", "most ms", "our time over it", "peak MiB"]
    table = Table(title, "job", columns, width=27)
    for name, samples in times.items():
        ratio = f"{min(times[OURS]) / min(samples):.2f}x"
        rest = ["-", f"{peak:.1f}"] if name == OURS else [ratio, "-"]
        table.row(name, [f"{min(samples) * 1e3:.1f}", f"{max(samples) * 1e3:.1f}", *rest])


def diff(a: str, b: str, rounds: int, peaks: Path) -> None:
    sides = [files_of(a), files_of(b)]
    with ThreadPoolExecutor(2) as pool:
        calls: dict[str, Call] = {
            OURS: partial(measured, ["diff", a, b], peaks, statuses=(0, 1)),
            "read both": partial(read_all, sides[0] + sides[1]),
            "read both, on two threads": lambda: list(pool.map(read_all, sides)),
        }
        turns = [{name: seconds(call) for name, call in calls.items()} for _ in range(rounds)]
    times = {name: [turn[name] for turn in turns] for name in calls}
    report("Diff: the same two checkpoints", times, peaks)


def methods(a: str, b: str, rounds: int, folder: Path) -> None:
    """Each other job on checkpoints, beside the linear merge of as many."""
    codes, third, output = (str(folder / f"{it}.safetensors") for it in ("codes", "third", "out"))
    peaks = folder / "method-peaks"
    measured(["quantize", "fp8", a, "-o", codes], peaks)
    measured(
        [
            "eval",
            "a + (b - a)*random_normal(name_hash, element_index, dtype=bf16)",
            f"a={a}",
            f"b={b}",
            "-o",
            third,
        ],
        peaks,
    )
    two, three = [f"a={a}", f"b={b}"], [f"a={a}", f"b={b}", f"c={third}"]
    groups = [
        {
            "linear merge of two": ["eval", "lerp(a, b, t)", *two, "t=0.3"],
            "weights by layer": ["eval", "lerp(a, b, layer/(layers - 1))", *two],
            "SLERP": ["merge", "slerp", a, b, "-t", "0.3"],
            "quantise to FP8": ["quantize", "fp8", a],
            "quantise to int8": ["quantize", "int8", a],
            "FP8 back to bf16": ["dequantize", codes],
        },
        {
            "linear merge of three": ["eval", "a + 0.5*(b - a) + 0.5*(c - a)", *three],
            **{
                it: ["merge", it, a, b, third, "--density", "0.5"]
                for it in ("ties", "dare-ties", "dare-linear")
            },
        },
    ]
    table = Table(
        "Other jobs on the same checkpoints",
        "job",
        ["least ms", "over linear", "peak MiB"],
        width=27,
    )
    for jobs in groups:
        least, peak = dict.fromkeys(jobs, math.inf), dict.fromkeys(jobs, 0)
        for name in [*jobs] * rounds:
            least[name] = min(
                least[name], seconds(partial(measured, [*jobs[name], "-o", output], peaks))
            )
            peak[name] = max(peak[name], int(peaks.read_text().split()[-1]))
            os.unlink(output)
            os.sync()
        for name, time in least.items():
            table.row(
                name,
                [
                    f"{time * 1e3:.0f}",
                    f"{time / next(iter(least.values())):.2f}x",
                    f"{peak[name] / 1024:.1f}",
                ],
            )


def merge(options: Namespace) -> None:
    a, b = options.models or map(cached, MODELS)
    # A child of this process would start out with our own peak memory as its record.
    if shutil.which("time") is None:
        raise SystemExit("the merge section needs GNU time, to measure memory")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        output, peaks = Path(folder, "merged.safetensors"), Path(folder, "peaks")
        operands = [f"a={a}", f"b={b}", "t=0.3", "-o", str(output)]
        copy = partial(read_and_copy, files_of(a), files_of(b), output)
        calls: dict[str, Call] = {
            OURS: partial(measured, ["eval", "lerp(a, b, t)", *operands], peaks),
            "fma(t, b - a, a)": partial(measured, ["eval", "fma(t, b - a, a)", *operands], peaks),
            "read both, copy one to disk": partial(copy, sync=True),
            "the same without fsync": partial(copy, sync=False),
        }
        times: dict[str, list[float]] = {name: [] for name in calls}
        for _ in range(options.rounds):
            for name, call in calls.items():
                times[name].append(seconds(call))
                output.unlink()
                os.sync()
        size = sum(path.stat().st_size for path in files_of(a)) / 1e6
        report(f"Merge: two checkpoints of {size:.0f} MB", times, peaks)
        diff(a, b, options.rounds, Path(folder, "diff-peaks"))
        methods(a, b, options.rounds, Path(folder))
