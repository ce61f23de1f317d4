"""The alerts that an audit can set."""

from collections.abc import Iterator
from typing import ClassVar, Literal, get_args

from pydantic import Field

from saliency_ops.basics.errors import InputError
from saliency_ops.problems.words import normalise, typed_words
from saliency_ops.tasks.alerts.drift import changed_words, record_drift
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import MOST, Case, ComparingRule, NotYet, Rule
from saliency_ops.tasks.compare import Comparison, Criteria, compare
from saliency_ops.tasks.compare.comparison import compare_only_accuracy
from saliency_ops.tasks.compare.redactions import run_redactors
from saliency_ops.tasks.compare.results import AccuracyChange
from saliency_ops.tasks.compare.runs import stored_runs
from saliency_ops.tasks.compare.writing import fall_of, reasons
from saliency_ops.tasks.runtime import counted, notice
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.settings.windows import PLACEHOLDER

Severity = Literal["high", "medium", "low"]


class Findings(Rule):
    """The rows of the view `findings` that are at least so severe."""

    name = "findings"
    severity: Severity = "high"

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        every = get_args(Severity)
        for row in case.rows("alerts/findings", severities=every[: every.index(self.severity) + 1]):
            message = f"{row['message']} ({row['kind']}, {row['severity']})"
            yield AlertFinding(self.name, message, None, row["target"], row["cue"], row["impact"], kind=row["kind"])


class _Change(ComparingRule):
    """One that tests a run against its baseline, as `saliency compare` does."""

    alpha: float = Field(default=Criteria.alpha, gt=0, lt=1)
    min_effect: float = Field(default=Criteria.min_effect, ge=0)

    def check(self, settings: AuditSettings) -> None:
        is_windowed = settings.timestamp or any(map(PLACEHOLDER.search, settings.corpus))
        if not (settings.baseline or settings.name or is_windowed):
            raise InputError(
                f"The alert {self.name} needs something to compare with: --baseline, windows, or a --name."
            )


class Accuracy(_Change):
    """Accuracy has fallen from the baseline's."""

    name = "accuracy"

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        if not case.baseline_ids:
            raise NotYet("there is no earlier run to compare with")
        criteria = Criteria(alpha=self.alpha, min_effect=self.min_effect)
        if (found := compare_only_accuracy(case.views, case.baseline_ids, [case.run_id], criteria)) is None:
            raise NotYet("the run and its baseline do not both have labelled classes or answers")
        return _fall(self.name, found)


def _fall(alert: str, found: AccuracyChange | None) -> Iterator[AlertFinding]:
    if found and found.has_fallen:
        yield AlertFinding(alert, fall_of(found), value=found.change, kind=Accuracy.name)


class Drift(_Change):
    """What `saliency compare` calls drift, which includes a fall in accuracy."""

    name = "drift"
    min_docs: int = Field(default=Criteria.min_docs, ge=1, le=MOST)

    @property
    def criteria(self) -> Criteria:
        return Criteria(alpha=self.alpha, min_effect=self.min_effect, min_docs=self.min_docs)

    def compare(self, case: Case) -> Comparison:
        """It also stores the comparison, so that the alert and the finding `drift` rest on the same one."""
        found = compare(case.views, case.baseline_ids, [case.run_id], self.criteria)
        if case.keeps_drift:
            record_drift(case, self.criteria, found)
        return found

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        if not case.baseline_ids:
            raise NotYet("there is no earlier run to compare with")
        found = self.compare(case)
        for note in found.notes:
            notice(f"{self.name}: {note}")
        return drift_findings(found)


def drift_findings(found: Comparison) -> Iterator[AlertFinding]:
    yield from _fall(Drift.name, found.accuracy)
    for each, word in changed_words(found):
        moved = "rose" if word in each.rose else "fell"
        message = f"“{word.word}” {moved} in {each.target}: {reasons(word, found.is_same_corpus)}."
        yield AlertFinding(Drift.name, message, each.explainer, each.target, word.word, word.change)
    for rate in sorted(found.rates, key=lambda rate: -abs(rate.rate - rate.baseline_rate)):
        if rate.has_drifted:
            now, before = rate.rate, rate.baseline_rate
            message = f"{rate.target} is predicted for {now:.1%} of the documents, against {before:.1%}."
            yield AlertFinding(Drift.name, message, target=rate.target, value=now - before)


