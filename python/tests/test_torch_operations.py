"""The table of operations, against PyTorch's samples and against the manual.

`UPDATE_MANUAL=1` writes the manual's page again. `OPINFO_SAMPLES` is how many samples of each
operation run. The slower tests take one operation in `OPINFO_SHARE`.
"""

import ast
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")
import opinfo
from roundonce._tracer import traced
from roundonce.torch import _registration
from roundonce.torch._table import TABLE, Kind, row_of

REPOSITORY = Path(os.environ.get("ROUNDONCE_REPOSITORY", Path(__file__).parents[2]))
PAGE = REPOSITORY / "docs/pytorch-operations.md"
COUNT = int(os.environ.get("OPINFO_SAMPLES", "2"))
SHARE = int(os.environ.get("OPINFO_SHARE", "6"))


@pytest.fixture(scope="module")
def outcomes():
    return opinfo.outcomes(torch.float32, COUNT)


def test_each_operation_agrees_with_pytorch(outcomes):
    assert len(outcomes) == 666


def test_a_share_has_the_same_bits_with_pytorchs_plainest_code(outcomes):
    plain = os.environ | {"ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, opinfo.__file__, "float32", str(COUNT), str(SHARE)]
    found = json.loads(subprocess.check_output(command, env=plain))
    assert len(found) >= 666 // SHARE
    assert found == {name: outcomes[name] for name in found}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int64], ids=str)
def test_a_share_agrees_in_other_types(dtype):
    found = opinfo.outcomes(dtype, COUNT, SHARE).values()
    assert sum(it != "refused" for it in found) > 300 // SHARE


def test_every_core_operation_has_a_row():
    names = [it for it in torch._C._dispatch_get_all_op_names() if it.startswith("aten::")]
    core = [it for it in names if torch.Tag.core in _registration.overload_named(it).tags]
    assert len(core) > 150
    assert [it for it in core if not row_of(it) and _registration._entries_of(it, {})] == []


def definition(function):
    if function.__doc__:
        return " ".join(function.__doc__.split())
    names = list(inspect.signature(function).parameters)
    *steps, result = ast.parse(traced(function, names).expression).body
    values = {step.targets[0].id: step.value for step in steps}

    class Inliner(ast.NodeTransformer):
        def visit_Name(self, name):
            return self.visit(values[name.id]) if name.id in values else name

    return f"`{ast.unparse(Inliner().visit(result))}`"


def listed(names):
    return ", ".join(f"`{it}`" for it in sorted(names))


def page(refused):
    def of_kinds(*kinds):
        return [name for name, it in TABLE.items() if it.kind in kinds and it.function is None]

    topics = {}
    for name, it in TABLE.items():
        if it.function is not None:
            topic = getattr(it.function, "func", it.function).__module__.rpartition(".")[2]
            topics.setdefault(topic, {}).setdefault(definition(it.function), []).append(name)
    parts = {"defined": ""}
    for topic, rows in sorted(topics.items()):
        parts["defined"] += f"### {topic.title()}\n\n| operations | definition |\n|---|---|\n"
        for text, names in rows.items():
            parts["defined"] += f"| {listed(names)} | {text.replace('|', chr(92) + '|')} |\n"
        parts["defined"] += "\n"
    parts["decomposed"] = listed(of_kinds(Kind.ROUTINE, Kind.STEPS))
    parts["built"], parts["moves"] = listed(of_kinds(Kind.BUILT)), listed(of_kinds(Kind.MOVES))
    parts["refused"] = listed(refused)
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda it: f"{it[1]}{parts[it[2]].strip()}\n{it[3]}",
        PAGE.read_text(),
        flags=re.DOTALL,
    )


def test_the_manual_has_the_table(outcomes):
    text = page(name for name, it in outcomes.items() if it == "refused")
    if os.environ.get("UPDATE_MANUAL"):
        PAGE.write_text(text)
    assert PAGE.read_text() == text
