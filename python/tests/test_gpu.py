"""Runs `gpu_fake.py` in a process that finds the stand-in for NVIDIA's driver."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_on_the_fake_driver(tmp_path):
    built = HERE.parents[1] / "target/debug/libroundonce_fake_cuda.so"
    library = Path(os.environ.get("ROUNDONCE_FAKE_CUDA", built))
    assert library.exists(), "run `cargo build -p roundonce-fake-cuda`, or set ROUNDONCE_FAKE_CUDA"
    (tmp_path / "libcuda.so.1").symlink_to(library.resolve())
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "gpu_fake.py"],
        env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path), "FAKE_CUDA_DEVICES": "2"},
        check=True,
    )
