"""docs/leaderboard.md, from the boards' stores."""

from dataclasses import dataclass
from pathlib import Path

from boards import BOARDS, DELETION, MASKING, OURS, RIVAL, TOP_DELETION, Board

from saliency_ops import connect

COLUMNS = {
    "hiding_auc": "Hiding ↓",
    "revealing_auc": "Revealing ↑",
    DELETION: "Deletion ↑",
    MASKING: "Masking ↑",
    TOP_DELETION: "Deleting 5% ↑",
    "auprc": "Rationales ↑",
}
INTRODUCTION = """\
# Leaderboard

`python benchmarks/leaderboard.py` runs these audits and writes this page. [Which explainer?](choosing.md) sums it up.

Hiding and revealing are the areas of [the games](metrics.md#the-games). Deletion and masking are `aopc` at 10, 20, 30,
50, 70 and 90%, with the tokens gone, or replaced by a mask token that is still attended to. Rationales is `auprc`
against the spans that people marked in ERASER's film reviews (Zaidan et al., 2007; DeYoung et al., 2020), which are cut
to 512 tokens. [Planted shortcuts](benchmarks.md#planted-shortcuts) are the other test that removes nothing.

A cell is the figure, then its difference from that of `gates` on the same documents, ± half the 95% interval. It is
bold unless `gates` is better beyond that interval. `gates` was developed on the training splits and ERASER's validation
split; these rows are from SST-2's validation split and the others' test splits.

The audits are in {precision}. Times are milliseconds a document, prediction included, on the first {counts} documents
of the three sets: the median of up to five rounds, or one round where that takes seconds ({machine}).
Explainers of many passes are not run on the long reviews."""


@dataclass(frozen=True)
class Times:
    machine: str
    milliseconds: dict[str, dict[str, float]]  # by data set and explainer


@dataclass(frozen=True)
class Figure:
    value: float
    difference: float | None  # from ours, which has none
    half_interval: float | None


@dataclass(frozen=True)
class Standing:
    explainer: str
    milliseconds: float | None
    precision: str
    figures: dict[str, Figure]


def standings(board: Board, folder: Path, times: Times) -> list[Standing]:
    """Best first, by the first column."""
    found = connect(folder / board.name).execute(
        """select metrics.explainer, metrics.method, precision, metric, metrics.value, paired.value,
            (paired.ci_high - paired.ci_low) / 2
        from metrics inner join runs using (run_id)
        left join (from metric_differences where baseline = ?) as paired using (run_id, explainer, metric)
        where run_id = (select arg_max(run_id, created_at) from runs)""",
        [OURS],
    )
    timed, by_spec = times.milliseconds[board.data], dict[str, Standing]()
    for spec, method, precision, metric, *numbers in found.fetchall():
        standing = by_spec.setdefault(spec, Standing(spec, timed.get(spec, timed.get(method)), precision, {}))
        standing.figures[metric] = Figure(*numbers)
    first = next(metric for metric in COLUMNS if metric in by_spec[OURS].figures)
    return sorted(by_spec.values(), key=lambda each: (-_sign(first) * each.figures[first].value, each.explainer))


def page(results: dict[str, list[Standing]], times: Times, timed_counts: dict[str, int]) -> str:
    precision = " and ".join(sorted({each.precision for rows in results.values() for each in rows}))
    counts = "{}, {} and {}".format(*timed_counts.values())
    sections = [_section(BOARDS[name], rows) for name, rows in results.items()]
    sections += [
        f"## {board.title}\n\nNot measured. `--only {name} times page` adds it."
        for name, board in BOARDS.items()
        if name not in results
    ]
    return (
        "\n\n".join([INTRODUCTION.format(precision=precision, counts=counts, machine=times.machine), *sections]) + "\n"
    )


def _section(board: Board, rows: list[Standing]) -> str:
    metrics, places = [metric for metric in COLUMNS if metric in rows[0].figures], board.places
    step = f" in steps of {places.step}" if places.step > 1 else ""
    facts = f"{len(places)} documents: rows {places[0]} to {places[-1]}{step}, counted from 0."
    times = {each.explainer: each.milliseconds or 0 for each in rows}
    if RIVAL in times:
        facts += f" `{RIVAL}` takes {times[RIVAL] / times[OURS]:.0f} times as long as `{OURS}`."
    lines = [
        f"## {board.title}",
        "",
        facts,
        "",
        f"| Explainer | ms | {' | '.join(COLUMNS[each] for each in metrics)} |",
    ]
    lines.append("|---" * (len(metrics) + 2) + "|")
    for row in rows:
        cells = [f"`{row.explainer}`", "" if row.milliseconds is None else f"{row.milliseconds:,.0f}"]
        lines.append(f"| {' | '.join(cells + [_cell(row.figures[metric], _sign(metric)) for metric in metrics])} |")
    return "\n".join(lines)


def _sign(metric: str) -> int:
    return -1 if COLUMNS[metric].endswith("↓") else 1


def _cell(figure: Figure, sign: int) -> str:
    if figure.difference is None or figure.half_interval is None:
        return f"**{figure.value:.3f}**"
    mark = "**" if sign * figure.difference + figure.half_interval >= 0 else ""
    return f"{mark}{figure.value:.3f}{mark} ({figure.difference:+z.3f} ± {figure.half_interval:.3f})"
