"""Runs in another tool's environment. It reads a job from each line, does it, and answers with a line."""

import json
import sys
from collections.abc import Callable

from transformers import AutoModelForSequenceClassification, AutoTokenizer

Job = Callable[[list[str]], object]


def jobs(tool: str, name: str, samples: int) -> dict[str, Job]:
    """By our name for the explainer. Each tool gets batches of 32 where it takes a size."""
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    if tool == "transformers-interpret":
        from transformers_interpret import SequenceClassificationExplainer

        explainer = SequenceClassificationExplainer(model, tokenizer)
        return {"integrated-gradients": lambda texts: [explainer(text, n_steps=samples) for text in texts]}
    import interpreto

    given = {"model": model, "tokenizer": tokenizer, "batch_size": 32, "granularity": interpreto.Granularity.TOKEN}
    return {
        "integrated-gradients": interpreto.IntegratedGradients(n_perturbations=samples, **given).explain,
        "grad-x-activation": interpreto.Saliency(**given).explain,
        "leave-one-out": interpreto.Occlusion(**given).explain,
    }


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    known = jobs(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    print(json.dumps(list(known)), file=answers, flush=True)
    for line in sys.stdin:
        explainer, texts = json.loads(line)
        print(len(known[explainer](texts)), file=answers, flush=True)
