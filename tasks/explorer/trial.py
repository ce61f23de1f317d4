"""Put a cue of the user's own into a sample of a run's texts, and see which predictions change."""

import random

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.cues import END, START, Phrase
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.words import split_words
from saliency_ops.sql import Row
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.explorer.runs import ShownRun, spread
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.settings.cues import pair_of

_SAMPLE_SIZE, _MOST_SHARDS = 100, 20
_PLACES = {"start": START, "end": END}


def try_cue(worker: Worker, run: ShownRun, cue: str, place: str) -> list[Row]:
    """A row for each class. Each text also gets a random word of the sample in the same place, as a yardstick."""
    with run.opened(spread(run.plan.shards, _MOST_SHARDS)) as context:
        generator, parts = random.Random(0), pair_of(cue) or (cue,)
        hosts = [each for each in _sample(worker, context) if not any(map(each.spans, parts))]
        words = sorted({word for host in hosts for word in split_words(" ".join(host.texts)) if word.isalnum()})
        cued, neutral = [], []
        for host in hosts:
            places = [_PLACES.get(place, generator.random()) for _ in parts]
            cued.append(host.with_phrases([Phrase(*each) for each in zip(parts, places, strict=True)]))
            neutral.append(host.with_phrases([Phrase(generator.choice(words or ["the"]), places[0])]))
        columns = {"row_index": [host.row for host in hosts], "texts": cued}
        versions = {"plain": [list(host.texts) for host in hosts], "cued": cued, "neutral": neutral}
        columns |= {name: _classes(worker, texts) for name, texts in versions.items()}
        context.views.register("trials", pa.table(columns))
        return sql.rows(context.views, "explorer/trial") if hosts else []


def _sample(worker: Worker, context: Context) -> list[Document]:
    problem, rows = worker.model.problem, context.query("explorer/sample", size=_SAMPLE_SIZE).rows
    assert isinstance(problem.inputs, Texts)
    examples = problem.encode([row["texts"] for row in rows]) if rows else []
    return [Document.of(row["row_index"], each, problem.inputs) for row, each in zip(rows, examples, strict=True)]


def _classes(worker: Worker, texts: list[list[str]]) -> list[list[str]]:
    examples = worker.model.problem.encode(texts) if texts else []
    outputs = finite_outputs(worker.model, list(map(Variant, examples)))
    return [worker.head.describe(*each).classes for each in zip(examples, outputs, strict=True)]
