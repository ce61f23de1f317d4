"""Short ways to get the library's objects, and the texts that its tests share."""

import numpy as np
import pytest
import torch

from saliency_ops.engine.decoder import find_decoder
from saliency_ops.engine.model import prepare
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.locating import locate
from support import tiny

ENGINES = ("general", "tuned")
TEXTS = (
    "fine",
    "The ending was so disappointing that people around me groaned.",
    "a good plot, a good film, and a bad hour",  # repeated tokens
    "Fresh bread, generous portions, and a bill that made us smile.",
    "unbelievably dull!",
)
# Every explainer that needs no decoder, and each option that takes another way through an engine.
ON_ANY_ENGINE = (
    *("gradcam", "gates:passes=2", "random", "grad-x-activation", "simple", "gradient", "deeplift-shap"),
    *("smooth:samples=2", "integrated:samples=4", "integrated-gradients:samples=3", "gradient-shap:samples=2"),
    *("occlusion", "occlusion:removal=hide", "leave-one-out", "shapley:samples=2", "lime:samples=8"),
    *("cat", "attcat", "attcat:specials=masked", "raw-attention", "rollout", "grads", "att-grads"),
    *("gradsam", "gradsam:axis=query,variant=att-grad-r", "generic-attention", "attention-gradcam"),
)
ON_THE_TUNED_ENGINE = (
    *("transformer-attribution", "transformer-attribution:variant=no-gradient", "partial-lrp"),
    *("full-lrp", "full-lrp:rules=joint", "attnlrp", "libra", "libra:biases=true"),
)
LONG_TEXT = " ".join(tiny.reviews()[:18])  # about 300 tokens

# For a test of logic that is the same on every family. RoBERTa has the most quirks: its positions, and byte-level BPE.
one_family = pytest.mark.parametrize("family", ["roberta"])


def load(name, engine="auto", precision="fp32", device="cpu", decodes=False, **chosen):
    model = prepare(load_checkpoint(locate(str(name))), precision, Choices(**chosen), engine, torch.device(device))
    if decodes:
        model.decoder = find_decoder(model.checkpoint, model.engine, None, allow_pickle=False)
    return model


def scores(model, texts, specs, target=None, seed=0):
    """For each text, {canonical spec: scores}."""
    parsed = parse_specs(specs, model.engine.layer_count)
    targets = None if target is None else [model.problem.head.target(target)] * len(texts)
    results = explain(model, model.problem.encode(texts), parsed, targets, seed)
    return [{str(spec): values for spec, values in result.scores.items()} for result in results]


def every_spec(model):
    """Those that the model's engine serves."""
    decoded = ("decoded-gradcam", "decoded-simple") if model.decoder else ()
    return [*decoded, *ON_ANY_ENGINE, *(ON_THE_TUNED_ENGINE if model.engine.name == "tuned" else ())]


def marked(count, *positions):
    return np.isin(np.arange(count), positions)


def cosine(ours, theirs):
    ours, theirs = np.concatenate(ours).astype(float), np.concatenate(theirs).astype(float)
    return float(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs))
