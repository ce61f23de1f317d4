from saliency_ops.evaluation.unread import in_windows, read_parts_in_windows
from saliency_ops.problems.texts import Texts
from support import tiny


def spelled(inputs, example):
    return [" ".join(inputs.tokens(window.example)[1:-1]) for window in example.windows]


def test_a_giant_text_gets_a_few_windows_from_its_start_to_its_end():
    inputs = Texts(tiny.wordpiece_tokenizer(), 6)
    (whole,) = in_windows(inputs, inputs.encode(["good " + "film " * 5000 + "bad"]))
    assert spelled(inputs, whole) == ["good film film film", *["film film film film"] * 6, "film film film bad"]


def test_the_control_of_a_pair_has_only_what_was_read():
    inputs = Texts(tiny.wordpiece_tokenizer(), 8)
    (control,) = read_parts_in_windows(inputs, inputs.encode([("hi", "a b c d e f g")]))
    assert spelled(inputs, control) == ["hi [SEP] a b c", "hi [SEP] b c d"]
