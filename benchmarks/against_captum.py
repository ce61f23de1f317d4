"""Documents per second of `gradcam:layer=0`, beside Captum's LayerGradientXActivation, on SST-2's validation set.

Both sides go from texts to a prediction and scores. Captum runs as its tutorials run it: fp32, batches of 32 in
corpus order, a prediction pass to find the class. The contenders take turns, and the ratio is the median over rounds.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from captum.attr import LayerGradientXActivation
from common import DISTILBERT, machine, sst2_validation

from saliency_ops import Explainer
from saliency_ops.engine.hardware import best_device, has_bf16
from saliency_ops.models.checkpoint import Checkpoint, load_checkpoint
from saliency_ops.models.source import locate

SPEC = "gradcam:layer=0"
Contender = Callable[[list[str]], list[np.ndarray]]


def captum(checkpoint: Checkpoint, device: torch.device, texts: list[str]) -> list[np.ndarray]:
    model = checkpoint.module.to(device).requires_grad_()

    def logits(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return model(input_ids=ids, attention_mask=mask).logits

    method = LayerGradientXActivation(logits, model.base_model.embeddings)
    scores = []
    for start in range(0, len(texts), 32):
        batch = checkpoint.processor(texts[start : start + 32], padding=True, return_tensors="pt").to(device)
        ids, mask = batch["input_ids"], batch["attention_mask"]
        with torch.no_grad():
            predicted = logits(ids, mask).argmax(-1)
        rows = method.attribute(ids, target=predicted, additional_forward_args=(mask,)).sum(-1).relu()
        scores += [row[:length] for row, length in zip(rows.detach().cpu().numpy(), mask.sum(-1).tolist(), strict=True)]
    return scores


def ours(explainer: Explainer, texts: list[str]) -> list[np.ndarray]:
    return [explanation.scores[SPEC] for explanation in explainer.explain(texts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    device, texts = best_device(), [str(row["text"]) for row in sst2_validation()]
    contenders: dict[str, Contender] = {"Captum fp32": partial(captum, load_checkpoint(locate(options.model)), device)}
    for precision in ["fp32", "bf16"] if has_bf16(device) else ["fp32"]:
        contenders[f"saliency-ops {precision}"] = partial(ours, Explainer(options.model, [SPEC], precision))

    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    scores = {name: run(texts[:64]) for name, run in contenders.items()}  # warm-up
    for _ in range(options.rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            scores[name] = run(texts)
            seconds[name].append(time.perf_counter() - start)

    print(f"{options.model}, {len(texts)} sentences, {options.rounds} rounds\n{machine(device)}")
    for name, times in seconds.items():
        ratios = sorted(theirs / mine for theirs, mine in zip(seconds["Captum fp32"], times, strict=True))
        pairs = zip(scores[name], scores["Captum fp32"], strict=True)
        error = max(np.abs(mine - theirs).max() / theirs.max() for mine, theirs in pairs if theirs.max() > 0)
        print(
            f"{name:18} {len(texts) / statistics.median(times):8.1f} documents/s  {statistics.median(ratios):5.2f}x"
            f" ({ratios[0]:.2f} to {ratios[-1]:.2f})  largest difference from Captum: {error:.1e} of a text's top score"
        )
    if not has_bf16(device):
        print("bf16 was not timed: this processor has no bf16 instructions.")


if __name__ == "__main__":
    main()
