"""A judgement for the terminal, for CI, for a pull request and for a browser. Corpus text stays text in all of them."""

import re
from collections.abc import Iterator
from textwrap import fill
from xml.etree import ElementTree

from jinja2 import ChoiceLoader, PackageLoader

from saliency_ops.sql import Row
from saliency_ops.tasks.gate.judging import REFUSE, SHIP, Judgement
from saliency_ops.tasks.gate.reasons import Reason, Wording
from saliency_ops.tasks.report.library import asset
from saliency_ops.tasks.report.templating import TEMPLATES
from saliency_ops.tasks.report.text import clipped, shortened
from saliency_ops.tasks.runtime import printable
from saliency_ops.tasks.sharing.text_templates import COLUMNS

_PAGES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("saliency_ops.tasks.gate"), PackageLoader("saliency_ops.tasks.report")])
)
_MARKS = {"passed": "ok", "failed": "FAILED", "undecided": "unsure", "untested": "-"}
_LONGEST_NAME, _LONGEST_TEXT = 120, 200
_MOST_MARKDOWN_ROWS = 20  # a comment on a pull request holds about 65,000 characters
# Only these can end a span of code in a table's cell. Their full-width forms just look the same.
_INERT = str.maketrans({"`": "｀", "|": "｜", "\n": " "})
_NOT_XML = re.compile("[\ufffe\uffff]")  # beyond those that `printable` spells out


def as_text(found: Judgement) -> str:
    def paragraph(text: str, first: str = "") -> str:
        return fill(
            printable(text), COLUMNS, initial_indent=first, subsequent_indent=" " * len(first), break_on_hyphens=False
        )

    wording = Wording(found)
    lines = [paragraph(wording.headline())]
    for each in wording.reasons():
        head = f"  {_MARKS[each.state]:<8}{each.name:<10}"
        lines += [paragraph(line, " " * len(head) if place else head) for place, line in enumerate(each.lines)]
    lines += ["", *map(paragraph, wording.notes())]
    lines += [printable(f"{role + ':':<11}{model} (run {run_id})") for role, model, run_id in _sides(found)]
    return "\n".join(lines) + "\n"


def as_junit(found: Judgement, is_strict: bool) -> str:
    """One test for each reason. It has a failure just where the command's exit status is 3."""
    wording, outcomes = Wording(found), {"failed": "failure", "untested": "skipped"}
    outcomes["undecided"] = "failure" if is_strict else "skipped"
    suite = ElementTree.Element("testsuite", name="saliency check")
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in [("verdict", found.verdict), *((role.lower(), model) for role, model, _ in _sides(found))]:
        ElementTree.SubElement(properties, "property", name=name, value=_for_xml(value))
    for each in wording.reasons():
        case = ElementTree.SubElement(suite, "testcase", classname="saliency.check", name=each.name)
        text = "\n".join(map(_for_xml, each.lines))
        if outcome := outcomes.get(each.state):
            ElementTree.SubElement(case, outcome, message=_for_xml(_message(wording, each))).text = text
        ElementTree.SubElement(case, "system-out").text = text
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_for_xml, [wording.headline(), *wording.notes()]))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    root = ElementTree.Element("testsuites", suite.attrib)
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _message(wording: Wording, reason: Reason) -> str:
    return wording.headline() if reason.state == "undecided" and wording.found.verdict != REFUSE else reason.lines[0]


def _for_xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))


def as_markdown(found: Judgement) -> str:
    return "\n".join(_markdown_lines(found, Wording(found, _code))) + "\n"


def _markdown_lines(found: Judgement, wording: Wording) -> Iterator[str]:
    yield from (f"## {wording.headline()}", "")
    yield from (f"- {role}: {_code(model)}, run {run_id}" for role, model, run_id in _sides(found))
    for each in wording.reasons():
        yield from ("", f"**{each.name.capitalize()}: {each.state}**", "", *(f"- {line}" for line in each.lines))
    for note in wording.notes():
        yield from ("", note)
    if quoted := found.quoted[:_MOST_MARKDOWN_ROWS]:
        yield from ("", f"<details><summary>{_title_of_rows(found, len(quoted))}</summary>", "")
        yield from ("| Row | Text | Label | Current model | Candidate |", "|---|---|---|---|---|")
        for row in quoted:
            cells = [wording.name(row.candidate["document"]["name"]), _code(shortened(row.text, _LONGEST_TEXT))]
            cells += [wording.name(row.label or ""), *(_answer(side, wording) for side in (row.current, row.candidate))]
            yield f"| {' | '.join(cells)} |"
        yield from ("", "</details>")


def _answer(side: Row, wording: Wording) -> str:
    document = side["document"]
    answer = (
        wording.name(document["predicted"] or "no class") if document["value"] is None else f"{document['value']:.4g}"
    )
    return answer + (f", by {' '.join(map(wording.name, side['words']))}" if side["words"] else "")


def _code(text: str) -> str:
    """In a span of code nothing is a link, a tag or a mention."""
    return f"`{inert}`" if (inert := printable(text.translate(_INERT)).strip()) else ""


def as_html(found: Judgement) -> str:
    mood = {SHIP: "good", REFUSE: "bad"}.get(found.verdict, "")
    values = {"found": found, "wording": Wording(found), "sides": _sides(found), "mood": mood}
    title = _title_of_rows(found, len(found.quoted))
    return _PAGES.get_template("check.html").render(values, title_of_rows=title, style=asset("report.css")) + "\n"


def _sides(found: Judgement) -> list[tuple[str, str, str]]:
    sides = {"Candidate": found.candidate, "Current": found.current}
    return [(role, clipped(side.model, _LONGEST_NAME), side.run_id) for role, side in sides.items()]


def _title_of_rows(found: Judgement, shown_count: int) -> str:
    accuracy = found.accuracy
    noun, count = ("Broken", accuracy.broken_count) if accuracy.labelled_count else ("Changed", accuracy.changed_count)
    return (
        f"{noun} rows: {count:,}" if shown_count == count else f"{noun} rows: the surest {shown_count:,} of {count:,}"
    )
