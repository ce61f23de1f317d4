"""Some documents, as an address names them, and the SQL that finds them. That SQL runs in `saliency query` too."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.heads import ONE_CLASS_A_ROW
from saliency_ops.problems.cues import pattern_of
from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.report.queries import literal
from saliency_ops.tasks.store import Views
from saliency_ops.tasks.store.query import open_manifests

_KEY = "(run_id, row_index) in (select run_id, row_index from {} where {})"
# By their names in an address: the words on the page, and the SQL.
KINDS = {
    "wrong": ("wrong", "not is_correct"),
    "right": ("right", "is_correct"),
    "doubtful": ("with a doubtful label", _KEY.format("_label_doubts", "support is not null")),
    "unlabelled": ("without a label", "label is null"),
    "cut": ("cut short", "is_truncated"),
    "served": ("answered otherwise in production", _KEY.format("_served_rows", "differs")),
    "unexplained": ("skipped or failed", "status != 'ok'"),
}
ORDERS = {
    "corpus": ("as in the corpus", ""),
    "surest": ("the surest first", "probability desc, "),
    "unsure": ("the least sure first", "probability, "),
    "longest": ("the longest first", "token_count desc, "),
    "push": ("the word's strongest push first", "push desc, "),
}
_COLUMNS = "run_id, row_index, doc_id, label, predicted, probability, text, text_pair, meta"
_PUSHES = """
inner join (
    select run_id, row_index, sum({push}) filter (explainer = {explainer}) as push
    from ({scores})
    group by all
    having count(distinct half) = {count}
) using (run_id, row_index)"""


class Selection(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str = ""  # a part of the text, or a whole id
    predicted: str = ""
    label: str = ""
    only: Literal["", "wrong", "right", "doubtful", "unlabelled", "cut", "served", "unexplained"] = ""
    column: str = ""  # a kept one, which must have this value
    value: str = ""
    slice: str = ""  # as a finding names it
    swap: str = ""  # the identity whose swap changed the prediction
    cue: str = ""
    towards: str = ""
    since: date | None = None  # with either date, it takes in the series' windows in place of the one run
    until: date | None = None
    order: Literal["corpus", "surest", "unsure", "longest", "push"] = "corpus"
    explainer: str = ""

    @classmethod
    def of(cls, arguments: Mapping[str, str], run: ShownRun) -> Self:
        # What is typed may have stray spaces. A class or a column is chosen, and may have spaces of its own.
        given = {name: each.strip() if name in ("text", "cue", "value") else each for name, each in arguments.items()}
        try:
            selection = cls.model_validate({name: each for name, each in given.items() if each})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InputError(f"{error['loc'][0]} cannot be {error['input']!r}. {error['msg']}.") from None
        selection._check(run)
        return selection

    @classmethod
    def behind(cls, finding: Row, run: ShownRun) -> Self:
        """All the documents that a finding is about."""
        cue, target = finding["cue"] or "", finding["target"] or ""
        match finding["kind"]:
            case "weak-slice" if not run.tested(cue):
                return cls(slice=cue)
            case "artefact" | "weak-slice":
                return cls(cue=cue)
            case "identity":
                return cls(swap=cue)
            case "drift":
                return cls(predicted=target, cue=cue) if target else cls(only="wrong")
            case "label-issues":
                return cls(only="doubtful", order="surest")
        return cls(only="cut" if finding["kind"] == "truncation" else "served")

    def _check(self, run: ShownRun) -> None:
        if self.value and not self.column:
            raise InputError(f"Choose the column that is to have the value {self.value!r}.")
        if (self.towards or self.order == "push") and not run.phrases(self.cue):
            raise InputError("Name the word or phrase that is to have pushed. A pattern has no scores.")
        if (self.towards or self.order == "push") and not (run.facts.has_tokens and run.explainers):
            raise InputError("This run keeps no scores of single documents, so it cannot tell where a word pushed.")
        if self.explainer and self.explainer not in run.explainers:
            raise InputError(f"This run has no explainer {self.explainer!r}. {choices(self.explainer, run.explainers)}")

    def arguments(self) -> dict[str, str]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def explainer_in(self, run: ShownRun) -> str:
        return self.explainer if self.explainer in run.explainers else next(iter(run.explainers), "")

    def runs(self, run: ShownRun) -> list[ShownRun]:
        if not (self.since or self.until):
            return [run]
        return [
            each
            for each in run.windows
            if each.day and (self.since or date.min) <= each.day <= (self.until or date.max)
        ]

    def opened(self, run: ShownRun) -> Views:
        return open_manifests(run.shelf.store, [each.manifest for each in self.runs(run)])

    def sql(self, run: ShownRun, columns: str = _COLUMNS) -> str:
        runs = self.runs(run)
        scope = f"run_id in ({', '.join(literal(each.run_id) for each in runs) or 'null'})"
        order = f"{ORDERS[self.order][1]}{'window_start desc, ' * (len(runs) > 1)}row_index"
        conditions = "\n    and ".join([scope, *self._conditions(run)])
        return f"select {columns}\nfrom documents{self._pushes(run)}\nwhere {conditions}\norder by {order}"

    def _conditions(self, run: ShownRun) -> Iterator[str]:
        if self.text:
            test, part = "contains(lower({}), lower({}))", self.text
            if len(words := self.text.split()) > 1:  # a line break may lie between them
                test, part = "regexp_matches({}, {}, 'i')", r"[\s\pZ]+".join(map(re.escape, words))
            inside = " or ".join(test.format(column, literal(part)) for column in ("text", "text_pair"))
            yield f"({inside} or doc_id = {literal(self.text)})"
        for side, name in ("predicted", self.predicted), ("label", self.label):
            if name and run.facts.head in ONE_CLASS_A_ROW:
                yield f"{side} = {literal(name)}"
            elif name:
                yield _KEY.format("predictions", f"is_{side} and class = {literal(name)}")
        if self.only:
            yield KINDS[self.only][1]
        if self.column:
            yield f"trim(coalesce(meta[{literal(self.column)}], '')) = {literal(self.value)}"
        if self.slice:
            yield _KEY.format("_slice_rows", f"slice = {literal(self.slice)}")
        if self.swap:
            yield _KEY.format("identity_swaps", f"is_changed and identity = {literal(self.swap)}")
        if pattern := pattern_of(self.cue):
            yield f"(regexp_matches(text, {literal(pattern)}) or regexp_matches(text_pair, {literal(pattern)}))"
        if self.towards:
            yield "push > 0"

    def _pushes(self, run: ShownRun) -> str:
        """A join that keeps the cue's documents, and gives each its `push`."""
        if not (phrases := run.phrases(self.cue)):
            return ""
        push, towards = "score", literal(self.towards)
        if self.towards and run.has_two_classes:
            push = f"if(target = {towards}, score, -score)"  # what speaks against one class speaks for the other
        elif self.towards:
            push = f"if(target = {towards}, score, null)"
        halves = (f"select *, {half} as half from phrase_scores({literal(each)})" for half, each in enumerate(phrases))
        explainer, scores = literal(self.explainer_in(run)), " union all ".join(halves)
        return _PUSHES.format(push=push, explainer=explainer, scores=scores, count=len(phrases))


