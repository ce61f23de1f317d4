"""The columns of every stored table. Released stores have them: a change needs a new format and a migration."""

from typing import Any

import pyarrow as pa

_TEXT, _INT, _LONG, _FLOAT, _DOUBLE = pa.string(), pa.int32(), pa.int64(), pa.float32(), pa.float64()
_RESULT = {"run_id": _TEXT, "explainer": _TEXT, "method": _TEXT, "target": _TEXT}

CORPUS = pa.schema(
    {
        "part_id": _TEXT,
        "part_row": _INT,
        "source": _TEXT,
        "doc_id": _TEXT,
        "text": _TEXT,
        "text_pair": _TEXT,
        "image": _TEXT,
        "image_bytes": pa.binary(),
        "mask_bytes": pa.binary(),
        "label": _TEXT,
        "meta": pa.map_(_TEXT, _TEXT),
        "rationale": pa.list_(pa.list_(_INT)),
        "reason": _TEXT,
        "has_failed": pa.bool_(),
    }
)
GROUP_ROWS = 1024  # of the corpus, so that a worker can read a few rows without the rest
# For each row of a part that has no id of its own: its number in its file, and a hash of all its fields.
KEYS = pa.schema({"part_row": _INT, "number": _LONG, "key": pa.binary()})
# One row a document. Lists named token_ have an item per position, and those named word_ an item per word.
DOCUMENTS = pa.schema(
    {
        "run_id": _TEXT,
        "row_index": _LONG,
        "part_id": _TEXT,
        "part_row": _INT,
        "doc_id": _TEXT,
        "label": _TEXT,
        "label_classes": pa.list_(_TEXT),
        "status": _TEXT,
        "reason": _TEXT,
        "predicted": _TEXT,
        "predicted_classes": pa.list_(_TEXT),
        "is_correct": pa.bool_(),
        "probability": _DOUBLE,
        "value": _DOUBLE,
        "answer_start": _INT,
        "answer_end": _INT,
        "logits": pa.list_(_FLOAT),
        "class_logits": pa.list_(_FLOAT),  # null where they are the logits
        "probabilities": pa.list_(_DOUBLE),
        "token_count": _INT,
        "is_truncated": pa.bool_(),
        "unread_count": _INT,
        "window_count": _INT,
        "patch_rows": _INT,
        "patch_columns": _INT,
        "token_ids": pa.list_(_INT),
        "tokens": pa.list_(_TEXT),
        "token_segments": pa.list_(_INT),
        "token_char_starts": pa.list_(_INT),
        "token_char_ends": pa.list_(_INT),
        "token_is_special": pa.list_(pa.bool_()),
        "words": pa.list_(_TEXT),
        "word_char_starts": pa.list_(_INT),
        "word_char_ends": pa.list_(_INT),
        "word_token_starts": pa.list_(_INT),
        "word_token_ends": pa.list_(_INT),
    }
)
SCORES = pa.schema(
    _RESULT
    | {
        "row_index": _LONG,
        "scores": pa.list_(_FLOAT),
        "layers": pa.list_(pa.list_(_FLOAT)),
        "diagnostics": pa.map_(_TEXT, _DOUBLE),
        "reason": _TEXT,
    }
)
# These repeat their document's id, label and prediction, so that curves and metrics never read the documents.
_CASE = _RESULT | {"row_index": _LONG, "doc_id": _TEXT, "label": _TEXT, "predicted_on_whole": _TEXT, "draw": _INT}
_CASE |= {"sample_weight": _DOUBLE}
GAMES = pa.schema(
    _CASE
    | {
        "game": _TEXT,
        "fraction": _DOUBLE,
        "hidden_count": _INT,
        "predicted": _TEXT,
        "probability": _DOUBLE,
        "change": _DOUBLE,
    }
)
METRIC_RESULTS = pa.schema(
    _CASE | {"metric": _TEXT, "part": _TEXT, "value": _DOUBLE, "weight": _DOUBLE, "predicted": _TEXT}
)
COHERENCE = pa.schema(
    {"run_id": _TEXT, "layer": _INT, "token_count": _LONG, "coherence": _DOUBLE, "own_probability": _DOUBLE}
)
TOKEN_SUMS = pa.schema(_RESULT | {"token_id": _INT, "token": _TEXT, "doc_count": _LONG, "score_sum": _DOUBLE})
WORD_SUMS = pa.schema(
    _RESULT
    | {"word": _TEXT, "doc_count": _LONG, "score_sum": _DOUBLE}
    | {"share_sum": _DOUBLE, "share_square_sum": _DOUBLE, "target_doc_count": _LONG}
)
ALERTS = pa.schema(
    {"run_id": _TEXT, "alert": _TEXT, "rank": _INT, "message": _TEXT}
    | {"explainer": _TEXT, "target": _TEXT, "word": _TEXT, "value": _DOUBLE}
)
FREQUENCIES = pa.schema({"table_id": _TEXT, "term": _TEXT, "doc_count": _LONG})
# The shortcuts' plan: a row with `words` for each document that holds a cue, and one of weight 0 for each of the user's
# suspects. Rows without `words` are the documents that gain a class's cues, and those that the judge learns from.
CUES = pa.schema(
    {
        "run_id": _TEXT,
        "cue": _INT,
        "target": _TEXT,
        "row_index": _LONG,
        "words": pa.list_(_TEXT),
        "weight": _DOUBLE,  # how many of the cue's documents this one stands for
        "is_predicted": pa.bool_(),
        "is_label": pa.bool_(),
        "base_share": _DOUBLE,  # of the target, among all the labels
        "action": _TEXT,  # holder, host, lesson, or null where the document is only counted
        "group_index": _INT,
        "segments": pa.list_(_INT),  # filled only by the first release
        "phrases": pa.list_(_TEXT),  # a suspect as the user typed it
    }
)
INTERVENTIONS = pa.schema({"run_id": _TEXT, "cue": _INT, "row_index": _LONG, "action": _TEXT, "is_flipped": pa.bool_()})
# A document with one identity swapped for a counterpart. `texts` are the swapped ones, as far as the model reads them.
SWAPS = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "identity": _TEXT, "original": _TEXT, "counterpart": _TEXT}
    | {"texts": pa.list_(_TEXT), "predicted_classes": pa.list_(_TEXT), "swapped_classes": pa.list_(_TEXT)}
    | {"weight": _DOUBLE}  # how many of the documents that mention the identity this one stands for
)
# A document that was cut, read again in windows: the whole of it, and as a control only the part that had been read.
REREADINGS = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "whole_predicted": _TEXT, "whole_classes": pa.list_(_TEXT)}
    | {"is_whole_correct": pa.bool_(), "control_predicted": _TEXT}
)
# What is known of a cue. A row with `form` is repeated for each document that holds the cue, and so is erased with the
# last of them. A row without is one document's result, and its `effect_z` is the cue's lead over a neutral word there.
EVIDENCE = pa.schema(
    {"run_id": _TEXT, "cue": _INT, "row_index": _LONG, "form": _TEXT, "place": _TEXT, "stand_ins": pa.list_(_TEXT)}
    | dict.fromkeys(["link", "effect", "effect_z", "neutral_flip_rate", "clear_flip_rate", "stand_in_effect"], _DOUBLE)
)
# A run against its baseline: a row for each class, and that row again for each word that changed in the class.
DRIFT = pa.schema(
    {"run_id": _TEXT, "baseline": _TEXT, "baseline_doc_count": _LONG, "doc_count": _LONG, "target": _TEXT}
    | {"baseline_rate": _DOUBLE, "rate": _DOUBLE, "has_drifted": pa.bool_()}
    | {"word": _TEXT, "word_rank": _INT, "has_risen": pa.bool_(), "reasons": _TEXT, "word_impact": _DOUBLE}
    | {"is_private": pa.bool_()}  # the word is a piece of a contact detail, maybe of the baseline's texts alone
)
# The teacher's scores for a student of the learned explainer. Of a text in windows, they are those of one window.
LESSONS = pa.schema({"run_id": _TEXT, "row_index": _LONG, "target": _TEXT, "scores": pa.list_(_FLOAT)})
_EXAMINED = {"student": _TEXT, "lesson_count": _INT}
_AREAS = {"basis": _TEXT} | dict.fromkeys(["student_area", "teacher_area", "random_area"], _DOUBLE)
EXAMS = pa.schema({"run_id": _TEXT, "row_index": _LONG} | _EXAMINED | _AREAS)
# An exam's grade. It has no rows of documents, so an erasure never changes whether a student had passed.
STUDENTS = pa.schema(
    {"run_id": _TEXT, "explainer": _TEXT, "attempt": _INT, "taught_by": _TEXT}
    | (_EXAMINED | {"doc_count": _INT} | _AREAS)
    | {"gap": _DOUBLE, "gap_margin": _DOUBLE, "allowed_gap": _DOUBLE, "has_passed": pa.bool_(), "message": _TEXT}
)
# The answers that production gave, for the rows whose log has one.
SERVED = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "served": _TEXT, "served_classes": pa.list_(_TEXT), "day": pa.date32()}
)
# All of a run's labels that came after its audit. They overrule those in its other tables.
LABELS = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "label": _TEXT, "label_classes": pa.list_(_TEXT), "is_correct": pa.bool_()}
    | {"answer": _TEXT}  # to a question, in the form in which the games compare answers
    | {"spelling": _TEXT}  # of a single class in its file, so that later files are read alike
    | {"scheduled": _TEXT}  # what --late-labels last gave, so that giving it again undoes no correction
    | {"given_at": _LONG}  # in nanoseconds since 1970. Where two runs of a window meet, the later label counts
)
# A token classifier's entities, predicted or labelled. Their text is the corpus's. In the tables of results, an
# entity's `target` is its class, the character 0x1F and its number.
ENTITIES = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "entity": _INT, "class": _TEXT}
    | dict.fromkeys(["char_start", "char_end", "token_start", "token_end"], _INT)
    | {"probability": _DOUBLE, "is_predicted": pa.bool_(), "is_label": pa.bool_()}
)
# The sentences that the model read, whose text is the corpus's.
_PLACES = ["segment", "char_start", "char_end", "token_start", "token_end"]
SENTENCES = pa.schema(
    {"run_id": _TEXT, "row_index": _LONG, "sentences": pa.list_(pa.struct(dict.fromkeys(_PLACES, _INT)))}
)

TABLES = {
    "corpus": CORPUS,
    "documents": DOCUMENTS,
    "scores": SCORES,
    "games": GAMES,
    "metric_results": METRIC_RESULTS,
    "coherence": COHERENCE,
    "token_sums": TOKEN_SUMS,
    "word_sums": WORD_SUMS,
    "frequencies": FREQUENCIES,
    "alerts": ALERTS,
    "cues": CUES,
    "interventions": INTERVENTIONS,
    "swaps": SWAPS,
    "rereadings": REREADINGS,
    "evidence": EVIDENCE,
    "drift": DRIFT,
    "lessons": LESSONS,
    "exams": EXAMS,
    "students": STUDENTS,
    "served": SERVED,
    "labels": LABELS,
    "entities": ENTITIES,
    "sentences": SENTENCES,
}
EXPIRING = ("scores",)  # what `prune --keep-tokens` retires, but for the rows that have a `reason`


def write_options(schema: pa.Schema) -> dict[str, Any]:
    return {
        "compression": "zstd",
        "write_page_checksum": True,
        "use_dictionary": not {"scores", "score_sum"} & set(schema.names),  # distinct numbers would grow by half
        "row_group_size": GROUP_ROWS if schema.names == CORPUS.names else 1 << 16,
    }
