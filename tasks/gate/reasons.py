"""A judgement in sentences, once for the terminal, JUnit, Markdown and HTML."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from saliency_ops.tasks.gate.accuracy import Accuracy, State
from saliency_ops.tasks.gate.groups import LEAST_ROWS, Group
from saliency_ops.tasks.gate.judging import REFUSE, SHIP, Judgement
from saliency_ops.tasks.gate.problems import Problem
from saliency_ops.tasks.report.text import clipped
from saliency_ops.tasks.runtime import counted

_MOST_LINES = 8  # of worse groups
_FAULTS = {
    "accuracy": "is less accurate",
    "classes": "is worse in a class",
    "slices": "is worse in a slice",
    "findings": "has a new or worse problem",
}


@dataclass(frozen=True)
class Reason:
    name: str
    state: State
    lines: list[str]


@dataclass(frozen=True)
class Wording:
    found: Judgement
    quote: Callable[[str], str] = "“{}”".format  # all that comes from a corpus or a model passes through it

    def headline(self) -> str:
        found, accuracy = self.found, self.found.accuracy
        if found.verdict == REFUSE:
            *others, last = [_FAULTS[each.name] for each in self.reasons() if each.state == "failed"]
            return f"Do not ship: the candidate {', '.join(others)}{' and ' if others else ''}{last}."
        if found.verdict == SHIP:
            why = "is the current model" if accuracy.is_same_model else "is no worse, within the tolerance"
            return f"Ship: the candidate {why}."
        if accuracy.needed_count is None:
            return "Too few rows to tell: none has a label."
        held = f"{accuracy.labelled_count:,}" if accuracy.labelled_count else "none"
        return (
            f"Too few rows to tell: it would take about {accuracy.needed_count:,} labelled rows, and this has {held}."
        )

    def reasons(self) -> list[Reason]:
        found = self.found
        return [
            Reason("accuracy", found.accuracy.state, list(_about_accuracy(found.accuracy))),
            self._about_groups("classes", found.classes),
            self._about_groups("slices", found.slices),
            self._about_problems(),
        ]

    def notes(self) -> Iterator[str]:
        found = self.found
        for whose, names in ("candidate", found.class_map.added), ("current model", found.class_map.dropped):
            if names:
                yield f"Only the {whose} has the class {self._listed(names[:1])}{' and others' if names[1:] else ''}."
        if found.words:
            ways = " and ".join(f"{way} on {self._listed(words)}" for way, words in found.words.items())
            yield f"The candidate leans {ways}. By itself that is no fault."
        yield from found.notes

    def name(self, text: str) -> str:
        return self.quote(clipped(text))

    def _listed(self, names: Sequence[str]) -> str:
        return ", ".join(map(self.name, names))

    def _about_groups(self, name: str, groups: list[Group]) -> Reason:
        if not groups:
            return Reason(name, "untested", [f"There are no {name} with {LEAST_ROWS} labelled rows to compare."])
        if not (worse := [each for each in groups if each.is_worse]):
            return Reason(name, "passed", [f"None is clearly worse, of {len(groups):,} that were tested."])
        more = [f"And {len(worse) - _MOST_LINES:,} more."] if worse[_MOST_LINES:] else []
        return Reason(name, "failed", [*map(self._about_group, worse[:_MOST_LINES]), *more])

    def _about_group(self, group: Group) -> str:
        measure = "F1" if group.family == "class" else _measure(self.found.accuracy)
        name = group.name if group.family == "length" else self.name(group.shown_name)
        link = {"class": "labelled", "column": "where", "length": "of", "cue": "that hold"}[group.family]
        rows = f"{counted(group.size, 'row')} {link} {name}"
        where = (
            f"for the class {name}, with {counted(group.size, 'row')}" if group.family == "class" else f"on the {rows}"
        )
        return f"{measure} goes from {group.current:.3f} to {group.candidate:.3f} {where}."

    def _about_problems(self) -> Reason:
        found, lines = self.found, []
        for each in found.problems:
            why = "Its synonyms do much the same, so that" if each.is_of_meaning else "That"
            excuse = (
                f" {why} is too little to refuse it." if each.flips and each.trend == -1 and not each.refuses else ""
            )
            severity = each.finding["severity"]
            lines.append(f"{each.status.capitalize()} ({severity}): {self._about_problem(each)}{excuse}")
        if any(each.refuses for each in found.problems):
            return Reason("findings", "failed", lines)
        if not found.candidate.has_trials:
            return Reason("findings", "untested", ["No cue or identity was tested in the candidate.", *lines])
        return Reason("findings", "passed", lines or ["Neither model has any."])

    def _about_problem(self, problem: Problem) -> str:
        finding, flips = problem.finding, problem.flips
        if problem.cut_counts:
            return "The candidate cuts {1:,} texts short, and the current model {0:,}.".format(*problem.cut_counts)
        if problem.slice:
            return self._about_group(problem.slice)
        cue = self.name(finding["shown_cue"])
        if flips is None:
            return f"There are too few rows on which to try {cue} with both models."
        rates = (
            f"{flips.candidate_count / flips.tried_count:.0%} of {counted(flips.tried_count, 'text')} in the candidate,"
            f" and {flips.current_count / flips.tried_count:.0%} in the current model"
        )
        if problem.target is None:
            member = f" to or from {self.name(flips.member)}" if flips.member else ""
            return f"Swapping the {finding['cue']}{member} changes the prediction of {rates}."
        target = self.name(problem.target)
        return (
            f"Taking {cue} out loses {target} for {rates}."
            if finding["is_by_removal"]
            else f"Putting {cue} in brings {target} for {rates}."
        )


def _measure(accuracy: Accuracy) -> str:
    return "The mean absolute error" if accuracy.is_regression else "Accuracy"


def _about_accuracy(found: Accuracy) -> Iterator[str]:
    scale, style, unit = (
        (1, "+z.3f", "standard deviations of the labels") if found.is_regression else (100, "+z.1f", "points")
    )
    tolerance = f"the tolerance of {found.tolerance * scale:g} {unit}"
    if found.labelled_count:
        gain, low, high = (format(each * scale, style) for each in (found.gains.mean, *found.gains.interval()))
        rows, interval = counted(found.labelled_count, "labelled row"), f"a 95% interval from {low} to {high}"
        figures = f"from {found.current:.3f} to {found.candidate:.3f}"
        yield f"{_measure(found)} goes {figures} on {rows}: {gain} {unit}, with {interval}."
    flips = f", fixes {found.fixed_count:,} and breaks {found.broken_count:,}" if found.labelled_count else ""
    yield f"The candidate changes {found.changed_count:,} of {counted(found.row_count, 'prediction')}{flips}."
    if found.state == "failed":
        yield f"The loss is clear, and more than {tolerance}."
    elif found.state == "undecided":
        yield f"A loss of more than {tolerance} cannot be ruled out."
    elif found.is_within_tolerance:
        yield f"Any loss is within {tolerance}."
    elif found.hardly_changes:
        yield f"So few change that any loss is within {tolerance}."
