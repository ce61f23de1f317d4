"""The explorer's pages on a made-up store of a million documents, beside one of 10,000. No model is involved."""

import argparse
import re
import tempfile
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from html import unescape
from itertools import count
from pathlib import Path

from flask.testing import FlaskClient

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed.large_store import START
from benchmarks.speed.made_up_runs import word, write_run
from saliency_ops import connect
from saliency_ops.tasks.explorer import create_app
from saliency_ops.tasks.report import settled
from saliency_ops.tasks.store import Store, create_store

SMALL = 10_000
_BARE = """
select row_index from documents where run_id in $runs and contains(lower(text), $text) and predicted = 'a'
order by window_start desc, row_index
"""


def write_store(folder: Path, run_count: int, run_size: int) -> Store:
    if not (store := Store.at(folder)).exists():
        create_store(store)
        for day in range(run_count):
            write_run(store, day, run_size, START + timedelta(day))
    return store


def visitor(store: Store) -> FlaskClient:
    """As just after the command has started: nothing of the store is worked out yet."""
    settled._latest.clear()
    client = create_app(store, "token").test_client()
    client.set_cookie("saliency-localhost", "token")
    return client


def load(client: FlaskClient, address: str, with_later_parts: bool = True) -> None:
    response = client.get(address)
    assert response.status_code == 200, response.text
    for later in re.findall('data-later="(.*?)"', response.text) if with_later_parts else []:
        load(client, unescape(later))


def pages(store: Store) -> dict[str, Callable[[], None]]:
    """But for the overview's second visit, each call asks for something new, which no cache holds."""
    ((latest,),) = connect(str(store)).execute("select arg_max(run_id, window_start) from runs").fetchall()
    client, run, turns = visitor(store), f"/runs/{latest}", count()
    load(client, "/")
    return {
        "The overview": lambda: load(client, "/"),
        "The overview, when first opened": lambda: load(visitor(store), "/"),
        "A page of documents": lambda: load(client, f"{run}/documents?page={100 + next(turns)}", False),
        "A common word's page": lambda: load(client, f"{run}/word?cue={word(20 + next(turns))}"),
        "A rare word's page": lambda: load(client, f"{run}/word?cue={word(10_000 + next(turns))}"),
    }


def search(store: Store, rounds: int) -> str:
    """Over all of the store's documents. The bare query runs on a connection that is open already."""
    client, views, turns = visitor(store), connect(str(store)), count(300)
    runs = [run_id for (run_id,) in views.execute("select run_id from runs").fetchall()]
    address = f"/runs/{runs[0]}/documents?predicted=a&since={START.date()}&text="
    load(client, f"{address}nothing", False)
    ways: dict[str, Callable[[], object]] = {
        "page": lambda: load(client, address + word(next(turns)), False),
        "bare": lambda: views.execute(_BARE, {"runs": runs, "text": word(next(turns))}).fetchnumpy(),
    }
    seconds = race(ways, rounds)
    page, bare = seconds["page"], seconds["bare"]
    return f"{page.median:.2f} s, its bare query {bare.median:.2f} s, {page / bare}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keeps the stores for the next time (default: a temporary one)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        stored = partial(Path, options.folder or temporary)
        small = pages(write_store(stored("small"), 1, SMALL))
        for name, run_count in ("windows", options.documents // SMALL), ("one-run", 1):
            store = write_store(stored(f"{name}-{options.documents}"), run_count, options.documents // run_count)
            for title, large in pages(store).items():
                seconds = race({"small": small[title], "large": large}, options.rounds)
                print(
                    f"{name}, {title}: {seconds['large'].median:.3f} s, on {SMALL:,} documents"
                    f" {seconds['small'].median:.3f} s, {seconds['large'] / seconds['small']}",
                    flush=True,
                )
            print(f"{name}, a filtered search: {search(store, options.rounds)}", flush=True)


if __name__ == "__main__":
    main()
