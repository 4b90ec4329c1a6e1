"""Writes the files of this folder into the current one. README.md says which build must run it."""

import math
import pickle
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import roundonce as ro

# The terms of each accumulator. A pair is a product.
TERMS = {
    "wide": [1e300, 0.1, 5e-324, (-1e308, 1e308), (5e-324, 5e-324), (0.1, -30.0)],
    "positive": [1e30, 0.1, -1e30, (0.5, 10.0)],
    "empty": [],
    "zero": [1.0, -1.0],
    "minus zero": [-0.0],
    "infinity": [1.0, math.inf],
    "minus infinity": [1.0, -math.inf],
    "nan": [1.0, math.nan],
}

# Between them, the two checkpoints have every status that `diff` can give a tensor.
A = {
    "layers.0.weight": np.array([[1, 100], [-3, 0.1]], ml_dtypes.bfloat16),
    "layers.1.weight": np.array([1, 2, 3, 4], "f4"),
    "mask": np.array([0.5, math.inf, math.nan], "f2"),
    "steps": np.array([7, 8], "i8"),
    "extra": np.array([1], "f4"),
}
B = {
    "layers.0.weight": np.array([[1, 100], [-2, 0.7]], ml_dtypes.bfloat16),
    "layers.1.weight": np.array([1, 2, 3, 4 + 2**-20], "f4"),
    "mask": np.array([0.5, 1, 2], "f2"),
    "steps": np.array([7, 8], "i8"),
}
SHIFT = np.array(0.3, ml_dtypes.bfloat16)

EVAL = ["eval", "t*a + (1 - t)*b + shift", "a=a.safetensors", "b=b.safetensors", "t=0.998"]
EVAL += ["shift=shift.npy", "--only", "layers.*", "--rest", "b", "--fuse", "never", "--record"]
DIFF = ["diff", "a.safetensors", "b.safetensors", "--rtol", "1e-6", "--max-ulp", "1", "--json"]


def accumulator(terms):
    total = ro.Accumulator()
    for term in terms:
        if isinstance(term, tuple):
            total.add_products(*term)
        else:
            total.add(term)
    return total


def kernels():
    @ro.kernel(fuse="always")
    def step(position, velocity, dt=0.1):
        velocity = velocity - position * dt
        return ro.mul_add(velocity, dt, position), velocity

    return {
        "traced": step,
        "options": ro.compile(
            "mul_add(a, k, -1)", ["k", "a"], backend="reference", threads=1, fuse="never"
        ),
        "storage": ro.compile("0.998*a + 0.002*a"),
        "f32": ro.compile("fma(a, b, c)", compute="f32"),
        "euler": ro.compile("x*e"),
        "dot": ro.compile("dot(a, b)"),
    }


def numexpr_programs():
    import roundonce.numexpr as ne

    used = ne.NumExpr("b - a/4 + a**2", [("b", np.int32), ("a", float)], optimization="moderate")
    used(np.int8(1), np.float32(3))
    return {"used": used, "built": ne.NumExpr(ne.E.x * 2 + 1)}


def main():
    from safetensors.numpy import save_file

    accumulators = {name: accumulator(terms) for name, terms in TERMS.items()}
    Path("accumulator.bin").write_bytes(accumulators["wide"].to_bytes())
    Path("accumulators.pickle").write_bytes(pickle.dumps(accumulators))
    Path("kernels.pickle").write_bytes(pickle.dumps(kernels()))
    Path("numexpr.pickle").write_bytes(pickle.dumps(numexpr_programs()))

    save_file(A, "a.safetensors", {"format": "pt"})
    save_file(B, "b.safetensors", {"format": "pt"})
    np.save("shift.npy", SHIFT)
    command = [sys.executable, "-m", "roundonce"]
    subprocess.run([*command, *EVAL, "-o", "recorded.safetensors"], check=True)
    with open("diff.json", "wb") as output:
        assert subprocess.run([*command, *DIFF], stdout=output, check=False).returncode == 1


if __name__ == "__main__":
    main()
