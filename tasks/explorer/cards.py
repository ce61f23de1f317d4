"""Documents under their scores, for the macro `card` of templates/pieces.html."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from saliency_ops.sql import Row
from saliency_ops.tasks.audit.run import read_plans
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.excerpts import Asked, excerpts
from saliency_ops.tasks.report.sections.images import data_url, heat_map, small
from saliency_ops.tasks.store.parts import placed_pieces


def cards(asked: Sequence[tuple[ShownRun, Asked]], explainer: str, beside: str = "") -> list[Row]:
    """Each has one or two `sides`. The second is by another explainer, or by the run whose id is `beside`."""
    by_run = defaultdict[ShownRun, list[Asked]](list)
    for run, each in asked:
        by_run[run].append(each)
    sides: dict[tuple[ShownRun, Asked], list[Row]] = defaultdict(list)
    for run, own in by_run.items():
        columns = [_sides(run, own, explainer)]
        if beside in run.explainers:
            columns.append(_sides(run, own, beside))
        elif other := run.shelf.runs.get(beside):
            rows = same_rows(run, other, [each.row_index for each in own])
            twins = {each: each._replace(row_index=rows[each.row_index]) for each in own if each.row_index in rows}
            theirs = _sides(other, list(twins.values()), explainer)
            columns.append({each: theirs[twin] for each, twin in twins.items() if twin in theirs})
        for each in columns[0]:
            sides[run, each] = [column[each] for column in columns if each in column]
    return [{"run": run, "row": each.row_index, "sides": sides[run, each]} for run, each in asked if sides[run, each]]


@lru_cache(maxsize=16)
def other_models(run: ShownRun) -> list[ShownRun]:
    """The current runs of other models that hold some of the same rows. A piece of a file is named by its content."""
    others = {key: each for key, each in run.shelf.runs.items() if each.is_current and each is not run}
    own, plans = set(run.plan.piece_ids), read_plans(run.shelf.store, others)
    return [each for key, each in others.items() if key in plans and not own.isdisjoint(plans[key].piece_ids)]


def same_rows(run: ShownRun, other: ShownRun, rows: Sequence[int]) -> dict[int, int]:
    """The other run's index of each of these rows that it has."""
    theirs = dict(placed_pieces(other.plan.parts))
    shared = [(own, theirs[piece_id]) for piece_id, own in placed_pieces(run.plan.parts) if piece_id in theirs]
    return {row: twins[row - own.start] for own, twins in shared for row in rows if row in own}


def _sides(run: ShownRun, asked: list[Asked], explainer: str) -> dict[Asked, Row]:
    rows = [each.row_index for each in asked]
    with run.quoting(rows, explainer) as context:
        found = excerpts(context, asked)
        pictures = _pictures(context, rows) if found and run.has_images else {}
    about = {"run": run, "explainer": next(iter(context.explainers), None)}
    return {each: side | about | {"pictures": pictures.get(each.row_index, {})} for each, side in found.items()}


def _pictures(context: Context, rows: list[int]) -> dict[int, dict[str, str]]:
    """For each image that could be read: itself, and its heat map for each class."""
    patches, found = context.query("report/patches", explainers=context.explainers, rows=rows), {}
    for row in context.query("explorer/pictures", rows=rows).rows:
        picture, own = small(row["image_bytes"]), patches.where(row_index=row["row_index"])
        maps = {f"For {each['target']}": heat_map(picture, each) for each in own}
        found[row["row_index"]] = {"The image": data_url(picture)} | maps
    return found
