"""Which document frequencies weight a run, and their copy in its store."""

import shlex
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection
from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.cache import cache_folder
from saliency_ops.errors import InputError
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.idf.tables import SHIPPED, WORDS, check_table, read_counts
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import Frequencies
from saliency_ops.tasks.store.schemas import FREQUENCIES

NO_IDF = "none"  # for patches, each of which is in every image


class Counts(BaseModel):
    path: Path
    vocabulary: str


class IdfChoice(BaseModel):
    source: str
    tokens: Counts | None = None  # None: the run's own documents are counted
    words: Counts | None = None


def choose_idf(asked: str, vocabulary: str, model: str) -> tuple[IdfChoice, list[str]]:
    """The choice for `--idf`, and notices."""
    if asked == "corpus":
        return IdfChoice(source="corpus"), []
    path = default_table(vocabulary) if asked == "wikipedia" else Path(asked).resolve()
    command = f"saliency idf --model {shlex.quote(model)}"
    if path is None:
        choice = IdfChoice(source="tokens: corpus, words: wikipedia", words=Counts(path=SHIPPED, vocabulary=WORDS))
        return choice, [
            "There are no Wikipedia counts for this model's vocabulary, so its tokens get this corpus's own IDF."
            f" To count them: {command}"
        ]
    about = check_table(path)
    if vocabulary not in about.vocabularies:
        raise InputError(f"{asked} has no counts for this model's vocabulary. Make them: {command} CORPUS --out FILE")
    tokens, words = Counts(path=path, vocabulary=vocabulary), Counts(path=path, vocabulary=WORDS)
    is_surprise = asked == "wikipedia" and about.source != "wikipedia"
    notices = [f"Using the IDF that `saliency idf` counted for this vocabulary on {about.source}."] * is_surprise
    return IdfChoice(source=about.source, tokens=tokens, words=words), notices


def default_table(vocabulary: str) -> Path | None:
    """The user's newest count of Wikipedia, or else ours, or else their newest count of another corpus."""
    cached = sorted((cache_folder() / "idf").glob("*.parquet"), key=lambda path: -path.stat().st_mtime_ns)
    tables = {path: about for path in [*cached, SHIPPED] if vocabulary in (about := check_table(path)).vocabularies}
    return min(tables, key=lambda path: tables[path].source != "wikipedia", default=None)


def store_frequencies(store: Store, views: DuckDBPyConnection, kind: str, choice: IdfChoice) -> Frequencies:
    """Copy the counts of tokens or of words into the store, which then needs nothing outside itself."""
    counts = choice.tokens if kind == "token" else choice.words
    if choice.source == NO_IDF and not counts:
        table, total = FREQUENCIES.empty_table().drop_columns("table_id"), 0
    elif counts:
        table, total = read_counts(counts.path, counts.vocabulary), check_table(counts.path).doc_count
    else:
        table = views.sql(sql.read("stages/own_frequencies"), params={"kind": kind}).to_arrow_table()
        ((total,),) = views.execute("select count(*) from _stored('documents') where status = 'ok'").fetchall()
    is_own = not counts and choice.source != NO_IDF
    stored = Frequencies(table_id=short_hash(kind, table.to_pydict()), doc_count=total, is_own=is_own)
    table = table.add_column(0, "table_id", pa.repeat(stored.table_id, len(table)))
    store.publish_table(stored.path, table.cast(FREQUENCIES))
    return stored
