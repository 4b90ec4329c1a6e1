"""The README's chart, as an SVG with its own background, so that it suits any page."""

from html import escape
from math import ceil, floor, log2
from pathlib import Path

from peers import PEERS
from report import setting
from results import ORDER, OURS, SMALL, Result, percent, summary, table
from rows import TYPES

THREADS = (1, 2)
# Pixels: the whole, the top of the first row, a row, and the gap between workloads.
WIDTH, TOP, PITCH, GAP = 880, 118, 17, 5
BOTTOM = TOP + len(ORDER) * PITCH + (len(ORDER) // len(TYPES) - 1) * GAP
# Where the bars, the columns of speed-ups and the cells of shares lie.
BARS_LEFT, BARS_RIGHT, FIGURES, FIGURE_WIDTH, CELLS, CELL_WIDTH = 138, 362, 382, 102, 586, 47
# For one thread and two.
AHEAD, BEHIND = ("#0b5cad", "#7db7ee"), ("#c2410c", "#f5a66e")
SHORT_NAMES = {"torch.compile": "compile"}
STYLE = (
    "text{font:11px Helvetica,Arial,sans-serif;fill:#1f2328}"
    ".title{font-size:14px}.title,.bold,.loss{font-weight:bold}.note{fill:#59636e}"
    f".loss{{fill:{BEHIND[0]}}}.mid{{text-anchor:middle}}"
)


def text(x: float, y: float, words: str, style: str = "") -> str:
    classes = f' class="{style.strip()}"' if style else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{classes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<path d="M{x:.1f} {y:g}h{width:.1f}v{height:g}H{x:.1f}z" fill="{colour}"/>'


def row_top(index: int) -> int:
    return TOP + index * PITCH + index // len(TYPES) * GAP


def labels() -> list[str]:
    parts = []
    for index, (name, ty) in enumerate(ORDER):
        y = row_top(index)
        if ty == TYPES[0]:
            parts.append(box(14, y - GAP / 2 - 0.5, WIDTH - 28, 1, "#d1d9e0"))
            parts.append(text(14, y + 12, name, "bold"))
        parts.append(text(100, y + 12, ty))
    return parts


def speedups(tables: list[list[Result]]) -> list[str]:
    octaves = [log2(row.speedup() or 1) for rows in tables for row in rows]
    low, high = min(floor(min(octaves)), -1), max(ceil(max(octaves)), 1)

    def across(speedup: float) -> float:
        return BARS_LEFT + (log2(speedup) - low) / (high - low) * (BARS_RIGHT - BARS_LEFT)

    parts = [text(14, 26, f"Speed-up of {OURS} over the fastest peer", "title")]
    for tick in (2.0**octave for octave in range(low, high + 1)):
        colour = "#1f2328" if tick == 1 else "#e6eaef"
        parts.append(box(across(tick) - 0.5, TOP - 4, 1, BOTTOM - TOP + 8, colour))
        label = f"{tick:g}×" if tick >= 1 else f"1/{1 / tick:g}"
        parts += [text(across(tick), y, label, "mid") for y in (TOP - 9, BOTTOM + 17)]
    parts.append(text(across(1) - 48, TOP - 24, "slower", "loss"))
    parts.append(text(across(1) + 12, TOP - 24, "faster", "bold"))
    for series, rows in enumerate(tables):
        x, y = FIGURES + series * FIGURE_WIDTH, 47 + series * 16
        parts += [box(14, y - 8, 10, 8, BEHIND[series]), box(24, y - 8, 10, 8, AHEAD[series])]
        if found := summary(rows):
            figures = "geometric mean {:.2f}×, worst {:.2f}× ({})".format(*found)
            parts.append(text(40, y, f"{setting(rows[0].size, rows[0].threads)}: {figures}"))
        parts.append(text(x, TOP - 9, ("one thread", "two threads")[series], "bold"))
        for index, row in enumerate(rows):
            y, speedup = row_top(index), row.speedup() or 1
            colour = (BEHIND if speedup < 1 else AHEAD)[series]
            parts.append(box(across(1), y + 2 + 7 * series, across(speedup) - across(1), 6, colour))
            parts.append(text(x, y + 12, f"{speedup:.2f}×", "loss" if speedup < 1 else ""))
            peer = SHORT_NAMES.get(row.fastest_peer, row.fastest_peer)
            parts.append(text(x + 41, y + 12, peer, "note"))
    return parts


def shade(share: float) -> str:
    """From nearly white to a purple that dark text still stands out on."""
    ends = ((246, 168), (241, 124), (253, 232))
    return "#" + "".join(f"{round(a + (b - a) * share**0.5):02x}" for a, b in ends)


def shares(rows: list[Result]) -> list[str]:
    parts = [
        text(CELLS, 26, "Results rounded wrongly, %", "title"),
        text(CELLS, 47, "Against each operation correctly rounded as"),
        text(CELLS, 63, f"written, which is what {OURS} gives."),
    ]
    for column, peer in enumerate(PEERS):
        x = CELLS + column * CELL_WIDTH
        middle = x + CELL_WIDTH / 2
        parts.append(text(middle, TOP - 9, SHORT_NAMES.get(peer, peer), "mid"))
        for index, row in enumerate(rows):
            y, share = row_top(index), row.wrong.get(peer)
            if share:
                parts.append(box(x + 1, y, CELL_WIDTH - 2, PITCH - 1, shade(share)))
            parts.append(text(middle, y + 12, "–" if share is None else percent(share), "mid"))
    return parts


def draw(results: list[Result], size: int, path: Path) -> None:
    settings = [*((size, threads) for threads in THREADS), (SMALL, 1)]
    *large, small = tables = [table(results, *each) for each in settings]
    for each, rows in zip(settings, tables, strict=True):
        measured = {(row.row, row.type) for row in rows}
        if missing := [" ".join(row) for row in ORDER if row not in measured]:
            raise SystemExit(f"the chart lacks, at {setting(*each)}: {', '.join(missing)}")
    machines = " and ".join(sorted({row.machine.partition(",")[0] for row in large[0]}))
    note = f"{machines}. “compile” is torch.compile. A dash: the peer lacks the type or function."
    height = BOTTOM + 50
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">',
        f"<title>The speed of {OURS}, and how often its peers round wrongly</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
        *labels(),
        *speedups(large),
        *shares(small),
        text(14, BOTTOM + 38, note, "note"),
        "</svg>\n",
    ]
    path.write_text("\n".join(parts), encoding="utf-8")
