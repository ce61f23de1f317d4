"""A document's stored row: its prediction, and its tokens and words, once for all explainers."""

from saliency_ops.explainers.results import Explained
from saliency_ops.problems.base import Example, Inputs, Problem
from saliency_ops.problems.words import normalise
from saliency_ops.tasks.audit.items import Item
from saliency_ops.tasks.store import Row


def place_of(row: int, item: Item) -> Row:
    return {key: item.staged[key] for key in ("part_id", "part_row", "doc_id")} | {"row_index": row}


def document_row(problem: Problem, row: int, item: Item, result: Explained | None) -> Row:
    example, gold = item.example, item.gold
    document = place_of(row, item)
    if gold:
        document |= {"label": str(gold), "label_classes": gold.names}
    if example is None or result is None:
        return document | {"status": "failed" if item.has_failed else "skipped", "reason": item.reason}
    document |= {
        "token_count": len(example),
        "is_truncated": example.is_truncated,
        "unread_count": example.unread_count,
        "window_count": len(example.windows) or 1,
    }
    if not result.has_finite_outputs():
        return document | {"status": "failed", "reason": "the model's outputs are not finite, even in fp32"}
    assert result.outputs is not None
    prediction = problem.head.describe(example, result.outputs)
    if gold:
        document |= zip(("label", "is_correct"), problem.head.judge(gold, prediction), strict=True)
    document |= zip(("answer_start", "answer_end"), prediction.span or (), strict=False)
    return document | {
        "status": "ok",
        "predicted": prediction.text,
        "predicted_classes": prediction.classes,
        "probability": prediction.probability,
        "value": prediction.value,
        "logits": result.outputs.T.ravel(),
        "class_logits": prediction.class_logits,
        "probabilities": prediction.probabilities,
        "tokens": problem.inputs.tokens(example),
        "token_is_special": ~example.content,
        **(_patches(example) if example.patch_grid else _tokens_and_words(problem.inputs, example)),
    }


def _patches(example: Example) -> Row:
    assert example.patch_grid is not None
    rows, columns = example.patch_grid
    return {"token_ids": list(range(len(example))), "patch_rows": rows, "patch_columns": columns}


def _tokens_and_words(inputs: Inputs, example: Example) -> Row:
    assert example.offsets is not None
    words = inputs.words(example)
    return {
        "token_ids": example.inputs["input_ids"],
        "token_segments": example.segments,
        "token_char_starts": example.offsets[:, 0].tolist(),
        "token_char_ends": example.offsets[:, 1].tolist(),
        "words": [normalise(example.texts[word.segment][word.char_start : word.char_end]) for word in words],
        "word_char_starts": [word.char_start for word in words],
        "word_char_ends": [word.char_end for word in words],
        "word_token_starts": [word.token_start for word in words],
        "word_token_ends": [word.token_end for word in words],
    }
