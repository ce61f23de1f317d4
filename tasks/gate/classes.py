"""Which of the candidate's classes are which of the current model's, and the options that name them."""

from collections.abc import Sequence
from dataclasses import dataclass

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.heads import ONE_CLASS_A_ROW
from saliency_ops.basics.names import by_name, fold
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.labels import as_number, find_class
from saliency_ops.tasks.settings import NO_COLUMN, AuditSettings
from saliency_ops.tasks.settings.checking import CheckSettings


def candidate_settings(settings: CheckSettings) -> AuditSettings:
    """Options name the current model's classes, as its config file does. Logged answers are that model's too."""
    new_names = {fold(old): new for new, old in reversed(_split(settings.class_map)) if old}

    def renamed(name: str) -> str:
        return new_names.get(fold(name), name)

    thresholds = (each.rpartition("=") for each in settings.threshold)
    return settings.of_audit(
        served=NO_COLUMN,
        label_map=(),  # `ClassMap.for_candidate` gives it, once the labels are read
        target=[*map(renamed, settings.target)],
        foil=settings.foil and renamed(settings.foil),
        threshold=[renamed(name) + sign + number for name, sign, number in thresholds],
    )


@dataclass(frozen=True)
class ClassMap:
    current: list[str]
    names: dict[str, str]  # for each of the candidate's classes, in its order. A new class keeps its own name

    @classmethod
    def between(cls, current: Resolved, candidate: Resolved, entries: Sequence[str]) -> "ClassMap":
        if current.head != candidate.head and not {current.head, candidate.head} <= ONE_CLASS_A_ROW:
            raise InputError(
                f"The candidate's head is {candidate.head}, and the current model's {current.head}, so their answers"
                " cannot be compared. If a config is at fault, pass --head."
            )
        given = {}
        for new, old in _split(entries):
            own = find_class(new, candidate.classes, where := f"--class-map {new}={old}")
            given[own] = find_class(old, current.classes, where) if old else own
        names = {name: given.get(name) or by_name(name, current.classes) or name for name in candidate.classes}
        found = cls(current.classes, names)
        if found.dropped and (unmatched := [name for name in found.added if name not in given]):
            raise InputError(
                f"Only the candidate has the class {unmatched[0]!r}, and only the current model {found.dropped[0]!r}."
                " Match each pair with --class-map NEW=OLD, or declare a new class with --class-map NEW=."
            )
        if found.dropped == current.classes:
            raise InputError("The models have no class in common. Match them with --class-map NEW=OLD.")
        if current.head == ENTITIES and [*map(fold, sorted(names, key=fold))] != sorted(map(fold, current.classes)):
            raise InputError(
                "Token classifiers can be checked against each other only if their classes have the same names."
            )
        return found

    @property
    def added(self) -> list[str]:
        return [new for new, old in self.names.items() if old not in self.current]

    @property
    def dropped(self) -> list[str]:
        return [name for name in self.current if name not in self.names.values()]

    @property
    def new_names(self) -> dict[str, str]:
        """The candidate's name for each class of the current model. Of several, it is the first."""
        return {old: new for new, old in reversed(self.names.items()) if old in self.current}

    def for_current(self, settings: AuditSettings) -> AuditSettings:
        """Labels may use the candidate's names."""
        foreign = (new for new in self.names if by_name(new, self.current) is None and as_number(new) is None)
        entries = [f"{new}={self.names[new]}" for new in foreign if new not in self.added]
        return settings.model_copy(update={"label_map": (*entries, *settings.label_map)})

    def for_candidate(self, settings: AuditSettings, labels: Labels, given: Sequence[str]) -> AuditSettings:
        """A label means what it does to the current model. By itself, the candidate would take an index as its own."""
        if labels.form == "entities" or (
            [*map(fold, self.names)] == [*map(fold, self.current)] and [*self.names.values()] == self.current
        ):
            return settings.model_copy(update={"label_map": tuple(given)})
        entries = [f"{label}={self.new_names.get(name, '')}" for label, name in labels.classes.items()]
        return settings.model_copy(update={"label_map": (*entries, *(each for each in given if each.endswith("=")))})


def _split(entries: Sequence[str]) -> list[tuple[str, str]]:
    if wrong := [each for each in entries if "=" not in each]:
        raise InputError(f"Write --class-map as NEW=OLD, with the candidate's class first, not {wrong[0]!r}.")
    return [(new.strip(), old.strip()) for new, _, old in (each.rpartition("=") for each in entries)]
