"""Find the stored rows that some ids stand for, and record that they are forgotten."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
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
from saliency_ops.tasks.store.parts import by_file, placed_pieces, read_part, row_number
from saliency_ops.tasks.store.pseudonyms import check_key
from saliency_ops.tasks.upkeep.inventory import all_run_ids

_MOST_SHOWN = 5
_Place = tuple[str, int]  # a piece, and a row of it


@dataclass
class Found:
    """What `forget` erases, which is exactly what its dry run lists."""

    rows: list[Row] = field(default_factory=list)  # each with its `run_ids`
    spared: list[Row] = field(default_factory=list)  # other rows that have, or had, one of the ids
    unknown: list[str] = field(default_factory=list)  # neither stored nor forgotten before
    example: str | None = None  # a stored id
    erasure: Erasure = field(default_factory=Erasure)


class Search:
    """It reads past any damaged file, so that damage cannot keep a row from being forgotten.

    It gives each row the `piece_id` and `piece_row` by which that is one row in all the parts that hold it.
    """

    def __init__(self, store: Store) -> None:
        check_key(store)
        self._store, self._forgotten = store, Forgotten(store)
        self._parts = {
            paths.name_of(path): names[-1] for path, names in store.versions(paths.CORPUS).items() if paths.kind(path)
        }
        self._plans = read_plans(store, all_run_ids(store))
        self._users = defaultdict[str, list[Plan]](list)  # by part
        self._packed = {part.part_id: part for plan in self._plans.values() for part in plan.parts if part.pieces}
        self._homes = defaultdict[str, dict[str, int]](dict)  # by piece: the parts that hold it, and from which row
        for plan in self._plans.values():
            for part in plan.parts:
                self._users[part.part_id].append(plan)
        for part in self._packed.values():
            for piece_id, rows in placed_pieces([part]):
                self._homes[piece_id][part.part_id] = rows.start
        self._current = {run_id for run_id, plan in self._plans.items() if plan.log is None}
        self._current |= {entry.run_id for entry in current_entries(store, skip_damaged=True).values()}

    def find(self, ids: Collection[str], run_ids: Collection[str], ahead: bool) -> Found:
        """With `ahead`, ids that the store does not know are barred too."""
        found, by_id, stored = Found(), defaultdict[str, list[Row]](list), dict[_Place, Row]()
        pseudonyms = {each: self._forgotten.pseudonym(each) for each in ids}
        for row in self._rows_with({*ids, *pseudonyms.values()}, found):
            if _place(row) not in stored or not row.get("is_unread"):  # several parts may hold its piece
                stored[_place(row)] = row
        for row in stored.values():
            by_id[row["doc_id"]].append(row)
        chosen = [row for rows in by_id.values() for row in self._meant(rows, run_ids)]
        marks = self._marks(chosen)
        places = {_place(row): row for row in [*chosen, *self._copies(chosen, marks)]}
        found.rows = [row | {"run_ids": self._run_ids(row)} for row in places.values()]
        others = (row for rows in by_id.values() for row in rows if _place(row) not in places)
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
        return [plan.run_id for plan in self._plans_with(row["piece_id"])]

    def _plans_with(self, piece_id: str) -> list[Plan]:
        plans = (
            plan for part_id in (piece_id, *self._homes.get(piece_id, ())) for plan in self._users.get(part_id, ())
        )
        return sorted(plans, key=lambda plan: plan.created_at)

    def _pieces(self, part_id: str) -> list[Sequence[Row]]:
        """A stored part's rows, a file at a time."""
        rows = read_part(self._store, self._parts[part_id])
        if part_id not in self._packed:  # if it holds several files, then no plan says which pieces those are
            return list(by_file([row | {"piece_id": part_id, "piece_row": row["part_row"]} for row in rows]))
        return [
            [rows[place] | {"piece_id": piece_id, "piece_row": index} for index, place in enumerate(places)]
            for piece_id, places in placed_pieces([self._packed[part_id]])
        ]

    def _rows_with(self, ids: Collection[str], found: Found) -> Iterator[Row]:
        asked = pa.array(ids, pa.string())
        for part_id in sorted(self._parts.keys() | self._users.keys()):
            try:
                stored = self._store.read_table(self._parts.get(part_id, paths.part(part_id)), ["doc_id"])["doc_id"]
                found.example = found.example or next(iter(stored.drop_null()[:1].to_pylist()), None)
                has_any = pc.any(pc.is_in(stored, asked)).as_py()
                pieces = self._pieces(part_id) if has_any else []
                yield from (row for rows in pieces for row in rows if row["doc_id"] in ids)
            except (Damaged, FileNotFoundError):
                yield from self._rows_in_documents(part_id, asked)

    def _rows_in_documents(self, part_id: str, asked: pa.Array) -> Iterator[Row]:
        """A run's documents have each row's id and place too, though not its text."""
        is_wanted = (pc.field("part_id") == part_id) & pc.field("doc_id").isin(asked)
        pieces = list(placed_pieces([self._packed[part_id]])) if part_id in self._packed else []
        for plan in self._users[part_id]:
            for shard in plan.shards:
                with suppress(Damaged, FileNotFoundError):
                    table = self._store.read_table(
                        plan.paths.documents(shard), ["part_id", "part_row", "doc_id"], is_wanted
                    )
                    for row in table.to_pylist():
                        name = row["doc_id"].rpartition(":")[0]
                        unknown = dict.fromkeys(["text", "text_pair", "image", "image_bytes", "key", "number"])
                        place = row["part_row"]
                        inside = ((each, place - own.start) for each, own in pieces if place in own)
                        piece = dict(zip(("piece_id", "piece_row"), next(inside, (part_id, place)), strict=True))
                        yield row | unknown | piece | {"source": name, "is_unread": True}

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
        """Each with its piece."""
        by_part = defaultdict[str, set[int]](set)
        for row in chosen:
            if row["number"]:
                by_part[row["part_id"]].add(row["part_row"])
        return [
            (rows[0]["piece_id"], mark)
            for part_id, places in by_part.items()
            for rows in self._pieces(part_id)
            if (own := [row for row in rows if row["part_row"] in places])
            for mark in self._forgotten.marks_for(rows, own)
        ]

    def _copies(self, chosen: list[Row], marks: list[tuple[str, Mark]]) -> Iterator[Row]:
        """The same rows under other ids, as in a run from before the file was packed or renamed."""
        texts = {row["text"] for row in chosen if row["number"]}
        suspects = []
        for part_id, name in self._parts.items() if marks else ():
            with suppress(Damaged):
                stored = self._store.read_table(name, ["text"])["text"]
                for rows in (
                    self._pieces(part_id) if pc.any(pc.is_in(stored, pa.array(texts, pa.string()))).as_py() else ()
                ):
                    if any(row["text"] in texts for row in rows):
                        places = {row["number"]: row["part_row"] for row in rows}
                        suspects.append((part_id, rows[0]["piece_id"], self._forgotten.rows_of(rows), places))
        for origin, mark in marks:
            for _, piece_id, known, _ in suspects:
                is_found_elsewhere = not mark.has_the_name_of(known) and mark.find(known)
                if is_found_elsewhere and self._are_apart(origin, piece_id, mark):
                    mark.needs_its_name, mark.is_unique = True, False
        found = defaultdict[str, set[int]](set)  # by part
        for part_id, _, known, places in suspects:
            for number in filter(None, (mark.find(known) for _, mark in marks)):
                found[part_id].add(places[number])
        for part_id, own in found.items():
            yield from (row for rows in self._pieces(part_id) for row in rows if row["part_row"] in own)

    def _are_apart(self, one: str, other: str, mark: Mark) -> bool:
        """Whether two pieces under different names are different data, however alike they look."""
        if mark.is_unique:
            return False
        ours, theirs = self._plans_with(one), self._plans_with(other)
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
            for part_id, first in {row["piece_id"]: 0, **self._homes.get(row["piece_id"], {})}.items():
                places[part_id].append(first + row["piece_row"])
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


def _place(row: Row) -> _Place:
    return row["piece_id"], row["piece_row"]


def record_intent(store: Store, erasure: Erasure) -> None:
    """From this one write on, the views hide the rows and no audit stores them. Reports go first."""
    store.delete(filter(store.has, (paths.RunPaths(run_id).report for run_id in erasure.run_rows)))
    publish_erasure(store, paths.ERASING, erasure)
