"""Tiny random models with real tokenizers, built with no download.

Their weights are large enough that attention is uneven, and no bias or norm is at its neutral value, so an engine
that drops one gives other numbers.
"""

import json
import re
import string
from copy import deepcopy
from functools import cache
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import nn
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    BertTokenizer,
    DistilBertTokenizer,
    RobertaTokenizer,
    XLMRobertaTokenizer,
)

FAMILIES = ("bert", "roberta", "distilbert")
CLASSES = ("negative", "positive")
BLOCKS = 4
FEATURES = 48
REVIEWS = Path(__file__).parents[2] / "examples" / "reviews.jsonl"

_MORE_ENGLISH = [
    "The old library by the river opens early, and many people from the town come there to read the news.",
    "The plot drags at first, but the last hour is well worth the wait! Fine. I would not go back there.",
    "This is a good test: ok, fine, bad, awful, great, dull, foo, bar, old, hi, film, movie, unbelievably.",
]
_LONGEST_PIECE = 8
_LM_TRANSFORMS = {
    "bert": "cls.predictions.transform.dense",
    "roberta": "lm_head.dense",
    "distilbert": "vocab_transform",
    "xlm-roberta": "lm_head.dense",
    "camembert": "lm_head.dense",
    "mpnet": "lm_head.dense",
    "deberta-v2": "cls.predictions.transform.dense",
    "modernbert": "head.dense",
    "albert": "predictions.dense",
}


@cache
def reviews():
    return tuple(json.loads(line)["text"] for line in REVIEWS.read_text(encoding="utf-8").splitlines())


def _english():
    return [*reviews(), *_MORE_ENGLISH]


def _pieces():
    """The starts and the endings of words. A long word has no token of its own, as in a real vocabulary."""
    words = {word for text in _english() for word in re.findall("[a-z]+", text.lower())}
    characters = {*string.ascii_lowercase, *string.digits}
    starts = {word if len(word) <= _LONGEST_PIECE else word[:5] for word in words}
    endings = {word[5:] for word in words if len(word) > _LONGEST_PIECE}
    return sorted(starts | characters | {*string.punctuation}), sorted(endings | characters)


def wordpiece_tokenizer(kind=BertTokenizer):
    starts, endings = _pieces()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *starts, *(f"##{ending}" for ending in endings)]
    return kind(vocab={token: index for index, token in enumerate(tokens)})


@cache
def _learnt_bpe():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=2200,  # more than the decoder takes in one chunk
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(_english(), trainer)
    return json.loads(backend.to_str())["model"]


def bpe_tokenizer():
    learnt = _learnt_bpe()
    return RobertaTokenizer(vocab=dict(learnt["vocab"]), merges=[tuple(pair) for pair in learnt["merges"]])


def sentencepiece_tokenizer(more_pieces=()):
    starts, endings = _pieces()
    characters = {"▁", *string.ascii_letters, *string.punctuation}
    pieces = sorted({*characters, *(f"▁{start}" for start in starts), *endings, *more_pieces})
    specials = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    return XLMRobertaTokenizer(vocab=specials + [(piece, -8.0) for piece in pieces])


def tokenizer_for(family):
    if family == "roberta":
        return bpe_tokenizer()
    return wordpiece_tokenizer(DistilBertTokenizer if family == "distilbert" else BertTokenizer)


def config_for(family, tokenizer, **changes):
    """Also serves other architectures that take BERT's settings, such as electra and deberta-v2."""
    if family == "distilbert":
        sizes = {"dim": FEATURES, "hidden_dim": 2 * FEATURES, "n_layers": BLOCKS, "n_heads": 4}
    else:
        sizes = {
            "hidden_size": FEATURES,
            "intermediate_size": 2 * FEATURES,
            "num_hidden_layers": BLOCKS,
            "num_attention_heads": 4,
        }
    settings = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "max_position_embeddings": 514 if family.endswith("roberta") else 512,
    }
    return AutoConfig.for_model(family, **sizes | settings | changes)


