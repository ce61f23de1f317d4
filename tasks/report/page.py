"""The page: the findings, then each section that the run has something for."""

import base64
import hashlib
from datetime import UTC
from importlib.resources import files
from pathlib import PurePath

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.drilldown import drilldown
from saliency_ops.tasks.report.html import Html, clipped, markup, tag
from saliency_ops.tasks.report.library import charting_library
from saliency_ops.tasks.report.parts import Section
from saliency_ops.tasks.report.sections import SECTIONS
from saliency_ops.tasks.report.source import Source
from saliency_ops.tasks.terminal import counted

FINGERPRINT_BYTES = 256  # a page names its source within these
_MOST_BYTES = 4_800_000


def render_report(source: Source) -> str:
    with source.open_run() as views:
        return _page(Context(views, source))


def _page(context: Context) -> str:
    sections = {key: section for key, build in SECTIONS.items() if (section := build(context))}
    scripts = [_asset("prelude.js"), charting_library(), _asset("report.js")]
    head = _head(context, scripts)
    body = markup(
        _header(context),
        tag("nav", (tag("a", section.title, href=f"#{key}") for key, section in sections.items())),
        tag(
            "main",
            _findings(sections),
            (tag("section", tag("h2", each.title), each.figures, id=key) for key, each in sections.items()),
        ),
    )
    code = markup(tag("script", Html(script), type="module") for script in scripts)
    mentions = drilldown(context, room=_MOST_BYTES - len(f"{head}{body}{code}".encode()))
    return f"<!doctype html>\n{tag('html', head, tag('body', body, mentions, code), lang='en')}\n"


def _head(context: Context, scripts: list[str]) -> Html:
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(each.encode()).digest()).decode()}'" for each in scripts
    )
    # Should markup ever slip through, the browser still runs no script but these, and fetches nothing.
    policy = f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="source", content=context.source.fingerprint),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Saliency report: {_title(context)}"),
        tag("link", rel="icon", href="data:,"),
        tag("style", Html(_asset("report.css"))),
    )


def _header(context: Context) -> Html:
    run, zone = context.run, context.zone
    window = [f"{run[end].astimezone(zone):%Y-%m-%d %H:%M}" for end in ("window_start", "window_end") if run[end]]
    facts = [
        *[clipped(run["model"], 120)] * bool(run["audit"]),
        *[f"{' to '.join(window)} {zone}"] * bool(window),
        counted(run["doc_count"], context.noun),
        f"run {run['run_id']}",
        f"audited {run['created_at'].astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    ]
    line = tag("p.facts", (tag("span", fact) for fact in facts))
    return tag("header", tag("p.kind", "Saliency report"), tag("h1", _title(context)), line)


def _title(context: Context) -> str:
    return clipped(context.run["audit"] or PurePath(context.run["model"]).name or context.run["model"], 120)


def _findings(sections: dict[str, Section]) -> Html:
    found = [(key, finding) for key, section in sections.items() for finding in section.findings]
    items = (
        tag("li" + ".warning" * each.is_warning, each.sentence, " ", tag("a", sections[key].title, href=f"#{key}"))
        for key, each in sorted(found, key=lambda pair: not pair[1].is_warning)
    )
    return tag("section", tag("h2", "Findings"), tag("ul", items), id="findings")


def _asset(name: str) -> str:
    return files("saliency_ops.tasks.report").joinpath(name).read_text("utf-8")
