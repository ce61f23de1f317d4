"""One group of documents, each with the nominated words that it is to lose or to gain."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow.compute as pc

from saliency_ops.engine.variants import Variant
from saliency_ops.games import finite_outputs
from saliency_ops.interventions import with_phrases, without_words
from saliency_ops.models.model import Model
from saliency_ops.tasks.actor.items import examples_of, read_items
from saliency_ops.tasks.actor.rows import Row, write_rows
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.shortcuts import Trials

_REMOVAL = "removal"


def intervene(model: Model, run: Run, trials: Trials, group: int) -> None:
    problem = model.problem
    planned = run.store.read_table(trials.cues, where=pc.field("action").is_valid()).to_pylist()
    phrases = _usual_phrases([each for each in planned if each["action"] == _REMOVAL])
    own = [each for each in planned if each["group_index"] == group and each["cue"] in phrases]
    examples = examples_of(read_items(problem, run, sorted({each["row_index"] for each in own}))) if own else {}
    words = {row: problem.inputs.words(example) for row, example in examples.items()}

    def changed(trial: Row) -> Variant:
        row = trial["row_index"]
        if trial["action"] == _REMOVAL:
            return without_words(examples[row], words[row], trial["words"])
        texts = with_phrases(examples[row], words[row], phrases[trial["cue"]], f"{run.seed}:{row}")
        return Variant(problem.encode([texts])[0])

    own = [each for each in own if each["row_index"] in examples]  # some may have been forgotten, or be left out
    variants, found = list(map(changed, own)), []
    for trial, variant, outputs in zip(own, variants, finite_outputs(model, variants), strict=True):
        if np.isfinite(outputs).all():
            is_target = any(each.name == trial["target"] for each in problem.head.predictions(variant.example, outputs))
            found.append(trial | {"is_flipped": is_target != (trial["action"] == _REMOVAL)})
    write_rows(run, trials.group(group), "interventions", found)


def _usual_phrases(removals: list[Row]) -> dict[int, list[tuple[int, str]]]:
    """Each cue as its documents most often have it: its case, its order, and which text of a pair."""
    forms = defaultdict[int, Counter[tuple[tuple[int, str], ...]]](Counter)
    for each in removals:
        forms[each["cue"]][tuple(zip(each["segments"], each["phrases"], strict=True))] += 1
    return {cue: list(counts.most_common(1)[0][0]) for cue, counts in forms.items()}