@torch.no_grad()
def randomise(module, seed=0):
    generator = torch.Generator().manual_seed(seed)
    for name, part in module.named_modules():
        for kind, weight in part.named_parameters(recurse=False):
            noise = torch.randn(weight.shape, generator=generator)
            if isinstance(part, nn.Embedding):
                is_word_table = name.endswith(("word_embeddings", "wte", "tok_embeddings", "embed_tokens", "shared"))
                weight.copy_(noise * (0.2 if is_word_table else 0.04))
            elif weight.dim() == 1:
                weight.copy_(0.1 * noise + (1 if kind == "weight" else 0))
            else:
                gain = 1.3 if name.endswith(("query", "key", "q_lin", "k_lin", "q_proj", "k_proj")) else 0.6
                weight.copy_(noise * gain / weight[0].numel() ** 0.5)
    return module.eval()


@torch.no_grad()
def masked_lm(family, tokenizer, seed=0, **changes):
    """A "pre-trained" base. Its head is near the identity, so a hidden state decodes to the token that it came from."""
    module = randomise(AutoModelForMaskedLM.from_config(config_for(family, tokenizer, **changes)), seed)
    back = torch.eye(module.config.hidden_size)
    if family == "albert":
        back = module.albert.encoder.embedding_hidden_mapping_in.weight.pinverse()
    module.get_submodule(_LM_TRANSFORMS[family]).weight.mul_(0.3).add_(back)
    return module


@torch.no_grad()
def classifier(family, tokenizer, base=None, classes=CLASSES, seed=0, **changes):
    """A classifier that predicts every class on some reviews. With `base`, it has that encoder, a little moved."""
    config = config_for(family, tokenizer, **changes) if base is None else deepcopy(base.config)
    config.id2label, config.label2id = dict(enumerate(classes)), {name: index for index, name in enumerate(classes)}
    module = randomise(AutoModelForSequenceClassification.from_config(config), seed + 1000)
    if base is not None:
        move_towards(module, base)
    _centre_logits(module, tokenizer)
    return module


@torch.no_grad()
def move_towards(module, base):
    ours = dict(module.base_model.named_parameters())
    for name, weight in base.base_model.named_parameters():
        ours[name].copy_(0.9 * weight + 0.1 * ours[name])


def _centre_logits(module, tokenizer):
    """A random head prefers one class whatever the text. Give each logit a mean of 0 and a spread of 1.5."""
    (head,) = (part for part in module.modules() if getattr(part, "out_features", 0) == module.config.num_labels)
    limit = min(64, module.config.max_position_embeddings - 2)
    inputs = tokenizer(list(reviews()), padding=True, truncation=True, max_length=limit, return_tensors="pt")
    logits = module(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"]).logits
    scale = 1.5 / logits.std(0).clamp_min(0.01)
    head.weight.mul_(scale[:, None])
    head.bias.sub_(logits.mean(0)).mul_(scale)


def save(module, tokenizer, folder, base=None):
    """Save a model as a Hub repository would hold it. `base` is named in its model card."""
    module.save_pretrained(folder)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder)
    if base is not None:
        (folder / "README.md").write_text(f"---\nbase_model: {json.dumps(str(base))}\n---\n\nA tiny random model.\n")
    return folder


def build(root, family="bert", classes=CLASSES, seed=0, **changes):
    """Save `root/base` and `root/classifier`, whose card names that base, and return the second."""
    tokenizer = tokenizer_for(family)
    base = masked_lm(family, tokenizer, seed, **changes)
    tuned = classifier(family, tokenizer, base, classes, seed)
    if family == "bert":  # as on the Hub, where the pooler is pre-trained and so is no part of an adapter
        base.bert.pooler = deepcopy(tuned.bert.pooler)
    return save(tuned, tokenizer, root / "classifier", save(base, tokenizer, root / "base"))
