"""The time and memory of a comparison and of a trend, on made-up runs of 20 words a document. No model is involved."""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path

import duckdb

from benchmarks.speed.large_store import START, made_up_manifest
from saliency_ops.tasks.audit.stages.sums import summed
from saliency_ops.tasks.compare import compare, trend
from saliency_ops.tasks.store import TABLES, Store, StoredFile, create_store, open_files
from saliency_ops.tasks.store.query import open_manifests

WINDOW_COUNT = 37  # 30 points, each with a whole baseline
STARTS = {f"day-{day:02}": START + timedelta(day) for day in range(WINDOW_COUNT)}
# The second run has the first one's texts and other scores, and one prediction in 50 changed.
ROWS = """
    select
        $run_id as run_id, i as row_index, 'part' as part_id, i as part_row, i::varchar as doc_id, 'ok' as status,
        list_transform(range(20), lambda j: 'w' || floor(100000 ^ (hash(i * 20 + j) / 2 ^ 64))::int) as words,
        array_to_string(words, ' ') as text, range(20) as word_token_starts, range(1, 21) as word_token_ends,
        20 as token_count, list_transform(range(20), lambda j: hash($run_id || (i * 20 + j)) / 2 ^ 64) as scores,
        if((i % 2 = 0) != ($run_id = 'run' and i % 50 = 0), 'a', 'b') as predicted, [predicted] as predicted_classes,
        0.9 as probability, 'gates' as explainer, 'gates' as method, predicted as target
    from range($doc_count) as numbers (i)
"""


def capped(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    connection.execute("set max_temp_directory_size = '2GB'; set enable_progress_bar = false")
    return connection


def build(root: Path, run_id: str, doc_count: int) -> list[StoredFile]:
    store, files = Store.at(root), []
    for table in ("corpus", "documents", "scores"):
        path = f"corpus-{doc_count}.parquet" if table == "corpus" else f"{run_id}-{table}.parquet"
        filled = f"from '{root}/schemas/{table}.parquet' union all by name {ROWS}"
        query = f"select {', '.join(TABLES[table].names)} from ({filled})"
        capped(duckdb.connect()).execute(
            f"copy ({query}) to '{root / path}'", {"run_id": run_id, "doc_count": doc_count}
        )
        files.append(StoredFile(table=table, path=path))
    sums = summed(capped(open_files(store, run_id, files)), "word_sums", "gates")
    store.publish_table(path := f"{run_id}-word_sums.parquet", sums)
    return [*files, StoredFile(table="word_sums", path=path)]


def build_series(root: Path, doc_count: int) -> dict[str, list[StoredFile]]:
    """Every window is a copy of one run, without its text and scores."""
    model, runs = [file for file in build(root, "model", doc_count) if file.table in ("documents", "word_sums")], {}
    for run_id in STARTS:
        runs[run_id] = [StoredFile(table=file.table, path=f"{run_id}-{file.table}.parquet") for file in model]
        for old, new in zip(model, runs[run_id], strict=True):
            duckdb.execute(
                f"copy (select * replace ('{run_id}' as run_id) from '{root / old.path}') to '{root / new.path}'"
            )
    return runs


def measure(root: Path, runs: dict[str, list[StoredFile]]) -> str:
    manifests = [made_up_manifest(run_id, files, STARTS.get(run_id)) for run_id, files in runs.items()]
    views = capped(open_manifests(Store.at(root), manifests))
    start = time.process_time()
    if "run" in runs:
        found = f"{compare(views, ['baseline'], ['run']).changed_count:,} changed predictions"
    else:
        found = f"a trend of {len(trend(views, max(runs)))} windows"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{found}: {time.process_time() - start:.1f} s of processor time, {peak:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=250_000, help="the default is the most that is paired")
    parser.add_argument("--window-documents", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        create_store(Store.at(root := Path(folder)))
        pair = {name: pool.submit(build, root, name, options.documents).result() for name in ("baseline", "run")}
        for runs in pair, pool.submit(build_series, root, options.window_documents).result():
            print(pool.submit(measure, root, runs).result(), flush=True)


if __name__ == "__main__":
    main()
