"""What is particular to S3, on moto's server."""

import json
import time

import pytest
from botocore.awsrequest import HeadersDict
from moto.s3.exceptions import S3ClientError
from moto.s3.responses import S3Response

from saliency_ops import connect
from saliency_ops.basics import buckets
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.places import files_at, place_of
from saliency_ops.tasks.store.backends import Bucket
from support.clouds import SECRET, Moto
from support.rows import assert_same_rows
from support.tiny import reviews
from support.traps import WAITS

OPTIONS = "--precision=fp32", "--shard-size=4", "--games=3", "--idf=corpus", "--id=id", "--trials=100", "--judge=none"


@pytest.fixture(scope="module")
def server():
    with Moto.running() as server:
        yield server


@pytest.fixture
def bucket(server):
    return server.new_bucket()


def rows_of(texts):
    return [{"id": f"d{index}", "text": text} for index, text in enumerate(texts)]


@pytest.mark.slow
def test_an_audit_from_and_to_s3_outlasts_an_outage(server, bucket, spawn, trap, corpus, audit, tiny_model):
    from prefect.client.orchestration import get_client

    files = server.files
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


def checked(bucket):
    (store := Bucket(buckets.BucketPath.at(bucket, "store"))).check_first_writer_wins()
    return store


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
    monkeypatch.setattr("saliency_ops.basics.clouds.s3._CONFLICT_PAUSES", (0, 0, 0))
    return uploads


@pytest.mark.parametrize("rival", [None, b"theirs"])
def test_a_write_that_conflicts_is_tried_until_somebody_wins(bucket, monkeypatch, rival):
    store, uploads = checked(bucket), conflict(monkeypatch, 2, rival)
    assert store.write("file", b"ours", replace=False) == (rival is None)
    assert store.read("file") == (rival or b"ours") and len(uploads) == 3


def test_a_conflict_that_never_ends_is_an_error(bucket, monkeypatch):
    store = checked(bucket)
    conflict(monkeypatch, 100)
    with pytest.raises(OSError, match=r"file: .*Another write is under way"):
        store.write("file", b"ours", replace=False)


class Unimplemented(S3ClientError):
    code = 501


@pytest.mark.parametrize("is_ignored", [True, False])
def test_a_server_without_conditional_writes_is_refused(server, bucket, monkeypatch, is_ignored):
    put = S3Response.put_object

    def unconditional(response):
        if "If-None-Match" in response.headers and not is_ignored:
            raise Unimplemented("NotImplemented", "A header implies functionality that is not implemented.")
        response.headers = HeadersDict({k: v for k, v in response.headers.items() if k.lower() != "if-none-match"})
        return put(response)

    monkeypatch.setattr(S3Response, "put_object", unconditional)
    with pytest.raises(InputError, match="does not honour conditional writes"):
        Bucket(buckets.BucketPath.at(bucket, "store")).write("file", b"ours", replace=True)
    assert not server.files.find(bucket)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("in/", ["in/./a.txt", "in//a.txt", "in/a.txt"]),
        ("in//*.txt", ["in//a.txt"]),
        ("/top", ["/top/a.txt"]),
        ("plain//*.txt", ["plain/a.txt"]),
    ],
)
def test_keys_may_hold_doubled_slashes(server, bucket, typed, keys):
    for key in "in/a.txt", "in//a.txt", "in/./a.txt", "/top/a.txt", "plain/a.txt", "in/folder/":
        server.files.call_s3("put_object", Bucket=bucket.removeprefix("s3://"), Key=key, Body=key.encode())
    files = files_at(place_of(f"{bucket}/{typed}"))
    assert sorted(file.read_bytes().decode() for file in files) == keys
    assert sorted(file.open().read().decode() for file in files) == keys
    assert sorted(file.url for file in files if file.is_file()) == [f"{bucket}/{key}" for key in keys]
