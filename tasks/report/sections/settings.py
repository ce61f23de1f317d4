"""What the run was, and the options of its latest command."""

from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.text import clipped

_FACTS = "audit", "model", "head", "classes", "thresholds", "max_length", "precision", "engine", "idf_source"


def settings(context: Context) -> Values:
    facts = {key: context.run[key] for key in _FACTS} | {"explainers": context.explainers}
    facts |= {} if context.run["has_length_limit"] else {"max_length": None}
    return {"lists": [{"run_id": context.run_id} | _given(facts), _given(context.settings)]}


def _given(values: Values) -> dict[str, str]:
    unset: tuple[object, ...] = None, "auto", [], {}
    return {key.rstrip("_"): _text(value) for key, value in values.items() if value is not False and value not in unset}


def _text(value: object) -> str:
    if isinstance(value, dict):
        return _text([f"{key}={each}" for key, each in value.items()])
    if isinstance(value, int):  # a size or a seed is no account number
        return str(value)
    return clipped(", ".join(map(str, value)) if isinstance(value, list) else str(value), 400)
