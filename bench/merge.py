"""The merge section: the command line on two checkpoints, against moving their bytes."""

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
from timing import Call, Table, seconds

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
        report(f"Merge: two checkpoints of {size:.1f} MB", times, peaks)
        diff(a, b, options.rounds, Path(folder, "diff-peaks"))
