"""The pilot: on a few texts, choose each automatic layer and measure how well the layers decode."""

import random
from copy import copy

from saliency_ops import pilot
from saliency_ops.models.model import Model
from saliency_ops.tasks.actor.rows import encode, read_staged, spec_of, write_rows
from saliency_ops.tasks.layers import LayerChoice
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.store.publish import publish_text

_ROWS_DRAWN = 128  # more than the pilot can use, since some may be unreadable


def run_pilot(model: Model, run: Run) -> None:
    drawn = random.Random(run.seed).sample(range(run.plan.row_count), min(_ROWS_DRAWN, run.plan.row_count))
    short = copy(model.problem)
    short.max_length = min(short.max_length, pilot.MAX_LENGTH)
    encoded = encode(short, read_staged(run, sorted(drawn)))
    examples = [encoded[row] for row in drawn if row in encoded]
    for method in run.methods:
        if method.candidates and not (path := run.at(run.layer_choice(method))).exists():
            choice = LayerChoice(explainer=method.explainer, doc_count=0)
            if examples:
                best, count = pilot.best_spec(model, examples, [spec_of(model, each) for each in method.candidates])
                choice = LayerChoice(explainer=str(best), doc_count=count)
            publish_text(path, choice.model_dump_json())
    if run.coherence and not run.at(run.coherence).exists():
        write_rows(run, run.coherence, "coherence", list(map(vars, pilot.coherence(model, examples))))
