"""What a cut kept from the model is marked wherever an explanation is shown."""

from argparse import ArgumentParser

import pytest
from bs4 import BeautifulSoup
from transformers import AutoTokenizer

from saliency_ops import Explainer
from saliency_ops.flows.commands import explain
from support.plain import Plain, error


def shown(explanation):
    return BeautifulSoup(explanation._repr_html_(), "html.parser").find_all("p")[1].get_text().removeprefix("gradcam")


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ("a good film ", {}, "a good film "),
        ("a good film, <b>bad</b>", {}, "a good film[not read: , <b>bad</b>]"),
        ("a film unbelievably bad", {}, "a film unbel[not read: ievably bad]"),
        ("a good film, bad plot", {"long": "windows"}, "a good film, bad plot"),
        (("good ", "a bad film"), {}, "good a[not read:  bad film]"),
    ],
)
def test_a_notebook_marks_the_text_that_was_cut_off(tiny_model, row, options, expected):
    assert shown(*Explainer(tiny_model, ["gradcam"], max_length=5, **options).explain([row])) == expected


def test_a_tokenizer_that_cuts_on_the_left_has_the_start_marked(tiny_model):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model, truncation_side="left")
    (found,) = Explainer(tiny_model, ["gradcam"], max_length=4, tokenizer=tokenizer).explain("a good film, bad plot")
    assert (found.read_spans, shown(found)) == ([(13, 21)], "[not read: a good film, ]bad plot")


def test_the_command_marks_it_without_colours_too(tiny_model, capsys):
    explain.configure(parser := ArgumentParser())
    explain.run(parser.parse_args(["a good film, bad plot", f"--model={tiny_model}", "--max-length=5"]))
    assert "  a good film[not read: , bad plot]\n" in capsys.readouterr().out


def test_the_command_and_the_class_are_fp32_where_auto_would_be_bf16(tiny_model, monkeypatch):
    monkeypatch.setattr("saliency_ops.engine.hardware.has_bf16", lambda device: True)
    found = []
    monkeypatch.setattr(explain, "_show", lambda explanation, _: found.append(explanation))
    explain.configure(parser := ArgumentParser())
    explain.run(parser.parse_args(["a good film", f"--model={tiny_model}", "--explainer=gradcam"]))
    found += Explainer(tiny_model, ["gradcam"]).explain("a good film")
    assert error([each.logits for each in found], [Plain.load(tiny_model).logits("a good film")] * 2) < 1e-5
