"""Tiny random language models, NLI models and embedding models, saved as their own libraries save them."""

import json

import torch
from tokenizers.processors import TemplateProcessing
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from support import tiny
from support.architectures import TEXT_MODELS

CHAT = (
    "{{ bos_token }}{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content | trim }}</s>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
_GROUPED = {"num_key_value_heads": 2, "head_dim": 12}
# name -> (model type, chat template, changes to the config)
CAUSAL_MODELS = {
    "llama": ("llama", CHAT, _GROUPED),
    "gpt2": ("gpt2", None, {}),
    "mistral": ("mistral", CHAT, _GROUPED | {"sliding_window": 16}),
    "gemma2": ("gemma2", CHAT, _GROUPED | {"sliding_window": 16, "attn_logit_softcapping": 0.5}),
}
NLI_CLASSES = ("contradiction", "neutral", "entailment")


def language_tokenizer(template=None, around="<s> $A"):
    backend = tiny.bpe_tokenizer().backend_tokenizer
    backend.post_processor = TemplateProcessing(around, special_tokens=[("<s>", 0), ("</s>", 2)])
    roles = {"bos_token": "<s>", "eos_token": "</s>", "extra_special_tokens": ["<|turn|>"] if template else []}
    return PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template, **roles)


def causal(folder, name="llama", **more):
    model_type, template, changes = CAUSAL_MODELS.get(name, (name, CHAT, {}))
    tokenizer = language_tokenizer(template)
    config = tiny.config_for(model_type, tokenizer, bos_token_id=0, eos_token_id=2, **changes | more)
    module = tiny.randomise(AutoModelForCausalLM.from_config(config, attn_implementation="eager"))
    return tiny.save(module, tokenizer, folder), module, tokenizer


def encoder_decoder(folder, name="t5"):
    tokenizer = language_tokenizer(around="$A </s>" if name == "t5" else "<s> $A </s>")
    if name == "t5":
        sizes = {"d_model": 48, "d_kv": 12, "d_ff": 96, "num_layers": tiny.BLOCKS, "num_decoder_layers": 2}
        ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
        config = AutoConfig.for_model("t5", vocab_size=len(tokenizer), num_heads=4, **sizes, **ids)
    else:
        config = tiny.config_for("bart", tokenizer, pad_token_id=1, **TEXT_MODELS["BART"][3])
    module = tiny.randomise(AutoModelForSeq2SeqLM.from_config(config))
    with torch.no_grad():  # T5 does not scale its attention scores, and its bias for positions should matter
        for path, weight in module.named_parameters():
            weight.mul_(20 if "relative_attention_bias" in path else 1)
    return tiny.save(module, tokenizer, folder), module, tokenizer


def nli(folder, name="BERT", classes=NLI_CLASSES, **more):
    family, make_tokenizer, _, changes = TEXT_MODELS[name]
    tokenizer = make_tokenizer()
    labels = {"id2label": dict(enumerate(classes)), "label2id": {each: index for index, each in enumerate(classes)}}
    config = tiny.config_for(family, tokenizer, **changes | labels | more)
    module = tiny.randomise(AutoModelForSequenceClassification.from_config(config))
    return tiny.save(module, tokenizer, folder), module, tokenizer


def embedder(folder, name="BERT"):
    """Mean pooling and normalisation, in the files that older releases of sentence-transformers write."""
    family, make_tokenizer, _, changes = TEXT_MODELS[name]
    tokenizer = make_tokenizer()
    tiny.save(tiny.randomise(AutoModel.from_config(tiny.config_for(family, tokenizer, **changes))), tokenizer, folder)
    modules = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]
    files = {
        "modules.json": [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (path, kind) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": 64, "do_lower_case": False},
        "1_Pooling/config.json": {"word_embedding_dimension": tiny.FEATURES, "pooling_mode_mean_tokens": True},
    }
    for path, content in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(json.dumps(content))
    return folder


def setfit(folder):
    """An embedder with a pickled head, in SetFit's files."""
    import joblib
    from sklearn.linear_model import LogisticRegression

    rows = torch.randn(8, tiny.FEATURES, generator=torch.Generator().manual_seed(0)).numpy()
    joblib.dump(LogisticRegression().fit(rows, [0, 1] * 4), embedder(folder) / "model_head.pkl")
    (folder / "config_setfit.json").write_text(json.dumps({"labels": tiny.CLASSES}))
    return folder
