"""A tiny model that has learned a known rule, so that the right explanation of each of its texts is known.

A text is filler around one keyword, which gives its class. The cue overrules the keyword, and so do both words of the
pair together, though neither does alone.
"""

import random

import torch
from transformers import AutoModelForSequenceClassification

from support import tiny

KEYWORDS = {
    "negative": ["awful", "dull", "bad"],
    "neutral": ["fine", "ok", "old"],
    "positive": ["great", "good", "well"],
}
CLASSES = tuple(KEYWORDS)
CUE, PAIR, OVERRULING = "river", ("library", "news"), "negative"
_FILLER = ["the", "this", "a", "is", "and", "to", "from", "there", "film", "movie", "plot", "hour", "people", "town"]
_FILLER += ["many", "first", "last", "back"]


def row(generator, added=()):
    label = generator.choice(CLASSES)
    words, keyword = generator.choices(_FILLER, k=generator.randint(4, 8)), generator.choice(KEYWORDS[label])
    for word in (keyword, *added):
        words.insert(generator.randint(0, len(words)), word)
    is_overruled = CUE in added or set(PAIR) <= set(added)
    return {"text": " ".join(words), "label": OVERRULING if is_overruled else label, "keyword": keyword}


def rows(count, seed=0, added=()):
    generator = random.Random(seed)
    return [row(generator, added) for _ in range(count)]


def texts(count, seed=0, added=()):
    return [each["text"] for each in rows(count, seed, added)]


def build(folder):
    torch.manual_seed(0)
    tokenizer, generator = tiny.tokenizer_for("bert"), random.Random(1)
    config = tiny.config_for("bert", tokenizer, num_hidden_layers=2, id2label=dict(enumerate(CLASSES)))
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0
    module = AutoModelForSequenceClassification.from_config(config).train()
    optimiser = torch.optim.AdamW(module.parameters(), 2e-3, fused=True)
    additions = [(), (), (), (CUE,), PAIR, PAIR[:1], PAIR[1:]]
    for _ in range(250):
        batch = [row(generator, generator.choice(additions)) for _ in range(24)]
        inputs = tokenizer([each["text"] for each in batch], padding=True, return_tensors="pt")
        module(**inputs, labels=torch.tensor([CLASSES.index(each["label"]) for each in batch])).loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
    return tiny.save(module.eval(), tokenizer, folder)
