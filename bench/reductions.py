"""The tables of the reductions section, in a process that `sections.pinned` has set up for them."""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from merge import MODELS, cached, files_of
from native import Buffers, Kernel, Library
from peers import PEERS, Evaluate, Job, torch_for
from rows import NARROW, Row
from speed import DTYPES, EPSILON, OURS, make_job
from timing import Table, fastest

TOTALS = [Row("sum", "sum(a)"), Row("dot", "dot(a, b)")]
SOFTMAX = "p = exp(a - max(a, -1, keepdims=True)); p / sum(p, -1, keepdims=True)"
RMS_NORM = "a * rsqrt(mean(a*a, -1, keepdims=True) + 1e-6) * w"
LAYERS = [Row("softmax", SOFTMAX, ("f32", "bf16")), Row("RMSNorm", RMS_NORM, ("f32", "bf16"))]
STORED = {"F64": "f64", "F32": "f32", "F16": "f16", "BF16": "bf16"}


def typed(rows: list[Row], options: Namespace) -> list[tuple[Row, str]]:
    return [(row, ty) for row in rows for ty in row.types if ty in options.types]


def fill_normal(job: Job) -> None:
    random = np.random.default_rng(0)
    for array in job.inputs.values():
        array[:] = random.standard_normal(array.size)


def tensors(checkpoint: str) -> Iterator[Any]:
    """Its floats. The last name comes first, so that a large embedding is not all there is."""
    for path in files_of(checkpoint):
        file = np.memmap(path, np.uint8, "r")
        start = 8 + int.from_bytes(file[:8].tobytes(), "little")
        for _, entry in sorted(json.loads(file[8:start].tobytes()).items(), reverse=True):
            if entry.get("dtype") in STORED:
                first, last = entry["data_offsets"]
                yield file[start + first : start + last].view(DTYPES[STORED[entry["dtype"]]])


def fill_weights(job: Job, models: list[str]) -> None:
    for array, model in zip(job.inputs.values(), models, strict=False):
        filled = 0
        for tensor in tensors(model):
            part = tensor[: array.size - filled]
            array[filled : filled + part.size] = part
            filled += part.size
        if filled < array.size:
            raise SystemExit(f"{model} has only {filled} floats; lower --size")


def fill_whole_range(job: Job) -> None:
    """Finite bit patterns, whose second half cancels the first but for a total of 1."""
    random = np.random.default_rng(0)
    for array in job.inputs.values():
        half, unsigned = array.size // 2, f"u{array.itemsize}"
        infinity = int(np.array(np.inf, array.dtype).view(unsigned))
        array.view(unsigned)[:half] = random.integers(0, infinity, half)
        array[:half] *= random.choice([-1, 1], half).astype(array.dtype)
        array[half:] = -array[:half] if array is job.inputs["a"] else array[:half]
        array[0], array[half] = 1, 0


def ours(library: Library, job: Job, columns: int, compute: str = "") -> Evaluate:
    addresses = [array.ctypes.data for array in job.inputs.values()]
    buffers = Buffers.at(addresses, job.out.ctypes.data, job.out.nbytes)
    kernel = Kernel(library, job.row, job.ty, job.threads, compute=compute)
    kernel.compile()

    def evaluate() -> Any:
        kernel.reduce(buffers, columns)
        return job.out if job.row in LAYERS else job.out[0]

    return evaluate


def numpy_total(job: Job) -> Evaluate:
    return partial(getattr(np, job.row.name), *job.inputs.values())


def numba_total(job: Job) -> Evaluate:
    numba, real = importlib.import_module("numba"), job.out.dtype.type
    multiplies = job.row.name == "dot"

    def loop(a: Any, b: Any) -> Any:
        total = real(0)
        for i in numba.prange(a.size):
            total += a[i] * b[i] if multiplies else a[i]
        return total

    compiled = numba.njit(parallel=job.threads > 1, fastmath=True)(loop)
    return partial(compiled, job.inputs["a"], job.inputs.get("b", job.inputs["a"]))


def jax_total(job: Job) -> Evaluate:
    jax, jnp = importlib.import_module("jax"), importlib.import_module("jax.numpy")
    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(getattr(jnp, job.row.name))
    inputs = [jax.device_put(array) for array in job.inputs.values()]
    return lambda: compiled(*inputs).block_until_ready()


def torch_total(job: Job) -> Evaluate:
    torch, wrap = torch_for(job)
    return partial(getattr(torch, job.row.name), *map(wrap, job.inputs.values()))


def compiled_total(job: Job) -> Evaluate:
    torch, wrap = torch_for(job)
    torch.compiler.reset()
    body = (lambda a, b: (a * b).sum()) if job.row.name == "dot" else (lambda a: a.sum())
    compiled = torch.compile(body, fullgraph=True, dynamic=False)
    return partial(compiled, *map(wrap, job.inputs.values()))


