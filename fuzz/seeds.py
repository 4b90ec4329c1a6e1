"""Writes one target's `seeds/` and dictionary `words` here, from the repository's tests and docs."""

import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [f"docs/{name}.md" for name in ("language", "reductions", "products", "complex")]
QUOTED = r'"((?:[^"\\]|\\.)+)"'


def found(pattern: str, *globs: str) -> list[str]:
    texts = (path.read_text() for glob in globs for path in ROOT.glob(glob))
    matches = {match for text in texts for match in re.findall(pattern, text, re.DOTALL)}
    return sorted(match.replace("\\n", "\n").replace('\\"', '"') for match in matches)


def seeds(target: str) -> Iterator[bytes]:
    noise = random.Random(0).randbytes
    if target == "expression":
        written = found(QUOTED, "crates/roundonce/tests/it/**/*.rs")
        for text in written + found(r"`([^`\n]+)`", *PAGES):
            yield noise(8) + text.encode()
    elif target == "ir":
        for text in found(r"(?m)^version 1\n.*?^kernel.*?^}", "crates/**/*.ir", "docs/ir.md"):
            yield re.sub("#.*", "", text).encode()
    elif target == "npy":
        for text in found(r"\{+'descr'[^\n\"]*", "crates/roundonce-files/**/*.rs"):
            yield text.encode()
        for code in "<f8", ">i2", "|b1", "<V2":
            header = repr({"descr": code, "fortran_order": True, "shape": (2, 3)}).encode()
            yield header
            yield b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + noise(48)
    elif target == "vectors":
        tests = "crates/roundonce-c*/tests/it/*.rs"
        for text in found(r'"([^"]*\brne [0-9a-f][^"]*)"', tests):
            yield b"\n" + text.encode("utf-16")
            for name in found(r"\w+\.\w+\.txt", tests):
                yield f"{name}\n{text}".encode()
    else:
        yield from (noise(length) for length in range(4, 200))


def words(target: str) -> list[str]:
    sources = {
        "expression": [
            "roundonce/src/syntax/**",
            "roundonce/src/graph/**",
            "roundonce-core/src/math",
        ],
        "ir": ["roundonce-ir/src/text", "roundonce-core/src/math"],
        "npy": ["roundonce-files/src"],
        "vectors": ["roundonce-check/src/vectors"],
    }
    folders = ["roundonce-core/src", *sources.get(target, [])]
    names = found(
        r'"([A-Za-z0-9_.*/<>=!-]{1,20})"', *(f"crates/{folder}/*.rs" for folder in folders)
    )
    return names + [str(2**bits - less) for bits in (31, 32, 63, 64, 127) for less in (0, 1)]


if __name__ == "__main__":
    for number, seed in enumerate(seeds(sys.argv[1])):
        Path("seeds", str(number)).write_bytes(seed)
    Path("words").write_text("".join(f'"{word}"\n' for word in words(sys.argv[1])))
