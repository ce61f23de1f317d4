"""SQL on large made-up stores: summing a run's scores, and reading one window of a year. No model is involved."""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common.timing import race
from saliency_ops import connect
from saliency_ops.tasks.audit.stages.sums import shard_groups, summed
from saliency_ops.tasks.store import TABLES, Entry, Manifest, Store, StoredFile, create_store, open_files, paths
from saliency_ops.tasks.store.manifest import Frequencies, RunFacts
from saliency_ops.tasks.store.query import new_connection

VOCABULARY = pa.array([f"token{index}" for index in range(30_000)])
LENGTH, SHARD_ROWS, WINDOW_SHARDS = 100, 10_000, 8
MEMORY = "set memory_limit = '2GB'"
BARE = "select target, token_id, count(*), sum(score) from read_parquet($files) group by all"
TOP = "select * from class_tokens where window_start = $start and rank <= 20"
START = datetime(2026, 1, 1, tzinfo=UTC)


def filled(table: str, columns: dict[str, object]) -> pa.Table:
    count = max(len(each) for each in columns.values() if isinstance(each, pa.Array | np.ndarray))
    values = [columns.get(field.name) for field in TABLES[table]]
    arrays = [
        each if isinstance(each, pa.Array | np.ndarray) else pa.repeat(pa.scalar(each, field.type), count)
        for each, field in zip(values, TABLES[table], strict=True)
    ]
    return pa.table(arrays, schema=TABLES[table])


def shard_paths(run_id: str, shard: int) -> dict[str, str]:
    run = paths.RunPaths(run_id)
    return {"documents": run.documents(shard), "scores": run.results("gates").numbered("scores", shard)}


def sums_file(run_id: str) -> StoredFile:
    return StoredFile(table="token_sums", path=paths.RunPaths(run_id).results("gates").table("token_sums"))


def token_sums(store: Store, files: list[StoredFile]) -> pa.Table:
    """As an audit's stage makes them, one group of shards at a time."""
    with open_files(store, "run", files) as views:
        return summed(views.execute(MEMORY), "token_sums", "gates", shard_groups(views))


