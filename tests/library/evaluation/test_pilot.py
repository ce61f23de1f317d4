import gzip
import json
import random
from itertools import islice

import pytest

from saliency_ops.engine.decoder import find_decoder
from saliency_ops.engine.model import prepare
from saliency_ops.evaluation import pilot
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.locating import locate
from support.tiny import reviews


def test_an_explainer_beats_chance_and_a_layer_with_no_gradient(tiny_model):
    model = prepare(load_checkpoint(locate(str(tiny_model))), "fp32")
    specs = [parse_spec(text, 4)[0] for text in ("random", "gradcam:layer=4", "leave-one-out")]
    assert pilot.best_spec(model, model.problem.encode(reviews()), specs) == (specs[2], 24)
    assert pilot.best_spec(model, model.problem.encode(reviews()[:1]), specs)[1] == 1


@pytest.mark.slow
def test_the_pilot_avoids_the_layer_that_is_no_better_than_random_on_ag_news(shared):
    checkpoint = load_checkpoint(locate(str(shared / "models/roberta-ag-news")))
    model = prepare(checkpoint, chosen=Choices(pilot.MAX_LENGTH))
    model.decoder = find_decoder(checkpoint, model.engine, None, allow_pickle=False)
    with gzip.open(shared / "data/ag_news/test.jsonl.gz") as file:
        texts = random.Random(0).sample([json.loads(line)["text"] for line in islice(file, 2000)], 24)
    best, _ = pilot.best_spec(model, model.problem.encode(texts), parse_spec("decoded-gradcam:layer=all", 12)[:-1])
    assert best.options["layer"] != 7
