"""Each shard's predictions, and each explainer's scores for it."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import RunError
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.problems.words import UNSPACED
from saliency_ops.tasks.audit.resolved import LABEL, LEARNED, PREDICTED, PlannedExplainer
from saliency_ops.tasks.audit.reuse import Copies, find_reusable
from saliency_ops.tasks.audit.rules import MARKERS, holds, rules_for
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.audit.students import needed_by
from saliency_ops.tasks.runtime import counted, notice
from saliency_ops.tasks.store import Row, newest_manifest

if TYPE_CHECKING:
    from saliency_ops.explainers.results import Explained
    from saliency_ops.explainers.specs import Spec
    from saliency_ops.problems.base import Target
    from saliency_ops.redaction.cover import Cover
    from saliency_ops.tasks.audit.items import Items
    from saliency_ops.tasks.audit.worker import Worker

    Results = dict[tuple[int, Target | None], Explained]


class Scores(WorkerStage):
    name, activity, job_name, explains = "scores", "Explaining", "Shard", True

    def outputs(self, run: Run) -> list[Output]:
        documents, rows = run.shard_paths(None), run.plan.rows
        outputs = [Output(path, "documents", job=shard, rows=rows(shard)) for shard, path in enumerate(documents)]
        if run.resolved.head == ENTITIES:
            outputs += [
                Output(run.plan.paths.entities(shard), "entities", job=shard, rows=rows(shard), follows=[path])
                for shard, path in enumerate(documents)
            ]
        pruned = expired(run)
        for explainer in run.scorers:
            for shard, path in enumerate(run.shard_paths(explainer)):
                outputs.append(
                    Output(
                        path,
                        "scores",
                        explainer.spec,
                        job=shard,
                        rows=rows(shard),
                        needs=needed_by(run, explainer),
                        follows=[documents[shard]],
                        has_expired=explainer in pruned,
                    )
                )
        return outputs

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        left, total = Counter(each.explainer for each in missing if each.explainer), len(run.plan.shards)
        return [spec if count == total else f"{spec} on {counted(count, 'shard')}" for spec, count in left.items()]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        _check_same_rules(run, missing)
        jobs, total = super().jobs(run, missing), len(run.plan.shards)
        if len(jobs) < total:
            notice(f"Resuming: {total - len(jobs):,} of {total:,} shards are finished.")
        if count := find_reusable(run):
            notice(f"{count:,} of {run.plan.row_count:,} rows are as in an earlier run, whose results are reused.")
        return jobs

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> int:
        worker.take_student(run)
        items = worker.read(run, job.rows)
        copies = Copies(run, list(items.examples))
        explainers = [each for each in run.scorers if job.lacks(*run.shard_paths(each, job.rows[:1]))]
        path = run.plan.paths.documents(job.number)
        results = {} if run.store.has(path) else _predict(worker, run, path, items, explainers, copies)
        _score(worker, run, job, items, explainers, copies, results)
        return sum(map(len, items.examples.values()))


def expired(run: Run) -> list[PlannedExplainer]:
    """The explainers whose token scores were pruned."""
    manifest = newest_manifest(run.store, run.plan.run_id)
    listed = manifest.originals if manifest else set()
    return [explainer for explainer in run.scorers if run.results(explainer).reasons in listed]


def _predict(
    worker: "Worker", run: Run, path: str, items: "Items", explainers: list[PlannedExplainer], copies: Copies
) -> "Results":
    """Publish the documents. Where it can, the same pass explains the predictions, and those results are returned."""
    from saliency_ops.tasks.audit.documents import document_row, documents_table, place_of, text_columns

    # The likeliest class may not be a predicted one. Explaining it all the same costs `learned` next to nothing.
    is_cheap = all(each.name == LEARNED for each in explainers)
    can_explain = PREDICTED in run.resolved.targets and (worker.head.always_predicts or is_cheap)
    specs = [worker.spec(each.spec) for each in explainers] if can_explain else []
    new = {row: example for row, example in items.examples.items() if row not in copies.documents}
    problem, examples = worker.model.problem, list(new.values())
    as_stored = [cover.stored if (cover := items[row].cover) else example for row, example in new.items()]
    with ThreadPoolExecutor(1) as beside:  # tokens and words need no result, so they are prepared during the passes
        columns = beside.submit(text_columns, problem.inputs, as_stored)
        results = dict(zip(new, worker.explain(examples, specs, None, run.settings.seed), strict=True))
    documents = [
        copies.documents[row] | place_of(row, item)
        if row in copies.documents
        else document_row(problem, row, item, results.get(row))
        for row, item in items.items()
    ]
    run.store.publish_table(path, documents_table(run.plan.run_id, documents, columns.result(), list(new)))
    return {(row, result.target): result for row, result in results.items()} if specs else {}


def _score(
    worker: "Worker",
    run: Run,
    job: StageJob,
    items: "Items",
    explainers: list[PlannedExplainer],
    copies: Copies,
    results: "Results",
) -> None:
    """The scores explain the stored prediction, also where another writer got there first."""
    head, asked, examples = worker.head, run.resolved.targets, items.examples
    stored = {each["row_index"]: each for each in run.read(None, list(items), ["logits", "predicted"])}
    logits = {row: each["logits"] for row, each in stored.items() if each["logits"]}
    outputs = worker.outputs(items, {row: each for row, each in logits.items() if row in examples})
    if job.lacks(run.plan.paths.entities(job.number)):
        _publish_entities(worker, run, job, items, outputs)
    targets = {row: items[row].targets(head, asked, each) for row, each in outputs.items()}
    wanted = [(row, target) for row in targets for target in targets[row]]

    same = {row for row, document in copies.documents.items() if document["logits"] == logits.get(row)}
    copied = [{key: row for key, row in copies.scores(each).items() if key[0] in same} for each in explainers]
    left = [key for key in wanted if key not in results and any((key[0], key[1].key) not in each for each in copied)]
    specs = [worker.spec(each.spec) for each in explainers]
    later = worker.explain([examples[row] for row, _ in left], specs, [each for _, each in left], run.settings.seed)
    results.update(zip(left, later, strict=True))

    unscored = [
        {"row_index": row, "reason": reason}
        for row in targets
        if asked == [LABEL] and not targets[row] and (reason := items[row].why_no_target(head))
    ]
    for row in logits.keys() - examples.keys():
        unscored.append({"row_index": row, "target": stored[row]["predicted"], "reason": items[row].reason})
    for explainer, spec, copy in zip(explainers, specs, copied, strict=True):
        rows = [
            copy.get((row, each.key))
            or {"row_index": row, "target": each.key} | _scores(results[row, each], spec, items[row].cover)
            for row, each in wanted
        ]
        names = {"explainer": explainer.spec, "method": explainer.name}
        run.write(
            run.results(explainer).numbered("scores", job.number), "scores", (row | names for row in rows + unscored)
        )


def _publish_entities(worker: "Worker", run: Run, job: StageJob, items: "Items", outputs: dict[int, Floats]) -> None:
    from saliency_ops.problems.entities import Entities
    from saliency_ops.tasks.audit.entities import entity_rows

    head = worker.head
    assert isinstance(head, Entities)
    rows = (each for row in outputs for each in entity_rows(head, row, items[row], outputs[row]))
    run.write(run.plan.paths.entities(job.number), "entities", rows)


def _scores(result: "Explained", spec: "Spec", cover: "Cover | None") -> Row:
    scores, layers, diagnostics = result.scores[spec], result.layers.get(spec), result.diagnostics.get(spec)
    if not result.has_finite_scores(spec):
        return {"reason": "the scores are not finite, even in fp32"}
    if cover:
        scores, layers = cover.summed(scores), None if layers is None else cover.summed(layers)
    return {"scores": scores, "layers": None if layers is None else list(layers), "diagnostics": diagnostics}


def _check_same_rules(run: Run, missing: list[Output]) -> None:
    """A repair must not put this release's tokens, words or scores beside those of an earlier one."""
    from saliency_ops.explainers.specs import split_spec

    wanted = {output.explainer for output in missing}
    changed = [
        each.name for each in run.scorers if each.spec in wanted and split_spec(each.name)[0].version != each.version
    ]
    if run.resolved.markers is None:  # the first release made this request
        if None in wanted and holds(run.store, run.plan.parts, UNSPACED):
            changed.append("the rule for words")
        if MARKERS in rules_for(run.store, run.plan.parts, _markers(run)):
            changed.append("the reading of added tokens")
    if changed:
        raise RunError(f"Since this run was made, {changed[0]} has changed. Run its audit again.")


def _markers(run: Run) -> list[str]:
    from saliency_ops.models.processor import load_tokenizer
    from saliency_ops.problems.tokenizing import added_markers

    return [] if run.resolved.reads_images else added_markers(load_tokenizer(run.resolved.model.source.here()))
