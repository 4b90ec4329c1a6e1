"""MkDocs hooks that turn Markdown written for GitHub and rustdoc into pages of the site."""

import posixpath
import re
import subprocess
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
#: The site's folder for files from outside `docs`.
OUTSIDE = "repository/"
FENCE = re.compile(r"^(`{3,})(.*)\n((?s:.*?))^\1$", re.MULTILINE)
#: A relative link's path, without its anchor.
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=[)#])")
LEXERS = {".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".rs": "rust"}


def on_files(files: Any, config: Any) -> None:
    """Adds a page for each file outside `docs` that a page links to."""
    waiting = [f"docs/{page.src_uri}" for page in files.documentation_pages()]
    while waiting:
        source = waiting.pop()
        for link in LINK.findall(FENCE.sub("", (ROOT / source).read_text())):
            path = linked(source, link)
            uri = site_uri(path)
            if uri in files.src_uris or not (ROOT / path).exists():
                continue
            if path.endswith(".md"):
                waiting.append(path)
                text = (ROOT / path).read_text()
            else:
                text = listing(path)
            files.append(File.generated(config, uri, content=text))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Adapts a page's links, lists and examples to the site."""
    uri: str = page.file.src_uri
    source = uri.removeprefix(OUTSIDE) if uri.startswith(OUTSIDE) else f"docs/{uri}"

    def on_site(link: re.Match[str]) -> str:
        return posixpath.relpath(site_uri(linked(source, link[0])), posixpath.dirname(uri) or ".")

    pieces = FENCE.split(markdown)
    pieces[::4] = [for_python_markdown(LINK.sub(on_site, prose)) for prose in pieces[::4]]
    for start in range(1, len(pieces), 4):
        pieces[start : start + 3] = [example(*pieces[start : start + 3]), "", ""]
    return "".join(pieces)


def linked(source: str, link: str) -> str:
    """The path in the repository that a link in the file `source` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def site_uri(path: str) -> str:
    """Where the site has a file of the repository."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OUTSIDE + path.removesuffix(".md") + ".md"


def listing(path: str) -> str:
    """A page that shows a source file or the names in a folder, and stays out of the search."""
    if (ROOT / path).is_dir():
        text = subprocess.check_output(["git", "ls-files", path], cwd=ROOT, text=True)
    else:
        text = (ROOT / path).read_text()
    lexer = LEXERS.get(Path(path).suffix, "text")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{path}`\n\n````{lexer}\n{text}\n````\n"


def example(fence: str, info: str, code: str) -> str:
    """A fenced block, without rustdoc's attributes and the lines that rustdoc hides."""
    language = info.partition(",")[0]
    if language == "rust":
        code = re.sub(r"(?m)^ *#( .*)?\n", "", code)
    return f"{fence}{language}\n{code}{fence}"


def for_python_markdown(prose: str) -> str:
    """Rewrites the lists and tables that Python-Markdown would read otherwise than GitHub does."""
    lines: list[str] = []
    missing, has_blocks = 0, False
    for line in prose.split("\n"):
        if marker := re.match(r"(-|\d+\.) ", line):
            # An item of several blocks must end with an empty line.
            lines += [""] * has_blocks
            missing, has_blocks = 4 - marker.end(), False
        elif missing and line.startswith(" "):
            # What continues an item must be indented by four spaces.
            line = " " * missing + line
            has_blocks |= not lines[-1]
        elif line:
            missing, has_blocks = 0, False
        if line.lstrip().startswith("|"):
            # A bar in a cell's code needs no backslash, and would keep it.
            line = re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), line)
        lines.append(line)
    return "\n".join(lines)
