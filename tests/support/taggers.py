"""Tiny random token classifiers, and what the transformers pipeline makes of them."""

import warnings

import torch
from transformers import AutoModelForTokenClassification, pipeline

from support import tiny

TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")


@torch.no_grad()
def build(folder, family="bert", tokenizer=None, tags=TAGS, **changes):
    """It leaves most words of the reviews outside, and gives every tag to some."""
    tokenizer = tokenizer or tiny.tokenizer_for(family)
    labels = {"id2label": dict(enumerate(tags)), "label2id": {tag: index for index, tag in enumerate(tags)}}
    config = tiny.config_for(family, tokenizer, **labels, **changes)
    module = tiny.randomise(AutoModelForTokenClassification.from_config(config))
    inputs = tokenizer(list(tiny.reviews()[:40]), padding=True, return_tensors="pt")
    logits = module(inputs["input_ids"], inputs["attention_mask"]).logits[inputs["attention_mask"].bool()]
    module.classifier.weight.mul_((scale := 1.5 / logits.std(0))[:, None])
    module.classifier.bias.sub_(logits.mean(0)).mul_(scale)
    module.classifier.bias[0] += 2.5
    return tiny.save(module, tokenizer, folder)


def by_pipeline(folder, texts):
    """For each text, its entities as (class, start, end, probability)."""
    with warnings.catch_warnings(action="ignore"):  # that a tokenizer marks no endings of words
        found = pipeline("token-classification", str(folder), aggregation_strategy="first")(list(texts))
    return [[(each["entity_group"], each["start"], each["end"], float(each["score"])) for each in own] for own in found]
