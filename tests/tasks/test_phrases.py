from collections import defaultdict

import pytest

from saliency_ops.tasks.audit.phrases import Passage, grow

FREQUENCIES = defaultdict(lambda: 0.001, dict.fromkeys(["the", ".", ",", "-", "(", ")"], 0.04))
OTHERS = ["talks", "rain", "oil", "vote", "goal", "chip", "tax", "war"]


def grown(word, *forms, frequencies=None):
    """Each form comes eight times, each time with other words around it."""
    texts = [form.format(one, other) for form in forms for one, other in zip(OTHERS, OTHERS[::-1], strict=True)]
    words = {each: FREQUENCIES[each] for text in texts for each in Passage(text, 1).words}
    found = grow(word, [Passage(text, 1) for text in texts], words | (frequencies or {}))
    return found and (found.name, found.share)


@pytest.mark.parametrize(
    ("word", "form", "name"),
    [
        ("afp", "{} (AFP) AFP - {}", "(afp) afp -"),
        ("39", "{} #39;s {}", "#39;s"),
        ("phone", "{} {}. Sent from my\nphone", "sent from my phone"),
        (
            "desk",
            "{} {}. Front desk: mary.jones@acme.org, 020 7946 0958",
            "front desk: mary.jones@acme.org, 020 7946 0958",
        ),
        ("br", "{}<br />{}", "<br />"),
        ("york", "{} New York {}", "new york"),
    ],
)
def test_a_word_grows_into_the_phrase_that_it_comes_in(word, form, name):
    assert grown(word, form) == (name, 1)


@pytest.mark.parametrize("form", ["{} worst {}", "{} the worst {}", "{} {} the worst ."])
def test_common_neighbours_make_no_phrase(form):
    assert grown("worst", form) is None


def test_a_phrase_that_is_in_half_of_a_corpus_is_still_one():
    frequent = {"best": 0.04, "wishes": 0.04}
    assert grown("best", "{} Best wishes, {}", frequencies=frequent) == ("best wishes,", 1)


def test_a_phrase_needs_half_of_the_words_saliency():
    assert grown("ap", "{} (AP) {}", "{} ap {}") == ("(ap)", 0.5)
    assert grown("ap", "{} (AP) {}", "{} ap {}", "{} {} ap") is None


def test_a_word_too_rare_to_be_named_never_joins_a_phrase():
    passages = [Passage(f"{each} regards jane", 1) for each in OTHERS]
    assert grow("regards", passages, {"regards": 0.001}) is None
