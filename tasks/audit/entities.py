"""A document's rows in the table of entities: those that were predicted, and those of its label."""

from collections.abc import Iterator

from saliency_ops.basics.arrays import Floats
from saliency_ops.problems.entities import Entities
from saliency_ops.tasks.audit.items import Item
from saliency_ops.tasks.store import Row


def entity_rows(head: Entities, row: int, item: Item, outputs: Floats) -> Iterator[Row]:
    """They are matched in the real text, and placed in the stored one."""
    assert item.example is not None
    gold, cover, predicted = (
        item.real_gold or item.gold,
        item.cover,
        head.describe(item.example, outputs).entities or [],
    )
    labelled = head.labelled(gold, item.example, outputs) if gold else []
    for target in dict.fromkeys([*head.found(item.example, outputs), *labelled]):
        start, end = cover.texts[0].to_stored(target.span) if cover else target.span
        own, is_predicted = cover.positions(target.own) if cover else target.own, target.number < len(predicted)
        yield {
            "row_index": row,
            "entity": target.number,
            "class": target.name,
            "char_start": start,
            "char_end": end,
            "token_start": own.start,
            "token_end": own.stop,
            "probability": predicted[target.number].probability if is_predicted else None,
            "is_predicted": is_predicted,
            "is_label": target in labelled if gold else None,
        }
