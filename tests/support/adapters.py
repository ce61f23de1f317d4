"""Tiny PEFT adapters, as a user's training run would save them."""

import json

import torch
from transformers import AutoModelForSequenceClassification


def lora(base, classes=("down", "flat", "up"), token_count=None, **settings):
    """A LoRA model over the checkpoint in `base`, with every trainable weight moved from where it started."""
    from peft import LoraConfig, get_peft_model

    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = AutoModelForSequenceClassification.from_pretrained(base, id2label=dict(enumerate(classes)))
        if token_count:
            module.resize_token_embeddings(token_count, mean_resizing=False)
        targets = ["q_lin", "v_lin"] if module.config.model_type == "distilbert" else ["query", "value"]
        adapted = get_peft_model(module, LoraConfig(**{"task_type": "SEQ_CLS", "target_modules": targets} | settings))
        with torch.no_grad():
            for weight in adapted.parameters():
                if weight.requires_grad:
                    weight.normal_(0, 0.1)
    return adapted.eval()


def save(adapted, folder, with_config=True, **options):
    adapted.save_pretrained(folder, **options)
    if with_config:
        adapted.config.save_pretrained(folder)
    return folder


def rebase(folder, base, revision=None):
    """Make a saved adapter name another base."""
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"base_model_name_or_path": base, "revision": revision}))
    return folder
