"""A table of document frequencies: one Parquet file, for words and for any number of vocabularies."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.problems.words import RULE_VERSION, UNSPACED
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store.publish import publish

WORDS = "words"
SHIPPED = Path(__file__).with_name("wikipedia.parquet")
SCHEMA = pa.schema({"vocabulary": pa.string(), "term": pa.string(), "doc_count": pa.int64()})
_KEY = b"saliency_ops"


class About(BaseModel):
    source: str  # "wikipedia", or the corpus's name
    doc_count: int
    vocabularies: list[str]
    word_rule: int = 1  # the version of the rule that split its words; `write_table` records it


def vocabulary_id(tokenizer: Any) -> str:
    """The same for a pre-trained checkpoint and all that were fine-tuned from it, whatever markers they added."""
    return short_hash(sorted(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()))


def check_table(path: str | Path) -> About:
    if not Path(path).is_file():
        raise InputError(f"--idf takes wikipedia, corpus or a file, and the file {path} does not exist.")
    try:
        return About.model_validate_json((pq.read_schema(path).metadata or {})[_KEY])
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise InputError(f"{path} is not a table that `saliency idf` wrote, or it is damaged.") from None


def read_counts(path: Path, vocabulary: str, has_unspaced_text: bool = True) -> pa.Table:
    wanted = [("vocabulary", "=", vocabulary)]
    counts = pq.read_table(path, columns=["term", "doc_count"], filters=wanted, partitioning=None)
    if vocabulary == WORDS and has_unspaced_text and check_table(path).word_rule < RULE_VERSION:
        # In these scripts it counted characters and clauses, which say nothing of today's words.
        return counts.filter(pc.invert(pc.match_substring_regex(counts["term"], UNSPACED)))
    return counts


def write_table(path: Path, counts: pa.Table, about: About) -> None:
    about = about.model_copy(update={"word_rule": RULE_VERSION})
    table = counts.cast(SCHEMA).replace_schema_metadata({_KEY: about.model_dump_json()})
    # Sorted terms share their beginnings, which this encoding leaves out.
    options = {"use_dictionary": ["vocabulary", "doc_count"], "column_encoding": {"term": "DELTA_BYTE_ARRAY"}}
    publish(path, lambda to: pq.write_table(table, to, compression="zstd", compression_level=19, **options), True)
