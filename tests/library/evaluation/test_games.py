from functools import cache

import numpy as np
import pytest

from saliency_ops.evaluation.games import Entry, play
from support.models import LONG_TEXT, TEXTS, marked, one_family
from support.plain import softmax


def enter(model, plain, text, scores):
    (example,), logits = model.problem.encode([text]), plain.logits(text)
    return Entry(
        example, logits, model.problem.head.target(model.problem.head.classes[logits.argmax()]), np.float32(scores)
    )


@cache
def plain_games(plain, text, scores):
    return plain.games(text, scores)


def assert_plays_plainly(model, plain, text, scores, steps):
    expected, target = plain_games(plain, text, tuple(scores)), plain.logits(text).argmax()
    assert sorted((step.game, step.fraction) for step in steps) == sorted(expected)
    for step in steps:
        hidden_count, logits = expected[step.game, step.fraction]
        assert step.hidden_count == hidden_count
        assert step.predicted == model.problem.head.classes[logits.argmax()]
        assert step.probability == pytest.approx(softmax(logits)[target], abs=1e-4)


@one_family
def test_every_step_is_the_checkpoints_own_forward_pass_on_the_masked_text(model, plain):
    texts = [TEXTS[0], TEXTS[1], LONG_TEXT[:500]]
    rankings = [np.random.default_rng(0).normal(size=len(plain.ids(text))) for text in texts]
    played = play(model, [enter(model, plain, *each) for each in zip(texts, rankings, strict=True)])
    for each in zip(texts, rankings, played, strict=True):
        assert_plays_plainly(model, plain, *each)


@one_family
def test_ties_go_by_position_and_special_tokens_stay_whatever_their_scores(model, plain):
    scores = np.zeros(len(plain.ids(TEXTS[1])))
    scores[[0, -1]], scores[[3, 5]] = 9, 1
    assert_plays_plainly(model, plain, TEXTS[1], scores, *play(model, [enter(model, plain, TEXTS[1], scores)]))


@pytest.mark.parametrize("family", ["bert", "roberta"])  # one has segment ids, and the other two separators
def test_a_pair_keeps_its_separators_and_segment_ids_at_every_step(model, plain):
    pair = "Unbelievably dull!", "a good film"
    inputs = plain.tokenizer(*pair, return_special_tokens_mask=True)
    is_special, ids = np.bool_(inputs.pop("special_tokens_mask")), np.array(inputs.pop("input_ids"))
    assert is_special.sum() == (4 if plain.module.config.model_type == "roberta" else 3)
    scores = np.float32(
        np.where(is_special, 2, np.random.default_rng(0).random(len(ids)))
    )  # the separators would go first
    order = [position for position in np.argsort(-scores) if not is_special[position]]
    entry = Entry(
        *model.problem.encode([pair]), plain.forward(ids, **inputs), model.problem.head.target("positive"), scores
    )
    for step in play(model, [entry])[0]:
        count = round(20 * step.fraction) * len(order) // 20
        hidden = marked(len(ids), *(order[:count] if step.game == "hiding" else order[count:]))
        logits = plain.forward(ids, **{**inputs, "attention_mask": np.int64(~hidden)})
        assert (step.hidden_count, step.probability) == (hidden.sum(), pytest.approx(softmax(logits)[2], abs=1e-4))


@one_family
def test_two_rankings_of_one_document_are_each_played(model, plain):
    scores = np.arange(len(plain.ids(TEXTS[4])))
    first = enter(model, plain, TEXTS[4], scores)
    second = Entry(first.example, first.outputs, first.target, -first.scores)
    for ranking, steps in zip([scores, -scores], play(model, [first, second]), strict=True):
        assert_plays_plainly(model, plain, TEXTS[4], ranking, steps)


@pytest.mark.parametrize(
    ("count", "hidden"),
    [(1, [0] * 20 + [1]), (3, [0] * 7 + [1] * 7 + [2] * 6 + [3]), (20, range(21)), (100, range(0, 101, 5))],
)
def test_the_number_of_tokens_hidden_is_rounded_down(load_once, tiny_model, count, hidden):
    model = load_once(tiny_model)
    (example,) = model.problem.encode(["good " * count])
    entry = Entry(example, np.float32([0, 1]), model.problem.head.target("positive"), np.zeros(count + 2, np.float32))
    (steps,) = play(model, [entry])
    assert [step.hidden_count for step in steps if step.game == "hiding"] == list(hidden)
    assert [count - step.hidden_count for step in steps if step.game == "revealing"] == list(hidden)


def test_no_entries_make_no_steps(load_once, tiny_model):
    assert play(load_once(tiny_model), []) == []
