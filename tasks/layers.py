"""layer=auto: the pilot's choices are frozen, so that an audit's results stay comparable."""

import random
from dataclasses import replace

from pydantic import BaseModel

from saliency_ops.tasks.checked import Method
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.terminal import counted

_ROWS_DRAWN = 128  # more than the pilot can use, since some may be unreadable


class LayerChoice(BaseModel):
    explainer: str
    doc_count: int


def pilot_rows(run: Run) -> list[int]:
    return random.Random(run.seed).sample(range(run.plan.row_count), min(_ROWS_DRAWN, run.plan.row_count))


def needs_pilot(run: Run) -> bool:
    paths = [run.layer_choice(method) for method in run.methods if method.candidates]
    return not all(run.store.has(path) for path in [*paths, *filter(None, [run.coherence])])


def with_chosen_layers(run: Run) -> tuple[Run, list[str]]:
    """The run with its explainers settled, and notices."""
    methods, notices = dict[str, Method](), []
    for method in run.methods:
        if method.candidates:
            choice = run.store.read_record(run.layer_choice(method), LayerChoice)
            method = method.model_copy(update={"explainer": choice.explainer, "candidates": []})
            scope = "the series' first run" if run.series else "the corpus"
            pilot = f"a pilot game on {counted(choice.doc_count, 'text')} of {scope}"
            notices.append(f"Using {choice.explainer}, chosen by {pilot}.")
        methods[method.explainer] = method
    return replace(run, methods=list(methods.values())), list(dict.fromkeys(notices))
