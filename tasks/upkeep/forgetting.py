"""Find the stored rows that some ids stand for, and record that they are forgotten."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.basics.errors import InputError
from saliency_ops.redaction.redactor import Redactor, joint_redactor, redactor_of
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import read_plans, requested_runs
from saliency_ops.tasks.store import Damaged, Row, Store, current_entries, paths
from saliency_ops.tasks.store.forgotten import Erasure, Forgotten, publish_erasure
from saliency_ops.tasks.store.marks import Mark
from saliency_ops.tasks.store.parts import read_part, row_number
from saliency_ops.tasks.store.pseudonyms import check_key
from saliency_ops.tasks.upkeep.inventory import all_run_ids

_MOST_SHOWN = 5


@dataclass
class Found:
    """What `forget` erases, which is exactly what its dry run lists."""

    rows: list[Row] = field(default_factory=list)  # each with its `run_ids`
    spared: list[Row] = field(default_factory=list)  # other rows that have, or had, one of the ids
    unknown: list[str] = field(default_factory=list)  # neither stored nor forgotten before
    example: str | None = None  # a stored id
    erasure: Erasure = field(default_factory=Erasure)


class Search:
    """It reads past any damaged file, so that damage cannot keep a row from being forgotten."""

    def __init__(self, store: Store) -> None:
        check_key(store)
        self._store, self._forgotten = store, Forgotten(store)
        self._parts = {
            paths.name_of(path): names[-1] for path, names in store.versions(paths.CORPUS).items() if paths.kind(path)
        }
        self._plans = read_plans(store, all_run_ids(store))
        self._users = defaultdict[str, list[Plan]](list)  # by part
        for plan in self._plans.values():
            for part in plan.parts:
                self._users[part.part_id].append(plan)
        self._current = {run_id for run_id, plan in self._plans.items() if plan.log is None}
        self._current |= {entry.run_id for entry in current_entries(store, skip_damaged=True).values()}

    def find(self, ids: Collection[str], run_ids: Collection[str], ahead: bool) -> Found:
        """With `ahead`, ids that the store does not know are barred too."""
        found, by_id = Found(), defaultdict[str, list[Row]](list)
        pseudonyms = {each: self._forgotten.pseudonym(each) for each in ids}
        for row in self._rows_with({*ids, *pseudonyms.values()}, found):
            by_id[row["doc_id"]].append(row)
        chosen = [row for rows in by_id.values() for row in self._meant(rows, run_ids)]
        marks = self._marks(chosen)
        places = {(row["part_id"], row["part_row"]): row for row in [*chosen, *self._copies(chosen, marks)]}
        found.rows = [row | {"run_ids": self._run_ids(row)} for row in places.values()]
        others = (row for rows in by_id.values() for row in rows if (row["part_id"], row["part_row"]) not in places)
        found.spared = [row | {"run_ids": self._run_ids(row)} for row in others]
        unstored = (each for each in ids if each not in by_id and pseudonyms[each] not in by_id)
        absent = sorted(each for each in unstored if not self._forgotten.has_id(each))
        found.unknown = [] if ahead else absent
        found.erasure = self._erasure(found.rows, [mark for _, mark in marks], absent if ahead else [])
        return found

    def redactor(self) -> Redactor:
        """It hides whatever any of the store's runs does."""
        asked = (run for run_id in self._plans for run in requested_runs(self._store, run_id)[:1])
        return joint_redactor(run.settings.redactor() for run in asked)

    def _run_ids(self, row: Row) -> list[str]:
        return [plan.run_id for plan in self._users[row["part_id"]]]

    def _rows_with(self, ids: Collection[str], found: Found) -> Iterator[Row]:
        asked = pa.array(ids, pa.string())
        for part_id in sorted(self._parts.keys() | self._users.keys()):
            try:
                stored = self._store.read_table(self._parts.get(part_id, paths.part(part_id)), ["doc_id"])["doc_id"]
                found.example = found.example or next(iter(stored.drop_null()[:1].to_pylist()), None)
                has_any = pc.any(pc.is_in(stored, asked)).as_py()
                rows = read_part(self._store, self._parts[part_id]) if has_any else []
                yield from (row for row in rows if row["doc_id"] in ids)
            except (Damaged, FileNotFoundError):
                yield from self._rows_in_documents(part_id, asked)

    def _rows_in_documents(self, part_id: str, asked: pa.Array) -> Iterator[Row]:
        """A run's documents have each row's id and place too, though not its text."""
        is_wanted = (pc.field("part_id") == part_id) & pc.field("doc_id").isin(asked)
        for plan in self._users[part_id]:
            for shard in plan.shards:
                with suppress(Damaged, FileNotFoundError):
                    table = self._store.read_table(
                        plan.paths.documents(shard), ["part_id", "part_row", "doc_id"], is_wanted
                    )
                    for row in table.to_pylist():
                        name = row["doc_id"].rpartition(":")[0]
                        unknown = dict.fromkeys(["text", "text_pair", "image", "image_bytes", "key", "number"])
                        yield row | unknown | {"source": name, "is_unread": True}

    def _meant(self, rows: list[Row], run_ids: Collection[str]) -> list[Row]:
        """An id of the form FILE:ROW passes to another row when its file changes, so it may stand for several."""
        doc_id = rows[0]["doc_id"]
        if row_number(rows[0]) is None:
            return rows
        if pending := [row for row in rows if self._forgotten.has_place(row)]:
            return pending
        was_forgotten = self._forgotten.has_id(doc_id)
        rows_in_view = [row for row in rows if set(self._run_ids(row)) & set(run_ids or self._current)]
        meant = rows_in_view if rows_in_view or run_ids or was_forgotten else rows
        known = [row for row in meant if row["number"]]
        are_one = all(self._are_read_apart(known[0], row) or self._fit(known[0], row) for row in known)
        if (meant and was_forgotten and not run_ids) or not are_one:
            runs = ", ".join([run_id for row in meant for run_id in self._run_ids(row)][:_MOST_SHOWN])
            what = (
                "was forgotten once, and now stands for another row" if was_forgotten else "stands for different rows"
            )
            raise InputError(f"The id {doc_id!r} {what}, in the runs {runs}. Say which with --run. Nothing is erased.")
        return meant + [row for row in rows if any(self._are_read_apart(each, row) for each in known)]

    def _fit(self, one: Row, other: Row) -> bool:
        return self._forgotten.print_of(one).fits(self._forgotten.print_of(other))

    def _are_read_apart(self, one: Row, other: Row) -> bool:
        """Whether two rows with one id are one row read in two ways: by another column, label or redaction."""
        if not (one["text"] and other["text"]) or (one["text"], one["text_pair"]) == (
            other["text"],
            other["text_pair"],
        ):
            return False
        short, long = sorted([one, other], key=lambda row: len(row["text"]))
        holds_the_label = short["label"] and not long["label"] and short["text"] in long["text"]
        redactors = map(redactor_of, self._redactions([one, other]))
        is_redacted = any(redact(one["text"]) == redact(other["text"]) for redact in redactors)
        return bool(holds_the_label) or is_redacted or self._fit(one, other)

    def _marks(self, chosen: list[Row]) -> list[tuple[str, Mark]]:
        """Each with its part."""
        by_part = defaultdict[str, list[Row]](list)
        for row in chosen:
            if row["number"]:
                by_part[row["part_id"]].append(row)
        return [
            (part_id, mark)
            for part_id, rows in by_part.items()
            for mark in self._forgotten.marks_for(read_part(self._store, self._parts[part_id]), rows)
        ]

    def _copies(self, chosen: list[Row], marks: list[tuple[str, Mark]]) -> Iterator[Row]:
        """The same rows under other ids, as in a run from before the file was packed or renamed."""
        texts = pa.array({row["text"] for row in chosen if row["number"]}, pa.string())
        suspects = []
        for part_id, name in self._parts.items() if marks else ():
            with suppress(Damaged):
                stored = self._store.read_table(name, ["text"])["text"]
                if pc.any(pc.is_in(stored, texts)).as_py():
                    suspects.append((part_id, self._forgotten.rows_of(read_part(self._store, name))))
        for origin, mark in marks:
            for part_id, rows in suspects:
                if not mark.has_the_name_of(rows) and mark.find(rows) and self._are_apart(origin, part_id, mark):
                    mark.needs_its_name, mark.is_unique = True, False
        for part_id, rows in suspects:
            if numbers := {number for _, mark in marks if (number := mark.find(rows))}:
                yield from (row for row in read_part(self._store, self._parts[part_id]) if row["number"] in numbers)

    def _are_apart(self, one: str, other: str, mark: Mark) -> bool:
        """Whether two parts under different names are different data, however alike they look."""
        if mark.is_unique:
            return False
        ours, theirs = self._users[one], self._users[other]
        share_a_run = {plan.run_id for plan in ours} & {plan.run_id for plan in theirs}
        share_a_window = {plan.window for plan in ours} & {plan.window for plan in theirs}
        return mark.own.fields is None or bool(share_a_run) or not share_a_window

    def _redactions(self, rows: list[Row]) -> list[list[str]]:
        run_ids = {run_id for row in rows for run_id in self._run_ids(row)}
        asked = (run.settings for run_id in run_ids for run in requested_runs(self._store, run_id)[:1])
        return sorted(map(list, {(*each.redact, *each.redact_pattern) for each in asked if each.redactor()}))

    def _erasure(self, rows: list[Row], marks: list[Mark], barred: list[str]) -> Erasure:
        places = defaultdict[str, list[int]](list)
        for row in rows:
            places[row["part_id"]].append(row["part_row"])
        ids = {("id" if row_number(row) is None else "made", row["doc_id"]) for row in rows}
        hashes = {self._forgotten.digest(*each) for each in ids | {("id", each) for each in barred}}
        hashes |= {self._forgotten.digest("id", self._forgotten.pseudonym(each)) for each in barred}
        hashes |= {self._forgotten.late_mark("unread", row["doc_id"]) for row in rows if row.get("is_unread")}
        return Erasure(
            marks=sorted(hashes),
            row_marks=marks,
            redactions=self._redactions([row for row in rows if row["number"]]),
            rows=places,
            run_rows={key: found for key, plan in self._plans.items() if (found := plan.indexes_of(places))},
        )


def record_intent(store: Store, erasure: Erasure) -> None:
    """From this one write on, the views hide the rows and no audit stores them. Reports go first."""
    store.delete(filter(store.has, (paths.RunPaths(run_id).report for run_id in erasure.run_rows)))
    publish_erasure(store, paths.ERASING, erasure)
