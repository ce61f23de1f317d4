"""Store a run's comparison with its baseline, from which the views make the finding `drift`."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.alerts.record import DRIFT, is_intact, record_table
from saliency_ops.tasks.alerts.rule import Case
from saliency_ops.tasks.compare import Comparison, Criteria, compare
from saliency_ops.tasks.compare.results import ClassDrift, WordChange
from saliency_ops.tasks.compare.runs import stored_runs
from saliency_ops.tasks.compare.writing import reasons
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.sharing.masking import private_words
from saliency_ops.tasks.store import TABLES, Manifest, Row, Store, Views, newest_manifest, open_run, paths

_VERSION = 2
_BASIS = b"basis"
_LEAST_LEFT = 0.5  # of a change in rate that cannot be tested again. With less, it lay mostly in the erased documents


class _Basis(BaseModel):
    """What a comparison was made from. It lies in its file's metadata, so that an erasure can make it again."""

    run_id: str
    baseline_ids: list[str]
    criteria: Criteria
    doc_counts: dict[str, int]  # of the run and of the baseline's runs


def record_drift(case: Case, criteria: Criteria, found: Comparison) -> None:
    table = _table(case.views, case.run_id, criteria, found)
    record_table(case.store, case.run_id, DRIFT, _name(case.store, case.run_id, case.baseline_ids, criteria), table)


def follow_labels(store: Store, manifest: Manifest, labelled: Collection[str]) -> bool:
    """Make a run's stored comparison again, if it is of runs whose labels have changed. Returns whether it did."""
    listed = [file for file in manifest.files if file.table == DRIFT and is_intact(store, file)]
    table = store.read_table(listed[0].path) if listed else TABLES[DRIFT].empty_table()
    if not (stored := (table.schema.metadata or {}).get(_BASIS)):
        return False
    basis = _Basis.model_validate_json(stored)
    run_id, baseline_ids, criteria = basis.run_id, basis.baseline_ids, basis.criteria
    if {run_id, *baseline_ids}.isdisjoint(labelled) or is_recorded(store, run_id, baseline_ids, criteria):
        return False
    table = table.filter(pc.field("target").is_valid())  # with no baseline left, the fall in accuracy is unknown
    if left := still_stored(store, baseline_ids):
        with open_run(store, run_id, *left) as views, suppress(InputError):
            table = _table(views, run_id, criteria, compare(views, left, [run_id], criteria))
    record_table(store, run_id, DRIFT, _name(store, run_id, baseline_ids, criteria), table)
    return True


def compared_again(views: Views, doc_counts: dict[str, int], table: pa.Table) -> pa.Table:
    """A stored comparison without the documents that its runs have lost. `doc_counts` are those of `views`."""
    if not (stored := (table.schema.metadata or {}).get(_BASIS)):
        return table
    basis = _Basis.model_validate_json(stored)
    if all(doc_counts.get(run_id, count) == count for run_id, count in basis.doc_counts.items()):
        return table
    if baseline_ids := [each for each in basis.baseline_ids if each in doc_counts]:
        with suppress(InputError, duckdb.Error):
            found = compare(views, baseline_ids, [basis.run_id], basis.criteria)
            return _table(views, basis.run_id, basis.criteria, found)
    return _recounted(views, basis.run_id, table)


def _recounted(views: Views, run_id: str, table: pa.Table) -> pa.Table:
    """With no baseline left, only the run's own rates can be counted again, and nothing can be tested."""
    if not (counts := sql.rows(views, "compare/rates", run_ids=[run_id])):
        return table.schema.empty_table()
    rates = {each["class"]: each["predicted_count"] / each["doc_count"] for each in counts}
    rows = [row for row in table.to_pylist() if row["target"] is not None]
    for row in rows:
        row["doc_count"] = counts[0]["doc_count"]
        if row["rate"] is not None:
            rate, before = rates.get(row["target"], 0), row["baseline_rate"]
            row["has_drifted"] = row["has_drifted"] and (rate - before) / (row["rate"] - before) >= _LEAST_LEFT
            row["rate"] = rate
    return pa.Table.from_pylist(rows, table.schema)


def document_counts(views: Views) -> dict[str, int]:
    return {row["run_id"]: row["doc_count"] for row in sql.rows(views, "alerts/document_counts")}


