"""Run a scheduled audit on a cluster of hosts, then backfills of the same days under faults, and compare their views.

It needs root on Linux, and micromamba, which installs PostgreSQL and SeaweedFS into .cluster-tools/.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cluster import hosts, infra, race, servers, views
from benchmarks.cluster.cluster import HEAD, SCHEDULER, Cluster
from benchmarks.cluster.inputs import BUCKET, CUE, DAYS, ROWS_A_DAY
from benchmarks.cluster.strikes import STRIKES, Backfill

CONFIG = {
    "corpus": f"s3://{BUCKET}/reviews/{{date}}/*.parquet",
    "model": f"s3://{BUCKET}/models/reviews",
    "decoder": f"s3://{BUCKET}/models/base",
    "judge": f"s3://{BUCKET}/models/base",
    "store": f"s3://{BUCKET}/scheduled",
    "explainer": ["learned", "decoded-gradcam"],
    "id": "id",
    "served": "served",
    "max_length": 20,
    "precision": "fp32",
    "shard_size": 8,
    "games": 8,
    "trials": 200,
    "suspect": [CUE],
    "idf": "corpus",
    "alert": ["drift", "findings"],
}
_NIGHT_AFTER = "2026-01-04 02:30 UTC"  # when audit.toml's schedule audits the three days


def obstacle() -> str | None:
    return hosts.obstacle() or (None if servers.micromamba() else "it needs micromamba")


@contextmanager
def started(folder: Path) -> Iterator[Cluster]:
    """With the corpus and the models in its object store."""
    servers.install()
    with Cluster(folder, CONFIG) as cluster:
        cluster.up()
        cluster.run(SCHEDULER, "python", "-m", "benchmarks.cluster.inputs")
        yield cluster


def views_of(cluster: Cluster, store: str) -> views.Views:
    cluster.run(SCHEDULER, "python", "-m", "benchmarks.cluster.views", store, "/tmp/views.json")
    return json.loads(cluster.hosts[SCHEDULER].file("/tmp/views.json").read_text())


def scheduled_audit(cluster: Cluster) -> views.Views:
    """Has Prefect start the deployment's run of a night that is past."""
    deployment = "saliency-scheduled-audit/reviews"
    cluster.run(SCHEDULER, "prefect", "deployment", "run", deployment, f"--start-at={_NIGHT_AFTER}", "--watch")
    return views_of(cluster, str(CONFIG["store"]))


def ray_job(cluster: Cluster) -> views.Views:
    """The entrypoint of rayjob.yaml, submitted as KubeRay does it, for one day and with no GPU or Hub."""
    changes = [f"--to={DAYS[0]}", "--gpus-per-worker=0", "--judge=none", "--idf=corpus", "--games=8", "--trials=200"]
    cluster.run(SCHEDULER, "ray", "job", "submit", f"--address=http://{HEAD}:8265", "--", *infra.ENTRY_POINT, *changes)
    return views_of(cluster, infra.ENTRY_POINT[infra.ENTRY_POINT.index("--store") + 1])


def struck(cluster: Cluster, faults: Sequence[str]) -> Backfill:
    """A finished backfill, which met these faults one after another."""
    cluster.restore()
    backfill = Backfill(cluster, f"struck-{time.time_ns()}")
    for fault in faults:
        STRIKES[fault](backfill)
    backfill.finish()
    cluster.await_nodes()  # a worker that was cut off must have joined again
    return backfill


def _compare(cluster: Cluster, faults: Sequence[str], undisturbed: views.Views) -> bool:
    start = time.time()
    backfill = struck(cluster, faults)
    cost = f"{time.time() - start:.0f} s and {len(cluster.requests(start)):,} requests"
    differences = views.differences(views_of(cluster, backfill.store), undisturbed)
    verdict = "Its views differ." if differences else "Its views are the same."
    ending = "was run again" if backfill.errors else "finished by itself"
    print(f"{', '.join(faults) or 'no fault'}: the backfill {ending}, in {cost}. {verdict}")
    print("".join(f"    {line}\n" for line in (*backfill.errors, *differences)), end="", flush=True)
    return not differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="*", choices=STRIKES, default=list(STRIKES), help="default: all")
    parser.add_argument("--together", action="store_true", help="they strike one backfill in turn, and not one each")
    parser.add_argument("--folder", type=Path, help="a new folder, in which to keep the logs and the hosts' disks")
    arguments = parser.parse_args()
    if reason := obstacle():
        sys.exit(f"The cluster cannot start: {reason}.")
    with tempfile.TemporaryDirectory() as scratch, started((arguments.folder or Path(scratch)).resolve()) as cluster:
        cluster.run(SCHEDULER, "python", "-m", race.__name__)
        print(f"Of {race.WRITERS} racing writers, one has won each of {race.NAMES} names.", flush=True)
        undisturbed = scheduled_audit(cluster)
        filled = [rows for rows in undisturbed.values() if rows]
        print(f"The scheduled audit has {sum(map(len, filled)):,} rows in {len(filled)} views.", flush=True)
        assert len(ray_job(cluster)["documents"]) == ROWS_A_DAY
        print("The Ray job's entrypoint has audited a day.", flush=True)
        cases = [arguments.faults] if arguments.together else [[], *([each] for each in arguments.faults)]
        agreements = [_compare(cluster, each, undisturbed) for each in cases]
    sys.exit(not all(agreements))


if __name__ == "__main__":
    main()
