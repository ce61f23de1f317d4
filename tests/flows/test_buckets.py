"""Corpus, model and store in each cloud's buckets."""

import io
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from fnmatch import filter as matching
from pathlib import Path

import pyarrow as pa
import pytest
from PIL import Image

from saliency_ops import connect
from saliency_ops.basics import buckets
from saliency_ops.basics.buckets import BucketPath
from saliency_ops.tasks.corpus.places import files_at, place_of
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.query import new_connection
from support.clouds import ACCOUNT, SECRET, Azurite, GoogleEmulator, Moto, contents, put
from support.exploring import Visitor, table
from support.rows import assert_same_rows
from support.tiny import reviews

pytestmark = pytest.mark.slow
OPTIONS = "--shard-size=4", "--games=3", "--idf=corpus", "--id=id", "--judge=none", "--explainer=gradcam"
ROWS = [{"id": f"d{index}", "text": text} for index, text in enumerate(reviews()[:6])]


@pytest.fixture(scope="module")
def s3():
    with Moto.running() as server:
        yield server


@pytest.fixture(scope="module")
def gcs():
    with GoogleEmulator.running() as server:
        yield server


@pytest.fixture(scope="module")
def azure():
    with Azurite.running() as server:
        yield server


@pytest.fixture(params=["s3", "gcs", "azure"])
def bucket(request):
    return request.getfixturevalue(request.param).new_bucket()


def in_account(bucket, scheme="abfss", account=ACCOUNT):
    return f"{scheme}://{bucket.partition('://')[2]}@{account}.dfs.core.windows.net"


def test_windows_queries_and_upkeep(bucket, corpus, audit, saliency, ask, tiny_model):
    typed = in_account(bucket) if bucket.startswith("abfs") else bucket.replace("gs://", "gcs://")
    store = f"{typed}/store"
    put(f"{bucket}/model", tiny_model)
    for name, rows in ("a", ROWS[:4]), ("b", ROWS[4:]):
        put(f"{bucket}/2026-03-01/{name}.jsonl", corpus(rows))
        options = "--date=2026-03-01", f"--model={typed}/model", f"--store={store}", *OPTIONS
        report = audit(f"{typed}/{{date}}/", *options, report=True, summary=True).out.split()[-1]
    assert len(matching(contents(store), "runs/*/report.html")) == 2
    assert saliency("report", f"--store={store}", "--out=copy.html").status == 0
    assert Path("copy.html").read_bytes() == BucketPath.exactly(report).read_bytes()
    assert ask(f"copy (from runs) to '{typed}/out.csv'; select doc_count from '{typed}/*.csv'", store) == [(6,)]
    loaded = connect(store).execute("select extension_name from duckdb_extensions() where loaded").fetchall()
    assert not {("httpfs",), ("azure",)} & set(loaded)

    visitor = Visitor(store)
    assert visitor.ids() == [row["id"] for row in ROWS]
    assert table(visitor.get("sql", q="select count(*) from documents")) == [["6"]]
    assert "Permission Error" in visitor.get("sql", 400, q=f"from '{typed}/out.csv'").get_text()

    put(f"{bucket}/late.csv", b"id,label\nd2,positive\n")
    assert saliency("label", f"{typed}/late.csv", "--id=id", "--label=label", f"--store={store}").status == 0
    assert ask("select doc_id, label from documents where label is not null", store) == [("d2", "positive")]
    assert "Retired run" in saliency("prune", f"--store={store}", "--grace=0").out
    assert len({name.split("/")[0] for name in contents(f"{store}/runs")}) == 1
    put(f"{store}/{matching(contents(store), 'runs/*/results/*/scores/*')[0]}", b"torn")
    assert "1 mended" in saliency("verify", f"--store={store}", "--workers=0").out
    Path("ids").write_text("d1")
    assert saliency("forget", "--ids=ids", f"--store={store}").status == 0
    assert sorted(ask("select distinct doc_id from token_scores", store)) == [(f"d{n}",) for n in (0, 2, 3, 4, 5)]
    assert not matching(contents(store), "runs/*/report.html")
    assert saliency("verify", f"--store={store}", "--dry-run").status == 0


def test_workers_cross_the_clouds_and_reach_nothing_else(gcs, azure, spawn, corpus, audit, tiny_model):
    google, store = gcs.new_bucket(), f"{azure.new_bucket()}/store"
    put(f"{google}/in/a.jsonl", corpus(ROWS))
    put(f"{google}/model", tiny_model)
    options = f"--model={google}/model", f"--store={store}", "--workers=1", "--precision=fp32", "--trials=0"
    run = spawn("audit", f"{google}/in/*.jsonl", *options, *OPTIONS, "--no-report")
    assert run.until() == 0, run.err.read_text()
    audit("corpus.jsonl", *OPTIONS, "--games=3", "--store=clean")
    assert_same_rows(store, "clean")
    assert not any(SECRET.encode() in each for each in [run.err.read_bytes(), *contents(store).values()])


