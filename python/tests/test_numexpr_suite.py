"""numexpr's own tests, as it installs them, with the drop-in under its name."""

import importlib.util
import os
import pathlib
import re
import subprocess
import sys

import pytest

RUNNER = """
import sys, pytest, roundonce.numexpr as ours
for name in "", ".expressions", ".necompiler", ".utils", ".version":
    sys.modules["numexpr" + name] = sys.modules[ours.__name__ + name]
pytest.main(["--quiet", "--tb=short", "-rf", "-p", "no:cacheprovider", "test_theirs.py"])
"""


def test_all_pass_but_those_of_its_virtual_machine(tmp_path):
    package = importlib.util.find_spec("numexpr") or pytest.skip("numexpr is not installed")
    tests = pathlib.Path(package.origin).parent / "tests" / "test_numexpr.py"
    (tmp_path / "test_theirs.py").write_text(tests.read_text())
    # Its tests of the count of threads expect that nothing sets one.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    command = [sys.executable, "-c", RUNNER]
    output = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
    ).stdout
    failed = set(re.findall(r"^FAILED \S+::(\w+)", output, re.MULTILINE))
    assert failed == {"test_disassemble", "test_r0_reuse", "test_reductions"}, output[-20000:]
    counts = re.search(r"(\d+) failed, (\d+) passed", output)
    assert int(counts[1]) == 5 and int(counts[2]) > 6000
