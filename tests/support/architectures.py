"""A tiny random model of every architecture that the manual names, saved as a Hub repository would hold it."""

import numpy as np
import torch
from PIL import Image
from tokenizers.processors import TemplateProcessing
from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    DeiTForImageClassification,
    DeiTForImageClassificationWithTeacher,
    PreTrainedTokenizerFast,
    ViTForImageClassification,
)
from transformers.models.deit.image_processing_pil_deit import DeiTImageProcessorPil
from transformers.models.vit.image_processing_pil_vit import ViTImageProcessorPil

from support import tiny
from support.models import TEXTS

CLASSES = ("negative", "neutral", "positive")
PAIRS = [("who groaned?", TEXTS[1]), ("how was the plot, and the film?", "fine"), ("what?", TEXTS[2])]
SIDE, PATCH = 12, 4
_SIZES = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": tiny.BLOCKS, "num_attention_heads": 4}
_DEBERTA = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_size": 48,
}
_MODERNBERT = {"local_attention": 8, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
_BART = {
    "d_model": 48,
    "encoder_layers": tiny.BLOCKS,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 96,
    "decoder_ffn_dim": 96,
}


def _bare_tokenizer():
    """As GPT-2's: it adds no special token, and has no pad or mask token."""
    backend = tiny.bpe_tokenizer().backend_tokenizer
    backend.post_processor = None
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", unk_token="</s>")


def _llama_tokenizer():
    """It puts a start token first, and pads with its end token."""
    backend = tiny.bpe_tokenizer().backend_tokenizer
    backend.post_processor = TemplateProcessing("<s> $A", "<s> $A <s> $B", [("<s>", 0)])
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>", pad_token="</s>")


# name -> (model type, tokenizer, whether it comes from a base with a masked-LM head, changes to the config)
TEXT_MODELS = {
    "BERT": ("bert", tiny.wordpiece_tokenizer, True, {}),
    "RoBERTa": ("roberta", tiny.bpe_tokenizer, True, {}),
    "DistilBERT": ("distilbert", lambda: tiny.tokenizer_for("distilbert"), True, {}),
    "XLM-R": ("xlm-roberta", tiny.sentencepiece_tokenizer, True, {}),
    "CamemBERT": ("camembert", tiny.sentencepiece_tokenizer, True, {"max_position_embeddings": 514}),
    "ELECTRA": ("electra", tiny.wordpiece_tokenizer, False, {"embedding_size": 24}),
    "MiniLM": ("bert", tiny.sentencepiece_tokenizer, False, {}),
    "DeBERTa-v2": ("deberta-v2", tiny.wordpiece_tokenizer, True, _DEBERTA | {"conv_kernel_size": 3}),
    "DeBERTa-v3": ("deberta-v2", tiny.wordpiece_tokenizer, False, _DEBERTA | {"share_att_key": True}),
    "ModernBERT": ("modernbert", tiny.wordpiece_tokenizer, True, _MODERNBERT | {"classifier_pooling": "cls"}),
    "ModernBERT, mean-pooled": (
        "modernbert",
        tiny.wordpiece_tokenizer,
        True,
        _MODERNBERT | {"classifier_pooling": "mean"},
    ),
    "ALBERT": ("albert", tiny.wordpiece_tokenizer, True, {"embedding_size": 40}),
    "MPNet": ("mpnet", tiny.bpe_tokenizer, True, {"max_position_embeddings": 514}),
    "BART": ("bart", tiny.bpe_tokenizer, False, _BART),
    "GPT-2": ("gpt2", _bare_tokenizer, False, {"bos_token_id": 2, "eos_token_id": 2}),
    "Llama": ("llama", _llama_tokenizer, False, {"num_key_value_heads": 2}),
}
ANSWER_MODELS = {f"{name}, question answering": name for name in ("BERT", "DeBERTa-v3", "ModernBERT")}
IMAGE_MODELS = ("ViT", "DeiT", "DeiT, distilled")
NAMES = (*TEXT_MODELS, *ANSWER_MODELS, *IMAGE_MODELS)


def build(root, name, classes=CLASSES, **more):
    """The model's folder, its module, and its tokenizer or image processor."""
    labels = {"id2label": dict(enumerate(classes)), "label2id": {each: index for index, each in enumerate(classes)}}
    if name in IMAGE_MODELS:
        module, processor, base = *_image_model(name, labels | more), None
    else:
        family, make_tokenizer, has_base, changes = TEXT_MODELS[ANSWER_MODELS.get(name, name)]
        processor, base = make_tokenizer(), None
        kind = AutoModelForQuestionAnswering if name in ANSWER_MODELS else AutoModelForSequenceClassification
        settings = changes | more | ({} if name in ANSWER_MODELS else labels)
        module = tiny.randomise(kind.from_config(tiny.config_for(family, processor, **settings)), 1000)
        if has_base:
            pretrained = tiny.masked_lm(family, processor, **changes)
            tiny.move_towards(module, pretrained)
            base = tiny.save(pretrained, processor, root / "base")
    return tiny.save(module, processor, root / "model", base), module, processor


def _image_model(name, settings):
    config = AutoConfig.for_model(
        name.partition(",")[0].lower(), **_SIZES, image_size=SIDE, patch_size=PATCH, **settings
    )
    module = (
        DeiTForImageClassificationWithTeacher(config)
        if "distilled" in name
        else {"ViT": ViTForImageClassification, "DeiT": DeiTForImageClassification}[name](config)
    )
    square = {"height": SIDE, "width": SIDE}
    cropping = DeiTImageProcessorPil(size={"height": 16, "width": 16}, crop_size=square)
    with torch.no_grad():
        tiny.randomise(module).base_model.embeddings.position_embeddings.mul_(8)
    return module, ViTImageProcessorPil(size=square) if name == "ViT" else cropping


def picture(seed, size=(20, 16)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8))


def rows_for(name):
    if name in IMAGE_MODELS:
        return [picture(seed) for seed in range(3)]
    return PAIRS if name in ANSWER_MODELS else TEXTS[:3]
