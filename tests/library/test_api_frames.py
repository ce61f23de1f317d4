"""`Explainer.explain` on the columns of a frame: targets for each text, gaps, and results as frames."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from saliency_ops import Explainer, InputError
from support import architectures
from support.models import TEXTS
from support.plain import error, softmax

CLASSES = ("negative", "neutral", "positive")


@pytest.fixture(scope="module")
def explainer(tiny_models):
    return Explainer(tiny_models("bert", CLASSES), ["gradcam:layer=1"])


@pytest.fixture(scope="module")
def bert(tiny_models, plain_once):
    return plain_once(tiny_models("bert", CLASSES))


@pytest.mark.parametrize(
    "targets",
    [
        ["Positive", "negative", "neutral"],
        [2, np.int8(0), "neutral"],
        np.array([2, 0, 1]),
        torch.tensor([2, 0, 1]),
        pa.array([2, 0, 1]),
        pd.Series([2.0, 0.0, 1.0]),
        pd.Series(["positive", "negative", "neutral"], dtype="category"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_each_text_is_explained_for_its_own_target(explainer, bert, targets):
    for found, index in zip(explainer.explain([TEXTS[1]] * 3, targets), [2, 0, 1], strict=True):
        assert found.target == CLASSES[index]
        assert error(found.scores["gradcam:layer=1"], bert.gradcam(TEXTS[1], 1, target=index)) < 1e-3


def test_one_index_serves_all_texts_and_a_missing_target_is_the_prediction(explainer, bert):
    assert [each.target for each in explainer.explain(TEXTS[:2], np.int64(0))] == ["negative"] * 2
    logits = bert.logits(TEXTS[1])
    found = explainer.explain([TEXTS[1]] * 2, pd.Series([None, int(logits.argmin())], dtype="Int64"))
    assert [each.target for each in found] == [CLASSES[logits.argmax()], CLASSES[logits.argmin()]]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (3, "no class of index 3. From 0, they are: negative, neutral, positive"),
        ([0, -1], "no class of index -1"),
        (0.5, "no class of index 0.5"),
        ([0], "it has 1, for 2"),
        ({"a": 0}, "not a dict"),
        (pd.Series([0, 1], [1, 0]), "different indexes"),
    ],
)
def test_a_target_that_fits_no_class_or_no_text_is_refused(explainer, target, message):
    with pytest.raises(InputError, match=message):
        explainer.explain(pd.Series(["good", "bad"]), target)


def test_a_number_that_is_both_a_name_and_another_classs_index_is_refused(tiny_models):
    stars = Explainer(tiny_models("bert", ("1", "2")), ["random"])
    with pytest.raises(InputError, match="could be the class '1' or the index of '2'"):
        stars.explain("good", 1)
    assert stars.explain("good", "1")[0].target == "1"


def test_missing_texts_keep_their_rows(explainer, bert):
    texts = pd.Series([None, TEXTS[1], float("nan"), pd.NA, " ", "\x00", "bad"], list("abcdefg"), object)
    with pytest.raises(InputError, match=r"Text 0 is NoneType, not a string\. skip_missing=True"):
        explainer.explain(texts)
    found = explainer.explain(texts, [0, 1, 0, 0, 0, 0, 2], skip_missing=True)
    assert isinstance(found, list)
    assert [each and each.target for each in found] == [None, "neutral", None, None, None, None, "positive"]
    frame = pickle.loads(pickle.dumps(found)).to_frame()
    assert list(frame.index) == list("abcdefg") and list(frame.dropna().index) == ["b", "g"]
    probabilities = frame.loc["g", [f"probability_{name}" for name in CLASSES]]
    assert list(probabilities) == pytest.approx(softmax(bert.logits("bad")), abs=1e-4)
    assert found.to_frame(by="word").loc[["g"], "word"].tolist() == ["bad"]
    assert found._repr_html_().count("No text") == 5
    found.reverse()
    assert list(found.to_frame().dropna().index) == [0, 5]


def test_an_error_counts_the_texts_that_were_passed_over(explainer):
    with pytest.raises(InputError, match="Text 2 is int"):
        explainer.explain([None, "good", 7], skip_missing=True)


def test_a_pair_is_missing_if_either_text_is(explainer):
    pairs = pd.DataFrame({"a": ["good", None, "bad"], "b": ["fine", "ok", ""]}).to_numpy()
    found = explainer.explain(pairs, skip_missing=True)
    assert found[1:] == [None, None]
    assert found[0].to_frame()[["word", "segment"]].values.tolist() == [["good", 0], ["fine", 1]]


@pytest.mark.parametrize("texts", [[], [None]])
def test_no_texts_give_a_frame_with_the_usual_columns(explainer, texts):
    frame = explainer.explain(texts, skip_missing=True).to_frame()
    assert len(frame) == len(texts) and frame["predicted"].isna().all()


def test_an_explanation_is_a_frame_of_its_words(explainer, bert):
    (found,), scores = explainer.explain("Unbelievably dull"), bert.gradcam("Unbelievably dull", 1)
    assert found.probabilities == pytest.approx(
        dict(zip(CLASSES, softmax(bert.logits("Unbelievably dull")), strict=True)), abs=1e-4
    )
    frame = found.to_frame()
    assert frame.iloc[:, :4].values.tolist() == [["Unbelievably", 0, 0, 12], ["dull", 0, 13, 17]]
    assert list(frame["gradcam:layer=1"]) == pytest.approx([scores[1] + scores[2], scores[3]], abs=1e-4)


def test_an_image_is_a_frame_of_its_patches(architecture):
    found = Explainer(architecture("ViT"), ["random"]).explain([None, architectures.picture(0)], skip_missing=True)
    frame = found[1].to_frame().pivot(index="patch_row", columns="patch_column", values="random")
    assert np.array_equal(frame, found[1].patch_scores("random"))
    assert list(found.to_frame()["predicted"].isna()) == [True, False]
