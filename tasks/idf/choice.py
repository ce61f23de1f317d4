"""Which document frequencies weight a run, and their copy in its store."""

import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.basics.cache import cache_folder
from saliency_ops.basics.errors import InputError
from saliency_ops.problems.words import RULE_VERSION
from saliency_ops.tasks.idf.tables import SHIPPED, WORDS, check_table, read_counts
from saliency_ops.tasks.runtime import notice, short_hash
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.manifest import Frequencies
from saliency_ops.tasks.store.schemas import FREQUENCIES

NO_IDF = "none"  # for patches, each of which is in every image
# A table that knows a smaller share of a corpus's words is of another language, and would weigh most of them alike.
_LEAST_KNOWN_SHARE = 0.6
# English Wikipedia quotes many French or German words, so ours knows only those in this share of its articles. They
# make up over 0.8 of the words of English corpora, and under 0.5 of those of other languages in the Latin script.
_LEAST_ENGLISH_SHARE = 0.001


class Counts(BaseModel):
    path: Path
    vocabulary: str
    may_give_way: bool = False  # to the run's own counts, if it knows too few of the run's words


class IdfChoice(BaseModel):
    source: str
    tokens: Counts | None = None  # None: the run's own documents are counted
    words: Counts | None = None

    def source_given(self, words: Frequencies) -> str:
        """What `runs.idf_source` says, once it is known whether the words' table gave way."""
        if not (self.words and words.is_own):
            return self.source
        return f"tokens: {self.source}, words: corpus" if self.tokens else "corpus"


def choose_idf(asked: str, vocabulary: str | None, model: str) -> tuple[IdfChoice, list[str]]:
    """The choice for `--idf`, and notices. A function has no vocabulary, so a table serves only its words."""
    if asked == "corpus":
        return IdfChoice(source="corpus"), []
    if vocabulary is None:
        table = SHIPPED if asked == "wikipedia" else Path(asked).resolve()
        words = Counts(path=table, vocabulary=WORDS, may_give_way=asked == "wikipedia")
        return IdfChoice(source=f"tokens: corpus, words: {check_table(table).source}", words=words), []
    path = default_table(vocabulary) if asked == "wikipedia" else Path(asked).resolve()
    command = f"saliency idf --model {shlex.quote(model)}"
    if path is None:
        words = Counts(path=SHIPPED, vocabulary=WORDS, may_give_way=True)
        return IdfChoice(source="tokens: corpus, words: wikipedia", words=words), [
            "There are no Wikipedia counts for this model's vocabulary, so its tokens get this corpus's own IDF."
            f" To count them: {command}"
        ]
    about = check_table(path)
    if vocabulary not in about.vocabularies:
        raise InputError(f"{asked} has no counts for this model's vocabulary. Make them: {command} CORPUS --out FILE")
    tokens = Counts(path=path, vocabulary=vocabulary)
    words = Counts(path=path, vocabulary=WORDS, may_give_way=asked == "wikipedia" or about.word_rule < RULE_VERSION)
    is_surprise = asked == "wikipedia" and about.source != "wikipedia"
    surprise = f"Using the IDF that `saliency idf` counted for this vocabulary on {about.source}."
    return IdfChoice(source=about.source, tokens=tokens, words=words), [surprise] if is_surprise else []


def default_table(vocabulary: str) -> Path | None:
    """The user's newest count of Wikipedia, or else ours, or else their newest count of another corpus."""
    cached = sorted((cache_folder() / "idf").glob("*.parquet"), key=lambda path: -path.stat().st_mtime_ns)
    tables = {path: about for path in [*cached, SHIPPED] if vocabulary in (about := check_table(path)).vocabularies}
    return min(tables, key=lambda path: tables[path].source != "wikipedia", default=None)


def store_frequencies(
    store: Store, views: DuckDBPyConnection, kind: str, choice: IdfChoice, has_unspaced_text: bool
) -> Frequencies:
    """Copy the counts of tokens or of words into the store, which then needs nothing outside itself."""
    counts = choice.tokens if kind == "token" else choice.words
    if counts and counts.may_give_way and not _knows_most_words(counts, views):
        notice(
            "The IDF table lacks most of this corpus's words, so they get the corpus's own IDF. `saliency idf` can"
            " count a table for its language."
        )
        counts = None
    if choice.source == NO_IDF and not counts:
        table, total = FREQUENCIES.empty_table().drop_columns("table_id"), 0
    elif counts:
        table = read_counts(counts.path, counts.vocabulary, has_unspaced_text)
        total = check_table(counts.path).doc_count
    else:
        table = _own_counts(views, kind)
        ((total,),) = views.execute("select count(*) from _stored('documents') where status = 'ok'").fetchall()
    is_own = not counts and choice.source != NO_IDF
    stored = Frequencies(table_id=short_hash(kind, table.to_pydict()), doc_count=total, is_own=is_own)
    table = table.add_column(0, "table_id", pa.repeat(stored.table_id, len(table)))
    store.publish_table(stored.path, table.cast(FREQUENCIES))
    return stored


def _own_counts(views: DuckDBPyConnection, kind: str) -> pa.Table:
    return views.sql(sql.read("stages/own_frequencies"), params={"kind": kind}).to_arrow_table()


def _knows_most_words(counts: Counts, views: DuckDBPyConnection) -> bool:
    """A word counts once for each of the run's documents that holds it."""
    own = _own_counts(views, "word")
    table = read_counts(counts.path, WORDS)
    if counts.path == SHIPPED:
        table = table.filter(pc.field("doc_count") > _LEAST_ENGLISH_SHARE * check_table(counts.path).doc_count)
    known = own.filter(pc.is_in(own["term"], table["term"].combine_chunks()))
    known_count, total = (pc.sum(each["doc_count"], min_count=0).as_py() for each in (known, own))
    return bool(known_count >= _LEAST_KNOWN_SHARE * total)