def race(bucket, path, candidates):
    backend, start = Store.at(f"{bucket}/store").backend, threading.Barrier(len(candidates))

    def write(data):
        start.wait()
        return backend.write(path, data, replace=False)

    with ThreadPoolExecutor(len(candidates)) as threads:
        winners = [data for data, has_won in zip(candidates, threads.map(write, candidates), strict=True) if has_won]
    assert len(winners) == 1
    assert (backend.read(path) == winners[0]) is True  # pytest would compare them at length


@pytest.mark.parametrize("cloud", ["gcs", "azure"])  # moto looks and then writes, with no lock between
def test_one_of_racing_writers_wins(request, cloud):
    bucket = request.getfixturevalue(cloud).new_bucket()
    for number in range(10):
        race(bucket, f"log/{number}.json", [bytes([writer]) for writer in range(8)])


@pytest.mark.parametrize(("cloud", "mebibytes"), [("gcs", 51), ("azure", 65)])
def test_uploads_in_parts_race_without_mixing(request, cloud, mebibytes):
    race(
        request.getfixturevalue(cloud).new_bucket(),
        "corpus/a.parquet",
        [each * (mebibytes << 20) for each in (b"a", b"b")],
    )


def test_another_clients_changes_show_at_once(bucket):
    folder = BucketPath.at(f"{bucket}/folder", "store")
    own, path = folder.client.files, folder / "file"
    other = type(own)(**own.storage_options, skip_instance_cache=True)
    for data in None, b"first", b"the second", None:
        if data:
            other.pipe_file(path.in_fsspec, data)
        elif path.is_file():
            other.rm_file(path.in_fsspec)
        assert [status.st_size for _, status in folder.below()] == ([len(data)] if data else [])
        assert path.is_file() == folder.is_dir() == bool(data)
        assert not data or path.open().read() == path.read_bytes() == data
    path.unlink()
    with pytest.raises(FileNotFoundError, match=f"{bucket}/folder/file"):
        path.read_bytes()


def test_a_large_object_is_read_in_ranges_and_never_as_two_versions(bucket):
    put(f"{bucket}/large", data := random.Random(0).randbytes(6 << 20))
    with (path := BucketPath.at(f"{bucket}/large", "corpus")).open() as file:
        assert file.read(10) == data[:10] and file.seek(-7, 2) and file.read() == data[-7:]
    with path.open() as file, pytest.raises(OSError, match="replaced while it was read"):
        file.read(10)
        put(path.url, data[::-1])
        file.read()


def test_odd_names_empty_files_and_long_listings(bucket, monkeypatch):
    monkeypatch.setattr(buckets, "_PAGE_SIZE", 2)
    names = sorted(["a#1.txt", "a", "b c+d%20.txt", "é/ü.txt", "q?x=1.txt", "day=1/a.txt"])
    for name in names:
        BucketPath.exactly(f"{bucket}/in/{name}").write_bytes(name[1:].encode(), replace=False)
    put(f"{bucket}/index.txt", b"beside it")
    assert [
        (path.key, path.open().read().decode()) for path in sorted(files_at(place_of(f"{bucket}/in")), key=str)
    ] == [(f"in/{name}", name[1:]) for name in names]


def test_images_are_read_from_folders_and_by_their_paths(bucket):
    pictures = {}
    for colour in "blue", "red":
        Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
        put(f"{bucket}/pictures/{colour}/a.png", pictures.setdefault(colour, file.getvalue()))
    found = open_corpus(Reading(corpus=f"{bucket}/pictures")).documents()
    assert [each.image_bytes for each in found] == [*pictures.values()]
    cells = "../pictures/blue/a.png", f"{bucket}/pictures/red/a.png", in_account(bucket, account="stranger") + "/a.png"
    put(f"{bucket}/lists/all.csv", "\n".join(["image", *cells]).encode())
    found = open_corpus(Reading(corpus=f"{bucket}/lists/all.csv", image="image")).documents()
    assert [each.image_bytes for each in found] == [*pictures.values(), None]


def test_a_bucket_that_does_not_exist_is_named(bucket, saliency):
    result = saliency("runs", f"--store={bucket}x/store")
    assert result.status == 2 and f"The bucket {bucket}x does not exist" in result.err


def test_the_folders_of_a_hierarchical_namespace_are_no_files(azure):
    from fsspec.asyn import sync

    put(f"{(bucket := azure.new_bucket())}/in/day/a.txt", b"text")
    for name in "in", "in/day":
        blob = azure.files.service_client.get_blob_client(bucket.partition("://")[2], name)
        sync(azure.files.loop, blob.upload_blob, b"", metadata={"hdi_isfolder": "true"})
    assert not (folder := place_of(f"{bucket}/in")).is_file() and folder.is_dir()
    assert [path.key for path in files_at(folder)] == ["in/day/a.txt"]


