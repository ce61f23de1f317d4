"""Corpus, model and store on moto's S3 server."""

import json
import logging
import time
import uuid
from pathlib import Path

import pytest
from moto.s3.exceptions import S3ClientError
from moto.s3.responses import S3Response
from moto.server import ThreadedMotoServer

from saliency_ops import connect
from saliency_ops.basics import buckets
from saliency_ops.tasks.corpus.places import files_at, place_of
from saliency_ops.tasks.store.backends import Bucket
from support.commands import free_port
from support.exploring import Visitor, table
from support.rows import assert_same_rows
from support.tiny import reviews
from support.traps import WAITS

SECRET = "a-secret-that-must-stay-out"
OPTIONS = "--precision=fp32", "--shard-size=4", "--games=3", "--idf=corpus", "--id=id", "--trials=100", "--judge=none"


class Server:
    def __init__(self):
        self.port = free_port()
        self.start()

    def start(self):
        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()
        self._server._server.server_close()


@pytest.fixture(scope="module")
def server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = Server()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
            "ACCESS_KEY_ID": "tester",
            "SECRET_ACCESS_KEY": SECRET,
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
        }.items():
            patch.setenv(f"AWS_{name}", value)
        yield server
        buckets.filesystem().clear_instance_cache()
    server.stop()


@pytest.fixture
def bucket(server):
    buckets.filesystem().mkdir(name := f"s3://{uuid.uuid4().hex}")
    return name


def rows_of(texts):
    return [{"id": f"d{index}", "text": text} for index, text in enumerate(texts)]


@pytest.mark.slow
def test_an_audit_from_and_to_s3_outlasts_an_outage(server, bucket, spawn, trap, corpus, audit, tiny_model):
    from prefect.client.orchestration import get_client

    files = buckets.filesystem()
    files.put(corpus(rows_of([*reviews()[:5], WAITS, *reviews()[5:11]])), f"{bucket}/in/a.jsonl")
    files.put(f"{tiny_model}/", f"{bucket}/model", recursive=True)
    places = f"{bucket}/in/*.jsonl", f"--model={bucket}/model", f"--store={bucket}/store"
    run = spawn("audit", *places, "--explainer=trapped", *OPTIONS)
    assert run.until(trap.caught) is None, run.err.read_text()
    server.stop()
    trap.open()
    time.sleep(5)
    assert run.process.poll() is None
    server.start()
    assert run.until() == 0, run.err.read_text()

    audit("corpus.jsonl", "--explainer=gradcam:layer=0", *OPTIONS, "--store=clean")
    assert_same_rows(f"{bucket}/store", "clean")
    extensions = "select extension_name from duckdb_extensions() where loaded"
    assert ("httpfs",) not in connect(f"{bucket}/store").execute(extensions).fetchall()
    with get_client(sync_client=True) as client:
        kept = [json.dumps(each.parameters) for each in client.read_flow_runs()]
    kept += [run.out.read_text(), run.err.read_text(), *map(str, files.cat(files.find(f"{bucket}/store")).values())]
    assert any(bucket in each for each in kept) and not any(SECRET in each for each in kept)


