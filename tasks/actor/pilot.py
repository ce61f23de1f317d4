"""The pilot: on a few texts, choose each automatic layer and measure how well the layers decode."""

from dataclasses import replace

from saliency_ops import pilot
from saliency_ops.models.model import Model
from saliency_ops.problems.texts import Texts
from saliency_ops.tasks.actor.items import examples_of, read_items
from saliency_ops.tasks.actor.rows import spec_of, write_rows
from saliency_ops.tasks.layers import LayerChoice, pilot_rows
from saliency_ops.tasks.plan import Run


def run_pilot(model: Model, run: Run) -> None:
    drawn = pilot_rows(run)
    problem, inputs = model.problem, model.problem.inputs
    if isinstance(inputs, Texts):
        short = replace(inputs, max_length=min(inputs.max_length, pilot.MAX_LENGTH), in_windows=False)
        problem = replace(problem, inputs=short)
    encoded = examples_of(read_items(problem, run, sorted(drawn)))
    examples = [encoded[row] for row in drawn if row in encoded]
    for method in run.methods:
        if method.candidates and not run.store.has(path := run.layer_choice(method)):
            choice = LayerChoice(explainer=method.explainer, doc_count=0)
            if examples:
                best, count = pilot.best_spec(model, examples, [spec_of(model, each) for each in method.candidates])
                choice = LayerChoice(explainer=str(best), doc_count=count)
            run.store.publish_record(path, choice)
    if run.coherence and not run.store.has(run.coherence):
        write_rows(run, run.coherence, "coherence", list(map(vars, pilot.coherence(model, examples))))
