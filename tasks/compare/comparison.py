from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection

from saliency_ops.tasks.compare.accuracy import compare_accuracy
from saliency_ops.tasks.compare.classes import FAMILY_COUNT, compare_classes
from saliency_ops.tasks.compare.criteria import Criteria
from saliency_ops.tasks.compare.pairs import paired
from saliency_ops.tasks.compare.rates import compare_rates
from saliency_ops.tasks.compare.redactions import run_redactors
from saliency_ops.tasks.compare.results import AccuracyChange, Comparison, Side
from saliency_ops.tasks.compare.runs import find_run, stored_runs
from saliency_ops.tasks.compare.sides import Sides, common_explainers
from saliency_ops.tasks.compare.tallies import Tallies, tallied

_DEFAULTS = Criteria()
_FEW_DOCUMENTS = 100


def compare(
    views: DuckDBPyConnection,
    baseline_run_ids: Sequence[str],
    run_ids: Sequence[str],
    criteria: Criteria = _DEFAULTS,
    explainers: Sequence[str] = (),
    class_names: Mapping[str, str] | None = None,
) -> Comparison:
    """Each side's runs are pooled. Raises InputError if the sides cannot be compared, and never raises an Alert.

    `class_names` has the run's name for classes of the baseline, where they differ by more than case.
    """
    sides = _sides(views, baseline_run_ids, run_ids, class_names)
    with tallied(views, sides.run_ids) as tallies:
        return compare_sides(views, sides, tallies, criteria, explainers)


def compare_only_accuracy(
    views: DuckDBPyConnection, baseline_run_ids: Sequence[str], run_ids: Sequence[str], criteria: Criteria
) -> AccuracyChange | None:
    """It reads no scores, so the runs need have no explainer in common."""
    with paired(views, sides := _sides(views, baseline_run_ids, run_ids), criteria.top) as pairs:
        return compare_accuracy(views, sides, pairs, criteria)


def _sides(
    views: DuckDBPyConnection,
    baseline_run_ids: Sequence[str],
    run_ids: Sequence[str],
    class_names: Mapping[str, str] | None = None,
) -> Sides:
    runs = stored_runs(views)
    baseline, own = ([find_run(runs, run_id) for run_id in dict.fromkeys(ids)] for ids in (baseline_run_ids, run_ids))
    return Sides(baseline, own, run_redactors(views), class_names)


def compare_sides(
    views: DuckDBPyConnection, sides: Sides, tallies: Tallies, criteria: Criteria, asked: Sequence[str] = ()
) -> Comparison:
    explainers, notes = common_explainers(sides, tallies, asked)
    before, after = (tallies.pooled(ids, sides.class_names) for ids in (sides.baseline_ids, sides.own_ids))
    with paired(views, sides, criteria.top) as pairs:
        classes = compare_classes(views, sides, tallies.shares, explainers, pairs, criteria) if explainers else []
        accuracy = compare_accuracy(views, sides, pairs, criteria)
    rates = compare_rates(before, after, pairs, criteria, FAMILY_COUNT if explainers else 1)
    if (fewest := min(before.doc_count, after.doc_count)) < _FEW_DOCUMENTS:
        notes.append("A side has " + ("few documents, so only a gross change can show." if fewest else "no documents."))
    p_values = [each.p_value for each in rates] + [each.p_value for each in classes]
    p_value = min([*p_values, accuracy.p_value if accuracy else 1.0])
    return Comparison(
        has_drifted=p_value <= criteria.alpha,
        p_value=p_value,
        baseline=Side(sides.baseline_ids, before.doc_count),
        run=Side(sides.own_ids, after.doc_count),
        is_same_corpus=pairs.is_same_corpus,
        rates=rates,
        classes=classes,
        shared_count=pairs.shared_count,
        changed_count=pairs.changed_count,
        changed_documents=pairs.changed,
        notes=[*sides.doubts(), *notes, *pairs.notes],
        accuracy=accuracy,
    )
