"""What every section needs to know of the run."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection

from saliency_ops.basics.spans import ENTITIES
from saliency_ops.sql import Row
from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.queries import Condition, Query, run_query, unrun_query
from saliency_ops.tasks.report.settled import settle_findings
from saliency_ops.tasks.report.verdict import Verdict
from saliency_ops.tasks.sharing.masked_views import mask_views
from saliency_ops.tasks.sharing.masking import MASK

_MOST_CLASSES = 12
_SAMPLED_TOKENS = 2_000_000  # beyond this, the queries that read token scores take a sample of the documents
Values = dict[str, Any]  # what a template is given


class Mention(NamedTuple):
    """A word on the page that leads to its documents."""

    explainer: str
    target: str
    word: str
    is_wrong: bool  # it leads only to wrong predictions


class Context:
    def __init__(self, views: DuckDBPyConnection, inputs: ReportInputs) -> None:
        self.views, self.inputs, self.stride = views, inputs, 1
        self.run_id, self.min_doc_count = inputs.manifest.run.run_id, inputs.min_doc_count
        settle_findings(views)
        self.hides_words = mask_views(views, self.run_id, self.min_doc_count)
        self.has_tokens = inputs.manifest.run.has_tokens
        self.has_entities = inputs.manifest.run.head == ENTITIES
        self.settings = inputs.manifest.run.settings
        self.verdict = Verdict.of(views, self.run_id, str(inputs.store), self.settings)
        self.zone = ZoneInfo(inputs.manifest.run.timezone or "UTC")
        self.mentions: dict[Mention, int] = {}
        self.facts, self.metrics = self.query("report/run"), self.query("report/metrics")
        self.coverage, self.games = self.query("summary/coverage"), self.query("summary/games")
        (size,), (explained,) = self.query("report/size").rows, self.query("report/explained").rows
        self.run: Row = self.facts.rows[0] | self.coverage.rows[0] | size
        self.stride = math.ceil(size["token_count"] / _SAMPLED_TOKENS) or 1
        self.target_count = len(explained["targets"])
        self.targets: list[str] = explained["targets"][:_MOST_CLASSES]
        if self.target_count <= _MOST_CLASSES:
            self.targets.sort()
        ranked = dict.fromkeys([*self.games.distinct("explainer"), *explained["explainers"]])
        self.explainers = _varied_first([each for each in ranked if each in explained["explainers"]])
        self.has_words = bool(self.explainers) and not size["has_images"]
        self.noun = "image" if size["has_images"] else "document"

    def query(self, name: str, **values: object) -> Query:
        """Any query may use $run_id, $min_doc_count, and $sampled, a condition that bounds the scores that it reads."""
        sampled = Condition(f"hash(row_index) % {self.stride} = 0" if self.stride > 1 else "true")
        common = {"run_id": self.run_id, "min_doc_count": self.min_doc_count, "sampled": sampled}
        return run_query(self.views, name, **common | values)

    def unrun_query(self, name: str, **values: object) -> Query:
        return unrun_query(name, run_id=self.run_id, **values)

    def mention(self, explainer: str, target: str, word: str, is_wrong: bool = False) -> int | None:
        """The number under which the page keeps the documents in which this word mattered, if the store has them."""
        key = Mention(explainer, target, word, is_wrong)
        return self.mentions.setdefault(key, len(self.mentions)) if self.has_tokens and word != MASK else None

    @property
    def has_examples(self) -> bool:
        return bool(self.has_tokens and self.explainers and self.examples.rows)

    @cached_property
    def examples(self) -> Query:
        name = "report/entity_examples" if self.has_entities else "report/examples"
        return self.query(name, explainer=self.explainers[0], targets=self.targets, example_count=8)


def _varied_first(explainers: list[str]) -> list[str]:
    """Put each explainer's best variant first, so that one explainer at many layers does not crowd out the others."""
    seen, turns = Counter[str](), {}
    for explainer in explainers:
        seen.update([name := explainer.partition(":")[0]])
        turns[explainer] = seen[name]
    return sorted(explainers, key=turns.__getitem__)
