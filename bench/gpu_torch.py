"""Prints the seconds that PyTorch takes on the GPU, a line for each job.

Usage: gpu_torch.py ROWS COLUMNS ROUNDS CALLS TYPE:EXPRESSION...
`a @ b` goes to cuBLAS without TF32, and any other expression to torch.compile. It prints nothing
where torch or its GPU is missing.
"""

import sys
from importlib.util import find_spec
from time import perf_counter


def best_seconds(job: str, shape: list[int], rounds: int, calls: int) -> float:
    """A round queues its calls and then waits for them, as ours do."""
    import torch

    name, expression = job.split(":")
    dtype = {"bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}[name]
    arrays = [torch.empty(shape, dtype=dtype, device="cuda").uniform_(-0.5, 0.5) for _ in "abc"]
    torch.set_float32_matmul_precision("highest")
    kernel = eval(f"lambda a, b, c: {expression}")
    if "@" not in expression:
        torch.compiler.reset()
        kernel = torch.compile(kernel, dynamic=False, fullgraph=True)
    kernel(*arrays)
    times = []
    for _ in range(rounds):
        torch.cuda.synchronize()
        start = perf_counter()
        for _ in range(calls):
            kernel(*arrays)
        torch.cuda.synchronize()
        times.append(perf_counter() - start)
    return min(times) / calls


def has_gpu() -> bool:
    if find_spec("torch") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())


if __name__ == "__main__":
    if has_gpu():
        *shape, rounds, calls = map(int, sys.argv[1:5])
        for job in sys.argv[5:]:
            print(best_seconds(job, shape, rounds, calls), flush=True)
    else:
        print("no torch with CUDA here, so nothing to compare with", file=sys.stderr)
