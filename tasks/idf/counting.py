"""Count in how many texts each word and token occurs: a shard at a time on the workers, and in total in SQL."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops import sql
from saliency_ops.models.processor import load_tokenizer
from saliency_ops.models.source import Source
from saliency_ops.problems.tokenizing import tokenizing
from saliency_ops.problems.words import distinct_words, group_tokens, is_unspaced, normalise
from saliency_ops.tasks.idf.tables import SCHEMA, WORDS
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.store.publish import publish
from saliency_ops.tasks.store.query import new_connection

_SHARD_TEXTS = 1000
_TEXTS_PER_RARE_WORD = 20_000  # a word in fewer than one text of this many is left out


class CountWorker:
    def __init__(self, vocabularies: dict[str, Source]) -> None:
        self._tokenizers = {vocabulary: load_tokenizer(source) for vocabulary, source in vocabularies.items()}

    def count(self, texts_path: Path, counts_path: Path) -> None:
        texts = pq.read_table(texts_path, partitioning=None)["text"].to_pylist()
        words = Counter(word for text in texts for word in self._words(text))
        tables = [_table(WORDS, list(words), list(words.values()))]
        for vocabulary, tokenizer in self._tokenizers.items():
            tokenized = tokenizing(tokenizer)((text,) for text in texts)
            by_id = Counter(token_id for each in tokenized for token_id in set(each.ids[each.owners >= 0].tolist()))
            tables.append(_table(vocabulary, tokenizer.convert_ids_to_tokens(list(by_id)), list(by_id.values())))
        publish(counts_path, partial(pq.write_table, pa.concat_tables(tables)))

    def _words(self, text: str) -> set[str]:
        """In scripts without spaces a token often joins several words into one. An audit looks that one up too."""
        words = distinct_words(text)
        if is_unspaced(text):
            for tokenizer in filter(lambda each: each.is_fast, self._tokenizers.values()):
                encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
                tokens = [(position, start, end) for position, (start, end) in enumerate(encoded["offset_mapping"])]
                spellings = {text[word.char_start : word.char_end] for word in group_tokens(text, tokens)}
                words.update(normalise(each) for each in spellings if is_unspaced(each))
        return words


@dataclass(frozen=True)
class _CountJob(Job):
    texts_path: Path
    counts_path: Path

    def perform(self, worker: CountWorker) -> None:
        worker.count(self.texts_path, self.counts_path)


def _table(vocabulary: str, terms: list[str], counts: list[int]) -> pa.Table:
    return pa.table([[vocabulary] * len(terms), terms, counts], schema=SCHEMA)


def plan_counts(texts: Sequence[str], folder: Path) -> list[Job]:
    jobs: list[Job] = []
    for shard, start in enumerate(range(0, len(texts), _SHARD_TEXTS)):
        some, path = texts[start : start + _SHARD_TEXTS], folder / "texts" / f"{shard}.parquet"
        publish(path, partial(pq.write_table, pa.table({"text": some})))
        jobs.append(_CountJob(f"Shard {shard}", len(some), path, folder / "counts" / path.name))
    return jobs


def total_counts(folder: Path, text_count: int) -> pa.Table:
    files = [str(path) for path in (folder / "counts").glob("*.parquet")]
    with new_connection() as connection:
        parameters = {"files": files, "least_word_count": text_count / _TEXTS_PER_RARE_WORD}
        return connection.sql(sql.read("stages/total_frequencies"), params=parameters).to_arrow_table()
