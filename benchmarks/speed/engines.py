"""The tuned engine beside the general one on SST-2's sentences, with how far apart their results are.

The texts are neighbours in length from the middle of the corpus, so the general engine pads as little as in an audit.
ModernBERT-base gets a random head. DeBERTa-v3-base has its real shape and random weights, which cost what trained
ones do.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed.workloads import MODELS, Subject, corpus
from saliency_ops import Explainer
from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Entry, play
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.models.locating import locate
from saliency_ops.problems.base import Example

ENGINES = ("general", "tuned")
_MOST_APART = 2e-3  # in fp32, as in the tests
DEBERTA_V3_BASE = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "relative_attention": True,
    "position_buckets": 256,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
}


def subject_of(name: str) -> Subject:
    torch.manual_seed(0)
    if name != "deberta-v3":
        return Subject.load(name)
    tokenizer = AutoTokenizer.from_pretrained(locate(MODELS["modernbert"]).folder)
    sizes = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    config = AutoConfig.for_model("deberta-v2", **DEBERTA_V3_BASE, **sizes)
    return Subject(name, AutoModelForSequenceClassification.from_config(config).eval(), tokenizer)


def predictions(model: Model, examples: Sequence[Example]) -> Sequence[Floats]:
    return model.engine.outputs(list(map(Variant, examples)))


def gates(model: Model, examples: Sequence[Example]) -> Sequence[Floats]:
    (spec,) = specs = parse_spec("gates", model.engine.layer_count)
    return [each.scores[spec] for each in explain(model, examples, specs)]


def games(model: Model, examples: Sequence[Example]) -> Sequence[Floats]:
    """With the same random order on both engines."""
    (spec,) = specs = parse_spec("random", model.engine.layer_count)
    results = zip(examples, explain(model, examples, specs), strict=True)
    entries = [Entry(example, each.outputs, each.target, each.scores[spec]) for example, each in results]
    return [np.array([step.probability for step in steps], np.float32) for steps in play(model, entries)]


def compare(models: dict[str, Model], work: Callable[..., Sequence[Floats]], texts: list[str], rounds: int) -> str:
    examples, found = models["tuned"].problem.encode(texts), dict[str, Any]()

    def run(engine: str) -> None:
        found[engine] = np.concatenate(work(models[engine], examples))

    seconds = race({engine: partial(run, engine) for engine in ENGINES}, rounds)
    apart = np.abs(found["tuned"] - found["general"]).max() / np.abs(found["general"]).max()
    if models["tuned"].precision == "fp32" and not apart < _MOST_APART:
        raise SystemExit(f"The engines' {work.__name__} differ by {apart:.0e} of the largest.")
    return (
        f"{work.__name__}, {len(texts)} texts of {np.mean(list(map(len, examples))):.0f} tokens:"
        f" {seconds['general'] / seconds['tuned']}; results differ by {apart:.0e} of the largest"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="modernbert", help=f"deberta-v3, {', '.join(MODELS)}, or a name")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--rounds", type=int, default=3)
    for name, count in ("predictions", 40), ("gates", 4), ("games", 2):
        parser.add_argument(f"--{name}", type=int, default=count, help="how many texts, or 0")
    options = parser.parse_args()
    print(machine())
    subject = subject_of(options.model)
    given = {"precision": options.precision, "tokenizer": subject.tokenizer}
    with warnings.catch_warnings(action="ignore"):
        models = {engine: Explainer(subject.module, ["gates"], engine=engine, **given)._model for engine in ENGINES}
    texts = [text for _, text in sorted(zip(subject.lengths(corpus("sst2")), corpus("sst2"), strict=True))]
    for work in predictions, gates, games:
        if count := getattr(options, work.__name__):
            middle = texts[max(0, (len(texts) - count) // 2) :][:count]
            print(f"{subject.name}, {options.precision}, {compare(models, work, middle, options.rounds)}", flush=True)


if __name__ == "__main__":
    main()
