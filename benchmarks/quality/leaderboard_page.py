"""docs/figures/leaderboard.md, from results/leaderboard.json."""

from typing import Any

from benchmarks.common.results import RESULTS, markdown_table, read_results
from benchmarks.quality.boards import (
    BOARDS,
    COLUMNS,
    NEWS_MINILM,
    OURS,
    RIVAL,
    TIMED_DOCUMENTS,
    Board,
    Standing,
    better_sign,
)
from benchmarks.quality.kinds import section as kinds_section
from saliency_ops.explainers.registry import EXPLAINERS

INTRODUCTION = """\
# Leaderboard

This page compares the explainers by how faithful their scores are and by how long they take.
[Choosing an explainer](../guides/choosing.md) turns it into advice. `learned` must be fitted first, and so has
[figures of its own](learned.md).

![Each explainer's hiding area against its time, on two sets of texts](leaderboard.png)

```sh
python -m benchmarks.quality.leaderboard
```

This command runs the audits, keeps their figures in `benchmarks/results/leaderboard.json`, and writes this page.

## How to read the tables

- **ms** is the milliseconds that one document takes, its prediction included. An empty cell was not timed.
- **Hiding** and **revealing** are the areas of the two [games](../reference/metrics.md), which hide or reveal the
  tokens in order of their scores. A faithful explainer has a low hiding area and a high revealing area.
- **Deletion** is `aopc`: how far the probability falls, on average, when the top 10, 20, 30, 50, 70 and 90% of the
  tokens are deleted. **Deleting 5%** is the same for the top 5% alone.
- **Masking** is like deletion, but each token is replaced by a mask token that is still attended to.
- **Rationales** is `auprc`: how well the scores find the spans that people marked in ERASER's film reviews (Zaidan et
  al., 2007; DeYoung et al., 2020). Like the [planted shortcuts](quality.md#planted-shortcuts), it removes no tokens.

A cell gives the figure and then, in brackets, its difference from that of `gates` on the same documents, ± half the 95%
interval. Such a figure is bold unless `gates` is better beyond that interval. One without brackets is from another
run on the same documents, and so has no paired interval.

## Method

`gates` was developed on the training splits and on ERASER's validation split. The rows below come from SST-2's
validation split and from the test splits of the other sets. The long reviews are ERASER's, cut to 512 tokens, and the
explainers that take many passes are not run on them. MiniLM is `all-MiniLM-L6-v2` after one epoch on 4,000 of AG News's
training articles. The audits ran in {precision}.

The times were taken on the first {counts} documents of SST-2, AG News and the long reviews. Each is the median of
up to five rounds, or a single round where that takes more than a second. They are those of version 3 of `gates`, which
makes up to six predictions fewer than version 4.

Hardware: {machine}."""


def standings(board: Board, results: dict[str, Any]) -> list[Standing]:
    """Best first, by the first column. An explainer is timed under its spec or, failing that, under its bare name."""
    timed = {} if board.model == NEWS_MINILM else results["times"]["milliseconds"][board.data]
    rows = [
        Standing(spec, timed.get(spec, timed.get(spec.partition(":")[0])), figures)
        for spec, figures in results[board.name]["explainers"].items()
    ]
    first = next(metric for metric in COLUMNS if metric in rows[0].figures)
    return sorted(rows, key=lambda row: -better_sign(first) * row.figures[first]["value"])


def page(results: dict[str, Any]) -> str:
    introduction = INTRODUCTION.format(
        precision=" and ".join(sorted({results[name]["precision"] for name in BOARDS if name in results})),
        counts="{}, {} and {}".format(*TIMED_DOCUMENTS.values()),
        machine=results["times"]["machine"],
    )
    sections = [f"## {board.title}\n\n{_section(board, results)}" for board in BOARDS.values()]
    kinds = kinds_section(read_results(RESULTS / "kinds.json"))
    return "\n\n".join([introduction, *sections, kinds]) + "\n"


def _section(board: Board, results: dict[str, Any]) -> str:
    if board.name not in results:
        return f"This table has not been measured. To add it, run the command with `--only {board.name} times`."
    rows, places = standings(board, results), board.places
    step = f" in steps of {places.step}" if places.step > 1 else ""
    facts = f"The {len(places)} documents are rows {places[0]} to {places[-1]}{step}, counted from 0."
    times = {row.explainer: row.milliseconds for row in rows if row.milliseconds}
    if RIVAL in times:
        facts += f" `{RIVAL}` takes {times[RIVAL] / times[OURS]:.0f} times as long as `{OURS}`."
    if (version := results[board.name]["gates_version"]) != EXPLAINERS[OURS].version:
        facts += f" In this table `{OURS}` is at version {version}."
    metrics = [metric for metric in COLUMNS if metric in rows[0].figures]
    cells = (
        [
            f"`{row.explainer}`",
            "" if row.milliseconds is None else f"{row.milliseconds:,.0f}",
            *(_cell(row.figures[metric], row.explainer == OURS) for metric in metrics),
        ]
        for row in rows
    )
    return f"{facts}\n\n{markdown_table(['Explainer', 'ms', *(COLUMNS[each] for each in metrics)], cells)}"


def _cell(figure: dict[str, Any], is_ours: bool) -> str:
    is_paired = "difference" in figure
    is_bold = is_ours or (is_paired and not figure["is_beaten"])
    value = f"**{figure['value']:.3f}**" if is_bold else f"{figure['value']:.3f}"
    return f"{value} ({figure['difference']:+z.3f} ± {figure['half_interval']:.3f})" if is_paired else value
