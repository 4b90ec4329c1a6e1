"""Writes numpy_oracle.txt: what NumPy 2 gives for each expression on each pair of operand types.

A line is the expression, the type of `a`, and for each type of `b` the result's type and a hash of
its bytes over all pairs of the sample values, or `-` where NumPy refuses. NumPy's math functions
are not correctly rounded, so they have only the type.
"""

import pathlib
import zlib

import numpy as np

TYPES = {
    "bool": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "u8": "u1", "u16": "u2",
    "u32": "u4", "u64": "u8", "f16": "f2", "f32": "f4", "f64": "f8",
}  # fmt: skip
NAMES = {np.dtype(code): name for name, code in TYPES.items()}
BINARY = [
    f"a {op} b"
    for op in [
        "+",
        "-",
        "*",
        "/",
        "//",
        "%",
        "&",
        "|",
        "^",
        "<<",
        ">>",
        "<",
        "<=",
        ">",
        ">=",
        "==",
        "!=",
    ]
]
BINARY += [f"{f}(a, b)" for f in ["copysign", "minimum", "fmax", "fmod", "logical_xor"]]
BINARY += ["where(a > 2, a, b)"]
UNARY = [
    "-a",
    "~a",
    "a + 3",
    "a * 0.1",
    "7 // a",
    "1 / a",
    "a & True",
    "a < 2.5",
    "square(a)",
]
UNARY += ["copysign(a, -1.0)", "where(a, 1, 2.0)", "where(a, 1, a)", "logical_not(a)"]
UNARY += [
    f"{f}(a)"
    for f in [
        "sqrt",
        "abs",
        "fabs",
        "floor",
        "ceil",
        "trunc",
        "round",
        "rint",
        "isnan",
        "isinf",
        "isfinite",
        "signbit",
    ]
]
MATH_BINARY = ["a ** b", "arctan2(a, b)"]
MATH_UNARY = ["sin(a)", "a ** 1.5", "2 ** a", "hypot(a, 3)", "hypot(a, 0.5)"]


def samples(name):
    dtype = np.dtype(TYPES[name])
    if dtype.kind == "f":
        return np.array([0, 1, 2.5, -7, 0.375, -1.5, 1000, np.inf, np.nan], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    top = 1 << (8 * dtype.itemsize - 1)
    return np.array([n % 2**64 for n in (0, 1, 2, 7, -1, -7, 100, top - 1, top)], "u8").astype(
        dtype
    )


def outcome(text, a, b):
    try:
        if text in MATH_BINARY + MATH_UNARY:
            operands = {"a": samples(a)[:0], "b": samples(b)[:0]}
            return NAMES[eval(text, vars(np), operands).dtype]
        with np.errstate(all="ignore"):
            result = eval(text, vars(np), {"a": samples(a)[:, None], "b": samples(b)})
    except TypeError:
        return "-"
    if result.dtype.kind == "f":
        result = np.where(np.isnan(result), np.nan, result)
    return f"{NAMES[result.dtype]}:{zlib.adler32(result.tobytes()):x}"


PAIRED = BINARY + MATH_BINARY
lines = [
    "\t".join(
        [
            text,
            a,
            *(outcome(text, a, b) for b in (TYPES if text in PAIRED else ["bool"])),
        ]
    )
    for text in BINARY + UNARY + MATH_BINARY + MATH_UNARY
    for a in TYPES
]
pathlib.Path(__file__).with_suffix(".txt").write_text("\n".join(lines) + "\n")
