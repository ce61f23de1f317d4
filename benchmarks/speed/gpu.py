"""The engine on a GPU, with a model built from a config and made-up texts. It needs no network, and no Captum.

The baseline is what Captum's LayerGradientXActivation runs: a prediction, then a forward and a backward pass, in fp32
batches of 32 in corpus order. Without a GPU this runs on the CPU.
"""

import argparse
from functools import partial

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch.profiler import ProfilerActivity, profile
from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed.peak import Peak
from benchmarks.speed.workloads import MAX_LENGTH, Subject, in_order, useful_flops
from saliency_ops.engine.hardware import best_device

# The median and the spread of log-normal lengths, near those of SST-2, AG News and IMDB.
LENGTHS = {"short": (22, 0.5), "medium": (48, 0.3), "long": (230, 0.65)}
_SPECIALS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_WORDS = [f"w{index}" for index in range(30_000)]


def build(layer_count: int, width: int) -> Subject:
    vocabulary = {token: index for index, token in enumerate([*_SPECIALS.values(), *_WORDS])}
    backend = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.BertProcessing(*((each, vocabulary[each]) for each in ("[SEP]", "[CLS]")))
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": max(1, width // 64)}
    torch.manual_seed(0)
    module = BertForSequenceClassification(
        BertConfig(vocab_size=len(vocabulary), num_hidden_layers=layer_count, **sizes)
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **_SPECIALS)
    return Subject(f"a BERT of {layer_count} blocks", module.eval().to(best_device()), tokenizer)


def made_up(median: int, spread: float, tokens: int) -> list[str]:
    generator = np.random.default_rng(0)
    lengths = generator.lognormal(np.log(median), spread, tokens).clip(1, MAX_LENGTH - 2).astype(int)
    lengths = lengths[: max(1, np.searchsorted(lengths.cumsum(), tokens))]
    return [" ".join(_WORDS[index] for index in generator.integers(len(_WORDS), size=each)) for each in lengths]


def baseline(subject: Subject, texts: list[str]) -> None:
    states: list[torch.Tensor] = []
    with subject.module.base_model.embeddings.register_forward_hook(lambda _, __, output: states.append(output)):
        for batch in map(subject.encode, in_order(texts)):
            with torch.no_grad():
                predicted = subject.module(**batch).logits.argmax(-1, keepdim=True)
            (gradient,) = torch.autograd.grad(subject.module(**batch).logits.gather(1, predicted).sum(), states[-1])
            (gradient * states[-1].detach()).sum(-1).relu().cpu()
            states.clear()


def kernel_seconds(work: partial[object]) -> float:
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        work()
    return sum(each.self_device_time_total for each in profiler.key_averages()) / 1e6


def main() -> None:
    is_gpu = (device := best_device()).type == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--tokens", type=int, default=250_000 if is_gpu else 2000, help="of each length")
    parser.add_argument("--precisions", nargs="+", default=["fp32", "tf32", "bf16"] if is_gpu else ["fp32"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    subject = build(options.layers, options.width)
    print(f"{subject.name}; {machine()}")
    ours = {each: subject.explainer(["gradcam:layer=0"], each) for each in options.precisions}
    peaks = {each: Peak(each, device) for each in options.precisions}
    for name, shape in LENGTHS.items():
        texts = made_up(*shape, options.tokens)
        contenders = {each: partial(explainer.explain, texts) for each, explainer in ours.items()}
        contenders["baseline"] = partial(baseline, subject, texts)
        contenders |= {key: each for peak in peaks.values() for key, each in peak.contenders.items()}
        race(contenders, 1)  # a warm-up
        seconds, flops = race(contenders, options.rounds), useful_flops(subject.module.config, subject.lengths(texts))
        for precision, products in peaks.items():
            own, peak = seconds[precision], products.flops(seconds)
            # A low share means that the host holds the card back, with its launches or its work on each document.
            busy = f", kernels {kernel_seconds(contenders[precision]) / own.median:.0%} of the time" if is_gpu else ""
            print(
                f"{name}, {precision}: {len(texts) / own.median:,.0f} documents/s, {seconds['baseline'] / own} the"
                f" baseline, {flops / own.median / peak:.0%} of {peak / 1e12:.2f} TFLOP/s{busy}",
                flush=True,
            )


if __name__ == "__main__":
    main()
