"""The manual's examples that are not doctests, and the text that it repeats from elsewhere."""

import ast
import doctest
import functools
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import roundonce
from roundonce import _core

REPOSITORY = Path(os.environ.get("ROUNDONCE_REPOSITORY", Path(__file__).parents[2]))
PAGES = ["README.md", "crates/README.md"]
PAGES += sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md"))

SYNOPSIS = r"\[--|\b(EXPR|OPTION|PATH|SHELL)\b"
#: Commands that need a device, LLVM, `man`, minutes, or files that their page only imagines.
NOT_RUN = r"--backend (cuda|opencl)|--target gfx|\| man |^roundonce (check|diff (new|here)\.)"


def blocks(page: str, language: str) -> list[str]:
    text = (REPOSITORY / page).read_text()
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)


def commands(page: str) -> list[tuple[str, str | None]]:
    """Each `roundonce` command that can run here, with its output if the page shows that."""
    indented = re.findall(r"\n\n((?: {4}.*\n)+)", (REPOSITORY / page).read_text())
    found = []
    for block in blocks(page, "(?:console|sh)") + indented:
        # A block that downloads a model cannot run in part.
        if "hf download" not in block:
            pattern = (
                r"(?m)^ *(\$ )?(roundonce .*)\n((?:(?! *\$ ).*\n)*?)(?= *(?:\$|roundonce) |\Z)"
            )
            for prompt, command, output in re.findall(pattern, block):
                if not re.search(f"{SYNOPSIS}|{NOT_RUN}", command):
                    found.append((command, output if prompt and output else None))
    return found


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Enters a folder with the samples, under each name that an example has for a model."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(REPOSITORY / "samples", "samples")
    for name in "gpt2", "SmolLM2-135M":
        shutil.copytree("samples/base", name)
    shutil.copytree("samples/lora", "my-adapter")
    Path("model").mkdir()
    safetensors = pytest.importorskip("safetensors.numpy")
    safetensors.save_file({"q_proj.weight": np.eye(4, dtype="f4")}, "model/model.safetensors")
    np.save("x.npy", np.arange(3.0))
    np.savez("data.npz", bias=np.ones(3))


# The command's own tests run the recipes.
@pytest.mark.parametrize("page", [it for it in PAGES if commands(it) and it != "docs/recipes.md"])
@pytest.mark.usefixtures("folder")
def test_commands_print_what_the_page_shows(page: str) -> None:
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for command, shown in commands(page):
        words = shlex.split(command, comments=True)
        done = subprocess.run(
            [sys.executable, "-m", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        report = f"{command}\n{done.stdout}"
        assert done.returncode == ("differences in" in (shown or "")), report
        assert not shown or doctest.OutputChecker().check_output(shown, done.stdout, flags), report


def test_the_commands_of_the_first_pages_are_all_found() -> None:
    for page in "README.md", "crates/README.md", "docs/start-models.md":
        assert len(commands(page)) == (REPOSITORY / page).read_text().count("\n$ ") > 0


def run_python(page: str, **names: Any) -> dict[str, Any]:
    assert blocks(page, "python")
    exec("".join(blocks(page, "python")), names)  # noqa: S102
    return names


def test_the_python_on_dask_runs() -> None:
    pytest.importorskip("dask.array")
    run_python("docs/dask.md")


@pytest.mark.usefixtures("folder")
def test_the_python_on_pytorch_runs_with_a_tiny_model(monkeypatch: pytest.MonkeyPatch) -> None:
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    config = transformers.LlamaConfig(
        vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1
    )
    tokens = transformers.BatchEncoding({"input_ids": torch.tensor([[1, 2, 3]])})
    model = transformers.LlamaForCausalLM(config)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", lambda _: model)
    monkeypatch.setattr(
        transformers.AutoTokenizer, "from_pretrained", lambda _: lambda *_, **__: tokens
    )
    run_python("docs/pytorch.md")
    torch.compiler.reset()


def test_the_python_on_tracing_runs() -> None:
    torch = pytest.importorskip("torch")
    names = run_python("docs/python-arrays.md", torch=torch, roundonce=roundonce)
    assert names["share"](torch.tensor([0.0, 2.0])).tolist() == [0.25, 0.75]
    torch.compiler.reset()


C_EXAMPLES = "crates/roundonce-capi/examples"
#: The files that the blocks of a page come from, by their language.
EXCERPTS = {
    ("README.md", "rust"): ["docs/start-rust-and-c.md"],
    ("crates/README.md", "rust"): ["docs/start-rust-and-c.md"],
    ("docs/c.md", "c"): [f"{C_EXAMPLES}/tour.c", f"{C_EXAMPLES}/blend.c"],
    ("docs/cpp.md", "cpp"): [f"{C_EXAMPLES}/sycl.cpp"],
    ("docs/cuda.md", "rust,no_run"): ["crates/roundonce/tests/it/manual.rs"],
    ("docs/cuda-header.md", "cpp"): ["examples/cuda/bounds.cu"],
    ("docs/opencl.md", "c"): ["examples/opencl/update.cl"],
    ("docs/opencl.md", "rust,no_run"): ["crates/roundonce/tests/it/manual.rs"],
    ("docs/rust.md", "c"): [".ci/call_kernel.c"],
    ("docs/start-rust-and-c.md", "c"): [f"{C_EXAMPLES}/expression.c"],
    ("docs/start-rust-and-c.md", "text"): ["crates/roundonce-capi/tests/c/expression.txt"],
}


@pytest.mark.parametrize(("page", "language"), EXCERPTS)
def test_an_excerpt_is_part_of_what_another_check_runs(page: str, language: str) -> None:
    sources = [" ".join((REPOSITORY / it).read_text().split()) for it in EXCERPTS[page, language]]
    assert blocks(page, language)
    for block in blocks(page, language):
        # A test shares its imports with others, and has its own lines for those that the page hides.
        shown = re.sub(r"(?m)^(use|#) .*", "", block) if language == "rust,no_run" else block
        assert any(" ".join(shown.split()) in source for source in sources), block


@pytest.mark.parametrize("language", ["c", "cpp", "rust,no_run"])
def test_all_code_that_no_doctest_runs_is_an_excerpt(language: str) -> None:
    found = {(page, language) for page in PAGES if blocks(page, language)}
    assert found == {it for it in EXCERPTS if it[1] == language}


def test_the_stubs_have_the_docstrings_of_the_native_module() -> None:
    """Editors and the manual's site read the stubs, and `help` reads the module."""
    stubs = ast.parse((REPOSITORY / "python/roundonce/_core.pyi").read_text())
    named = (ast.FunctionDef, ast.ClassDef)
    nodes = {(it.name,): it for it in stubs.body if isinstance(it, named)}
    for (name,), node in list(nodes.items()):
        nodes |= {(name, it.name): it for it in node.body if isinstance(it, named)}
    documented = {path: text for path, it in nodes.items() if (text := ast.get_docstring(it))}
    assert ("evaluate",) in documented
    for path, text in documented.items():
        assert text == inspect.getdoc(functools.reduce(getattr, path, _core)), path
