"""The tables that report figures, and their places in the manual."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
# This variable names a file that collects every row, from each process of a run.
JOURNAL = "BENCH_JOURNAL"
# A page asks for a table by a comment with its title.
PLACE = re.compile(r"^(<!-- bench/run: (.+) -->\n\n)(?:\|.*\n)*", re.MULTILINE)


def on_threads(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def markdown(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


class Table:
    """A Markdown table, printed as its rows are measured. With no `width` it is not padded."""

    def __init__(
        self, title: str, label: str, columns: Sequence[str], width: int | None = 18
    ) -> None:
        self.title = title
        self.widths = [width or 0] + [max(len(column), 6) if width else 0 for column in columns]
        print(f"\n{title}\n")
        self.row(label, columns)
        print(markdown(["-" * (width or 2), *("-:".rjust(it, "-") for it in self.widths[1:])]))

    def row(self, label: str, cells: Sequence[str]) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True)]
        print(markdown([label.ljust(self.widths[0]), *padded]), flush=True)
        if path := os.environ.get(JOURNAL):
            with open(path, "a") as journal:
                print(json.dumps([self.title, label, *map(str.strip, cells)]), file=journal)


def write_to_manual(journal: Path) -> None:
    """Replaces each table of the manual that the journal has."""
    tables: dict[str, list[list[str]]] = {}
    for title, *cells in map(json.loads, journal.read_text().splitlines()):
        if title not in tables or cells == tables[title][0]:
            tables[title] = []
        tables[title].append(cells)

    def filled(place: re.Match[str]) -> str:
        if place[2] not in tables:
            return place[0]
        head, *rows = tables.pop(place[2])
        rule = ["--"] + ["-:"] * (len(head) - 1)
        return place[1] + "".join(f"{markdown(cells)}\n" for cells in [head, rule, *rows])

    for page in DOCS.glob("*.md"):
        if (text := PLACE.sub(filled, page.read_text())) != page.read_text():
            page.write_text(text)
    for title in tables:
        print(f"the manual has no place for: {title}")
