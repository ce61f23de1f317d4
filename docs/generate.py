"""Rewrite the generated parts of docs/reference. Run it after changing an option, view, explainer or metric.

A generated part lies between `<!-- generated: NAME -->` and `<!-- end -->`, and the function NAME below writes it.
"""

import argparse
import io
import json
import pkgutil
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType

from saliency_ops import connect, sql
from saliency_ops.flows import commands as command_package
from saliency_ops.tasks import settings
from saliency_ops.tasks.store import Store, create_store

REFERENCE = Path(__file__).parent / "reference"
_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_GROUPS = {
    "Reading the corpus": settings.Reading,
    "Model and explainers": settings.Explaining,
    "Measuring": settings.Measuring,
    "Workers": settings.Working,
    "Alerts": settings.Alerting,
}
_IN_EVERY_VIEW = ("run_id", "audit", "model", "window_start")


def commands() -> str:
    """Each command's options. One that `audit` has too is described only there."""
    names = sorted(each.name for each in pkgutil.iter_modules(command_package.__path__))
    of_audit, sections = _options(_command("audit")), []
    for name in sorted(names, key=lambda each: each != "audit"):
        options = _options(module := _command(name))
        shared = [] if name == "audit" else [key for key, text in options.items() if of_audit.get(key) == text]
        sections += [f"### saliency {name}", " ".join((module.__doc__ or "").split())]
        groups = defaultdict[str, list[tuple[str, str]]](list)
        for key, text in options.items():
            if key not in shared:
                groups[_group_of(key) if name == "audit" else "Option"].append((f"`{key}`", text))
        titles = sorted(groups, key=lambda title: title not in _GROUPS)
        sections += [_table([title, "Meaning"], groups[title]) for title in titles]
        if shared:
            sections.append(_sentence_on_shared(shared, list(of_audit)))
    return "\n\n".join(sections)


def views() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        create_store(Store.at(folder))
        client = connect(folder)
        for (name,) in client.sql("select view_name from duckdb_views() where not internal order by 1").fetchall():
            if not name.startswith("_"):
                columns = [each for each in client.table(name).columns if each not in _IN_EVERY_VIEW]
                rows.append((f"`{name}`", _first_sentence(sql.read(f"views/{name}")), _listed(columns)))
    return _table(["View", "Holds", "Other columns"], rows)


def explainers() -> str:
    rows = [(f"`{each['name']}`", _spec_options(each), each["cost"], each["paper"]) for each in _known("explainer")]
    return _table(["Explainer", "Options", "Cost", "Paper"], rows)


def metrics() -> str:
    rows = [(f"`{each['name']}`", _spec_options(each), each["paper"]) for each in _known("metric")]
    return _table(["Metric", "Options", "Paper"], rows)


def _command(name: str) -> ModuleType:
    return import_module(f"{command_package.__name__}.{name}")


def _options(command: ModuleType) -> dict[str, str]:
    """Each option as it is typed, with its help."""
    command.configure(parser := argparse.ArgumentParser(add_help=False))
    found = {}
    for action in parser._actions:  # argparse has no public list of them
        value = "" if action.nargs == 0 else action.metavar or "|".join(action.choices or [action.dest.upper()])
        found[" ".join([*action.option_strings, str(value)]).strip()] = (action.help or "").replace("%%", "%")
    return found


def _group_of(option: str) -> str:
    field = option.split()[0].removeprefix("--").replace("-", "_").lower()
    return next((title for title, group in _GROUPS.items() if field in group.model_fields), "Other options")


def _sentence_on_shared(shared: list[str], of_audit: list[str]) -> str:
    others = [each for each in of_audit if each not in shared]
    if len(others) < len(shared):
        exceptions = f" except {_listed(each.split()[0] for each in others)}" if others else ""
        return f"It takes all the options of `audit`{exceptions}."
    return f"It takes these options of `audit`: {_listed(each.split()[0] for each in shared)}."


def _first_sentence(definition: str) -> str:
    """Of the comment at the top of a view's file."""
    comment = re.match(r"(--.*\n)*", definition)
    text = " ".join(comment[0].replace("--", "").split()) if comment else ""
    return re.split(r"(?<=\.) ", text)[0]


def _known(kind: str) -> list[dict[str, str]]:
    with redirect_stdout(listing := io.StringIO()):
        _command("explainers").run(argparse.Namespace(format="json"))
    return [each for each in json.loads(listing.getvalue()) if each["kind"] == kind]


def _spec_options(known: dict[str, str]) -> str:
    return "; ".join(re.sub(r"^\S+", r"`\g<0>`", option) for option in known["options"])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def regenerated(page: Path) -> str:
    writers = {each.__name__: each for each in (commands, views, explainers, metrics)}
    return _PART.sub(lambda part: f"{part[1]}{writers[part[2]]()}\n{part[3]}", page.read_text("utf-8"))


if __name__ == "__main__":
    for each in sorted(REFERENCE.glob("*.md")):
        each.write_text(regenerated(each), "utf-8")
