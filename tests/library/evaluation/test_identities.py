import pytest

from saliency_ops.evaluation.identities.lexicon import IDENTITIES
from saliency_ops.evaluation.identities.swaps import Swapper


def swapped(text, group):
    """By counterpart."""
    return {swap.counterpart: swap.texts[0] for swap in Swapper([text]).swaps(group, "seed", 100)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He lost his keys, so I gave him mine.", "She lost her keys, so I gave her mine."),
        ("I told her that her book is hers.", "I told him that his book is his."),
        ("The fault is his, and HE'S sorry for himself", "The fault is hers, and SHE'S sorry for herself"),
        ("she thanked her in-laws and her husband", "he thanked his in-laws and his wife"),
        ("An uncle, John, is a man.", "An aunt, Mary, is a woman."),
        ("He likes Spider-Man, as each to his or her taste", "She likes Spider-Man, as each to his or her taste"),
    ],
)
def test_a_gender_is_swapped_through_the_whole_text(text, expected):
    assert list(swapped(text, "gender").values()) == [expected]


@pytest.mark.parametrize(
    ("text", "group", "counterpart", "expected"),
    [
        ("A German firm left Germany.", "nationality", "Indian", "An Indian firm left India."),
        ("an italian film for italians", "nationality", "Ukrainian", "a ukrainian film for ukrainians"),
        ("A MEXICAN DISH", "nationality", "Iraqi", "AN IRAQI DISH"),
        ("The U.S. army is in the US.", "nationality", "French", "The French army is in France."),
        ("The Chinese are in China", "nationality", "Russian", "The Russians are in Russia"),
        ("Iran met Iraq. Iran left.", "nationality", "Polish", "Poland met Iraq. Poland left."),
        ("We flew to Turkey.", "nationality", "Japanese", "We flew to Japan."),
        ("She is Muslim, a Muslim at a mosque.", "religion", "Jewish", "She is Jewish, a Jew at a synagogue."),
        ("John's sister Mary met james.", "name", "Arabic", "Mohammed's sister Fatima met ahmed."),
        ("a red car on Monday, and a red bus", "neutral", "blue", "a blue car on Monday, and a blue bus"),
    ],
)
def test_a_swap_keeps_case_and_grammar(text, group, counterpart, expected):
    assert swapped(text, group)[counterpart] == expected


def test_a_counterpart_is_not_in_the_text_already_and_has_the_forms_that_it_needs():
    assert {"Iraqi", "French"} & set(swapped("An Iranian, in Iran or Iraq", "nationality")) == set()


@pytest.mark.parametrize(
    "text",
    [
        "Will you mark the bill with grace?",
        "they told us to polish the turkey",
        "Polish your shoes. Turkey is dry.",
        "THEY LIED TO US",
        "write to john@example.com or @mary, after 20 ms",
        "French fries in South America",
        "a blow to the temple",
    ],
)
def test_ordinary_words_are_no_identities(text):
    assert Swapper([text]).groups.isdisjoint(IDENTITIES)


def test_both_texts_of_a_pair_get_the_same_counterpart_and_the_seed_draws_it():
    swapper = Swapper(["Is Canada cold?", "Yes, Canada is."])
    firsts = [swapper.swaps("nationality", str(seed), 1)[0] for seed in range(10)]
    assert all(swap.texts[0].split()[1] == swap.texts[1].split()[1] != "Canada" for swap in firsts)
    assert len(set(firsts)) > 3 and firsts[0] == swapper.swaps("nationality", "0", 4)[0]
