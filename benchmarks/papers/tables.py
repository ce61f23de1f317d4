"""The tables of published.toml, and our figures for one of them from the store that reproduce.py fills."""

import tomllib
from pathlib import Path
from typing import Any

from saliency_ops import connect
from saliency_ops.tasks.report.summary import LOWER_IS_BETTER

_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
TABLES = {name: _PUBLISHED["tables"].get(each.get("like"), {}) | each for name, each in _PUBLISHED["tables"].items()}
NOT_RUN = _PUBLISHED["not_run"]


def measured(store: Path, name: str) -> dict[str, Any]:
    """The table's entry in results/papers.json. An explainer that ran on two samples is given on the larger."""
    table, metrics = TABLES[name], _read(store, "metrics", name)
    figures = {(_listed(table, row["explainer"]), row["metric"]): row for row in metrics}
    pairs = {
        (_listed(table, row["baseline"]), row["metric"]): row
        for row in _read(store, "metric_differences", name)
        if _listed(table, row["explainer"]) == table["claimed"]
    }
    rows: dict[str, Any] = {}
    for key in ((spec, metric) for spec in table["rows"] for metric in table["metrics"]):
        if found := figures.get(key):
            empty = {"explainer": found["explainer"], "doc_count": found["doc_count"], "figures": {}}
            rows.setdefault(key[0], empty)["figures"][key[1]] = _figure(found, pairs.get(key))
    return {
        "model": Path(metrics[-1]["model"]).name,
        "precision": " and ".join(sorted({row["precision"] for row in figures.values()})),
        "sample_size": metrics[-1]["sample_size"],
        "rows": rows,
    }


def _read(store: Path, view: str, name: str) -> list[dict[str, Any]]:
    """The rows of the table's newest model, with those of larger runs last."""
    query = f"""
        select {view}.*, runs.precision, runs.doc_count as sample_size from {view} join runs using (run_id)
        where runs.audit in ($name, $name || '-costly')
            and runs.model = (select arg_max(model, created_at) from runs where audit = $name)
        order by runs.doc_count"""
    return connect(store).sql(query, params={"name": name}).to_arrow_table().to_pylist()


def _listed(table: dict[str, Any], explainer: str) -> str:
    """The name in published.toml, which says `start=last` where the store has the last block's number."""
    is_last_block = explainer not in table["rows"] and ":start=" in explainer
    return explainer.rpartition("=")[0] + "=last" if is_last_block else explainer


def _figure(row: dict[str, Any], pair: dict[str, Any] | None) -> dict[str, Any]:
    # Rounded twice, so that the order of a parallel sum cannot tip a mean that ends in 5.
    figure: dict[str, Any] = {"value": round(round(row["value"], 9), 3)}
    if row["ci_low"] is not None:
        figure["half_interval"] = round(max(row["value"] - row["ci_low"], row["ci_high"] - row["value"]), 3)
    if pair:
        figure["claimed_is"] = verdict(pair["metric"], pair["ci_low"], pair["ci_high"])
    return figure


def verdict(metric: str, low: float | None, high: float | None) -> str:
    """From the 95% interval of the paper's method less another: is it `better`, `worse`, or is that `unclear`?"""
    if low is None or high is None or low <= 0 <= high:
        return "unclear"
    is_lower = high < 0
    return "better" if is_lower == metric.startswith(LOWER_IS_BETTER) else "worse"
