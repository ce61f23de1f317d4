"""A document's stored row: its prediction, and its tokens and words, once for all explainers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from saliency_ops.basics.arrays import Ints, joined
from saliency_ops.explainers.results import Explained
from saliency_ops.problems.base import Example, Inputs, Problem
from saliency_ops.problems.plain_words import PlainWords
from saliency_ops.problems.texts import PLACEHOLDER_IDS, Texts
from saliency_ops.problems.words import normalise
from saliency_ops.tasks.audit.items import Item
from saliency_ops.tasks.store import TABLES, Row

Columns = dict[str, pa.Array]


def place_of(row: int, item: Item) -> Row:
    return {key: item.staged[key] for key in ("part_id", "part_row", "doc_id")} | {"row_index": row}


def document_row(problem: Problem, row: int, item: Item, result: Explained | None) -> Row:
    """All but a text's tokens and words, which `text_columns` gives."""
    example, gold = item.example, item.gold
    document = place_of(row, item)
    if gold:
        document |= {"label": str(gold), "label_classes": gold.names}
    if example is None or result is None:
        return document | {"status": "failed" if item.has_failed else "skipped", "reason": item.reason}
    document |= {
        "token_count": len(item.cover.stored if item.cover else example),
        "is_truncated": example.is_truncated,
        "unread_count": example.unread_count,
        "window_count": len(example.windows) or 1,
    }
    if not result.has_finite_outputs():
        return document | {"status": "failed", "reason": "the model's outputs are not finite, even in fp32"}
    assert result.outputs is not None
    prediction, label, is_correct = item.judged(problem.head, problem.head.describe(example, result.outputs))
    outputs = item.cover.highest(result.outputs) if item.cover and problem.head.is_per_position else result.outputs
    document |= zip(("answer_start", "answer_end"), prediction.span or (), strict=False)
    return document | {
        "status": "ok",
        "label": label,
        "is_correct": is_correct,
        "predicted": prediction.text,
        "predicted_classes": prediction.classes,
        "probability": prediction.probability,
        "value": prediction.value,
        "logits": outputs.T.ravel(),
        "class_logits": prediction.class_logits,
        "probabilities": prediction.probabilities,
        **(_patches(problem.inputs, example) if example.patch_grid else {}),
    }


def _patches(inputs: Inputs, example: Example) -> Row:
    assert example.patch_grid is not None
    rows, columns = example.patch_grid
    tokens = {"tokens": inputs.tokens(example), "token_ids": list(range(len(example)))}
    return tokens | {"token_is_special": ~example.content, "patch_rows": rows, "patch_columns": columns}


def text_columns(inputs: Inputs, examples: Sequence[Example]) -> Columns:
    """The columns of tokens and words, with a list for each example. They need no result, and are built in bulk."""
    if not (examples and isinstance(inputs, Texts)):
        return {}
    ids, offsets = joined(each.inputs["input_ids"] for each in examples), joined(each.offsets for each in examples)
    by_token = {
        "token_ids": ids,
        "tokens": _tokens(inputs, examples, ids),
        "token_segments": joined(each.segments for each in examples),
        "token_char_starts": offsets[:, 0],
        "token_char_ends": offsets[:, 1],
        "token_is_special": ~joined(each.content for each in examples),
    }
    words, texts = inputs.all_words(examples), [text for each in examples for text in each.texts]
    places = zip(words.owners.tolist(), *words.chars.T.tolist(), strict=True)
    by_word = {
        "words": [normalise(texts[owner][start:end]) for owner, start, end in places],
        "word_char_starts": words.chars[:, 0],
        "word_char_ends": words.chars[:, 1],
        "word_token_starts": words.tokens[:, 0],
        "word_token_ends": words.tokens[:, 1],
    }
    token_bounds = np.cumsum([0, *map(len, examples)])
    word_bounds = np.searchsorted(words.owners, np.cumsum([0, *(len(each.texts) for each in examples)]))
    return {
        name: pa.ListArray.from_arrays(bounds, pa.array(values, TABLES["documents"].field(name).type.value_type))
        for bounds, columns in ((token_bounds, by_token), (word_bounds, by_word))
        for name, values in columns.items()
    }


def _tokens(inputs: Texts, examples: Sequence[Example], ids: Ints) -> pa.Array:
    if isinstance(inputs, PlainWords):
        return pa.array([token for each in examples for token in inputs.tokens(each)], pa.string())
    distinct = pa.array(ids).dictionary_encode()
    return pa.array(_spellings(inputs, examples, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)


def _spellings(inputs: Texts, examples: Sequence[Example], ids: list[int]) -> list[str]:
    """The vocabulary's own, and for a placeholder its text."""
    known = [each for each in ids if each < PLACEHOLDER_IDS]
    spellings = dict(zip(known, inputs.tokenizer.convert_ids_to_tokens(known), strict=True))
    for example in examples if len(known) < len(ids) else ():
        assert example.segments is not None and example.offsets is not None
        for position in np.flatnonzero((own := example.inputs["input_ids"]) >= PLACEHOLDER_IDS):
            spellings[own[position]] = example.texts[example.segments[position]][slice(*example.offsets[position])]
    return [spellings[each] for each in ids]


def documents_table(run_id: str, documents: Sequence[Row], columns: Columns, rows: Sequence[int]) -> pa.Table:
    """The documents, with the `text_columns` that were made for `rows`.

    A document that was copied has its own lists, and one that failed has none.
    """
    table = pa.Table.from_pylist([each | {"run_id": run_id} for each in documents], TABLES["documents"])
    places = {row: place for place, row in enumerate(rows, len(documents))}
    sources = [
        places.get(each["row_index"], own) if each["status"] == "ok" else own for own, each in enumerate(documents)
    ]
    for name, column in columns.items():
        both = pa.chunked_array([*table[name].chunks, column])
        table = table.set_column(table.schema.get_field_index(name), name, both.take(sources))
    return table
