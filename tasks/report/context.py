"""What every section needs to know of the run."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection

from saliency_ops import sql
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
    """Each fact is worked out when it is first asked for.

    A report travels, so its views hide contact details. With `shows_details` they do not, as in the explorer.
    """

    def __init__(self, views: DuckDBPyConnection, inputs: ReportInputs, shows_details: bool = False) -> None:
        stored = inputs.manifest.run
        self.views, self.inputs, self.shows_details = views, inputs, shows_details
        self.run_id, self.min_doc_count, self.settings = stored.run_id, inputs.min_doc_count, stored.settings
        self.head, self.has_tokens, self.has_entities = stored.head, stored.has_tokens, stored.head == ENTITIES
        self.zone = ZoneInfo(stored.timezone or "UTC")
        self.mentions: dict[Mention, int] = {}
        self.hides_words = False
        if not shows_details:
            settle_findings(views)
            self.hides_words = mask_views(views, self.run_id, self.min_doc_count)

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict.of(self.views, self.run_id, str(self.inputs.store), self.settings)

    @cached_property
    def facts(self) -> Query:
        return self.query("report/run")

    @cached_property
    def coverage(self) -> Query:
        return self.query("summary/coverage")

    @cached_property
    def metrics(self) -> Query:
        return self.query("report/metrics")

    @cached_property
    def games(self) -> Query:
        return self.query("summary/games")

    @cached_property
    def run(self) -> Row:
        return self.facts.rows[0] | self.coverage.rows[0] | self.query("report/size").rows[0]

    @cached_property
    def _explained(self) -> Row:
        return self.query("report/explained").rows[0]

    @cached_property
    def explainers(self) -> list[str]:
        """The best in the games comes first."""
        stored = self._explained["explainers"]
        return _varied_first(
            [each for each in dict.fromkeys(self.games.distinct("explainer") + stored) if each in stored]
        )

    @property
    def target_count(self) -> int:
        return len(self._explained["targets"])

    @property
    def targets(self) -> list[str]:
        largest: list[str] = self._explained["targets"]
        return largest[:_MOST_CLASSES] if self.target_count > _MOST_CLASSES else sorted(largest)

    @property
    def stride(self) -> int:
        return int(math.ceil(self.run["token_count"] / _SAMPLED_TOKENS) or 1)

    @cached_property
    def has_words(self) -> bool:
        return bool(self.explainers) and not self.run["has_images"]

    @property
    def noun(self) -> str:
        return "image" if self.run["has_images"] else "document"

    def query(self, name: str, **values: object) -> Query:
        """Any query may use $run_id, $min_doc_count, and $sampled, a condition that bounds the scores that it reads."""
        common: Values = {"run_id": self.run_id, "min_doc_count": self.min_doc_count}
        if "$sampled" in sql.read(name):
            common["sampled"] = Condition(f"hash(row_index) % {self.stride} = 0" if self.stride > 1 else "true")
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
