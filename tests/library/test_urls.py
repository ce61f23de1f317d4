"""What is made of a URL before any server is asked."""

import sys

import pytest

from saliency_ops.basics.buckets import BucketPath, refuse_credentials
from saliency_ops.basics.clouds.client import Client
from saliency_ops.basics.errors import InputError


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("s3a://acme/a//b", "s3://acme/a//b"),
        ("gcs://acme.example/a@b", "gs://acme.example/a@b"),
        ("az://data", "abfs://data"),
        ("abfss://data@acme.dfs.core.windows.net/a", "abfs://data@acme.dfs.core.windows.net/a"),
        ("wasbs://data@acme.blob.core.windows.net", "abfs://data@acme.dfs.core.windows.net"),
    ],
)
def test_each_place_has_one_spelling(typed, url):
    assert BucketPath.exactly(typed).url == url and BucketPath.exactly(typed) == BucketPath.exactly(url)


def test_equal_keys_in_other_clouds_or_accounts_differ():
    urls = "s3://data/a", "gs://data/a", "az://data/a", "az://data@acme.dfs.core.windows.net/a"
    assert len(set(map(BucketPath.exactly, urls))) == 4


def test_a_relative_path_stays_in_its_account():
    folder = BucketPath.exactly("abfs://data@acme.dfs.core.windows.net/lists")
    assert folder.follow("../../../abfs:other/b/c").parts[1] == "abfs:acme"
    assert folder.follow("../a.png").url == "abfs://data@acme.dfs.core.windows.net/a.png"
    assert not folder.is_near("abfs://data@other.dfs.core.windows.net/a.png")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hdfs://host/a", "only s3://, gs:// and abfs:// are served"),
        ("https://acme.blob.core.windows.net/data", "only s3://, gs:// and abfs:// are served"),
        ("gs:///a", "gs://BUCKET/PATH"),
        ("s3://localhost:9000/a", "AWS_ENDPOINT_URL"),
        ("az://acme.blob.core.windows.net/data", "CONTAINER@ACCOUNT"),
        ("abfs://data@acme/x", "CONTAINER@ACCOUNT"),
    ],
)
def test_other_urls_are_told_what_is_served(url, message):
    with pytest.raises(InputError, match=message):
        BucketPath.exactly(url)


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:SECRET@acme/a",
        "simplecache::s3://key:SECRET@acme/a",
        "gs://acme/a?X-Goog-Signature=SECRET",
        "gs://acme/a?access_token=SECRET",
        "abfs://data/a?sig=SECRET",
        "abfss://data@acme.dfs.core.windows.net/a?sv=2022-11-02&sp=r&sig=SECRET",
        "abfss://data@acme.dfs.core.windows.net?sig=SECRET",
        "abfss://data:SECRET@acme.dfs.core.windows.net/a",
        "https://acme.blob.core.windows.net/data?sp=r&sig=SECRET",
        "DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=SECRET",
    ],
)
def test_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="seems to hold credentials") as refusal:
        refuse_credentials(url, "store")
    assert "SECRET" not in str(refusal.value)


def test_a_sas_token_is_cut_from_a_clients_error(monkeypatch):
    class Stub:
        packages, kind_of = (), Client.kind_of

    monkeypatch.setattr(BucketPath, "client", Stub())
    with pytest.raises(TimeoutError) as failure, BucketPath.exactly("az://data/a").reaching():
        raise TimeoutError("Connection timeout to host https://localhost/data/a?sp=r&sig=SECRET")
    assert str(failure.value) == "abfs://data/a: Connection timeout to host https://localhost/data/a"
    assert failure.value.__cause__ is None and failure.value.__suppress_context__


@pytest.mark.parametrize(("scheme", "extra"), [("s3", "s3"), ("gs", "gcs"), ("abfs", "azure")])
def test_a_missing_extra_is_named(monkeypatch, scheme, extra):
    monkeypatch.setitem(sys.modules, f"saliency_ops.basics.clouds.{extra}", None)
    with pytest.raises(InputError, match=rf"pip install 'saliency-ops\[{extra}\]'"):
        _ = BucketPath.exactly(f"{scheme}://acme").client