def test_a_connection_string_cannot_stand_in_for_another_account(azure, saliency):
    result = saliency("runs", f"--store={in_account(azure.new_bucket(), account='other')}/store")
    assert result.status == 2 and "names the account other" in result.err and SECRET not in result.err


def test_a_wrong_key_says_what_to_check(azure, saliency, monkeypatch):
    bucket, variable = azure.new_bucket(), "AZURE_STORAGE_CONNECTION_STRING"
    endpoint = f"BlobEndpoint=http://127.0.0.1:{azure.port}/{ACCOUNT}"
    monkeypatch.setenv(variable, f"AccountName={ACCOUNT};AccountKey=d3Jvbmc=;{endpoint}")
    azure.files.clear_instance_cache()
    result = saliency("runs", f"--store={bucket}/store")
    azure.files.clear_instance_cache()
    assert result.status and f"Check {variable}" in result.err and "d3Jvbmc" not in result.err


def test_a_server_that_ignores_conditional_writes_is_only_read(
    gcs, corpus, audit, saliency, ask, tiny_model, monkeypatch
):
    bucket = gcs.new_bucket()
    audit(corpus(ROWS), *OPTIONS)
    put(store := f"{bucket}/old", "saliency-store")
    monkeypatch.setattr(gcs, "has_preconditions", False)
    before, ((run_id,),) = contents(bucket), ask("select run_id from runs", store)
    Path("ids").write_text("d1")
    Path("late.csv").write_text("id,label\nd2,positive\n")
    auditing = "audit", "corpus.jsonl", f"--model={tiny_model}", "--workers=0"
    for command in [
        (*auditing, f"--store={bucket}/new"),
        (*auditing, f"--store={store}"),
        ("label", "late.csv", "--id=id", "--label=label", f"--store={store}"),
        ("forget", "--ids=ids", f"--store={store}"),
        ("prune", f"--run={run_id}", f"--store={store}"),
    ]:
        result = saliency(*command)
        assert result.status == 2 and "does not honour conditional writes" in result.err, command
    for command in (
        ("runs",),
        ("report", "--out=copy.html"),
        ("verify", "--dry-run"),
        ("forget", "--ids=ids", "--dry-run"),
    ):
        assert saliency(*command, f"--store={store}").status == 0, command
    assert contents(bucket) == before

    shutil.rmtree("saliency-store")
    gcs.files.get(store, "moved", recursive=True)
    assert saliency("forget", "--ids=ids", "--store=moved").status == 0


@pytest.fixture
def requests(s3, monkeypatch):
    from moto.s3.responses import S3Response

    seen, set_up = [], S3Response.setup_class

    def note(response, request, *given, **named):
        seen.append(f"{request.method} {request.url}")
        return set_up(response, request, *given, **named)

    monkeypatch.setattr(S3Response, "setup_class", note)
    return seen


def test_views_ask_about_shards_together_and_fetch_each_once(s3, requests):
    store = Store.at(f"{s3.new_bucket()}/store")
    names = [f"runs/a/documents/{shard:06}.parquet" for shard in range(12)]
    for shard, name in enumerate(names):
        store.publish_table(name, pa.table({"n": [shard]}))

    def total():
        requests.clear()
        return new_connection(store).execute(f"select sum(n) from read_parquet({[*map(store.url, names)]})").fetchall()

    assert total() == [(66,)] and len(requests) == 1 + 12
    assert total() == [(66,)] and len(requests) == 1
    store.delete(names[:1])
    store.publish_table(names[0], pa.table({"n": [100]}))
    assert total() == [(166,)] and len(requests) == 2


def test_each_use_of_a_table_takes_few_requests(s3, requests):
    store, rows = Store.at(f"{s3.new_bucket()}/store"), pa.table({"n": [1]})
    store.backend.check_first_writer_wins()

    def cost(action, *arguments):
        requests.clear()
        return action(*arguments), len(requests)

    path = "runs/a/documents/000001.parquet"
    assert cost(store.has, path) == (False, 1)
    assert cost(store.publish_table, path, rows) == (True, 2)
    assert cost(store.publish_table, path, rows) == (False, 1)
    assert cost(store.read_table, path) == (rows, 1)
    assert cost(store.publish_text, "log/a.json", "") == (True, 1)
    assert cost(store.publish_text, "log/a.json", "") == (False, 1)
    assert store.rewrite(path, lambda table: table.slice(0, 0))
    store.delete([path])
    assert cost(store.publish_table, path, rows) == (False, 1)
    assert store.read_table(path).num_rows == 0 and not store.has("runs/a/documents/00000.parquet")