def write_shard(store: Store, shard: int, flat: Path | None = None) -> list[StoredFile]:
    """Tokens follow Zipf's law. `flat` gets the same scores, one row a token."""
    generator, rows = np.random.default_rng(shard), np.arange(SHARD_ROWS) + shard * SHARD_ROWS
    count, targets = SHARD_ROWS * LENGTH, pa.array(["a", "b"]).take(rows % 2)
    ids, scores = (len(VOCABULARY) ** generator.random(count)).astype(np.int32), generator.standard_normal(count, "f")
    lists = partial(pa.ListArray.from_arrays, pa.array(range(0, count + 1, LENGTH), pa.int32()))
    tokens = {"token_ids": ids, "tokens": VOCABULARY.take(ids), "token_is_special": np.arange(count) % LENGTH == 0}
    tables = {
        "documents": {name: lists(values) for name, values in tokens.items()} | {"token_count": LENGTH},
        "scores": {"explainer": "gates", "method": "gates", "target": targets, "scores": lists(scores)},
    }
    files = [StoredFile(table=table, path=path) for table, path in shard_paths("run", shard).items()]
    for file in files:
        store.publish_table(file.path, filled(file.table, tables[file.table] | {"run_id": "run", "row_index": rows}))
    if flat:
        columns = {"target": targets.take(np.arange(count) // LENGTH), "token_id": ids, "score": scores}
        pq.write_table(pa.table(columns), flat / f"{shard}.parquet", compression="zstd", use_dictionary=[*columns][:2])
    return files


def summing(folder: Path, millions: int, rounds: int) -> None:
    create_store(store := Store.at(folder / "store"))
    files = [file for shard in range(millions) for file in write_shard(store, shard, folder)]
    sums, frequencies = sums_file("run"), write_frequencies(store)

    def ours() -> None:
        store.publish_table(sums.path, token_sums(store, files))
        commit(store, "run", START, [*files, frequencies, sums])
        connect(str(store)).execute(MEMORY).sql("from class_tokens").to_arrow_table()

    def bare() -> None:
        new_connection().execute(MEMORY).sql(BARE, params={"files": f"{folder}/*.parquet"}).to_arrow_table()

    seconds = race({"ours": ours, "bare": bare}, rounds)
    print(
        f"{millions} million scores into class_tokens: {seconds['ours'].median:.1f} s, a bare GROUP BY"
        f" {seconds['bare'].median:.1f} s, {seconds['ours'] / seconds['bare']}"
    )


def write_frequencies(store: Store) -> StoredFile:
    columns = {"table_id": "idf", "term": VOCABULARY, "doc_count": 10**6 // np.arange(1, len(VOCABULARY) + 1)}
    store.publish_table(path := paths.frequencies("idf"), filled("frequencies", columns))
    return StoredFile(table="frequencies", path=path)


def made_up_manifest(run_id: str, files: list[StoredFile], start: datetime | None) -> Manifest:
    """Of a window of one series or, with no `start`, of a run on its own."""
    idf = Frequencies(table_id="idf", doc_count=10**6)
    facts = RunFacts(
        **dict.fromkeys(["audit", "model", "precision", "engine", "idf_source", "head"], "made-up"),
        **{"doc_count": SHARD_ROWS, "settings": {}, "classes": ["a", "b"], "thresholds": {}, "max_length": LENGTH},
        **{"run_id": run_id, "window_start": start, "created_at": START, "token_idf": idf, "word_idf": idf},
        series_id="made-up" if start else None,
    )
    files = [file.model_copy(update={"row_count": 1, "size": 1, "sha256": "0" * 64}) for file in files]
    return Manifest(run=facts, files=files)


def commit(store: Store, run_id: str, start: datetime, files: list[StoredFile]) -> None:
    store.publish_record(f"{paths.manifests(run_id)}/000001.json", made_up_manifest(run_id, files, start))
    store.publish_record(f"log/made-up/{start:%Y%m%d}/000001.json", Entry(run_id=run_id, read_at=start))


def write_windows(root: Path, count: int) -> None:
    """Each window has the sums of one shard of 10,000 documents, and lists as many files as a small audit does."""
    create_store(store := Store.at(root))
    shard, frequencies = write_shard(store, 0), write_frequencies(store)
    sums = token_sums(store, shard)
    for day in range(count):
        run_id = f"{hash((day, 0)) % 16**12:012x}"
        files = [frequencies, sums_file(run_id)]
        store.publish_table(files[1].path, sums.set_column(0, "run_id", pa.repeat(run_id, len(sums))))
        for index, file in enumerate(shard * WINDOW_SHARDS):
            files.append(StoredFile(table=file.table, path=f"runs/{run_id}/{index:06}.parquet"))
            (root / files[-1].path).hardlink_to(root / file.path)
        commit(store, run_id, START + timedelta(day), files)


def one_window(folder: Path, count: int, rounds: int) -> None:
    roots = {"one": folder / "one", "many": folder / "many"}
    for root, size in zip(roots.values(), (1, count), strict=True):
        write_windows(root, size)
    opened = {name: connect(root) for name, root in roots.items()}
    ways = {
        "on an open connection": lambda name: opened[name].execute(TOP, {"start": START}).fetchall(),
        "with opening the store": lambda name: connect(roots[name]).execute(TOP, {"start": START}).fetchall(),
    }
    for label, way in ways.items():
        assert way("one") and sorted(way("one")) == sorted(way("many"))
        seconds = race({name: partial(way, name) for name in roots}, rounds)
        print(
            f"One window of {count}, {label}: {1000 * seconds['many'].median:.0f} ms, a store of one"
            f" {1000 * seconds['one'].median:.0f} ms, {seconds['many'] / seconds['one']}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100, help="of score rows; 0 skips the summing")
    parser.add_argument("--windows", type=int, default=365, help="0 skips the windows")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.millions:
            summing(Path(folder), options.millions, options.rounds)
        if options.windows:
            one_window(Path(folder), options.windows, 3 * options.rounds)


if __name__ == "__main__":
    main()