class NewShortcut(ComparingRule):
    """A cue surely flips predictions, and did not in any run of the baseline. Only a fair one is let pass."""

    name = "new-shortcut"
    flip_rate: float = Field(default=0.5, gt=0, lt=1)

    def check(self, settings: AuditSettings) -> None:
        if not settings.trials:
            raise InputError(f"The alert {self.name} needs the trials, which --trials 0 turns off.")

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        runs = stored_runs(case.views)
        earlier_runs = [runs[run_id] for run_id in case.baseline_ids if run_id in runs]
        if earlier_runs and not any(map(runs[case.run_id].is_scored_like, earlier_runs)):
            raise NotYet("another release scored the earlier runs, and so tried other words")
        redactors = run_redactors(case.views)
        if earlier_runs and all(redactors[each.run_id] != redactors[case.run_id] for each in earlier_runs):
            raise NotYet("the earlier runs have another --redact, and so tried other words")
        if earlier_runs and all(each.foil != runs[case.run_id].foil for each in earlier_runs):
            raise NotYet("the earlier runs have another --foil, and so tried other words")
        for row in case.rows("alerts/new_shortcuts", baseline_ids=case.baseline_ids, flip_rate=self.flip_rate):
            earlier = "" if row["earlier_rate"] is None else f", against {row['earlier_rate']:.0%} before"
            verdict = "It is an artefact." if row["verdict"] == "artefact" else "If that is fair, --accept it."
            message = (
                f"Inserting “{row['word']}” turns {row['flip_rate']:.0%} of {row['insertion_count']:,} other documents"
                f" into {row['target']}{earlier}. {verdict}"
            )
            yield AlertFinding(self.name, message, target=row["target"], word=row["word"], value=row["flip_rate"])


class WatchedWord(Rule):
    """A word of --watch is among a class's top words."""

    name = "watched-word"
    rank: int = Field(default=20, ge=1, le=MOST)
    min_docs: int = Field(default=5, ge=1, le=MOST)

    def check(self, settings: AuditSettings) -> None:
        if not settings.watch:
            raise InputError("The alert watched-word needs its words. Name each with --watch.")
        for typed in settings.watch:
            if (words := set(typed_words(typed))) != {normalise(typed.strip())}:
                advice = f" Watch one of {', '.join(map(repr, sorted(words)))}." if words else ""
                raise InputError(f"--watch cannot be {typed!r}, which does not count as one word.{advice}")

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        words = [normalise(typed.strip()) for typed in case.settings.watch]
        for row in case.rows("alerts/watched_words", words=words, rank=self.rank, min_docs=self.min_docs):
            message = (
                f"“{row['word']}” has rank {row['rank']:,} among the words of {row['target']} by {row['explainer']},"
                f" in {counted(row['doc_count'], 'document')}."
            )
            yield AlertFinding(self.name, message, row["explainer"], row["target"], row["word"], row["rank"])


class NoBetterThanRandom(Rule):
    """An explainer that the summary calls not clearly better than a random order, in either game."""

    name = "no-better-than-random"
    min_docs: int = Field(default=50, ge=2, le=MOST)  # on fewer, a good explainer often fails to prove itself

    def check(self, settings: AuditSettings) -> None:
        if not settings.games or settings.metrics_only:
            raise InputError(f"The alert {self.name} needs the games, which --games 0 and --metrics-only turn off.")

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        played = [row for row in case.rows("summary/games") if row["wins"] is not None]
        if not (judged := [row for row in played if row["doc_count"] >= self.min_docs]):
            raise NotYet(f"the games were played on fewer than {self.min_docs:,} documents")
        for row in reversed(judged):
            if not row["wins"]:
                sample = counted(row["doc_count"], "document")
                message = f"{row['explainer']} beats a random order in neither game, on {sample}."
                yield AlertFinding(self.name, message, row["explainer"], value=row["revealing"] - row["hiding"])


class _Rows(Rule):
    """More than a share of the rows have this status. Their reasons may quote the corpus, so none is given."""

    status: ClassVar[str]
    share: float = Field(default=0.01, ge=0, lt=1)

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        (run,) = case.rows("alerts/row_counts")
        count, total = run[f"{self.status}_count"], run["doc_count"]
        if count > round(self.share * total, 6):
            message = f"{count:,} of {total:,} rows are {self.status}, which is more than {self.share * 100:g}%."
            yield AlertFinding(self.name, message, value=count / total)


class FailedRows(_Rows):
    name, status = "failed-rows", "failed"


class SkippedRows(_Rows):
    name, status = "skipped-rows", "skipped"


_ALL: list[type[Rule]] = [
    Findings, Drift, Accuracy, NewShortcut, WatchedWord, NoBetterThanRandom, FailedRows, SkippedRows,
]  # fmt: skip
RULES = {rule.name: rule for rule in _ALL}
