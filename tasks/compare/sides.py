"""What two sets of runs have in common, and what keeps them from being compared."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.audit.resolved import LEARNED
from saliency_ops.tasks.compare.runs import StoredRun
from saliency_ops.tasks.compare.tallies import Tallies
from saliency_ops.tasks.runtime import counted


class Sides:
    def __init__(
        self,
        baseline: list[StoredRun],
        run: list[StoredRun],
        redactors: Mapping[str, Redactor],
        class_names: Mapping[str, str] | None = None,
    ) -> None:
        # After an upgrade, a series is compared with its windows since then, as soon as it has any.
        alike = [each for each in baseline if all(map(each.is_scored_like, run))]
        self._unlike_count = len(baseline) - len(alike) if alike else 0
        baseline = alike or baseline
        # And likewise after a change of --redact.
        alike = [each for each in baseline if all(redactors[each.run_id] == redactors[own.run_id] for own in run)]
        self._redacted_otherwise_count = len(baseline) - len(alike) if alike else 0
        baseline = alike or baseline
        # Or of --foil.
        alike = [each for each in baseline if all(_has_same_foil(each, own, class_names or {}) for own in run)]
        self._other_foil_count = len(baseline) - len(alike) if alike else 0
        self.has_one_foil = bool(alike)
        baseline = alike or baseline
        self.baseline, self.run, self.both = baseline, run, baseline + run
        self.baseline_ids, self.own_ids = [each.run_id for each in baseline], [each.run_id for each in run]
        self.run_ids = self.baseline_ids + self.own_ids
        self.redactors = {run_id: redactors[run_id] for run_id in self.run_ids}
        if not baseline or not run:
            raise InputError("Each side of a comparison needs at least one run.")
        if both := sorted(set(self.baseline_ids) & set(self.own_ids)):
            raise InputError(f"The run {both[0]} is on both sides. Compare runs or ranges that do not overlap.")
        ours, theirs = _classes(run), _classes(baseline)
        spellings = {name.lower(): name for name in sorted({*ours} - {*theirs})}
        # The run's spelling of each class that the baseline spells in another case.
        self.class_names = {name: spellings[name.lower()] for name in {*theirs} - {*ours} if name.lower() in spellings}
        self.class_names |= class_names or {}
        self.class_names_json = json.dumps(self.class_names)
        if not {self.class_names.get(name, name) for name in theirs} & set(ours):
            raise InputError(f"The runs have no class in common: one has {theirs[0]!r}, the other {ours[0]!r}.")

    @property
    def are_separate_windows(self) -> bool:
        series = {run.series_id for run in self.both}
        starts = {run.window_start for run in self.both}
        return len(series) == 1 and None not in series and len(starts) == len(self.both)

    def has_several_students(self, explainer: str) -> bool:
        return explainer == LEARNED and len({run.student for run in self.both}) > 1

    def doubts(self) -> Iterator[str]:
        names = self.class_names
        if self._unlike_count:
            yield f"Left out {counted(self._unlike_count, 'run')} of the baseline that another release scored."
        if self._redacted_otherwise_count:
            yield f"Left out {counted(self._redacted_otherwise_count, 'run')} of the baseline with another --redact."
        if self._other_foil_count:
            yield f"Left out {counted(self._other_foil_count, 'run')} of the baseline with another --foil."
        if lone := sorted({names.get(name, name) for name in _classes(self.baseline)} ^ set(_classes(self.run))):
            more = f" and {len(lone) - 1:,} more" if len(lone) > 1 else ""
            yield f"Only one side has the class {lone[0]!r}{more}."
        if len({(run.targets or "").lower() for run in self.both}) > 1:
            yield "The runs differ in --target, which by itself changes the documents that a class's words come from."
        baseline, run = ({(each.model, each.window_start) for each in side} for side in (self.baseline, self.run))
        if all({each[part] for each in baseline} != {each[part] for each in run} for part in (0, 1)):
            yield "The sides differ in both model and windows, so a change may be the model's or the texts'."


def common_explainers(sides: Sides, tallies: Tallies, asked: Sequence[str]) -> tuple[list[str], list[str]]:
    """The explainers to compare, and notes on those that are left out."""
    holders = {each: held for each, ids in tallies.holders.items() if (held := ids & set(sides.run_ids))}
    # A window in which nothing was explained has no words by any explainer, and must not rule them all out.
    worded = set().union(*holders.values())
    if not all(worded & {run.run_id for run in side} for side in (sides.baseline, sides.run)):
        if asked:
            raise InputError("--explainer cannot be used, since a side has no scored words.")
        return [], ["A side has no scored words, so only the predictions are compared."]
    releases = {repr((run.rules, run.explainer_versions)): run for run in sides.both}.values()  # one run of each
    if not all(one.splits_words_like(other) for one, other in combinations(releases, 2)):
        return [], ["The runs split their texts into words by different rules, so only the predictions are compared."]
    if len(set(sides.redactors.values())) > 1:
        return [], ["The runs differ in --redact, which changes their words, so only the predictions are compared."]
    if not sides.has_one_foil:
        return [], [
            "The runs differ in --foil, which changes what a score means, so only the predictions are compared."
        ]
    common = [explainer for explainer, run_ids in holders.items() if run_ids == worded]
    if sides.are_separate_windows and not asked:  # a series goes on when an explainer or its chosen layer changes
        changed = {name for one, other in combinations(releases, 2) for name in one.changed_explainers(other)}
        common = [explainer for explainer in common if explainer.partition(":")[0] not in changed]
        if not common and (changed or len({explainer.partition(":")[0] for explainer in holders}) == 1):
            return [], ["The explainer has changed between the windows, so only the predictions are compared."]
    if not (common or asked) and LEARNED in holders:  # a default, which a corpus gets by its size alone
        return [], [f"Only some of the runs have {LEARNED}, so only the predictions are compared."]
    if not common:
        raise InputError(
            f"No explainer is in all the runs; they have {', '.join(holders)}. Audit again with the same --explainer."
        )
    for name in asked:
        if not any(_is_called(explainer, name) for explainer in common):
            raise InputError(f"The runs do not all have the explainer {name!r}. {choices(name, common)}")
    chosen = [each for each in common if not asked or any(_is_called(each, name) for name in asked)]
    for explainer in chosen:
        _check_versions(explainer, [run for run in sides.both if run.run_id in worded])
    left_out = [] if asked else [each for each in holders if each not in common]
    notes = [f"Left out, as not all the runs have it: {explainer}." for explainer in left_out]
    if wordless := [run_id for run_id in sides.run_ids if run_id not in worded]:
        notes.append(f"No words are scored in {counted(len(wordless), 'run')}, such as {wordless[0]}.")
    return chosen, notes


def _has_same_foil(baseline: StoredRun, run: StoredRun, class_names: Mapping[str, str]) -> bool:
    theirs = baseline.foil or ""
    return class_names.get(theirs, theirs).lower() == (run.foil or "").lower()


def _is_called(explainer: str, name: str) -> bool:
    return name in (explainer, explainer.partition(":")[0])


def _check_versions(explainer: str, runs: list[StoredRun]) -> None:
    examples = {(run.explainer_versions or {}).get(explainer, "unknown"): run.run_id for run in runs}
    if len(examples) > 1:
        found = " and ".join(f"version {version} in {run_id}" for version, run_id in examples.items())
        raise InputError(
            f"The scores of {explainer} cannot be compared: it has {found}."
            " Audit the older runs again, or choose another --explainer."
        )


def _classes(runs: list[StoredRun]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.classes))
