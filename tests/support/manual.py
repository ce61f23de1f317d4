"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
TUTORIAL = "docs/tutorial.md"
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/**/*.md", "examples/*.md", "benchmarks/*.md")
    for path in ROOT.glob(pattern)
)
# The pages of figures quote benchmarks, which take hours.
PAGES_WITH_EXAMPLES = [page for page in PAGES if not page.startswith(("docs/figures/", "benchmarks/"))]
FENCED = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    is_run: bool  # unless `<!-- not run: REASON -->` stands above it


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page):
    return [Block(language, code, not excuse) for excuse, language, code in FENCED.findall(read(page))]


def commands(code):
    """A shell example's commands, each on one line."""
    lines, found = code.replace("\\\n", " ").splitlines(), []
    while lines:
        command = lines.pop(0)
        while command.count('"') % 2:  # a quoted query goes on over several lines
            command += " " + lines.pop(0)
        found += [command] if command.strip() else []
    return found


def saliency_arguments(command):
    """None if it runs another program."""
    return shlex.split(command, comments=True)[1:] if command.startswith("saliency ") else None
