"""--address, on real Ray clusters of several nodes."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest

from support.clusters import Cluster
from support.commands import free_port
from support.rows import assert_same_rows
from support.tiny import reviews
from support.traps import WAITS

OPTIONS = "--precision=fp32", "--shard-size=2", "--games=3", "--idf=corpus", "--trials=100", "--judge=none"


@pytest.fixture
def cluster(tmp_path, trap):
    with Cluster(tmp_path) as started:
        yield started


@pytest.mark.slow
def test_the_pool_shares_gpus_grows_with_a_new_node_and_outlives_a_lost_one(
    cluster, spawn, trap, corpus, audit, tiny_model
):
    texts = [each for review in reviews()[:3] for each in (WAITS, review)] + list(reviews()[3:9])
    head, first = cluster.start_head(cpus=0, has_jobs_api=False), cluster.add_node(cpus=3, gpus=1)
    options = "--model", tiny_model, "--explainer=trapped", f"--address={cluster.address}", "--gpus-per-worker=0.5"
    run = spawn("audit", corpus(texts), *OPTIONS, *options, variables=cluster.token)
    assert run.until(lambda: len(trap.caught()) == 2) is None, run.err.read_text()
    assert all(first.process in psutil.Process(pid).parents() for pid in trap.caught())
    second = cluster.add_node(cpus=1, gpus=1)
    assert run.until(lambda: len(trap.caught()) == 3) is None, run.err.read_text()
    first.kill()
    trap.open()
    assert run.until() == 0, run.err.read_text()
    assert run.err.read_text().count("lost its node") == 2 and "failed" not in run.err.read_text()
    assert {host.removeprefix("::ffff:") for each in (head, second, run) for host in each.hosts} == {"127.0.0.1"}
    audit("corpus.jsonl", *OPTIONS, "--explainer=gradcam:layer=0", "--store=clean")
    assert_same_rows("saliency-store", "clean")


@pytest.mark.slow
def test_a_job_that_fails_on_one_node_is_tried_again_on_another(cluster, spawn, tmp_path):
    cluster.start_head(cpus=1, has_jobs_api=False), cluster.add_node(cpus=1)
    script = f"""
import sys; sys.path.append({str(Path(__file__).parents[1])!r})
import pathlib, ray.cloudpickle, support.workers
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.settings import Working
ray.cloudpickle.register_pickle_by_value(support.workers)
with Pool("pathlib:Path", Working(address={cluster.address!r})) as pool:
    pool.run("Fetching", None, [support.workers.Fetch(name, 1, pathlib.Path({str(tmp_path)!r})) for name in "abcdef"])
"""
    run = spawn("-c", script, program="python", own_prefect=True, variables=cluster.token)
    assert run.until() == 0, run.err.read_text()
    retried = [line.split()[0] for line in run.err.read_text().splitlines() if "will be tried again" in line]
    assert retried and len(retried) == len(set(retried))


@pytest.mark.slow
def test_the_jobs_api_runs_a_backfill_from_outside_and_needs_the_token(
    cluster, spawn, corpus, tiny_model, ask, prefect_server
):
    prefect = {key: os.environ[key] for key in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")}
    cluster.start_head(cpus=1, has_jobs_api=True, variables=prefect)
    corpus(reviews()[:3], "2026-03-01.jsonl")
    command = "backfill", Path("{date}.jsonl").resolve(), "--from=2026-03-01", "--to=2026-03-02", "--explainer=gradcam"
    command += (*OPTIONS, "--model", tiny_model, "--store", Path("saliency-store").resolve())
    stranger = spawn(*command, f"--address={cluster.jobs_api}", variables=cluster.token | {"RAY_AUTH_TOKEN": "wrong"})
    assert stranger.until() == 1 and "RAY_AUTH_TOKEN" in stranger.err.read_text()
    run = spawn(*command, f"--address={cluster.jobs_api}", variables=cluster.token)
    assert run.until() == 0, run.err.read_text()
    assert [line.split()[:2] for line in run.out.read_text().splitlines()[2:4]] == [
        ["2026-03-01", "done"],
        ["2026-03-02", "no"],
    ]
    assert ask("select count(*) from documents") == [(3,)]


@pytest.mark.slow
def test_a_node_that_cannot_see_the_store_is_named_before_any_work(cluster, spawn, corpus, tiny_model):
    (mount := Path("mount").resolve()).mkdir()
    blind = "unshare", "--mount", "sh", "-c", f'mount -t tmpfs tmpfs {mount} && exec "$@"', "sh"
    if subprocess.run([*blind, "true"], capture_output=True).returncode:
        pytest.skip("hiding a folder from one process needs root")
    cluster.start_head(cpus=0, has_jobs_api=False), cluster.add_node(cpus=1, wrapper=blind)
    options = "--model", tiny_model, "--explainer=gradcam", f"--address={cluster.address}", "--store=mount/store"
    run = spawn("audit", corpus(["good"]), *options, "--trials=0", variables=cluster.token)
    assert run.until() == 2 and f"does not see the store {mount}/store" in run.err.read_text()
    assert not (mount / "store" / "runs").exists()


def test_an_address_where_nothing_answers_is_reported_at_once(corpus, saliency, tiny_model):
    result = saliency("audit", corpus(["good"]), "--model", tiny_model, f"--address=127.0.0.1:{free_port()}")
    assert result.status == 1 and "No Ray cluster answers at 127.0.0.1" in result.err
