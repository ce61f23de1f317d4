"""A worker's part in the search for shortcuts: from the planned rows to the library's trials, and back to rows."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.judge import Judge
from saliency_ops.evaluation.cue_evidence import HostEvidence, evidence_of
from saliency_ops.evaluation.cue_trials import HOST_COUNTS, Cue, Trials
from saliency_ops.evaluation.interventions import Document
from saliency_ops.evaluation.links import Probe
from saliency_ops.problems.cues import Phrase, pattern_of
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.words import distinct_words
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.store import Row

_NEUTRAL_WORDS = 200
# All jobs of a run have the same lessons, so a worker keeps the last ones with their vectors.
_embedded = WeakKeyDictionary[Judge, tuple[list[str], tuple[Floats, Floats]]]()


class CueJob:
    def __init__(
        self, worker: Worker, run: Run, rows: Sequence[int], planned: list[Row], budget_per_cue: float
    ) -> None:
        inputs = worker.model.problem.inputs
        assert isinstance(inputs, Texts)
        self._worker, self._run, self._planned, self._budget_per_cue = worker, run, planned, budget_per_cue
        # Some of the planned documents may have been forgotten since, or be left out.
        self._documents = {
            row: Document.of(row, item.example, inputs, item.cover.texts if item.cover else ())
            for row, item in worker.read(run, rows).items()
            if item.example
        }
        self._redactor = run.settings.redactor()
        self._lessons = self._with_action("lesson", planned)
        self.tables: dict[str, list[Row]] = {"interventions": [], "evidence": []}

    def try_class(self, target: str) -> None:
        own, by_cue = [each for each in self._planned if each["target"] == target], defaultdict[int, list[Row]](list)
        for each in own:
            if each["words"]:
                by_cue[each["cue"]].append(each)
        cues = {number: cue for number, rows in by_cue.items() if (cue := self._cue(rows)).forms}
        if not cues or not self._neutral_words:
            return
        self._link(target, list(cues.values()))
        judge, hosts = self._worker.judge, self._with_action("host", own)
        budget, seed = self._budget_per_cue * len(by_cue), f"{self._run.settings.seed}:{target}"
        trials = Trials(self._worker.model, target, hosts, self._neutral_words, judge, budget, seed)
        trials.run(list(cues.values()))
        for number, cue in cues.items():
            for action, results in ("insertion", cue.insertions), ("removal", cue.removals):
                for document, result in results.items():
                    flipped = {"action": action, "is_flipped": result.is_target == (action == "insertion")}
                    self.tables["interventions"].append({"cue": number, "row_index": document.row} | flipped)
            evidence, by_host = evidence_of(cue, trials)
            if evidence.form == "markup" and self._redactor.placeholder.search(cue.words[0]):
                evidence = replace(evidence, form="placeholder")
            rows = [vars(evidence) | {"row_index": each["row_index"]} for each in by_cue[number]]
            rows += [_host_row(each, by_host.get(each)) for each in hosts if cue.can_go_into(each)]
            self.tables["evidence"] += [each | {"cue": number} for each in rows]

    def _with_action(self, action: str, rows: list[Row]) -> list[Document]:
        wanted = (each["row_index"] for each in rows if each["action"] == action)
        return [self._documents[row] for row in wanted if row in self._documents]

    def _cue(self, rows: list[Row]) -> Cue:
        words = rows[0]["words"]
        held = {each: phrases for each in self._with_action("holder", rows) if (phrases := each.phrases(words))}
        predicted = {each["row_index"] for each in rows if each["is_predicted"]}
        forms, typed = list(held.values()), next((each["phrases"] for each in rows if each["phrases"]), None)
        if not forms and typed and not pattern_of(words[0]):  # a suspect that no document holds goes anywhere
            generator = random.Random(self._run.settings.seed)
            spelled = ([self._redactor.made_up(each, generator) for each in typed] for _ in range(HOST_COUNTS[-1]))
            forms = [[Phrase(str(each), generator.random()) for each in parts] for parts in spelled if all(parts)]
        return Cue(words, [each for each in held if each.row in predicted], forms)

    def _link(self, target: str, cues: list[Cue]) -> None:
        if (judge := self._worker.judge) is None:
            return
        lessons, words = self._vectors(judge)
        is_target = np.array([target in self._predicted[each.row] for each in self._lessons])
        if not (probe := Probe(lessons, is_target, words)).understands():
            return
        spellings = [Counter(" ".join(each.typed for each in form) for form in cue.forms) for cue in cues]
        for cue, vector in zip(cues, judge.embed([each.most_common(1)[0][0] for each in spellings]), strict=True):
            cue.link = probe.link(vector, np.array([all(map(each.spans, cue.words)) for each in self._lessons]))

    @cached_property
    def _predicted(self) -> dict[int, list[str]]:
        stored = self._run.read(None, sorted(each.row for each in self._lessons), ["predicted_classes"])
        return defaultdict(list, {each["row_index"]: each["predicted_classes"] for each in stored})

    @cached_property
    def _neutral_words(self) -> list[str]:
        words = {word for each in self._lessons for text in each.texts for word in distinct_words(text)}
        choices = sorted([word for word in words if word.isalnum()] or words)
        return random.Random(self._run.settings.seed).sample(choices, min(_NEUTRAL_WORDS, len(choices)))

    def _vectors(self, judge: Judge) -> tuple[Floats, Floats]:
        """Of the lessons, and of the neutral words."""
        texts, words = [" ".join(each.texts) for each in self._lessons], self._neutral_words
        if judge not in _embedded or _embedded[judge][0] != texts + words:
            _embedded[judge] = texts + words, (judge.embed(texts), judge.embed(words))
        return _embedded[judge][1]


def _host_row(host: Document, found: HostEvidence | None) -> Row:
    """Each value lies in the column that the view `_cue_evidence` makes of it. A host that was not tried has none."""
    if found is None:
        return {"row_index": host.row}
    return {
        "row_index": host.row,
        "effect": found.rise,
        "effect_z": found.lead,
        "neutral_flip_rate": float(found.neutral_flips),
        "clear_flip_rate": None if found.flips_if_clear is None else float(found.flips_if_clear),
        "stand_in_effect": found.stand_in_rise,
    }