# numexpr sums on one thread, and several times slower than any of these.
TOTAL_PEERS: dict[str, Callable[[Job], Evaluate]] = {
    "numpy": numpy_total,
    "numba": numba_total,
    "jax": jax_total,
    "torch": torch_total,
    "torch.compile": compiled_total,
}


def check_totals(calls: dict[str, Evaluate], job: Job) -> None:
    """Stops unless each does the job. The peers' errors are large, and so is their tolerance."""
    terms = np.prod([array.astype(float) for array in job.inputs.values()], axis=0)
    expected, norm = terms.sum(), np.linalg.norm(terms)
    for name, call in calls.items():
        share = 64 * EPSILON["f64"] + EPSILON[job.ty] if name == OURS else 0.05
        if not abs(float(call()) - expected) <= share * (abs(expected) + norm):
            raise SystemExit(f"{name} gets {job.row.name} {job.ty} wrong: {call()}, not {expected}")


def cells(times: dict[str, float], names: list[str], size: int, rival: float) -> list[str]:
    each = [f"{times[name] * 1e9 / size:.3f}" if name in times else "-" for name in names]
    return [*each, f"{times[OURS] / rival:.2f}x" if rival else "-"]


def quickest_peer(times: dict[str, float]) -> float:
    return min((time for name, time in times.items() if name != OURS), default=0)


def totals(library: Library, options: Namespace, threads: int, title: str) -> None:
    size, peers = (1 << options.size, [name for name in TOTAL_PEERS if name in options.peers])
    models = options.models or [cached(model) for model in MODELS]
    table = Table(f"Sums: {title}", "row", [OURS, *peers, "our time"], width=21)
    for row, ty in typed(TOTALS, options):
        job, rivals = make_job(row, ty, size, threads), {}
        exact = {OURS: ours(library, job, size)}
        for data, fill in (
            ("normal", fill_normal),
            ("weights", partial(fill_weights, models=models)),
        ):
            fill(job)
            able = (name for name in peers if ty not in PEERS[name].lacks)
            calls = exact | {name: TOTAL_PEERS[name](job) for name in able}
            check_totals(calls, job)
            times = fastest(calls, options.rounds)
            rivals[data] = quickest_peer(times)
            table.row(f"{row.name} {ty} {data}", cells(times, [OURS, *peers], size, rivals[data]))
        # The peers overflow here, and subnormals slow them, so their time on normal data stands.
        fill_whole_range(job)
        if exact[OURS]() != 1:
            raise SystemExit(f"{OURS} gets {row.name} {ty} wrong over the whole range")
        line = cells(fastest(exact, options.rounds), [OURS, *peers], size, rivals["normal"])
        table.row(f"{row.name} {ty} whole range", line)


def torch_layer(job: Job, columns: int, compiles: bool) -> Evaluate:
    torch, wrap = torch_for(job)
    a = wrap(job.inputs["a"]).view(-1, columns)
    if job.row.name == "softmax":
        body = partial(torch.softmax, dim=-1)
    else:
        w = wrap(job.inputs["w"])[:columns]
        body = partial(torch.rms_norm, normalized_shape=[columns], weight=w, eps=1e-6)
    if not compiles:
        return partial(body, a)
    torch.compiler.reset()
    return partial(torch.compile(lambda a: body(a), fullgraph=True, dynamic=False), a)


def check_layers(calls: dict[str, Evaluate], job: Job, columns: int) -> None:
    a = job.inputs["a"][-columns:].astype(float)
    if job.row.name == "softmax":
        expected = np.exp(a) / np.exp(a).sum()
    else:
        expected = a / np.sqrt(np.mean(a * a) + 1e-6) * job.inputs["w"][:columns].astype(float)
    for name, call in calls.items():
        row = np.array([float(value) for value in call().reshape(-1)[-columns:]])
        if not np.abs(row - expected).max() <= 8 * EPSILON[job.ty] * np.abs(expected).max():
            raise SystemExit(f"{name} gets {job.row.name} {job.ty} wrong")


def layers(library: Library, options: Namespace, threads: int, title: str) -> None:
    size, columns = 1 << options.size, 1 << options.size // 2
    peers = [name for name in ("torch", "torch.compile") if name in options.peers]
    table = Table(f"Rows of {columns}: {title}", "row", [OURS, *peers, "our time"])
    for row, ty in typed(LAYERS, options):
        job = make_job(row, ty, size, threads)
        fill_normal(job)
        calls = {OURS: ours(library, job, columns, "f32" if ty in NARROW else "")}
        calls |= {name: torch_layer(job, columns, name != "torch") for name in peers}
        check_layers(calls, job, columns)
        times = fastest(calls, options.rounds)
        table.row(f"{row.name} {ty}", cells(times, [OURS, *peers], size, quickest_peer(times)))


def main(options: Namespace, threads: int) -> None:
    title = f"ns an element, 2^{options.size} elements, {threads} thread{'s' * (threads > 1)}"
    for table in totals, layers:
        table(Library(), options, threads, title)


if __name__ == "__main__":
    main(Namespace(**json.loads(sys.argv[1])), int(sys.argv[2]))