@pytest.mark.slow
def test_windows_and_upkeep_work_on_s3(bucket, corpus, audit, saliency, ask):
    files, store = buckets.filesystem(), f"{bucket}/store"
    for name, rows in ("a", rows_of(reviews())[:4]), ("b", rows_of(reviews())[4:6]):
        files.put(corpus(rows), f"{bucket}/2026-03-01/{name}.jsonl")
        options = "--date=2026-03-01", "--explainer=gradcam", f"--store={store}", *OPTIONS
        report = audit(f"{bucket}/{{date}}/", *options, report=True, summary=True).out.split()[-1]
    assert report.startswith(f"{store}/runs/") and len(files.glob(f"{store}/runs/*/report.html")) == 2
    assert saliency("report", f"--store={store}", "--out=copy.html").status == 0
    assert Path("copy.html").read_bytes() == files.cat(report)
    assert ask(f"copy (from runs) to '{bucket}/out.csv'; select doc_count from '{bucket}/*.csv'", store) == [(6,)]
    visitor = Visitor(store)
    assert visitor.ids() == [f"d{index}" for index in range(6)]
    assert table(visitor.get("sql", q="select count(*) from documents")) == [["6"]]
    assert "Permission Error" in visitor.get("sql", 400, q=f"from '{bucket}/out.csv'").get_text()
    assert "Retired run" in saliency("prune", f"--store={store}", "--grace=0").out
    assert len(files.ls(f"{store}/runs")) == 1
    files.pipe(files.glob(f"{store}/runs/*/results/*/scores/*")[0], b"torn")
    assert "1 mended" in saliency("verify", f"--store={store}", "--workers=0").out
    Path("ids").write_text("d1")
    assert saliency("forget", "--ids=ids", f"--store={store}").status == 0
    assert ask("select count(distinct doc_id) from token_scores", store) == [(5,)]
    files.invalidate_cache()
    assert not files.glob(f"{store}/runs/*/report.html")
    assert saliency("verify", f"--store={store}", "--dry-run").status == 0


@pytest.mark.parametrize(
    ("store", "message"),
    [("s3://no-such-bucket/store", "does not exist"), (f"s3://tester:{SECRET}@bucket/store", "hold credentials")],
)
def test_a_bad_url_is_refused_and_its_secret_not_repeated(server, saliency, store, message):
    result = saliency("runs", f"--store={store}")
    assert result.status == 2 and message in result.err and SECRET not in result.err


class Conflict(S3ClientError):
    code = 409

    def __init__(self):
        super().__init__("ConditionalRequestConflict", "Another write is under way.")


def conflict(monkeypatch, count, rival=None):
    """The server answers the next `count` uploads with a 409. Then the `rival`'s bytes get there first."""
    uploads, put = [], S3Response.put_object

    def racing(response):
        uploads.append(response)
        if len(uploads) <= count:
            raise Conflict
        if rival:
            response.backend.put_object(response.bucket_name, response.parse_key_name(), rival)
        return put(response)

    monkeypatch.setattr(S3Response, "put_object", racing)
    monkeypatch.setattr(buckets, "_CONFLICT_PAUSES", (0, 0, 0))
    return uploads


@pytest.mark.parametrize("rival", [None, b"theirs"])
def test_a_write_that_conflicts_is_tried_until_somebody_wins(bucket, monkeypatch, rival):
    store, uploads = Bucket(buckets.BucketPath.at(bucket, "store")), conflict(monkeypatch, 2, rival)
    assert store.write("file", b"ours", replace=False) == (rival is None)
    assert store.read("file") == (rival or b"ours") and len(uploads) == 3


def test_a_conflict_that_never_ends_is_an_error(bucket, monkeypatch):
    conflict(monkeypatch, 100)
    with pytest.raises(OSError, match=r"file: .*Another write is under way"):
        Bucket(buckets.BucketPath.at(bucket, "store")).write("file", b"ours", replace=False)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("in/", ["in/./a.txt", "in//a.txt", "in/a.txt"]),
        ("in//*.txt", ["in//a.txt"]),
        ("/top", ["/top/a.txt"]),
        ("plain//*.txt", ["plain/a.txt"]),
    ],
)
def test_keys_may_hold_doubled_slashes(bucket, typed, keys):
    root = buckets.BucketPath.at(bucket, "corpus")
    for key in "in/a.txt", "in//a.txt", "in/./a.txt", "/top/a.txt", "plain/a.txt", "in/folder/":
        root.call("put_object", Key=key, Body=key.encode())
    files = files_at(place_of(f"{bucket}/{typed}"))
    assert sorted(file.read_bytes().decode() for file in files) == keys
    assert sorted(file.open().read().decode() for file in files) == keys
    assert sorted(file.url for file in files if file.is_file()) == [f"{bucket}/{key}" for key in keys]
