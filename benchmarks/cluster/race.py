"""Run on a host, this has writers race for the names in a new store, and fails unless each name has one winner."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from benchmarks.cluster.inputs import BUCKET

NAMES, WRITERS = 12, 6  # SeaweedFS makes a name's writers take turns of two seconds


def _race(name: int) -> None:
    from saliency_ops.tasks.store import Store

    store, start = Store.at(f"s3://{BUCKET}/race"), Barrier(WRITERS)

    def write(writer: int) -> bool:
        start.wait()
        return store.publish_text(f"{name}.json", str(writer))

    with ThreadPoolExecutor(WRITERS) as threads:
        winners = [writer for writer, has_won in enumerate(threads.map(write, range(WRITERS))) if has_won]
    assert winners == [int(store.backend.read(f"{name}.json"))], winners


if __name__ == "__main__":
    for each in range(NAMES):
        _race(each)