def _table(views: Views, run_id: str, criteria: Criteria, found: Comparison) -> pa.Table:
    baseline_ids, words = found.baseline.run_ids, list(changed_words(found))
    private = private_words(views, {word.word for _, word in words}, [run_id, *baseline_ids])
    rates, side = {each.target: each for each in found.rates}, _side(views, run_id, baseline_ids)
    sizes = {
        "run_id": run_id,
        "baseline": side,
        "baseline_doc_count": found.baseline.doc_count,
        "doc_count": found.run.doc_count,
    }
    classes = {
        target: sizes | {"target": target} | (vars(rates[target]) if target in rates else {})
        for target in sorted({*rates, *(each.target for each, _ in words)})
    }
    rows = list(classes.values())
    for rank, (each, word) in enumerate(words, 1):
        row = classes[each.target] | _word_row(each, word, found)
        rows.append(row | {"word_rank": rank, "is_private": word.word in private})
    if (accuracy := found.accuracy) and accuracy.has_fallen:  # the one row without a class
        rows.append(sizes | {"baseline_rate": accuracy.baseline_accuracy, "rate": accuracy.accuracy})
    counts = {each: count for each, count in document_counts(views).items() if each in (run_id, *baseline_ids)}
    basis = _Basis(run_id=run_id, baseline_ids=baseline_ids, criteria=criteria, doc_counts=counts)
    return pa.Table.from_pylist(rows, TABLES[DRIFT].with_metadata({_BASIS: basis.model_dump_json()}))


def changed_words(found: Comparison) -> Iterator[tuple[ClassDrift, WordChange]]:
    """The largest change first. A word that several explainers name is given once, by the one that sees most change."""
    words = [(each, word) for each in found.classes for word in each.rose + each.fell]
    named = set()
    for each, word in sorted(words, key=lambda pair: -abs(pair[1].change)):
        if (each.target, word.word) not in named:
            named.add((each.target, word.word))
            yield each, word


def is_recorded(store: Store, run_id: str, baseline_ids: list[str], criteria: Criteria) -> bool:
    """Whether the run lists this very comparison, or one of the same labels whose baseline has since been pruned."""
    manifest = newest_manifest(store, run_id)
    listed = [file for file in (manifest.files if manifest else []) if file.table == DRIFT and is_intact(store, file)]
    names, wanted = [paths.name_of(file.path) for file in listed], _name(store, run_id, baseline_ids, criteria)
    if len(still_stored(store, baseline_ids)) < len(baseline_ids):
        return any(name.partition("_")[2] == wanted.partition("_")[2] for name in names)
    return wanted in names


def still_stored(store: Store, run_ids: list[str]) -> list[str]:
    return [each for each in run_ids if (manifest := newest_manifest(store, each)) and not manifest.is_retired]


def _name(store: Store, run_id: str, baseline_ids: list[str], criteria: Criteria) -> str:
    """It changes with anything that would change the comparison: the runs, their explainers, late labels or an erasure.

    The run's own late labels follow an underscore.
    """
    manifests = [*filter(None, (newest_manifest(store, each) for each in (run_id, *baseline_ids)))]
    labels = [file.path for each in manifests for file in each.files if paths.is_late_labels(file.path)]
    own = [paths.name_of(path) for path in labels if paths.run_of(path) == run_id]
    runs = [(each.run.run_id, each.run.doc_count, sorted(each.run.explainer_versions.items())) for each in manifests]
    return "_".join([short_hash(_VERSION, runs, vars(criteria), *labels), *own])


def _word_row(drift: ClassDrift, word: WordChange, found: Comparison) -> Row:
    # In the class: the documents that gained or lost the word, or the share of their explanations that it did.
    share = max(abs(word.frequency - word.baseline_frequency), abs(word.change))
    return {
        "word": word.word,
        "has_risen": word in drift.rose,
        "reasons": reasons(word, found.is_same_corpus),
        "word_impact": share * drift.doc_count / found.run.doc_count,
    }


def _side(views: Views, own_id: str, baseline_ids: list[str]) -> str | None:
    """The baseline as `saliency compare` takes it. Windows on both sides of the run's own make no such range."""
    if len(baseline_ids) == 1:
        return baseline_ids[0]
    runs = stored_runs(views)
    series_id = runs[baseline_ids[0]].series_id
    windows = [run.run_id for run in runs.values() if run.series_id == series_id]
    first, *_, last = (run_id for run_id in windows if run_id in baseline_ids)
    return None if own_id in windows[1:-1] else f"{first}..{last}"
