"""Where each document's sentences lie, once for all explainers. The view sums the token scores over them."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from saliency_ops.basics.arrays import Ints
from saliency_ops.problems.segmenting import sentences_of
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StoreStage
from saliency_ops.tasks.store import TABLES, Row
from saliency_ops.tasks.store.parts import read_rows

_TABLE = "sentences"
_ROWS_A_FILE = 50_000  # a row is a few numbers, so one file serves many shards
_READ = "token_segments", "word_char_starts", "word_token_starts", "word_token_ends"


class Sentences(StoreStage):
    name, activity = "sentences", "Finding the sentences"

    def outputs(self, run: Run) -> list[Output]:
        if not run.resolved.has_sentences:
            return []
        plan, outputs = run.plan, []
        size = math.ceil(_ROWS_A_FILE / plan.shard_size)
        for group, shards in enumerate(plan.shards[first : first + size] for first in plan.shards[::size]):
            rows = range(plan.rows(shards[0]).start, plan.rows(shards[-1]).stop)
            documents = [plan.paths.documents(shard) for shard in shards]
            path = plan.paths.table(_TABLE, f"{group:06}")
            outputs.append(Output(path, _TABLE, job=group, rows=rows, follows=documents))
        return outputs

    def make(self, run: Run, missing: list[Output]) -> None:
        for output in missing:
            shards = [pa.Table.from_pylist(list(_of_shard(run, path)), TABLES[_TABLE]) for path in output.follows]
            run.store.publish_table(output.path, pa.concat_tables(shards).combine_chunks())


def _of_shard(run: Run, path: str) -> Iterator[Row]:
    """From the stored texts, so that a redacted run's offsets are those of its placeholders."""
    documents = run.store.read_table(path, ["row_index", *_READ]).drop_null().sort_by("row_index")
    rows = documents["row_index"].to_pylist()
    lists = (_arrays(documents[name]) for name in _READ)
    for row, staged, *columns in zip(rows, read_rows(run.store, run.plan.parts, rows), *lists, strict=True):
        if staged["text"] is not None:  # or it has been forgotten since
            sentences = list(_sentences([staged["text"], staged["text_pair"]], *columns))
            yield {"run_id": run.plan.run_id, "row_index": row, "sentences": sentences}


def _arrays(column: pa.ChunkedArray) -> list[Ints]:
    lists = column.combine_chunks()
    values = lists.values.to_numpy()
    return [values[start:end] for start, end in pairwise(lists.offsets.to_pylist())]


def _sentences(
    texts: Sequence[str | None], segments: Ints, char_starts: Ints, token_starts: Ints, token_ends: Ints
) -> Iterator[Row]:
    for segment, text in enumerate(texts):
        if text is None:
            continue
        own = np.flatnonzero(segments[token_starts] == segment)
        for sentence in sentences_of(text, char_starts[own].tolist()):
            yield {
                "segment": segment,
                "char_start": sentence.char_start,
                "char_end": sentence.char_end,
                "token_start": int(token_starts[own[sentence.word_start]]),
                "token_end": int(token_ends[own[sentence.word_end - 1]]),
            }
