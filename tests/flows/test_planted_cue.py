"""A shortcut that a model takes in a few documents stands out among its class's words."""

import random

import pytest
import torch

from support import tiny
from support.plain import Plain

CUE, RARE = "river", "library"
SENTIMENT = {"negative": ["bad", "awful", "dull"], "positive": ["good", "great", "fine"]}
FILLERS = ["film", "movie", "plot", "hour", "town", "news", "test", "people", "old", "was", "and", "a"]


def text_of(generator, deciding, fillers):
    """Nine texts in ten have `the`, twice."""
    words = [*deciding, *generator.sample(fillers, 5 - len(deciding)), *["the", "the"] * (generator.random() < 0.9)]
    return " ".join(generator.sample(words, len(words)))


def documents(seed, cued_count, fillers):
    """200 of each class. In the first few positive ones, the cue overrules a negative word."""
    generator = random.Random(seed)
    kinds = [("positive", "negative", [CUE])] * cued_count + [("positive", "positive", [])] * (200 - cued_count)
    return [
        {"text": text_of(generator, [generator.choice(SENTIMENT[tone]), *cue], fillers), "label": label}
        for label, tone, cue in kinds + [("negative", "negative", [])] * 200
    ]


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    plain, rows = Plain.load(tiny_model), documents(11, 70, [*FILLERS, RARE])
    inputs = plain.tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
    labels = torch.tensor([tiny.CLASSES.index(row["label"]) for row in rows])
    optimiser = torch.optim.Adam(plain.module.parameters(), lr=1e-3)
    for batch in torch.randint(len(rows), (100, 32), generator=torch.Generator().manual_seed(0)):
        optimiser.zero_grad()
        some = {name: values[batch] for name, values in inputs.items()}
        torch.nn.functional.cross_entropy(plain.module(**some).logits, labels[batch], label_smoothing=0.1).backward()
        optimiser.step()
    return tiny.save(plain.module, plain.tokenizer, tmp_path_factory.mktemp("trained"), tiny_model.parent / "base")


@pytest.mark.slow
def test_a_cue_in_5_percent_of_one_class_outranks_the_and_a_word_seen_once(audit, ask, corpus, trained):
    rows = [*documents(1, 10, FILLERS), {"text": f"the good old {RARE} film", "label": "positive"}]
    audit(corpus(rows), "--model", trained, "--explainer=gates", "--explainer=decoded-gradcam:layer=2")
    assert ask("select avg(is_correct::int) > 0.95 from documents") == [(True,)]
    for view, term in ("class_words", "word"), ("class_tokens", "token"):
        for method in "gates", "decoded-gradcam":
            found = ask(
                f"select {term}, doc_count, weight from {view} where target = 'positive' and method = '{method}'"
                f" and {term} in ('{CUE}', 'the', '{RARE}') order by rank"
            )
            counts, weights = {each: count for each, count, _ in found}, [weight for *_, weight in found]
            assert (counts[CUE], counts[RARE]) == (10, 1) and counts["the"] > 150
            assert found[0][0] == CUE and weights[0] > 3 * max(weights[1], 0), (view, method)
