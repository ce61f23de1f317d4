"""The explanations of many inputs: a list, which can also be a pandas frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.rendering.explanation import Explanation

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped]

Item = TypeVar("Item", bound=Explanation | None)

_UNITS = "text", "sentence", "word", "entity"
_SHOWN = 10  # in a notebook
_ALWAYS = ["text", "predicted", "probability", "target", "is_truncated"]
_OF_AN_ENTITY = ["entity", "class", "char_start", "char_end", "text", "probability"]


class Explanations(list[Item]):
    """One for each input, in order, and None for each that was passed over."""

    def __init__(self, items: Iterable[Item] = (), index: Any = None) -> None:
        super().__init__(items)
        self._index, self._original = index, list(self)

    def to_frame(self, by: Literal["text", "sentence", "word", "entity"] = "text") -> "pd.DataFrame":
        """A row for each input, sentence, word or entity. The index is that of the input, if it was a Series."""
        import pandas as pd

        if by not in _UNITS:
            raise InputError(f"by= cannot be {by!r}. {choices(by, _UNITS)}")
        is_aligned = self._index is not None and self == self._original  # not once the list is sorted or grown
        index = self._index if is_aligned else pd.RangeIndex(len(self))
        items: Sequence[Explanation | None] = self
        if by in ("sentence", "word"):
            rows_of = Explanation._rows if by == "word" else Explanation._sentence_rows
            units = [(place, row) for place, each in enumerate(items) if each for row in rows_of(each)]
            return pd.DataFrame([row for _, row in units], index[[place for place, _ in units]])
        if by == "entity":
            if any(each and each.entities is None for each in items):
                raise InputError("by='entity' is for token classifiers.")
            found = [(place, own) for place, each in enumerate(items) if each for own in each.entities or []]
            places = index[[place for place, _ in found]]
            return pd.DataFrame([_entity(own) for _, own in found], places, None if found else _OF_AN_ENTITY)
        rows = [_summary(each) if each else {} for each in items]
        columns = dict.fromkeys(name for row in rows for name in row) or _ALWAYS
        return pd.DataFrame(rows, index, list(columns)).astype({"is_truncated": "boolean"})

    def _repr_html_(self) -> str:
        first: Sequence[Explanation | None] = self[:_SHOWN]
        shown = [each._repr_html_() if each else "<p>No text</p>" for each in first]
        more = [f"<p>And {len(self) - _SHOWN:,} more.</p>"] if self[_SHOWN:] else []
        return "<hr>".join(shown + more) or "<p>No texts</p>"


def _entity(entity: Explanation) -> dict[str, Any]:
    assert entity.span is not None
    facts = entity.entity, entity.target, *entity.span, entity.entity_text, entity.probability
    return dict(zip(_OF_AN_ENTITY, facts, strict=True)) | {each: entity.word_scores(each) for each in entity.scores}


def _summary(explanation: Explanation) -> dict[str, Any]:
    texts = {"text": explanation.text, "text_pair": explanation.text_pair}
    numbers = {"probability": explanation.probability, "value": explanation.value}
    scores = explanation.word_scores if explanation.image is None else explanation.patch_scores
    row: dict[str, Any] = texts | {"predicted": explanation.predicted} | numbers
    row |= {f"probability_{name}": each for name, each in explanation.probabilities.items()}
    row |= {"target": explanation.target, "foil": explanation.foil, "is_truncated": explanation.is_truncated}
    row |= {explainer: scores(explainer) for explainer in explanation.scores}
    return {name: cell for name, cell in row.items() if cell is not None}
