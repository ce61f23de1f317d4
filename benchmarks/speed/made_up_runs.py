"""A window of a series with every table that the explorer reads, and random scores in place of a model's."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.speed.large_store import filled, made_up_manifest
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.store import Entry, Part, Store, StoredFile, journal, paths

_WORD_COUNT, _VOCABULARY_SIZE, _LETTERS = 20, 50_000, 6
_SHARD_ROWS, _PART_ROWS = 2_000, 50_000  # about what an audit on a CPU makes of such texts
_CLASSES = pa.array(["a", "b"])
_RESULT = {"explainer": "gates", "method": "gates"}


def word(rank: int) -> str:
    return f"w{rank:0{_LETTERS - 1}}"


_WORDS = pa.array(list(map(word, range(_VOCABULARY_SIZE))))


def write_run(store: Store, seed: int, size: int, start: datetime) -> None:
    """Words follow Zipf's law, a tenth of the labels differ from the prediction, and one column is kept."""
    run, files, parts, sums = paths.RunPaths(f"{seed:016x}"), [], [], []
    results = run.results("gates")

    def write(table: str, path: str, rows: pa.Table) -> None:
        store.publish_table(path, rows)
        files.append(StoredFile(table=table, path=path, explainer="gates" if results.folder in path else None))

    part_size = min(size, _PART_ROWS)
    for first in range(0, size, part_size):
        part_id = f"{seed:08x}{first:08x}"
        columns = _columns(np.random.default_rng([seed, first]), first, part_size) | {
            "run_id": run.run_id,
            "part_id": part_id,
        }
        parts.append(Part(part_id=part_id, row_count=part_size, character_count=0))
        write("corpus", paths.part(part_id), filled("corpus", columns))
        tables = {name: filled(name, columns | _RESULT) for name in ("documents", "scores")}
        for offset in range(0, part_size, _SHARD_ROWS):
            shard = (first + offset) // _SHARD_ROWS
            write("documents", run.documents(shard), tables["documents"].slice(offset, _SHARD_ROWS))
            write("scores", results.numbered("scores", shard), tables["scores"].slice(offset, _SHARD_ROWS))
        targets = columns["target"].take(np.arange(part_size * _WORD_COUNT) // _WORD_COUNT)
        sums.append(pa.table([targets, columns["words"].values, columns["scores"].values], ["target", "word", "score"]))
    for table in "token_sums", "word_sums":
        write(table, results.table(table), filled(table, _sums(pa.concat_tables(sums), size) | {"run_id": run.run_id}))
    _commit(store, run, files, parts, start)


def _columns(generator: np.random.Generator, first: int, size: int) -> dict[str, pa.Array]:
    rows, count = np.arange(size), size * _WORD_COUNT
    lists = partial(pa.ListArray.from_arrays, pa.array(range(0, count + 1, _WORD_COUNT), pa.int32()))
    singles = partial(pa.ListArray.from_arrays, pa.array(range(size + 1), pa.int32()))
    ids, places = (_VOCABULARY_SIZE ** generator.random(count)).astype(np.int32), np.arange(count) % _WORD_COUNT
    words, starts, chances = lists(_WORDS.take(ids)), places * (_LETTERS + 1), generator.random(size)
    is_correct = generator.random(size) < 0.9
    predicted, labels = (_CLASSES.take(each.astype(int)) for each in (chances > 0.5, (chances > 0.5) == is_correct))
    both = pa.FixedSizeListArray.from_arrays(np.stack([1 - chances, chances], 1).ravel(), 2)
    keys, desks = pa.repeat("desk", size), pa.array(["north", "south", "west"]).take(rows % 3)
    by_token = {"token_ids": ids, "token_segments": 0 * places, "token_is_special": places < 0}
    by_token |= {
        f"{unit}_char_{side}": starts + at
        for unit in ("token", "word")
        for side, at in (("starts", 0), ("ends", _LETTERS))
    }
    by_token |= {
        "word_token_starts": places,
        "word_token_ends": places + 1,
        "scores": generator.standard_normal(count, "f"),
    }
    return {name: lists(values) for name, values in by_token.items()} | {
        **{
            "row_index": rows + first,
            "part_row": rows,
            "doc_id": pa.array(rows + first).cast("string"),
            "status": "ok",
        },
        **{"text": pc.binary_join(words, " "), "words": words, "tokens": words, "token_count": _WORD_COUNT},
        **{"label": labels, "label_classes": singles(labels), "is_correct": is_correct, "is_truncated": False},
        **{"predicted": predicted, "predicted_classes": singles(predicted), "target": predicted},
        **{"probability": np.maximum(chances, 1 - chances), "probabilities": both, "logits": both},
        "meta": pa.MapArray.from_arrays(pa.array(range(size + 1), pa.int32()), keys, desks),
    }


def _sums(scores: pa.Table, size: int) -> dict[str, object]:
    """A word's occurrences stand for its documents."""
    found = scores.group_by(["target", "word"]).aggregate([("score", "count"), ("score", "sum")]).combine_chunks()
    target, words, counts, sums = (found[name].chunk(0) for name in ("target", "word", "score_count", "score_sum"))
    shares = {"share_sum": pc.divide(sums, _WORD_COUNT), "share_square_sum": counts.to_numpy() / _WORD_COUNT**2}
    named = {"target": target, "word": words, "token": words, "token_id": np.arange(len(words))}
    return _RESULT | named | shares | {"doc_count": counts, "score_sum": sums, "target_doc_count": size // 2}


def _commit(store: Store, run: paths.RunPaths, files: list[StoredFile], parts: list[Part], start: datetime) -> None:
    size, manifest = sum(part.row_count for part in parts), made_up_manifest(run.run_id, files, start)
    settings = {"model": "made-up", "corpus": ["made-up"], "keep": ["desk"]}
    changes = {"doc_count": size, "head": "single-label", "settings": settings, "window_end": start + timedelta(1)}
    facts, log = manifest.run.model_copy(update=changes), paths.WindowPaths.at("made-up", start).log
    shared = facts.model_dump(include={"run_id", "created_at", "classes", "max_length", "precision", "engine"})
    store.publish_record(run.plan, Plan(**shared, parts=parts, row_count=size, shard_size=_SHARD_ROWS, labels=Labels()))
    store.publish_record(journal.numbered(paths.manifests(run.run_id), 1), manifest.model_copy(update={"run": facts}))
    store.publish_record(journal.numbered(log, 1), Entry(run_id=run.run_id, read_at=start))
