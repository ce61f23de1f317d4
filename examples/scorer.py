"""A model that is only a function: saliency audit examples/reviews.jsonl --model examples/scorer.py:predict"""

import math
import re

WEIGHTS = {"great": 2.0, "good": 1.5, "best": 1.5, "not": -1.0, "never": -1.0, "bad": -1.5, "worst": -2.5}


def predict(texts: list[str]) -> list[dict[str, float]]:
    log_odds = [sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", text.lower())) for text in texts]
    return [{"negative": 1 / (1 + math.exp(each)), "positive": 1 / (1 + math.exp(-each))} for each in log_odds]
