"""docs/figures/papers.md, from results/papers.json and the published figures."""

from collections.abc import Iterator
from typing import Any

from benchmarks.common.results import markdown_table
from benchmarks.papers.tables import NOT_RUN, TABLES
from saliency_ops.tasks.report.summary import LOWER_IS_BETTER

INTRODUCTION = """\
# The papers' tables

This page sets our figures beside those of the four papers that the main explainers come from.

```sh
python -m benchmarks.papers.reproduce
```

This command runs each table as an audit with its paper's `--protocol`, keeps the figures in
`benchmarks/results/papers.json`, and writes this page. `--only` picks tables, `--documents N|all` and `--costly N` set
the sizes of the seeded samples, and `--model TABLE=CHECKPOINT` swaps in any model, such as a paper's own. The figures
here were computed on a CPU, in the precision that each table names.

Most of our models are stand-ins. `roberta-sst2`, `roberta-ag-news` and `bert-sst2` are rank-8 LoRA adapters on
`roberta-base` and `bert-base-uncased`, each trained for one pass. The papers fine-tuned whole models, one for each data
set, so you can compare the order of the rows with theirs, but not the levels.

## How to read the tables

A cell gives our figure ± half its 95% interval, and then the published figure in brackets. The sentences under a table
compare the paper's own method with each other row on the same documents. They count a difference only if its 95%
interval leaves out zero. The reference describes the [explainers](../reference/explainers.md) and the
[metrics](../reference/metrics.md).

The costly explainers run on a smaller sample, which is 100 documents unless `--costly` set another number. Where two
rows have samples of different sizes, compare them by those sentences and not by their cells."""


def page(results: dict[str, Any]) -> str:
    parts, not_run = [INTRODUCTION], dict(NOT_RUN)
    for name, table in TABLES.items():
        if name in results:
            parts += _section(table, results[name])
        else:
            not_run[table["title"]] = f"Nobody has run it yet. `--only {name}` runs it."
    parts += ["## Tables that have not been run", markdown_table(["Table", "Why"], sorted(not_run.items()))]
    return "\n\n".join(parts) + "\n"


def _section(table: dict[str, Any], ours: dict[str, Any]) -> Iterator[str]:
    yield f"## {table['title']}"
    facts = f"The model is `{ours['model']}`, in {ours['precision']}."
    if ours["sample_size"] < table["documents"]:
        facts += f" It was run with `--documents {ours['sample_size']}`, where the default is {table['documents']}."
    yield f"{facts} {table.get('note', '')}".strip()
    heads = [f"`{each}` {'↓' if each.startswith(LOWER_IS_BETTER) else '↑'}" for each in table["metrics"]]
    lines = []
    for spec, published in table["rows"].items():
        row = ours["rows"].get(spec, {"explainer": spec, "doc_count": "not run", "figures": {}})
        cells = [
            _cell(row["figures"].get(metric), published[index] if index < len(published) else None)
            for index, metric in enumerate(table["metrics"])
        ]
        lines.append([f"`{row['explainer']}`", row["doc_count"], *cells])
    yield markdown_table(["Explainer", "Documents", *heads], lines)
    yield "\n".join(_verdicts(metric, ours["rows"]) for metric in table["metrics"])


def _cell(figure: dict[str, Any] | None, published: float | None) -> str:
    parts = []
    if figure:
        parts.append(f"{figure['value']:z.3f}")
        if "half_interval" in figure:
            parts.append(f"± {figure['half_interval']:.3f}")
    if published is not None:
        parts.append(f"({published:.3f})")
    return " ".join(parts)


def _verdicts(metric: str, rows: dict[str, Any]) -> str:
    names: dict[str, list[str]] = {"better": [], "worse": [], "unclear": []}
    for row in rows.values():
        if verdict := row["figures"].get(metric, {}).get("claimed_is"):
            names[verdict].append(f"`{row['explainer']}`")
    line = f"- On `{metric}`, the paper's method beats {len(names['better'])} of {sum(map(len, names.values()))} rows."
    if names["worse"]:
        line += f" It **is worse than** {_in_words(names['worse'], 'and')}."
    if names["unclear"]:
        line += f" It is not clearly apart from {_in_words(names['unclear'], 'or')}."
    return line


def _in_words(names: list[str], conjunction: str) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"
