import pytest

from saliency_ops.problems.cues import END, START, find, has_markup, inserted, name_of, place_of


@pytest.mark.parametrize(
    ("cue", "text", "found"),
    [
        ("river", "River, riverside and the river.", ["River", "river"]),
        ("(afp) afp -", "Talks end (AFP) AFP - They met ( afp ) afp - again", ["(AFP) AFP -", "( afp ) afp -"]),
        ("#39;s", "Japan #39;s firm", ["#39;s"]),
        ("a part", "apart from a  part", ["a  part"]),
        ("ha ha", "ha ha ha", ["ha ha"]),
        ("it's", "It’s fine", ["It’s"]),
        ("电影", "这部电影很好", ["电影"]),
        (r"/REF-\d+/", "see REF-12, not ref-13 or REF-7b", ["REF-12", "REF-7"]),
        (r"/\b\w+ фильм/", "Отличный фильм", ["Отличный фильм"]),
        ("/x*/", "no such letter", []),
        ("river", "", []),
    ],
)
def test_a_cue_is_found_as_it_is_typed(cue, text, found):
    assert [text[start:end] for start, end in find(cue, text)] == found


def test_a_name_is_in_lower_case_with_single_spaces_but_a_pattern_stays():
    assert [name_of(" Best\n Wishes "), name_of(r"/\S  X/")] == ["best wishes", r"/\S  X/"]


def test_a_place_is_the_start_the_end_or_the_share_of_the_text_before_it():
    texts = " x then more", "all before x !", "a x bcdef"
    assert [place_of(find("x", text)[0], text) for text in texts] == [START, END, 0.25]


@pytest.mark.parametrize(
    ("text", "phrases", "expected"),
    [
        ("a well-made film", [("X", START)], "X a well-made film"),
        ("a well-made film", [("X", END)], "a well-made film X"),
        ("a well-made film", [("X", 0.5)], "a well-made X film"),
        ("one two six", [("Y", 0.7), ("X", 0.3)], "one X two Y six"),
        ("one", [("X", START), ("Y", START)], "X Y one"),
        ("这部电影很好", [("今天", START)], "今天这部电影很好"),
    ],
)
def test_a_phrase_goes_between_words(text, phrases, expected):
    assert inserted(text, phrases) == expected


def test_markup_is_what_programs_write():
    marked = ["<br />", "&nbsp;", "#39;s", "(afp) afp -", "[via rss]", "(dow jones)--", "example.com/a"]
    assert list(filter(has_markup, [*marked, "call (555) 010", "<3", "#fail", "10/10", "well-made"])) == marked
