"""The files in `stored`, which an early build wrote, keep their meaning."""

import hashlib
import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same, rounded
from stored.make import DIFF, EVAL, SHIFT, TERMS, A, B

STORED = Path(__file__).parent / "stored"
bf16 = ml_dtypes.bfloat16


def unpickled(name):
    return pickle.loads((STORED / name).read_bytes())


def factors(name):
    """The terms of an accumulator, each as two factors."""
    return [term if isinstance(term, tuple) else (term, 1.0) for term in TERMS[name]]


def test_the_bytes_of_an_accumulator_hold_every_bit_of_its_sum():
    stored = (STORED / "accumulator.bin").read_bytes()
    assert stored.startswith(b"ROAC\x01")
    total = ro.Accumulator.from_bytes(stored)
    assert (total.sum(), total.count) == (-math.inf, len(TERMS["wide"]))

    # Take away every term but the least product. That rounds to zero, so only the sign can show
    # that exactly one such product is left.
    for a, b in factors("wide"):
        if a != b:
            total.add_products(-a, b)
    assert_same(total.sum(), 0.0)
    total.add_products(-5e-324, 5e-324)
    assert_same(total.sum(), 0.0)
    total.add_products(-5e-324, 5e-324)
    assert_same(total.sum(), -0.0)


def test_pickled_accumulators_open():
    totals = unpickled("accumulators.pickle")
    assert {name: it.count for name, it in totals.items()} == {
        name: len(terms) for name, terms in TERMS.items()
    }
    wide = ro.Accumulator.from_bytes((STORED / "accumulator.bin").read_bytes())
    assert totals.pop("wide").to_bytes() == wide.to_bytes()

    positive = totals.pop("positive")
    exact = sum(Fraction(a) * Fraction(b) for a, b in factors("positive"))
    assert_same(positive.sum(), rounded(exact, np.float64))
    assert_same(positive.mean(np.float32), np.float32(rounded(exact / 4, np.float32)))

    sums = {"empty": 0.0, "zero": 0.0, "minus zero": -0.0, "nan": math.nan}
    sums |= {"infinity": math.inf, "minus infinity": -math.inf}
    for name, total in totals.items():
        assert_same(total.sum(), sums[name])


def test_pickled_kernels_keep_their_options():
    def options(kernel):
        return tuple(kernel.args), kernel.backend, kernel.threads, kernel.fuse, kernel.compute

    assert {name: options(it) for name, it in unpickled("kernels.pickle").items()} == {
        "traced": (("position", "velocity", "dt"), "auto", None, "always", "storage"),
        "options": (("k", "a"), "reference", 1, "never", "storage"),
        "storage": (("a",), "auto", None, "always", "storage"),
        "f32": (("a", "b", "c"), "auto", None, "always", "f32"),
        "euler": (("x",), "auto", None, "always", "storage"),
        "dot": (("a", "b"), "auto", None, "always", "storage"),
    }


@pytest.mark.parametrize("pickled_again", [False, True])
def test_pickled_kernels_keep_their_bits(pickled_again):
    kernels = unpickled("kernels.pickle")
    if pickled_again:
        kernels = pickle.loads(pickle.dumps(kernels))

    # The first result cancels, so it shows that `mul_add` rounds once.
    position, velocity = kernels["traced"](np.float64(-1), np.float64(9.9))
    assert_same(velocity, 9.9 + 0.1)
    assert_same(position, float(Fraction(9.9 + 0.1) * Fraction(0.1) - 1))
    assert_same(kernels["options"](10, np.float64(0.1)), 0.1 * 10 - 1)

    a = bf16(100)
    assert_same(kernels["storage"](a), bf16(0.998) * a + bf16(0.002) * a)
    # 259 is a tie of bf16, and f32 loses the term that would break it downwards.
    assert_same(kernels["f32"](bf16(37), bf16(7), bf16(-(2**-20))), bf16(260))
    assert_same(kernels["euler"](np.float32(3)), np.float32(3) * np.float32(math.e))
    assert_same(kernels["dot"](np.array([[1.0, 2], [3, 4]]), np.array([10.0, 1])), 46.0)


