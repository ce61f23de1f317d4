"""What the run was, and the options of its latest command."""

import json

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped, tag
from saliency_ops.tasks.report.parts import Section, figure

_FACTS = (
    "run_id",
    "audit",
    "model",
    "head",
    "classes",
    "thresholds",
    "max_length",
    "precision",
    "engine",
    "idf_source",
)


def settings(context: Context) -> Section:
    facts = {key: context.run[key] for key in _FACTS} | {"explainers": context.explainers}
    body = tag("div.panels", _list(facts), _list(json.loads(context.run["settings"])))
    caption = "The run's facts, and the options of its latest command that have a value."
    return Section("Settings", [figure("How this run was made", caption, body, context.facts)])


def _list(values: dict[str, object]) -> Html:
    given = {key: value for key, value in values.items() if value is not False and value not in (None, "auto", [], {})}
    return tag(
        "dl",
        (
            [
                tag("dt", key),
                tag("dd", str(value) if isinstance(value, int) or key == "run_id" else clipped(_text(value), 400)),
            ]
            for key, value in given.items()
        ),
    )


def _text(value: object) -> str:
    if isinstance(value, dict):
        return _text([f"{key}={each}" for key, each in value.items()])
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
