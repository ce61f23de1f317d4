"""Token classification in the library, against the transformers pipeline and plain forward passes."""

from functools import cache

import numpy as np
import pytest
import torch
from pytest import approx
from transformers import AutoModelForTokenClassification, AutoTokenizer

from saliency_ops import Explainer, InputError
from saliency_ops.basics.spans import Entity
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.problems.base import Gold, Removal
from saliency_ops.problems.ties import leeway
from support import taggers, tiny

TEXTS = [*tiny.reviews()[:12], "Unbelievably, the U.S.-made film (2019) isn't 好 at all!"]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return cache(lambda family="bert", **more: taggers.build(tmp_path_factory.mktemp(family), family, **more))


def found(explanations):
    return [[(each.target, *each.span, each.probability) for each in own.entities] for own in explanations]


def close_to(expected):
    return [[(*key, approx(probability, abs=1e-4)) for *key, probability in own] for own in expected]


@pytest.mark.parametrize(
    ("family", "tags"),
    [("bert", taggers.TAGS), ("roberta", taggers.TAGS), ("bert", ("O", "PER", "B-PER", "E-PER", "S-LOC"))],
)
def test_entities_and_probabilities_are_the_pipelines(tagger, family, tags, recwarn):
    expected = taggers.by_pipeline(tagger(family, tags=tags), TEXTS)
    assert sum(map(len, expected)) > len(TEXTS)
    assert found(Explainer(tagger(family, tags=tags), "random").explain(TEXTS)) == close_to(expected)
    assert any("E-PER" in str(each.message) for each in recwarn) == ("E-PER" in tags)


@pytest.mark.parametrize("engine", ["tuned", "general"])
def test_gates_splits_the_log_odds_between_own_tokens_and_context_by_shapleys_rule(tagger, engine):
    folder = tagger(tags=taggers.TAGS)
    module, tokenizer = AutoModelForTokenClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    (explanation,) = Explainer(folder, engine=engine).explain(TEXTS[0])
    ids = torch.tensor([tokenizer(TEXTS[0])["input_ids"]])
    content = np.array([start < end for start, end in explanation.offsets])
    assert len(explanation.entities) > 1
    for entity in explanation.entities:
        own = content & np.array([entity.span[0] <= start < entity.span[1] for start, _ in entity.offsets])
        firsts = own & np.array([not token.startswith("##") for token in entity.tokens])
        tags = [tag.endswith(entity.target) for tag in taggers.TAGS]

        def odds(hidden, firsts=firsts, tags=tags):
            gone = torch.from_numpy(hidden)[None]
            logits = module(ids.masked_fill(gone, tokenizer.mask_token_id), (~gone).long()).logits[0, firsts]
            return logits.double().softmax(1)[:, tags].sum(1).logit().mean().item()

        whole, only_own, only_context, empty = map(odds, (own & False, content & ~own, own, content))
        scores = entity.scores["gates"]
        assert scores[own].sum() == approx((whole - only_context + only_own - empty) / 2, abs=1e-3)
        assert scores[~own].sum() == approx((whole - only_own + only_context - empty) / 2, abs=1e-3)
    assert explanation.scores["gates"] == approx(sum(each.scores["gates"] for each in explanation.entities))


def test_a_class_keeps_its_own_entities_and_a_text_may_have_none(tagger):
    folder = tagger(tags=taggers.TAGS)
    expected, explainer = taggers.by_pipeline(folder, TEXTS), Explainer(folder, "random")
    places = explainer.explain(TEXTS, "LOC")
    assert found(places) == close_to([[each for each in own if each[0] == "LOC"] for own in expected])
    bare = places[expected.index([])]
    assert bare.entities == [] and not bare.scores["random"].any() and "none" in bare._repr_html_()
    frame = explainer.explain(TEXTS).to_frame(by="entity")
    assert list(zip(frame.index, frame["entity"], frame["text"], strict=True)) == [
        (row, number, TEXTS[row][start:end])
        for row, own in enumerate(expected)
        for number, (_, start, end, _) in enumerate(own)
    ]
    with pytest.raises(InputError, match="no pair"):
        explainer.explain([("a", "b")])


def test_in_windows_each_word_is_tagged_where_it_has_the_most_context(tagger):
    folder, text = tagger(tags=taggers.TAGS), " ".join(TEXTS[:3])
    module = AutoModelForTokenClassification.from_pretrained(folder)
    explainer = Explainer(folder, "gates:passes=2", max_length=18, long="windows")
    (explanation,), (example,) = explainer.explain(text), explainer._model.problem.encode([text])
    best = {}
    for window in example.windows:
        logits = module(torch.from_numpy(window.example.inputs["input_ids"])[None]).logits[0].tolist()
        for place, position in enumerate(window.positions[1:-1].tolist(), 1):
            if (margin := min(place, 17 - place)) > best.get(position, (0,))[0]:
                best[position] = margin, logits[place]
    assert len(example.windows) > 2
    assert explanation.logits[1:-1] == approx(np.array([best[each][1] for each in sorted(best)]), abs=1e-4)
    last = explanation.entities[-1]
    assert last.span[0] > len(text) / 2 and last.scores["gates:passes=2"].any()
    assert not last.scores["gates:passes=2"][:5].any()


def test_an_entity_keeps_its_class_whichever_tag_it_gets_and_loses_it_when_deleted(tagger):
    model = Explainer(tagger(tags=taggers.TAGS), "random")._model
    head, (example,) = model.problem.head, model.problem.encode(["a good old film"])
    outputs = 4 * np.eye(5, dtype=np.float32)[[0, 0, 1, 2, 3, 0]]
    person, place = head.predictions(example, outputs)
    assert [(each.name, each.span) for each in (person, place)] == [("PER", (2, 10)), ("LOC", (11, 15))]
    assert leeway(head, example, outputs) == 2
    for tags, verdict in ([0, 0, 1, 1, 0, 0], "PER"), ([0, 0, 3, 4, 0, 0], "LOC"), ([0, 1, 0, 0, 1, 0], "O"):
        assert head.verdict(example, np.eye(5, dtype=np.float32)[tags], person, outputs) == verdict
    (without,) = finite_outputs(model, [Variant(example, np.arange(6) == 4, Removal.DELETE)])
    assert (head.verdict(example, without, place, outputs), head.strength(without, place)) == ("O", 0)

    gold = Gold(["PER", "LOC"], entities=[Entity(0, 6, "PER"), Entity(11, 15, "LOC"), Entity(20, 25, "LOC")])
    wider, same = head.gold_targets(gold, example, outputs)
    assert (wider.number, wider.index, same) == (2, (1, 2), place)
    assert head.truth(gold, person, "PER") == "PER" and head.truth(Gold(entities=[]), person, "PER") == "O"