@pytest.mark.parametrize("pickled_again", [False, True])
def test_pickled_numexpr_programs_keep_their_signatures(pickled_again):
    programs = unpickled("numexpr.pickle")
    if pickled_again:
        programs = pickle.loads(pickle.dumps(programs))
    used, built = programs["used"], programs["built"]
    assert (used.input_names, used.signature) == (("b", "a"), b"if")
    assert_same(used(np.int8(1), np.float32(3))[()], np.float32(9.25))
    assert_same(built(0.1)[()], 0.1 * 2 + 1)


def run(*words, status=0):
    command = [sys.executable, "-m", "roundonce", *words]
    done = subprocess.run(command, cwd=STORED, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout


def read(path):
    """The record of a .safetensors file, if it has one, and its tensors."""
    types = {"BF16": bf16, "F16": "f2", "F32": "f4", "I64": "i8"}
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    record = json.loads(header.pop("__metadata__").get("roundonce.record", "null"))

    def tensor(dtype, shape, data_offsets):
        data = content[start:][slice(*data_offsets)]
        return np.frombuffer(data, types[dtype]).reshape(shape)

    return record, {name: tensor(**entry) for name, entry in header.items()}


def assert_is_the_recorded_result(tensors):
    assert tensors.keys() == B.keys()
    for name, expected in B.items():
        if name.startswith("layers."):
            own = expected.dtype.type
            expected = own(0.998) * A[name] + own(1 - 0.998) * B[name] + own(SHIFT)
        assert_same(tensors[name], expected)


def assert_keeps(new, old):
    """`new` has each field of `old`, with the same value. It may have more."""
    assert type(new) is type(old)
    if isinstance(old, dict):
        for key, value in old.items():
            assert_keeps(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_keeps(*pair)
    else:
        assert new == old


def test_a_checkpoint_with_a_record_opens(tmp_path):
    copy = tmp_path / "copy.safetensors"
    run("eval", "a", "a=recorded.safetensors", "-o", copy)
    record, tensors = read(copy)
    assert record is None
    assert_is_the_recorded_result(tensors)


def test_a_stored_record_makes_its_file_again(tmp_path):
    record, tensors = read(STORED / "recorded.safetensors")
    assert_is_the_recorded_result(tensors)

    bindings = []
    for variable in record["inputs"]:
        value = variable.get("number")
        for file in variable.get("files", []):
            value = file["name"]
            assert file["sha256"] == hashlib.sha256((STORED / value).read_bytes()).hexdigest()
        bindings.append(f"{variable['name']}={value}")
    # A record without `--compute` stands for `storage`.
    options = [*record["options"], "--compute", "storage"]
    again = tmp_path / "again.safetensors"
    run("eval", record["expression"], *bindings, *options, "-o", again)
    assert_is_the_recorded_result(read(again)[1])


def test_a_new_record_keeps_each_field(tmp_path):
    path = tmp_path / "new.safetensors"
    run(*EVAL, "-o", path)
    (new, _), (old, _) = read(path), read(STORED / "recorded.safetensors")

    # The default is not `storage`, so a new record must name it.
    at = new["options"].index("--compute")
    assert new["options"][at + 1] == "auto"
    del new["options"][at : at + 2]
    assert_keeps(new, old | {"roundonce": ro.__version__})


def test_the_json_of_diff_keeps_each_field():
    old, new = json.loads((STORED / "diff.json").read_text()), json.loads(run(*DIFF, status=1))
    name = "layers.0.weight"
    a, b = A[name].astype("f8"), B[name].astype("f8")
    steps = np.abs(A[name].view("i2").astype(int) - B[name].view("i2"))
    [compared] = [it["compared"] for it in old["tensors"] if it["name"] == name]
    assert (compared["differ"], compared["max_abs"]) == ((a != b).sum(), np.abs(a - b).max())
    assert compared["max_ulp"] == steps.max()
    assert compared["rel_l2"] == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(b), 1e-5)

    # Only five digits of this field are promised.
    for was, now in zip(old["tensors"], new["tensors"], strict=True):
        if was["compared"]:
            assert now["compared"]["rel_l2"] == pytest.approx(was["compared"].pop("rel_l2"), 1e-5)
    assert_keeps(new, old)
