"""What an actor does: hold one model, read its own rows, and publish its own files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.errors import RunError
from saliency_ops.explainers.run import Explained, explain
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.games import Entry, play
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.decoder import load_decoder
from saliency_ops.models.model import prepare
from saliency_ops.problems.base import Example
from saliency_ops.tasks.checks import Method
from saliency_ops.tasks.corpus.staging import read_rows
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.store import schemas
from saliency_ops.tasks.store.publish import publish_table
from saliency_ops.words import normalise

Row = dict[str, Any]


class AuditWorker:
    def __init__(self, run: Run) -> None:
        checked, plan = run.checked, run.plan
        for pinned in filter(None, [checked.model, checked.decoder]):
            if pinned.source.fingerprint() != pinned.fingerprint:
                raise RunError(f"The files of {pinned.source.name} changed after the audit started. Run it again.")
        checkpoint = load_checkpoint(checked.model.source)
        self._run = run
        self._model = prepare(checkpoint, plan.precision, plan.max_length, plan.engine)
        if checked.decoder:
            self._model.decoder = load_decoder(checked.decoder.source, checkpoint, self._model.engine)
        layer_count = self._model.engine.layer_count
        self._specs = {each.explainer: parse_spec(each.explainer, layer_count)[0] for each in checked.methods}

    def explain(self, shard: int) -> None:
        """Publish the shard's predictions and scores, as far as they are missing."""
        run, problem = self._run, self._model.problem
        staged = self._read_staged(run.plan.rows(shard))
        examples = {row: each for row, each in self._encode(staged).items() if each.content.any()}
        methods = [method for method in run.findings if not run.at(run.scores(method, shard)).exists()]
        specs = [self._specs[method.explainer] for method in methods]
        path, results = run.at(run.documents(shard)), {}
        if not path.exists():
            explained = explain(self._model, list(examples.values()), specs, None, run.seed)
            results = dict(zip(examples, explained, strict=True))
            documents = [self._document(row, staged[row], examples.get(row), results.get(row)) for row in staged]
            publish_table(path, pa.Table.from_pylist(documents, schemas.DOCUMENTS))
        # Scores explain the stored prediction, also where another writer got there first.
        stored = pq.read_table(path, columns=["row_index", "predicted"], partitioning=None).to_pylist()
        targets = {each["row_index"]: problem.target(each["predicted"]) for each in stored if each["predicted"]}
        left = [row for row, target in targets.items() if row not in results or results[row].target != target]
        explained = explain(self._model, [examples[r] for r in left], specs, [targets[r] for r in left], run.seed)
        results.update(zip(left, explained, strict=True))
        for method, spec in zip(methods, specs, strict=True):
            rows = [
                self._key(method, row, target.name) | _scored(results[row].scores[spec])
                for row, target in targets.items()
            ]
            publish_table(run.at(run.scores(method, shard)), pa.Table.from_pylist(rows, schemas.SCORES))

    def play(self, sample_id: str, group: int, rows: list[int]) -> None:
        """Play both games on these rows for every explainer that has not, all in the same batches."""
        run, problem = self._run, self._model.problem
        paths = {method.explainer: run.at(run.games(method, sample_id, group)) for method in run.checked.methods}
        methods = [method for method in run.checked.methods if not paths[method.explainer].exists()]
        examples = self._encode(self._read_staged(rows))
        documents = self._read_stored(None, rows, ["doc_id", "label", "predicted", "logits"])
        targets = {row: problem.target(documents[row]["predicted"]) for row in rows}
        keys, entries = [], []
        for method in methods:
            for draw, rankings in enumerate(self._rankings(method, examples, documents)):
                for row, scores in rankings.items():
                    document = documents[row]
                    facts = {"doc_id": document["doc_id"], "label": document["label"], "draw": draw}
                    key = self._key(method, row, targets[row].name)
                    keys.append(key | facts | {"predicted_on_whole": document["predicted"]})
                    entries.append(Entry(examples[row], np.array(document["logits"], np.float32), targets[row], scores))
        played = [
            key | vars(step) for key, steps in zip(keys, play(self._model, entries), strict=True) for step in steps
        ]
        for method in methods:
            steps = [step for step in played if step["explainer"] == method.explainer]
            publish_table(paths[method.explainer], pa.Table.from_pylist(steps, schemas.GAMES))

    def _rankings(
        self, method: Method, examples: dict[int, Example], documents: dict[int, Row]
    ) -> list[dict[int, Any]]:
        """Each draw's scores by row: the stored ones, or for the yardstick fresh ones."""
        if not method.is_yardstick:
            stored = self._read_stored(method, list(examples), ["scores"])
            return [{row: np.array(each["scores"], np.float32) for row, each in stored.items() if each["scores"]}]
        spec = self._specs[method.explainer]
        targets = [self._model.problem.target(documents[row]["predicted"]) for row in examples]
        rankings = []
        for draw in range(int(spec.options.get("draws") or 1)):
            results = explain(self._model, list(examples.values()), [spec], targets, f"{self._run.seed}:{draw}")
            rankings.append({row: result.scores[spec] for row, result in zip(examples, results, strict=True)})
        return rankings

    def _read_staged(self, rows: Sequence[int]) -> dict[int, Row]:
        return dict(zip(rows, read_rows(self._run.store, self._run.plan.parts, rows), strict=True))

    def _read_stored(self, method: Method | None, rows: list[int], columns: list[str]) -> dict[int, Row]:
        """These rows of an explainer's scores, or without one of the documents."""
        run, found = self._run, dict[int, Row]()
        for shard in sorted({row // run.plan.shard_size for row in rows}):
            path = run.at(run.scores(method, shard) if method else run.documents(shard))
            wanted = [("row_index", "in", rows)]
            table = pq.read_table(path, columns=["row_index", *columns], filters=wanted, partitioning=None)
            found |= {each["row_index"]: each for each in table.to_pylist()}
        return found

    def _encode(self, staged: dict[int, Row]) -> dict[int, Example]:
        texts = {row: each["text"] for row, each in staged.items() if each["reason"] is None}
        return dict(zip(texts, self._model.problem.encode(list(texts.values())), strict=True))

    def _key(self, method: Method, row: int, target: str) -> Row:
        names = {"run_id": self._run.plan.run_id, "explainer": method.explainer, "method": method.name}
        return names | {"target": target, "row_index": row}

    def _document(self, row: int, staged: Row, example: Example | None, result: Explained | None) -> Row:
        plan, problem = self._run.plan, self._model.problem
        document = {key: staged[key] for key in ("part_id", "part_row", "doc_id")}
        document |= {"run_id": plan.run_id, "row_index": row, "label": plan.labels.get(staged["label"])}
        if example is None or result is None:
            return document | {"status": "skipped", "reason": staged["reason"] or "the text has no tokens"}
        document |= {"token_count": len(example), "is_truncated": example.is_truncated}
        if not result.has_finite_outputs():
            return document | {"status": "failed", "reason": "the model's outputs are not finite, even in fp32"}
        assert result.outputs is not None and example.offsets is not None
        words = problem.words(staged["text"], example)
        return document | {
            "status": "ok",
            "predicted": result.target.name,
            "probability": problem.probability(result.outputs, result.target),
            "logits": result.outputs,
            "probabilities": problem.probabilities(result.outputs),
            "token_ids": example.inputs["input_ids"],
            "tokens": problem.tokens(example),
            "token_segments": example.segments,
            "token_char_starts": example.offsets[:, 0].tolist(),
            "token_char_ends": example.offsets[:, 1].tolist(),
            "token_is_special": ~example.content,
            "words": [normalise(staged["text"][word.char_start : word.char_end]) for word in words],
            "word_char_starts": [word.char_start for word in words],
            "word_char_ends": [word.char_end for word in words],
            "word_token_starts": [word.token_start for word in words],
            "word_token_ends": [word.token_end for word in words],
        }


def _scored(scores: np.ndarray[Any, Any]) -> Row:
    return {"scores": scores} if np.isfinite(scores).all() else {"reason": "the scores are not finite, even in fp32"}
