"""The speed section's Markdown tables."""

from argparse import Namespace

from results import BASELINE, MEMORY, OURS, SMALL, Result, percent, sizes, summary, table
from rows import ROWS, TYPES
from tables import Table, on_threads


def setting(size: int, threads: int) -> str:
    elements = f"{size:,}" if size == SMALL else f"2^{size.bit_length() - 1}"
    return f"{elements} elements, {on_threads(threads)}"


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def times(title: str, rows: list[Result], peers: list[str]) -> None:
    names = [OURS, *peers]
    limit = [MEMORY] if any(MEMORY in row.ns for row in rows) else []
    columns = [*names, *limit, "over fastest", f"over {BASELINE}"]
    output = Table(f"ns an element and speed-up: {title}", "row", columns, width=None)
    for row in rows:
        cells = [row.ns.get(name) for name in names + limit]
        output.row(row.label, [*map(number, [*cells, row.speedup(), row.speedup(BASELINE)])])


def summaries(tables: dict[str, list[Result]]) -> None:
    columns = ["rows", "over fastest", "worst row", f"over {BASELINE}", "worst row"]
    output = Table("Speed-up: geometric means", "arrays", columns, width=None)
    for title, rows in tables.items():
        cells = [str(len(rows))]
        for found in summary(rows), summary(rows, BASELINE):
            cells += [number(found[0]), f"{found[2]}, {number(found[1])}"] if found else ["-", "-"]
        output.row(title, cells)


def wrongly_rounded(rows: list[Result], peers: list[str]) -> None:
    title = f"Wrongly rounded, in percent of {' / '.join(TYPES)} results"
    output = Table(title, "row", peers, width=None)
    for name in (row.name for row in ROWS):
        if wrong := {row.type: row.wrong for row in rows if row.row == name}:
            shares = [[wrong.get(ty, {}).get(peer) for ty in TYPES] for peer in peers]
            cells = [" / ".join("-" if x is None else percent(x) for x in each) for each in shares]
            output.row(name, cells)


def report(results: list[Result], options: Namespace) -> None:
    """Prints every row that has been measured, in this run or an earlier one."""
    settings = [(size, threads) for size in sizes(options) for threads in options.threads]
    tables = {setting(*each): rows for each in settings if (rows := table(results, *each))}
    for title, rows in tables.items():
        times(title, rows, options.peers)
    if options.peers:
        if small := table(results, SMALL, min(options.threads)):
            wrongly_rounded(small, options.peers)
        summaries(tables)
