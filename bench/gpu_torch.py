"""Prints the least seconds that torch.compile takes on the GPU, a line for each job.

Usage: gpu_torch.py ELEMENTS TURNS TYPE:EXPRESSION...
It prints nothing where torch or its GPU is missing.
"""

import sys
from importlib.util import find_spec
from time import perf_counter


def best_seconds(job: str, elements: int, turns: int) -> float:
    """Each call is waited for, as ours are."""
    import torch

    name, expression = job.split(":")
    dtype = {"bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}[name]
    arrays = [torch.empty(elements, dtype=dtype, device="cuda").uniform_(-3, 3) for _ in "abc"]
    torch.compiler.reset()
    kernel = torch.compile(eval(f"lambda a, b, c: {expression}"), dynamic=False, fullgraph=True)
    times = []
    for _ in range(1 + turns):
        torch.cuda.synchronize()
        start = perf_counter()
        kernel(*arrays)
        torch.cuda.synchronize()
        times.append(perf_counter() - start)
    return min(times)


def has_gpu() -> bool:
    if find_spec("torch") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())


if __name__ == "__main__":
    if has_gpu():
        for job in sys.argv[3:]:
            print(best_seconds(job, int(sys.argv[1]), int(sys.argv[2])), flush=True)
    else:
        print("no torch with CUDA here, so nothing to compare with", file=sys.stderr)