class Found:
    """The selected documents, in order."""

    def __init__(self, runs: list[ShownRun], places: NDArray[np.int64], rows: NDArray[np.int64]) -> None:
        self._runs, self._places, self._rows = runs, places, rows

    def __len__(self) -> int:
        return len(self._rows)

    def at(self, indexes: range) -> list[tuple[ShownRun, int]]:
        return [(self._runs[self._places[index]], int(self._rows[index])) for index in indexes]

    def by_shard(self) -> list[tuple[ShownRun, NDArray[np.int64]]]:
        groups = []
        for place in np.unique(self._places):
            run, rows = self._runs[place], np.sort(self._rows[self._places == place])
            starts = np.flatnonzero(np.diff(rows // run.plan.shard_size)) + 1
            groups += [(run, each) for each in np.split(rows, starts)]
        return groups


@lru_cache(maxsize=8)
def found(run: ShownRun, selection: Selection) -> Found:
    """Kept, since the pages of a selection and its top words all need it."""
    is_whole = not run.shelf.is_erasing and run.facts.doc_count == run.plan.row_count
    if is_whole and not selection.arguments().keys() - {"explainer"}:
        return Found([run], np.zeros(run.plan.row_count, np.int64), np.arange(run.plan.row_count))
    runs = selection.runs(run)
    place = f"list_position({literal([each.run_id for each in runs])}::varchar[], run_id) - 1 as place"
    with selection.opened(run) as views:
        columns = views.execute(selection.sql(run, f"{place}, row_index")).fetchnumpy()
    return Found(runs, np.asarray(columns["place"], np.int64), np.asarray(columns["row_index"], np.int64))
