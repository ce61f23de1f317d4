"""Stores filled by hand, so that the SQL can be checked on tables small enough to work out on paper."""

from datetime import UTC, datetime
from types import SimpleNamespace
from zlib import crc32

import pyarrow as pa

from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stages.sums import summed
from saliency_ops.tasks.store import TABLES, Manifest, Store, StoredFile, create_store
from saliency_ops.tasks.store.manifest import Frequencies, RunFacts, append_manifest
from saliency_ops.tasks.store.query import open_files

VOCABULARY = ["[CLS]", "[SEP]", "the", "good", "bad", "film", "un", "##kind", "news"]


def document(pieces, predicted, scores, label=None, meta=None):
    """`pieces` is the text as word pieces, such as "the un ##kind film"; `scores` has one number for each."""
    return {"pieces": pieces.split(), "predicted": predicted, "scores": scores, "label": label, "meta": meta or {}}


def curve(row, explainer, game, predictions, draw=0):
    """A document's steps in one game, evenly spaced from 0 to 1. Each letter of `predictions` is a class."""
    steps = [{"fraction": step / (len(predictions) - 1), "predicted": each} for step, each in enumerate(predictions)]
    key = {"row_index": row, "explainer": explainer, "method": explainer, "game": game, "draw": draw}
    return [key | step | {"probability": 1 - step["fraction"] / 2} for step in steps]


def cue(number, words, inserted, removed="..", labels="aa", weight=1, target="a", **evidence):
    """`inserted` and `removed` have an x for each flip. `labels` are its documents', with ? for none.

    `words` is a word, a pair with a space in it, or a list. Without evidence it is a cue of the first release.
    """
    key, words = (
        {"cue": number, "target": target, "base_share": 0.25},
        words.split() if isinstance(words, str) else words,
    )
    holders = [
        key
        | {"row_index": 1000 + row, "words": words, "weight": weight, "is_predicted": row < len(removed)}
        | evidence
        | {"is_label": None if label == "?" else label == target}
        | ({"action": "removal", "is_flipped": removed[row] == "x"} if row < len(removed) else {})
        for row, label in enumerate(labels)
    ]
    hosts = [{"row_index": row, "action": "insertion", "is_flipped": each == "x"} for row, each in enumerate(inserted)]
    return holders + [key | host for host in hosts]


def write_run(
    root,
    documents,
    games=(),
    results=(),
    weights=None,
    cues=(),
    settings=None,
    run_id="run",
    classes=("a", "b"),
    frequencies=None,
    reference_size=9,
    head="single-label",
    created_at=datetime(2026, 1, 1, tzinfo=UTC),
    tables=None,
    idf_source="paper",
):
    """One run with the explainer `gates`, whose special tokens score 100. `tables` has the rows of further tables."""
    create_store(store := Store.at(root))
    files = []

    def add(table, rows):
        files.append(StoredFile(table=table, path=f"runs/{run_id}/{table}.parquet"))
        store.publish_table(files[-1].path, pa.Table.from_pylist(rows, TABLES[table]))

    rows = [each | _row(index, each, run_id, classes) for index, each in enumerate(documents)]
    for table in ("corpus", "documents"):
        add(table, rows)
    add("scores", [row for row in rows if row["status"] == "ok"])
    whole = [{key: row[key] for key in ("run_id", "doc_id", "label", "target", "predicted_on_whole")} for row in rows]
    whole = [each | {"sample_weight": weight} for each, weight in zip(whole, weights or [1] * len(rows), strict=True)]
    add("games", [whole[step["row_index"]] | step for step in games])
    add("metric_results", [whole[result["row_index"]] | result for result in results])
    add("cues", [{"run_id": run_id} | row for row in cues])
    add("interventions", [{"run_id": run_id} | row for row in cues if "is_flipped" in row])
    for table, own in ({"evidence": [row for row in cues if "form" in row]} | (tables or {})).items():
        add(table, [{"run_id": run_id} | row for row in own])
    add("frequencies", [{"table_id": run_id, "term": term, "doc_count": n} for term, n in (frequencies or {}).items()])
    with open_files(store, run_id, files) as views:
        for table in ("token_sums", "word_sums"):
            add(table, summed(views, table, "gates").to_pylist())
    idf = Frequencies(table_id=run_id, doc_count=reference_size)
    facts = RunFacts(
        run_id=run_id,
        audit="nightly",
        model="tiny",
        precision="fp32",
        engine="tuned",
        idf_source=idf_source,
        doc_count=len(rows),
        settings={"seed": 0} | (settings or {}),
        classes=list(classes),
        head=head,
        thresholds={},
        max_length=512,
        created_at=created_at,
        token_idf=idf,
        word_idf=idf,
    )
    append_manifest(store, run_id, lambda _: Manifest(run=facts, files=files))
    return root


def finished_run(root, run_id, settings):
    """A run of `write_run`, with as much of a plan as the alerts read."""
    plan = SimpleNamespace(run_id=run_id, series_id=None, rules={})
    return Run(Store.at(root), plan, settings, resolved=None, explainers=[])


def _row(index, given, run_id, classes):
    text, spans, words = "", [], []
    for position, piece in enumerate(given["pieces"], 1):
        if not piece.startswith("##"):
            text += " " * bool(text)
            words.append([len(text), None, position, None])
        spans.append((len(text), len(text := text + piece.removeprefix("##"))))
        words[-1][1::2] = len(text), position + 1
    tokens, predicted = ["[CLS]", *given["pieces"], "[SEP]"], given["predicted"]
    starts, ends = zip((0, 0), *spans, (0, 0), strict=True)
    word_lists = ("word_char_starts", "word_char_ends", "word_token_starts", "word_token_ends")
    return dict(zip(word_lists, zip(*words, strict=True), strict=True)) | {
        "run_id": run_id,
        "row_index": index,
        "part_id": run_id,
        "part_row": index,
        "doc_id": given.get("doc_id", f"d{index}"),
        "text": text,
        "label": given["label"],
        "meta": given["meta"],
        "status": given.get("status", "ok"),
        "predicted": predicted,
        "predicted_classes": [predicted],
        "is_correct": given["label"] and given["label"] == predicted,
        "probability": given.get("probability", 0.75),
        "label_classes": given["label"] and [given["label"]],
        "predicted_on_whole": predicted,
        "logits": [2.0 * (name == predicted) for name in classes],
        "probabilities": [0.75 if name == predicted else 0.25 / (len(classes) - 1) for name in classes],
        "token_count": len(tokens),
        "is_truncated": given.get("is_truncated", False),
        "window_count": 1,
        "token_ids": [VOCABULARY.index(each) if each in VOCABULARY else crc32(each.encode()) // 2 for each in tokens],
        "tokens": tokens,
        "token_segments": [0] * len(tokens),
        "token_char_starts": starts,
        "token_char_ends": ends,
        "token_is_special": [token.startswith("[") for token in tokens],
        "words": [text[start:end] for start, end, *_ in words],
        "explainer": "gates",
        "method": "gates",
        "target": predicted,
        "scores": [100, *given["scores"], 100],
    }
