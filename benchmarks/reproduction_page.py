"""docs/reproduction.md, from the store that reproduce.py fills."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from saliency_ops import connect
from saliency_ops.tasks.report.summary import LOWER_IS_BETTER

INTRODUCTION = """\
# The papers' tables

```sh
python benchmarks/reproduce.py
```

This runs each table as an audit with its paper's `--protocol`, and rewrites its section of this page. `--only` picks
tables, `--documents N|all` and `--costly N` set the seeded samples, and `--model TABLE=CHECKPOINT` swaps in any model,
such as a paper's own.

Most of our models are stand-ins. `roberta-sst2`, `roberta-ag-news` and `bert-sst2` are rank-8 LoRA adapters on
`roberta-base` and `bert-base-uncased`, trained for one pass. The papers fine-tuned whole models, one per data set, so
expect the order of the rows to carry over and not their levels.

A cell is our figure ± half its 95% interval, then the published one in brackets. A verdict compares the paper's own
method with another row on the same documents, and counts only a difference whose 95% interval leaves out zero. The
costly explainers' sample is 100 documents by default; where a row shows far fewer, that number was given as `--costly`.
Rows with different samples can be compared by the verdicts, and not by their cells."""


def page(store: Path, tables: dict[str, Any], not_run: dict[str, str], earlier: str) -> str:
    views, parts, not_run = connect(store), [INTRODUCTION], dict(not_run)
    kept = {section.partition("\n")[0]: f"## {section.strip()}" for section in earlier.split("\n## ")}

    def rows(view: str, name: str) -> list[dict[str, Any]]:
        """Of the audit's newest model, the results of larger runs last."""
        query = f"""
            select {view}.*, runs.precision, runs.doc_count as sample_size from {view} join runs using (run_id)
            where runs.audit in ($name, $name || '-costly')
                and runs.model = (select arg_max(model, created_at) from runs where audit = $name)
            order by runs.doc_count"""
        return views.sql(query, params={"name": name}).to_arrow_table().to_pylist()

    for name, table in tables.items():
        if metrics := rows("metrics", name):
            parts += _section(table, metrics, rows("metric_differences", name))
        elif table["title"] in kept:
            parts.append(kept[table["title"]])
        else:
            not_run[table["title"]] = f"Not run yet: `--only {name}`."
    lines = ["| Table | Why |", "|---|---|", *(f"| {title} | {why} |" for title, why in sorted(not_run.items()))]
    return "\n\n".join([*parts, "## Not run", "\n".join(lines)]) + "\n"


def _section(table: dict[str, Any], metrics: list[dict[str, Any]], differences: list[dict[str, Any]]) -> Iterator[str]:
    def listed(explainer: str) -> str:
        is_last_block = explainer not in table["rows"] and ":start=" in explainer
        return explainer.rpartition("=")[0] + "=last" if is_last_block else explainer

    found = {(listed(row["explainer"]), row["metric"]): row for row in metrics}
    yield f"## {table['title']}"
    largest = metrics[-1]
    precisions = " and ".join(sorted({row["precision"] for row in found.values()}))
    facts = f"Model `{Path(largest['model']).name}`, in {precisions}."
    if largest["sample_size"] < table["documents"]:
        facts += f" Run with `--documents {largest['sample_size']}`, not the default {table['documents']}."
    yield f"{facts} {table.get('note', '')}".strip()
    heads = [f"`{each}` {'↓' if each.startswith(LOWER_IS_BETTER) else '↑'}" for each in table["metrics"]]
    lines = [f"| Explainer | Documents | {' | '.join(heads)} |", "|---" * (len(heads) + 2) + "|"]
    for spec, published in table["rows"].items():
        ours = [found.get((spec, metric)) for metric in table["metrics"]]
        cells = [_cell(row, published[index : index + 1]) for index, row in enumerate(ours)]
        shown, count = (ours[0]["explainer"], ours[0]["doc_count"]) if ours[0] else (spec, "not run")
        lines.append(f"| `{shown}` | {count} | {' | '.join(cells)} |")
    yield "\n".join(lines)
    paired = {
        (row["baseline"], row["metric"]): row for row in differences if listed(row["explainer"]) == table["claimed"]
    }
    yield "\n".join(
        _verdict(metric, [paired[spec, metric] for spec in table["rows"] if (spec, metric) in paired])
        for metric in table["metrics"]
    )


def _cell(row: dict[str, Any] | None, published: list[float]) -> str:
    # Rounded twice, so that the order of a parallel sum cannot tip a mean that ends in 5.
    ours = "" if row is None else f"{round(row['value'], 9):z.3f}"
    if row and row["ci_low"] is not None:
        ours += f" ± {max(row['value'] - row['ci_low'], row['ci_high'] - row['value']):.3f}"
    return " ".join([ours, *(f"({each:.3f})" for each in published)]).strip()


def _verdict(metric: str, pairs: list[dict[str, Any]]) -> str:
    sign = -1 if metric.startswith(LOWER_IS_BETTER) else 1
    sides: dict[str, list[str]] = {"**is worse than**": [], "is not clearly apart from": [], "beats": []}
    for pair in pairs:
        low, high = sorted(sign * (pair[end] or 0) for end in ("ci_low", "ci_high"))
        list(sides.values())[(low > 0) - (high < 0) + 1].append(f"`{pair['baseline']}`")
    beaten = len(sides.pop("beats"))
    others = "".join(f"; it {side} {', '.join(names)}" for side, names in sides.items() if names)
    return f"- On `{metric}`, the paper's method beats {beaten} of {len(pairs)} rows{others}."
