"""Whole models have the same bits however they are run, and in stock PyTorch they do not."""

import contextlib
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import roundonce

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
import torch_models as models
from roundonce.torch import reproducible, save_outputs
from torch_models import digest

TYPES = [torch.float32, torch.bfloat16, torch.float16]


@functools.cache
def expected():
    with reproducible(threads=1):
        return models.digests()


def test_the_batch_and_the_threads_do_not_show():
    with reproducible(threads=2):
        assert models.digests(rows=5) == expected()
    assert len(set(expected().values())) == 13


def test_in_stock_pytorch_the_batch_shows():
    assert models.digests(rows=5) != models.digests(rows=1)


def test_the_instruction_set_shows_only_in_stock_pytorch():
    def plainly(side):
        plain = os.environ | {"ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": "1"}
        return json.loads(
            subprocess.check_output([sys.executable, models.__file__, side], env=plain)
        )

    assert plainly("ours") == expected()
    if torch.backends.cpu.get_cpu_capability() != "DEFAULT":
        assert plainly("stock") != models.digests()


@pytest.mark.parametrize("backend", ["avx2", "avx512", "neon", "llvm"])
def test_the_back_end_does_not_show(backend):
    try:
        roundonce.add(1.0, 1.0, backend=backend)
    except RuntimeError:
        if backend in os.environ.get("ROUNDONCE_NEEDED", ""):
            raise
        pytest.skip(f"{backend} is not usable here")
    with reproducible(backend):
        assert digest(models.logits("llama", 1)) == expected()["llama"]
        assert digest(*models.trained("gpt2", 1)) == expected()["gpt2, trained"]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("name", models.ARCHITECTURES)
def test_each_architecture_computes_what_pytorch_does(name, dtype):
    def results(model, rows, dtype):
        logits = model(**models.inputs(name, rows, dtype))[0]
        weights = [it for it in model.parameters() if it.requires_grad]
        loss = (logits[0].float() * models.values(1, *logits.shape[1:])[0]).sum()
        return logits[0], *torch.autograd.grad(loss, weights, materialize_grads=True)

    with reproducible():
        model = models.made(name, dtype)
        alone, together = results(model, 1, dtype), results(model, 3, dtype)
    assert digest(alone[0]) == digest(together[0])
    assert all(map(torch.equal, alone, together))
    right = results(model.float(), 1, torch.float32)
    for part in slice(1), slice(1, None):
        ours, theirs = (
            torch.cat([x.double().flatten() for x in it[part]]) for it in (alone, right)
        )
        assert (ours - theirs).norm() < 30 * torch.finfo(dtype).eps * theirs.norm()


def by_steps(model, given):
    cache, steps = None, []
    for token in given.split(1, 1):
        result = model(token, past_key_values=cache)
        cache = result.past_key_values
        steps.append(result.logits)
    return torch.cat(steps, 1)


def padded(model, given):
    mask = torch.arange(given.shape[1] + 9)[None] >= 9
    filled = torch.nn.functional.pad(given, (9, 0), value=5)
    places = (mask.cumsum(1) - 1).clamp(0)
    return model(filled, attention_mask=mask, position_ids=places).logits[:, 9:]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("name", ["llama", "gpt2"])
@torch.no_grad()
def test_the_cache_and_padding_do_not_show(name, attention, dtype):
    model, given = models.made(name, dtype), models.tokens(1, 40)
    model.set_attn_implementation(attention)

    def digests():
        ways = model(given).logits, by_steps(model, given), padded(model, given)
        return set(map(digest, ways))

    with reproducible():
        assert len(digests()) == 1
    assert dtype != torch.float32 or len(digests()) > 1


@pytest.mark.parametrize(
    "how", [{}, {"do_sample": True, "top_k": 20, "top_p": 0.9}, {"num_beams": 3}]
)
def test_generation_repeats_in_any_batch_and_cache(how):
    def generated(rows, **more):
        torch.manual_seed(3)
        return model.generate(models.tokens(rows), max_new_tokens=12, **how, **more)[0].tolist()

    with reproducible():
        model = models.made("llama", torch.bfloat16)
        alone = generated(1)
        assert len(alone) == 25
        assert alone == generated(4) == generated(1, use_cache=False)
        assert alone == generated(1, cache_implementation="static")


@pytest.mark.parametrize("dtype", TYPES[:2], ids=str)
@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (torch.optim.AdamW, {}),
        (torch.optim.Adam, {"amsgrad": True, "weight_decay": 0.1}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    ],
)
def test_the_forms_of_an_optimizer_agree(optimizer, options, dtype):
    forms = {"foreach": False}, {"foreach": True}, {"fused": True}
    with reproducible():
        weights = [models.trained("gpt2", 1, dtype, optimizer, 3, **options, **it) for it in forms]
        assert not torch.equal(weights[0][0], next(models.made("gpt2", dtype).parameters()))
    assert len({digest(*it) for it in weights}) == 1


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("llama", TYPES[0]), ("llama", TYPES[1]), ("gpt2", TYPES[2]), ("resnet", TYPES[0])],
)
@torch.no_grad()
def test_compiling_changes_no_bit(name, dtype):
    torch.compiler.reset()
    model, given = models.made(name, dtype), models.inputs(name, 2, dtype)
    compiled = torch.compile(model, backend="roundonce")
    outside = compiled(**given).logits
    assert not roundonce.torch.is_enabled()
    with reproducible():
        assert digest(outside) == digest(model(**given).logits)
        if name == "llama":
            assert digest(by_steps(compiled, given["input_ids"])) == digest(outside)


def test_a_compiled_model_trains_only_in_the_mode():
    torch.compiler.reset()
    model, given = models.made("gpt2").train(), models.tokens(2)
    compiled = torch.compile(model, backend="roundonce")

    def gradients(run):
        torch.manual_seed(0)
        return digest(*torch.autograd.grad(run(given, labels=given).loss, list(model.parameters())))

    with reproducible():
        assert gradients(compiled) == gradients(model)
    with pytest.raises(RuntimeError, match="needs the reproducible mode"):
        gradients(compiled)


@torch.no_grad()
def test_diff_names_the_first_layer_where_two_runs_part(tmp_path):
    safetensors = pytest.importorskip("safetensors.torch")
    model, paths = models.made("llama"), [tmp_path / "a.safetensors", tmp_path / "b.safetensors"]
    for path in paths:
        with reproducible(), save_outputs(model, path):
            logits = model(models.tokens(1)).logits
            model(models.tokens(1, 2))
        model.model.layers[1].mlp.up_proj.weight[3, 4] += 0.5
    saved = safetensors.load_file(paths[1])
    assert digest(saved["LlamaForCausalLM/logits"]) == digest(logits)
    assert saved["lm_head#2"].shape == (1, 2, models.WORDS)
    command = [sys.executable, "-m", "roundonce", "diff", *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    assert lines[1].startswith("model.layers.1.mlp.up_proj ")
    assert lines[-1].startswith("first: model.layers.1.mlp.up_proj [0, 0, 3]")
    assert "later outputs" in lines[4]

    before = paths[0].read_bytes()
    with contextlib.suppress(ZeroDivisionError), save_outputs(model, paths[0]):
        _ = 1 / 0
    assert paths[0].read_bytes() == before
    assert sorted(Path(tmp_path).iterdir()) == paths
