"""Read the store as a user would, and hold what comes back against the model."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.crashes.machine import pause
from benchmarks.crashes.model import Change, Model
from benchmarks.crashes.product import STORE
from saliency_ops import connect

COMMON = "all"  # a word of every text
SECRET = re.compile("zq[a-z]{3}")
_QUERIES = {
    "runs": "select run_id, settings ->> 'date', doc_count, has_tokens from runs",
    "documents": "select run_id, doc_id, text, status, label from documents",
    "scores": "select run_id, doc_id, count(*), count(distinct position), sum(score) from token_scores group by all",
    "words": "select run_id, word, sum(doc_count) from class_words group by all",
}


class Violation(Exception):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise Violation(message)


def text_of(secret: str) -> str:
    return f"{COMMON} {secret}"


@dataclass
class Sight:
    """The answers of one connection."""

    began: int
    rows: dict[str, list[tuple[Any, ...]]]
    is_erasing: bool  # then the views may hide more words, and still count the hidden documents


def look(model: Model, by_script: bool = False) -> Sight:
    began, erasing = model.now(), Path(STORE, "erasing")
    is_erasing = any(erasing.glob("*.json"))
    with _run_script() if by_script else connect(STORE) as views:
        ((hidden,),) = views.execute("select len(_hidden())").fetchall()
        rows = {name: pause() or views.execute(query).fetchall() for name, query in _QUERIES.items()}
    return Sight(began, rows, is_erasing or hidden > 0)


def _run_script() -> duckdb.DuckDBPyConnection:
    """As another client does. Commands get their turns between the statements that read the records."""
    views = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    views.execute(f"set variable store = '{STORE}'")
    for piece in re.split(r"(?m)^(?=set variable saliency_)", Path(STORE, "views.sql").read_text("utf-8")):
        pause()
        views.execute(piece)
    return views


def check_views(model: Model, sight: Sight, ids: dict[str, str]) -> None:
    """What a query has seen is certain from then on, so that no later one may see an earlier state."""
    by_run = {name: defaultdict[str, list[Any]](list) for name in sight.rows}
    for name, rows in sight.rows.items():
        for run_id, *rest in rows:
            by_run[name][run_id].append(rest)
    runs = {window: (run_id, *rest) for run_id, window, *rest in sight.rows["runs"]}
    require(len(runs) == len(sight.rows["runs"]), f"A window is doubled: {sight.rows['runs']}")
    require(all(each.keys() <= by_run["runs"].keys() for each in by_run.values()), "Some rows are of no run.")
    shown = dict.fromkeys(model.windows, frozenset[str]())
    for window, (run_id, doc_count, has_tokens) in runs.items():
        labels = _labels_of(by_run["documents"][run_id], ids)
        shown[window] = frozenset(labels)
        require(has_tokens or model.has_expired, f"{window} has lost its token scores.")
        _check_scores(model, by_run["scores"][run_id], {ids[each]: each for each in labels if has_tokens})
        words = dict(by_run["words"][run_id])
        common = words.pop(COMMON, 0)
        require(words.items() <= dict.fromkeys(labels, 1).items(), f"{window} shows {set(labels)}, and sums {words}.")
        if not sight.is_erasing:
            require(words.keys() == labels.keys(), f"{window} shows {set(labels)}, and sums {words}.")
            require(doc_count == len(labels), f"{window} shows {len(labels)} rows, and counts {doc_count}.")
            is_right = common == len(labels) or (model.has_expired and common > len(labels))
            require(is_right, f"{window} shows {len(labels)} rows, and sums {common}.")
        for secret, label in labels.items():
            possible = model.possible_labels(window, secret, sight.began)
            values = {each.value for each in possible}
            require(label in values, f"{secret} has the label {label}, and not one of {values}.")
            _note_seen(model, [each for each in possible if each.value == label])
    _check_rows(model, sight.began, shown)


def _labels_of(documents: list[Any], ids: dict[str, str]) -> dict[str, str | None]:
    labels = {}
    for doc_id, text, status, label in documents:
        secret = (text or "").removeprefix(f"{COMMON} ")
        require(ids.get(secret) == doc_id and status == "ok", f"No such row was given: {doc_id, text, status}")
        require(secret not in labels, f"{secret} is doubled.")
        labels[secret] = label
    return labels


def _check_scores(model: Model, scores: list[Any], secrets: dict[str, str]) -> None:
    found = {doc_id for doc_id, *_ in scores}
    require(found == secrets.keys(), f"The scores are of {found}, and the documents are {set(secrets)}.")
    for doc_id, count, distinct, total in scores:
        token_count = len(text_of(secrets[doc_id]).replace(" ", "")) + 2  # a token a letter, and two special ones
        require(count == distinct == token_count, f"{doc_id} has {count} scores for {token_count} tokens.")
        first = model.scores.setdefault(secrets[doc_id], total)
        require(math.isclose(total, first, rel_tol=1e-3, abs_tol=1e-4), f"{doc_id} had {first}, and has {total}.")


def _check_rows(model: Model, began: int, shown: dict[str, frozenset[str]]) -> None:
    """Each window shows one of its versions, less the documents of some erasures: the same ones in all windows."""
    gone, readings = model.forgotten(began), []
    require(not (back := gone & set().union(*shown.values())), f"Forgotten rows are back: {back}")
    unsure = [each for each in model.erasures if each.certain >= began]
    possible = {window: model.windows[window].possible(began) for window in shown}
    for chosen in (each for size in range(len(unsure) + 1) for each in combinations(unsure, size)):
        hidden = gone.union(*(each.value for each in chosen))
        fitting = {key: [each for each in possible[key] if each.value - hidden == shown[key]] for key in shown}
        readings += [(chosen, fitting)] if all(fitting.values()) else []
    versions = {window: [sorted(each.value - gone) for each in own] for window, own in possible.items()}
    require(readings, f"Rows are lost: the views show {shown}, and not one of {versions}.")
    for erasure, count in Counter(each for chosen, _ in readings for each in chosen).items():
        _note_seen(model, [erasure] if count == len(readings) else [])
    for window in shown:
        _note_seen(model, list({each for _, fitting in readings for each in fitting[window]}))


def _note_seen(model: Model, candidates: list[Change]) -> None:
    if candidates:
        earliest = min(candidates, key=lambda each: each.began)
        earliest.certain = min(earliest.certain, model.now())


def check_bytes(model: Model) -> None:
    """Of a store that says that it has no erasure left to finish."""
    if (gone := model.forgotten(model.now())) and not any(Path(STORE, "erasing").glob("*.json")):
        for path in filter(Path.is_file, Path(STORE).rglob("*")):
            require(not (left := gone & secrets_in(path.read_bytes())), f"{path} still holds {left}.")


@lru_cache(4096)
def secrets_in(data: bytes) -> set[str]:
    """Also in a table whose last byte is damaged, and as the tokens that spell them."""
    if not data.startswith(b"PAR1"):
        return set(SECRET.findall(data.decode(errors="ignore")))
    rows = pq.ParquetFile(pa.BufferReader(data[:-1] + b"1")).read(use_threads=False).to_pylist()
    return set(SECRET.findall(repr(rows).replace("', '##", "")))
