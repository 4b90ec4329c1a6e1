"""Merging and quantising from the command line, against the same methods written in NumPy."""

import hashlib
import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

BF16, LAYERS = ml_dtypes.bfloat16, 3


def run(folder, *words, status=0):
    command = [sys.executable, "-m", "roundonce", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def read(path):
    """Each tensor, as NumPy has its type."""
    tensors = safetensors.load_file(path / "model.safetensors" if path.is_dir() else path)
    return {
        name: it.view(torch.uint8).numpy().view(str(it.dtype).removeprefix("torch."))
        for name, it in tensors.items()
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small Llama, and two that were tuned from it."""
    path, shape = tmp_path_factory.mktemp("models"), {"hidden_size": 64, "intermediate_size": 600}
    config = transformers.LlamaConfig(
        vocab_size=50, num_hidden_layers=LAYERS, num_attention_heads=4, **shape
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).bfloat16()
    model.model.layers[0].mlp.up_proj.weight.data[5] = 0
    base = {name: it.clone() for name, it in model.state_dict().items()}
    for name, spread in ("base", 0), ("one", 0.01), ("two", 0.02):
        model.load_state_dict({key: it + spread * torch.randn_like(it) for key, it in base.items()})
        model.save_pretrained(path / name)
    return path


def each_tensor(folder, *models):
    models = [read(folder / it) for it in models]
    assert len(models[0]) == 9 * LAYERS + 3
    return [(name, *(it[name].astype("f8") for it in models)) for name in models[0]]


def assert_rounds_to(got, reference, size):
    """It is the bf16 nearest to a number that is within the error of a few steps in f32."""
    low, high = ((reference + it * size * 2.0**-21).astype("f4").astype(BF16) for it in (-1, 1))
    assert ((low <= got) & (got <= high)).all()


def layer_of(name):
    is_numbered = ".layers." in name
    return int(name.split(".")[2]) if is_numbered else 0 if "embed" in name else LAYERS - 1


def test_the_number_of_the_layer_is_a_variable(folder):
    run(folder, "eval", "lerp(a, b, layer/(layers - 1))", "a=base", "b=one", "-o", "ramp/")
    for name, got, a, b in each_tensor(folder, "ramp", "base", "one"):
        assert_same(got, (a + (b - a) * layer_of(name) / 2).astype(BF16).astype("f8"))


def test_slerp(folder):
    run(folder, "merge", "slerp", "base", "two", "-t", "0.2 + layer/8", "-o", "slerp/")
    linear = 0
    for name, got, a, b in each_tensor(folder, "slerp", "base", "two"):
        t, cosine = 0.2 + layer_of(name) / 8, np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
        shares, angle = np.array([1 - t, t]), np.arccos(cosine)
        linear += cosine > 0.9995
        shares = shares if cosine > 0.9995 else np.sin(shares * angle) / np.sin(angle)
        assert_rounds_to(got, shares[0] * a + shares[1] * b, 4 * (abs(a) + abs(b)))
    assert linear == 2 * LAYERS + 1


def by_consensus(changes, weights, normalises):
    weights = np.reshape(weights, (-1,) + (1,) * changes[0].ndim)
    changes = np.array(changes) * weights
    agrees = np.sign(changes) == np.where(changes.sum(0) >= 0, 1, -1)
    divisor = (weights * agrees).sum(0) if normalises else 1
    return (changes * agrees).sum(0) / np.where(divisor == 0, 1, divisor)


def test_ties(folder):
    options = "--density 0.3 --density 0.8 --weight 0.5 --weight 2".split()
    run(folder, "merge", "ties", "base", "one", "two", *options, "-o", "ties/")
    for _, got, base, *tuned in each_tensor(folder, "ties", "base", "one", "two"):
        changes = [(it - base).astype("f4").astype("f8") for it in tuned]
        for change, density in zip(changes, (0.3, 0.8), strict=True):
            change[abs(change) < np.sort(abs(change), None)[-int(density * change.size)]] = 0
        reference = base + by_consensus(changes, (0.5, 2), True)
        assert_rounds_to(got, reference, abs(base) + sum(map(abs, changes)))


def test_a_density_of_zero_keeps_nothing(folder):
    run(folder, "merge", "ties", "base", "one", "--density", "layer", "-o", "by-layer/")
    for name, got, base, tuned in each_tensor(folder, "by-layer", "base", "one"):
        assert_rounds_to(got, tuned if layer_of(name) else base, abs(base))


@pytest.mark.parametrize("method", ["dare_linear", "dare_ties"])
def test_dare(folder, method):
    words = ["merge", method, "base", "one", "two", "--density", "0.25", "--weight", "0.5"]
    run(folder, *words, "--seed", "7", "-o", f"{method}/")
    for name, got, base, *tuned in each_tensor(folder, method, "base", "one", "two"):
        key, changes = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "big"), []
        for number, model in enumerate(tuned, 1):
            seed, index = (key + (number << 32) + 7) % 2**64, np.arange(base.size)
            is_kept = ro.random_bits(seed, index).reshape(base.shape) < 2**62
            delta = model - base
            changes.append(delta * is_kept * abs(delta).sum() / abs(delta[is_kept]).sum())
        mixed = (
            sum(changes) / 2
            if method == "dare_linear"
            else by_consensus(changes, (0.5, 0.5), False)
        )
        assert_rounds_to(got, base + mixed, abs(base) + sum(map(abs, changes)))
    run(folder, *words, "--seed", "7", "--threads", "5", "-o", f"{method}-again/")
    run(folder, "diff", method, f"{method}-again")
    run(folder, *words, "--seed", "8", "-o", f"{method}-other/")
    run(folder, "diff", method, f"{method}-other", status=1)


@pytest.mark.parametrize(("kind", "largest"), [("fp8", 448), ("int8", 127)])
def test_quantising_and_back(folder, kind, largest):
    run(folder, "quantize", kind, "base", "-o", f"{kind}/")
    run(folder, "dequantize", kind, "-o", f"{kind}-back/")
    run(folder, "eval", "bf16(q*s)", f"q={kind}", "--side", "s=*_scale", "-o", f"{kind}-eval/")
    run(folder, "diff", f"{kind}-back", f"{kind}-eval")
    base, stored, back = (read(folder / it) for it in ("base", kind, f"{kind}-back"))
    assert (len(stored), back.keys()) == (len(base) + 7 * LAYERS, base.keys())
    for name, weight in base.items():
        if "_proj" not in name:
            assert_same(stored[name], weight)
            continue
        codes, scales, weight = stored[name], stored[f"{name}_scale"], weight.astype("f8")
        most = abs(weight).max(axis=1, keepdims=True)
        least = np.where(most == 0, 1, most / largest)
        nearest = least.astype(BF16)
        assert_same(scales, (nearest.view("u2") + (nearest.astype("f8") < least)).view(BF16))
        quotient = weight / scales.astype("f8")
        expected = (
            quotient.astype(ml_dtypes.float8_e4m3fn)
            if kind == "fp8"
            else np.rint(quotient).astype("i1")
        )
        assert (codes.dtype, codes.tobytes()) == (expected.dtype, expected.tobytes())
        assert_same(back[name], (codes.astype("f4") * scales.astype("f4")).astype(BF16))
    configs = [
        json.loads((folder / it / "config.json").read_text())
        for it in ("base", f"{kind}-back", f"{kind}-eval")
    ]
    assert configs[0] == configs[1] == configs[2]
    assert "only be copied" in run(
        folder, "eval", "bf16(q*s)", f"q={kind}", "s=2", "-o", "no/", status=2
    )
    run(folder, "merge", "dare-ties", kind, kind, "--density", "0.5", "-o", f"{kind}-merged/")
    assert "already" in run(folder, "quantize", kind, kind, "-o", "twice/", status=2)

    pytest.importorskip("compressed_tensors")
    load, tokens = transformers.AutoModelForCausalLM.from_pretrained, torch.arange(8)[None]
    with torch.no_grad():
        assert torch.equal(*(load(folder / it)(tokens).logits for it in (kind, f"{kind}-back")))


def test_several_results_and_a_checkpoint_of_scales(folder):
    text = "s = max(abs(a), axis=1, keepdims=True)/64 + 2**-20; (i8(rint(a/s)), s)"
    selected = ["a=base", "--only", "*q_proj*"]
    assert "--names" in run(folder, "eval", text, *selected, "-o", "both.safetensors", status=2)
    run(folder, "eval", text, *selected, "--names", "*,*.s", "-o", "both.safetensors")
    both = safetensors.load_file(folder / "both.safetensors")
    scales = {name[:-2]: it for name, it in both.items() if name.endswith(".s")}
    safetensors.save_file(scales, folder / "s.safetensors")
    safetensors.save_file({name: both[name] for name in scales}, folder / "q.safetensors")
    run(folder, "eval", "bf16(q*s)", "q=q.safetensors", "s=s.safetensors", "-o", "w.safetensors")
    weights = safetensors.load_file(folder / "w.safetensors")
    assert len(weights) == LAYERS
    assert all(torch.equal(it, both[name] * scales[name]) for name, it in weights.items())
    words = ["eval", "bf16(q*s)", "q=q.safetensors", "s=0.5", "-o", "copy.safetensors"]
    assert "only be copied" in run(folder, *words, status=2)


def test_a_vector_beside_a_square_matrix_needs_its_axis(tmp_path):
    weight, scale = torch.arange(9.0).reshape(3, 3), torch.tensor([1.0, 2.0, 4.0])
    safetensors.save_file({"w": weight, "w_scale": scale}, tmp_path / "a.safetensors")
    words = ["w=a.safetensors", "--side", "s=*_scale", "-o", "out.safetensors"]
    for text in "w*s", "w[:, :]*f32(s)", "w*s[:, None] + s":
        assert "s[:, None]" in run(tmp_path, "eval", text, *words, status=2)
    run(tmp_path, "eval", "w*reshape(2*s, (3, 1))/max(s)", *words)
    found = safetensors.load_file(tmp_path / "out.safetensors")["w"]
    assert torch.equal(found, weight * scale[:, None] / 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("merge ties base one", "--density"),
        ("merge ties base one --density 50", "at most 1"),
        ("merge ties base one two --density 1 --weight 1 --weight 2 --weight 3", "3 times"),
        ("merge ties base one two --density 0.5,0.3", "repeat the option"),
        ("merge slerp base one two", "two models"),
        ("merge slerp base one --seed 1", "does not apply"),
        ("merge slerp base one -t 0)+(1", "-t"),
        ("merge slerp base one -t base", "may use `layer`"),
        ("dequantize base", "not quantised"),
        ("quantize fp8 base --only *norm*", "linear layer"),
        ("eval a*s a=base --side s=*_scale", "no selected tensor has a side"),
    ],
)
def test_mistakes_write_nothing(folder, words, cause):
    assert cause in run(folder, *words.split(), "-o", "mistake/", status=2)
    assert not (folder / "mistake").exists()
