"""The rows that the candidate breaks, each as both models explain it."""

from dataclasses import dataclass

from saliency_ops import sql
from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.excerpts import Asked, excerpts
from saliency_ops.tasks.report.passages import headings
from saliency_ops.tasks.report.sections.images import heat_map, small
from saliency_ops.tasks.store import Views

_MOST_TEXTS, _MOST_IMAGES = 500, 100  # about 2 MB of a page


@dataclass(frozen=True)
class Quoted:
    """Each side is an excerpt of the report's, with a `picture` for an image."""

    label: str | None
    current: Row
    candidate: Row

    @property
    def text(self) -> str:
        """Without its scores. It is masked already."""
        side = self.candidate if self.candidate["texts"] or self.candidate["beginning"] else self.current
        passages = ("".join(word["gap"] + word["typed"] for word in text["words"]) for text in side["texts"])
        return " / ".join(passages) or side["beginning"]


def quoted_rows(views: Views, current: Context, candidate: Context) -> list[Quoted]:
    rows = sql.rows(views, "gate/quoted", most=_MOST_IMAGES if candidate.run["has_images"] else _MOST_TEXTS)
    before, after = _excerpts(current, rows, "was_right"), _excerpts(candidate, rows, "is_right")
    return [Quoted(row["label"], before[row["row_index"]], after[row["row_index"]]) for row in rows]


def _excerpts(side: Context, rows: list[Row], verdict: str) -> dict[int, Row]:
    """The label may be the other run's. A run whose tokens were pruned gives only its predictions."""
    indexes = [row["row_index"] for row in rows]
    found, documents = excerpts(side, [*map(Asked, indexes)]), headings(side, indexes)
    pictures = _pictures(side, indexes)
    bare: Row = {"target": None, "texts": [], "words": [], "beginning": ""}
    return {
        index: found.get(Asked(index), bare)
        | {"document": documents[index] | {"label": None, "is_correct": row[verdict]}, "picture": pictures.get(index)}
        for index, row in zip(indexes, rows, strict=True)
    }


def _pictures(side: Context, rows: list[int]) -> dict[int, str]:
    if not (rows and side.run["has_images"] and side.has_tokens and side.explainers):
        return {}
    files = {row["row_index"]: row["image_bytes"] for row in side.query("report/pictures", rows=rows).rows}
    patches = side.query("report/patches", explainers=side.explainers[:1], rows=rows).rows
    return {each["row_index"]: heat_map(small(files[each["row_index"]]), each) for each in patches}
