"""Each kind of model through a default audit on Ray: its predictions against its own library's, and the two games.

It keeps its figures in results/kinds.json, which the leaderboard's page shows.
"""

import argparse
from pathlib import Path
from typing import Any

from benchmarks.common.command import IS_NEWEST_RUN, run_audit
from benchmarks.common.data import write_rows
from benchmarks.common.results import add_folders, markdown_table, update_results
from benchmarks.quality.kind_cases import CASES, CUE, Case
from benchmarks.quality.kinds_entities import ENTITIES
from saliency_ops import connect

KINDS = {case.name: case for case in [*CASES, ENTITIES]}
_GAMES = ("hiding_auc", "revealing_auc")
_GAME_COUNT = 100
# By agreement with the prediction. Accuracy would reward a random order wherever a weak model is wrong.
_AREAS = f"""
with areas as (
    select explainer, game, row_index, weighted_avg(is_unchanged::int, if(fraction in (0, 1), 0.5, 1)) as area
    from game_steps where {IS_NEWEST_RUN} group by all
)
select
    own.explainer, game || '_auc', count(*), avg(own.area), avg(own.area - drawn.area),
    1.96 * stddev(own.area - drawn.area) / sqrt(count(*))
from (from areas where explainer != 'random') as own
inner join (from areas where explainer = 'random') as drawn using (game, row_index)
group by all
"""


def measured(case: Case, folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    rows, model, store = case.rows(), case.model(folder), folder / case.name
    corpus = write_rows(folder / f"{case.name}.jsonl", rows)
    run_audit(corpus, model, store, f"--games={_GAME_COUNT}", "--workers=1", "--precision=fp32", *case.options)
    views = connect(store)
    games = views.execute(_AREAS).fetchall()
    figures: dict[str, Any] = {"explainer": games[0][0], "doc_count": games[0][2]}
    figures["difference"] = float(f"{case.difference(model, rows, views):.1g}")
    for _, metric, _, *numbers in games:
        figures[metric] = dict(
            zip(("value", "lead", "half_interval"), (round(each, 3) for each in numbers), strict=True)
        )
    if any(row.get("has_cue") for row in rows):
        found = views.sql(f"select cue from findings where {IS_NEWEST_RUN} and kind = 'artefact' order by rank")
        figures["artefacts"] = ", ".join(cue for (cue,) in found.fetchall())
    return figures


def section(results: dict[str, Any]) -> str:
    """The part of the leaderboard's page."""
    cases = [case for case in KINDS.values() if case.name in results]
    heads = ["Kind", "Explainer", "Documents", "Hiding ↓", "Revealing ↑", "Largest difference"]
    table = markdown_table(heads, (_cells(case, results[case.name]) for case in cases))
    abouts = "\n".join(f"- {case.title}: {case.about}.{_cue(results[case.name])}" for case in cases)
    return f"""\
## Kinds of model

Each row is a default audit of one [kind of model](../guides/kinds.md), from `python -m benchmarks.quality.kinds`.
Here a step of a game counts if the prediction stays, whatever the label, and the brackets give the difference from a
random order. The last column is the largest difference of a stored probability or similarity from that of the model's
own library.

{table}

{abouts}"""


def _cells(case: Case, figures: dict[str, Any]) -> list[object]:
    games = ("{value:.3f} ({lead:+.3f} ± {half_interval:.3f})".format(**figures[metric]) for metric in _GAMES)
    return [case.title, f"`{figures['explainer']}`", figures["doc_count"], *games, f"{figures['difference']:.0e}"]


def _cue(figures: dict[str, Any]) -> str:
    if "artefacts" not in figures:
        return ""
    found = figures["artefacts"] or "none"
    return f"\n  The word “{CUE}” was planted in it. An audit of 400 sentences reports these artefacts: {found}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--folder", type=Path, default=Path("build/kinds"), help="for the models, corpora and stores")
    add_folders(parser)
    options = parser.parse_args()
    for name in options.only:
        figures = measured(KINDS[name], options.folder.resolve())
        update_results(options.results / "kinds.json", name, figures)
        print(name, figures)


if __name__ == "__main__":
    main()
