"""A new `Problem` is all that gradcam needs to explain question answering, images and decoders."""

from copy import deepcopy

import numpy as np
import torch
from transformers import (
    BertForQuestionAnswering,
    GPT2Config,
    GPT2ForSequenceClassification,
    ViTConfig,
    ViTForImageClassification,
)

from saliency_ops.engine.general import GeneralEngine
from saliency_ops.explainers.run import run_explainers
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.problems.base import Example, Problem, Target
from support import tiny
from support.models import TEXTS
from support.plain import error, softmax


class Classes(Problem):
    def predict(self, example, outputs):
        return Target(str(outputs.argmax()), (int(outputs.argmax()),))

    def probability(self, outputs, target):
        return softmax(outputs)[target.index]

    def scalars(self, outputs, targets, objective):
        return torch.stack([row[target.index] for row, target in zip(outputs, targets, strict=True)])


class Images(Classes):
    def encode(self, rows):
        content = np.arange(1 + 3 * 3) > 0
        return [Example({"pixel_values": pixels}, content, readout=0, patch_grid=(3, 3)) for pixels in rows]


class LastToken(Classes):
    def __init__(self, tokenizer):
        self.tokenizer, self.pad_id = tokenizer, tokenizer.pad_token_id

    def encode(self, rows):
        ids = self.tokenizer(list(rows), add_special_tokens=False)["input_ids"]
        return [Example({"input_ids": np.array(each)}, np.ones(len(each), bool), len(each) - 1) for each in ids]


class Answers(Problem):
    """Outputs are (positions, 2) start and end logits. The target is the best start plus the best end."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def encode(self, rows):
        return [
            Example(
                {"input_ids": np.array(encoding.ids), "token_type_ids": np.array(encoding.type_ids)},
                content=~np.array(encoding.special_tokens_mask, bool),
                readout=None,
                segments=np.array(encoding.type_ids),
            )
            for encoding in self.tokenizer(*map(list, zip(*rows, strict=True))).encodings
        ]

    def read(self, model_output):
        return torch.stack([model_output.start_logits, model_output.end_logits], -1)

    def trim(self, outputs, length):
        return outputs[:length]

    def predict(self, example, outputs):
        start, end = outputs.argmax(0).tolist()
        return Target(f"{start}-{end}", (start, end))

    def probability(self, outputs, target):
        return softmax(outputs[:, 0])[target.index[0]] * softmax(outputs[:, 1])[target.index[1]]

    def scalars(self, outputs, targets, objective):
        spans = [target.index for target in targets]
        return torch.stack([row[start, 0] + row[end, 1] for row, (start, end) in zip(outputs, spans, strict=True)])


def assert_gradcam(module, problem, rows, inputs, scalar, layers):
    """All rows in one batch through the general engine, against each row's own `inputs` through plain autograd."""
    engine = GeneralEngine(deepcopy(module), problem, torch.device("cpu"), torch.float32)
    specs = parse_specs([f"gradcam:layer={layer}" for layer in layers], engine.layer_count)
    for each, result in zip(inputs, run_explainers(engine, None, problem.encode(rows), specs), strict=True):
        output = module(**each, output_hidden_states=True)
        states = [output.hidden_states[layer] for layer in layers]
        gradients = torch.autograd.grad(scalar(output), states)
        expected = [(h * gradient)[0].sum(-1).relu().detach() for h, gradient in zip(states, gradients, strict=True)]
        # Of all the layers together: at a pre-norm model's last, the terms cancel and only rounding errors are left.
        assert max(scores.max() for scores in expected) > 1e-3
        assert error(np.stack([result.scores[spec] for spec in specs]), torch.stack(expected)) < 1e-3


def test_gradcam_explains_an_answer_span():
    tokenizer = tiny.wordpiece_tokenizer()
    module = tiny.randomise(BertForQuestionAnswering(tiny.config_for("bert", tokenizer)))
    rows = [("who groaned?", TEXTS[1]), ("what made us smile?", TEXTS[3]), ("how?", "fine")]
    inputs = [tokenizer(*row, return_tensors="pt") for row in rows]
    assert_gradcam(
        module, Answers(tokenizer), rows, inputs, lambda out: out.start_logits.max() + out.end_logits.max(), range(5)
    )


def test_gradcam_explains_the_patches_of_an_image():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4}
    module = tiny.randomise(ViTForImageClassification(ViTConfig(**sizes, image_size=12, patch_size=4, num_labels=3)))
    images = list(np.random.default_rng(0).normal(size=(3, 3, 12, 12)).astype(np.float32))
    inputs = [{"pixel_values": torch.from_numpy(image)[None]} for image in images]
    assert_gradcam(module, Images(), images, inputs, lambda out: out.logits.max(), range(3))


def test_gradcam_explains_a_decoder_that_reads_its_last_token():
    tokenizer = tiny.bpe_tokenizer()
    config = GPT2Config(
        vocab_size=len(tokenizer), n_embd=32, n_layer=3, n_head=4, pad_token_id=1, bos_token_id=0, eos_token_id=2
    )
    module = tiny.randomise(GPT2ForSequenceClassification(config))
    inputs = [tokenizer(text, add_special_tokens=False, return_tensors="pt") for text in TEXTS[1:]]
    assert_gradcam(module, LastToken(tokenizer), TEXTS[1:], inputs, lambda out: out.logits.max(), range(3))
