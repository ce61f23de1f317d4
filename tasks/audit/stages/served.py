"""The answers that production gave. They are stored with the plan, so only a repair finds them missing."""

import hashlib
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.audit.originals import stage_again
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import DriverStage, Output
from saliency_ops.tasks.corpus.served import Answers, read_answers
from saliency_ops.tasks.corpus.staging import Staged
from saliency_ops.tasks.settings import NO_COLUMN
from saliency_ops.tasks.store import TABLES, newest_manifest
from saliency_ops.tasks.store.parts import placed_parts, placed_pieces

_TABLE = "served"


class Served(DriverStage):
    name, activity = "served", "Reading the served answers"

    def outputs(self, run: Run) -> list[Output]:
        return [Output(run.plan.paths.table(_TABLE, run.resolved.served), _TABLE)] if run.resolved.served else []

    def make(self, run: Run, missing: list[Output]) -> None:
        staged = stage_again(run, run.plan.parts)
        if staged.parts != run.plan.parts:
            raise RunError("The corpus no longer has these rows.")
        answers, _ = read_answers(staged.served.values(), run.settings, run.resolved.head, run.plan.classes)
        run.store.publish_table(missing[0].path, _table(run, staged, answers))


def with_served(run: Run, staged: Staged, answers: Answers) -> Run:
    """Store the answers, in a file that is named by its content. With none, it takes the place of any earlier ones."""
    if not (table := _table(run, staged, answers)):
        manifest = newest_manifest(run.store, run.plan.run_id) if run.settings.served == NO_COLUMN else None
        if not (manifest and any(file.table == _TABLE for file in manifest.files)):
            return run
    run = replace(run, resolved=run.resolved.model_copy(update={"served": _name(table, staged)}))
    run.store.publish_table(Served().outputs(run)[0].path, table)
    return run


def _name(table: pa.Table, staged: Staged) -> str:
    """A hash of the answers, piece by piece, so that it does not depend on how those are packed."""
    named, indexes = table.select(["row_index", "served", "day"]), table["row_index"].to_numpy()
    digest = hashlib.sha256(repr(named.slice(0, 0).to_pydict()).encode() if table else b"")
    for _, rows in placed_pieces(staged.parts):
        start, stop = indexes.searchsorted([rows.start, rows.stop])
        digest.update(repr(named[start:stop].to_pydict()).encode() if stop > start else b"")
    return digest.hexdigest()[:16]


def _table(run: Run, staged: Staged, answers: Answers) -> pa.Table:
    schema = TABLES[_TABLE]
    tables = [schema.empty_table()]
    for part, first_row in placed_parts(staged.parts):
        if not (logged := staged.served.get(part.part_id)):
            continue
        spelled = logged["answer"].combine_chunks()
        meanings = [answers.get(each) for each in spelled.dictionary.to_pylist()]
        classes = pa.array(meanings, pa.list_(pa.string())).take(spelled.indices)
        rows = pc.add(logged["part_row"].cast(pa.int64()), first_row)
        columns = [pa.repeat(run.plan.run_id, len(logged)), rows, pc.binary_join(classes, ", "), classes, logged["day"]]
        tables.append(pa.table(columns, schema=schema).filter(classes.is_valid()))
    return pa.concat_tables(tables)
