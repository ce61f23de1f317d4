"""Pairs, each kind of head, questions, long documents and images: through the one flow, store and views."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pytest import approx

from support import architectures, tiny
from support.architectures import picture
from support.plain import Plain

TEXTS = tiny.reviews()[:12]
TAGS = ("food", "film", "rude")


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return architectures.build(tmp_path_factory.mktemp("vit"), "ViT")


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return architectures.build(tmp_path_factory.mktemp("reader"), "BERT, question answering")[0]


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate(["negative/a.png", "negative/b.jpg", "positive/c.png"]):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(path)
    return Path("photos")


def test_a_pair_is_scored_by_segment_with_offsets_into_each_text(audit, corpus, ask, tiny_model):
    rows = [
        {"premise": "A good film.", "hypothesis": "It was unbelievably dull"},
        {"premise": "fine", "hypothesis": " "},
    ]
    result = audit(corpus(rows), "--games=all")
    assert "a second text from the column 'hypothesis'" in result.err
    typed = "[text, text_pair][segment + 1][char_start + 1 : char_end]"
    words = ask(
        f"select segment, {typed} from word_scores join documents using (row_index)"
        " where method = 'gates' order by segment, char_start"
    )
    assert words == [
        (0, "A"),
        (0, "good"),
        (0, "film"),
        (0, "."),
        (1, "It"),
        (1, "was"),
        (1, "unbelievably"),
        (1, "dull"),
    ]
    plain = Plain.load(tiny_model)
    expected = plain.module(**plain.tokenizer(*rows[0].values(), return_tensors="pt")).logits[0].tolist()
    assert ask("select logits, reason from documents order by row_index") == [
        (approx(expected, abs=1e-4), None),
        (None, "the second text is empty (corpus.jsonl, line 2)"),
    ]
    assert ask("select max(hidden_count) from game_steps") == [(4 + 5,)]


@pytest.mark.slow
def test_every_predicted_label_is_explained_and_played(audit, corpus, ask, tmp_path):
    folder = tiny.build(tmp_path, classes=TAGS, problem_type="multi_label_classification")
    plain = Plain.load(folder)
    is_on = np.array([torch.tensor(plain.logits(text)).sigmoid().numpy() >= [0.7, 0.7, 0.4] for text in TEXTS])
    assert {*is_on.sum(1)} >= {0, 1, 2}
    rows = [{"text": text, "labels": [1, 0, 1]} for text in TEXTS]
    result = audit(
        corpus(rows),
        "--model",
        folder,
        "--threshold=0.7",
        "--threshold=rude=0.4",
        "--games=all",
        "--metric=drop_f1",
        summary=True,
    )
    expected = {(row, TAGS[tag]) for row, tag in zip(*is_on.nonzero(), strict=True)}
    assert set(ask("select row_index, class from predictions where is_predicted")) == expected
    assert set(ask("select row_index, target from token_scores")) == expected
    played = ask("select row_index, target, is_correct from game_steps where game = 'hiding' and fraction = 0")
    assert set(played) == {(row, tag, tag != "film") for row, tag in expected}
    assert ask("select distinct class from predictions where is_label order by all") == [("food",), ("rude",)]
    assert f"No class is predicted for {(~is_on.any(1)).sum()} row" in result.out
    assert f"Exact match is {(is_on == [1, 0, 1]).all(1).mean():.3f}" in result.out
    assert ask("select head, thresholds from runs") == [("multi-label", {"food": 0.7, "film": 0.7, "rude": 0.4})]


@pytest.mark.slow
def test_one_logit_is_two_classes_or_a_value(audit, corpus, ask, tmp_path):
    folder = tiny.build(tmp_path, classes=("LABEL_0",))
    logits = np.concatenate(list(map(Plain.load(folder).logits, TEXTS)))
    name = corpus([{"text": text, "label": 1} for text in TEXTS])
    assert (
        f"Accuracy is {(logits >= 0).mean():.3f}" in audit(name, "--model", folder, "--store=classes", summary=True).out
    )
    assert ask("select class, logit from predictions where row_index = 0 order by class", "classes") == [
        ("negative", approx(-logits[0], abs=1e-4)),
        ("positive", approx(logits[0], abs=1e-4)),
    ]
    result = audit(
        name, "--model", folder, "--head=regression", "--threshold=0", "--games=all", "--metric=aopc", summary=True
    )
    assert f"mean absolute error is {np.abs(logits - 1).mean():.3g}" in result.out
    assert ask("select value, predicted, probability from documents order by row_index") == [
        (approx(each, abs=1e-4), "high" if each >= 0 else "low", None) for each in logits
    ]
    assert ask("select distinct agreement, change from game_curves where game = 'hiding' and fraction = 0") == [(1, 0)]
    assert set(ask("select metric, basis from metrics")) == {
        ("hiding_auc", "agreement"),
        ("revealing_auc", "agreement"),
        ("aopc", "value"),
    }


@pytest.mark.slow
def test_an_answer_is_stored_and_judged(audit, corpus, ask, reader):
    context = "the film was good but the last hour was dull"
    golds = [{"text": ["the last hour"], "answer_start": [22]}, {"text": [], "answer_start": []}]
    rows = [{"question": "what was dull?", "context": context, "answers": gold} for gold in golds]
    targets = [f"--target={each}" for each in ("answer", "start", "label")]
    result = audit(
        corpus(rows),
        "--model",
        reader,
        "--games=all",
        "--metric=precision_at_k:k=99",
        "--metric=keep_accuracy",
        *targets,
        summary=True,
    )
    assert "Exact match is" in result.out
    found = ask(
        "select label, predicted, coalesce(text_pair[answer_start + 1 : answer_end], '')"
        " from documents order by row_index"
    )
    assert [each[0] for each in found] == ["the last hour", ""] and all(each[1] == each[2] for each in found)
    assert ask(
        "select distinct row_index, target from word_scores where target not in ('answer', 'start') order by all"
    ) == [(0, "gold answer"), (1, "no answer")]
    assert ask("select distinct doc_count, value, basis from metrics where metric like 'precision%'") == [
        (1, 3, "answers")
    ]
    assert ask("select row_index, class from predictions where is_label order by all") == [
        (0, "answer"),
        (1, "no answer"),
    ]


def test_a_gold_answer_that_was_not_read_is_not_explained(audit, corpus, ask, reader):
    context = "the film was good " * 5 + "but the last hour was dull"
    rows = [{"question": "what?", "context": context, "answers": each} for each in ("film", "hour", "plot")]
    audit(corpus(rows), "--model", reader, "--target=label", "--max-length=16", "--games=all")
    unread = ("skipped", "the gold answer is not in the context as read")
    assert ask("select status, reason from documents order by row_index") == [("ok", None), unread, unread]


@pytest.mark.slow
def test_the_summary_says_how_much_went_unread_and_windows_read_it_all(audit, corpus, ask):
    name = corpus(["a" + " good" * 25 + " bad", "a good film"])  # 29 and 5 positions
    assert (
        "1 cut at 12 tokens.\n50% of all tokens went unread. --long windows"
        in audit(name, "--max-length=12", summary=True).out
    )
    assert (
        "0 cut at 12 tokens.\n1 longer row read in windows"
        in audit(name, "--max-length=12", "--long=windows", "--games=all", "--store=whole", summary=True).out
    )
    assert ask("select token_count, unread_count, window_count from documents order by row_index", "whole") == [
        (29, 0, 4),
        (5, 0, 1),
    ]
    assert ask(
        "select count(*), count(distinct position) from token_scores where row_index = 0 and method = 'gates'", "whole"
    ) == [(29, 29)]
    assert ask("select max(hidden_count) from game_steps", "whole") == [(27,)]


@pytest.mark.slow
def test_a_folder_of_images_gets_patch_scores_and_its_damaged_files_are_failed_rows(audit, ask, vit, photos):
    (photos / "positive/empty.png").touch()
    (photos / "positive/torn.png").write_bytes((photos / "positive/c.png").read_bytes()[:200])
    result = audit(photos, "--model", vit[0], "--games=all", "--metric=positive_auc", "--max-failed=0.4", summary=True)
    assert "3 of 5 rows explained; 0 skipped, 2 failed." in result.out and "in place of decoded-gradcam" in result.err
    assert ask("select doc_id, label, status from documents order by row_index") == [
        *((name, name.partition("/")[0], "ok") for name in ("negative/a.png", "negative/b.jpg", "positive/c.png")),
        *((f"positive/{name}.png", "positive", "failed") for name in ("empty", "torn")),
    ]
    expected = vit[1](**vit[2](picture(0), return_tensors="pt")).logits[0].tolist()
    assert ask("select logits from documents where row_index = 0") == [(approx(expected, abs=1e-4),)]
    patches = ask("select patch_row, patch_column from token_scores where row_index = 0 order by position")
    assert patches == [(None, None), *np.ndindex(3, 3)]
    assert ask("select image_bytes from images where row_index = 0") == [((photos / "negative/a.png").read_bytes(),)]
    default = "method = 'generic-attention'"
    steps = ask(f"select accuracy from game_curves where {default} and game = 'positive' order by fraction")
    curve = [each for (each,) in steps]
    area = (sum(curve) - (curve[0] + curve[9]) / 2) / 10
    assert ask(f"select value from metrics where {default} and metric = 'positive_auc'") == [(approx(area),)]


def test_a_manifest_brings_masks_and_a_changed_image_makes_a_new_run(audit, ask, vit, photos):
    Image.fromarray(np.uint8([[0] * 10 + [255] * 10] * 16)).save(photos / "mask.png")
    rows = [
        ("file", "outline"),
        ("negative/a.png", "mask.png"),
        ("negative/b.jpg", ""),
        ("gone.png", ""),
        ("", "mask.png"),
    ]
    with (photos / "index.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    audit(photos, "--model", vit[0], "--mask=outline", "--games=all", "--metric=pixel_accuracy", "--metric=mean_iou")
    assert ask("select status from documents order by row_index") == [("ok",), ("ok",), ("failed",), ("skipped",)]
    assert ask("select distinct doc_count from metrics where basis = 'masks'") == [(1,)]
    picture(9).save(photos / "negative/a.png")
    audit(photos, "--model", vit[0], "--mask=outline")
    assert ask("select count(*) from runs") == [(2,)]


@pytest.mark.parametrize("form", ["data.parquet", "saved"])
def test_an_image_column_of_datasets_is_read_with_its_class_names(audit, ask, vit, form):
    import datasets

    features = datasets.Features(
        {"image": datasets.Image(), "label": datasets.ClassLabel(names=["positive", "neutral"])}
    )
    data = datasets.Dataset.from_dict({"image": [picture(0), picture(1)], "label": [0, 1]}, features)
    (data.save_to_disk if form == "saved" else data.to_parquet)(form)
    audit(form, "--model", vit[0])
    assert ask("select label, status from documents order by row_index") == [("positive", "ok"), ("neutral", "ok")]


def test_two_classes_of_an_image_are_drawn_side_by_side(saliency, vit, photos):
    image, sizes = photos / "negative/a.png", []
    for targets in ["--target=neutral"], ["--target=neutral", "--target=positive"]:
        result = saliency("explain", image, "--model", vit[0], "--explainer=gates", "--explainer=attcat", *targets)
        assert result.status == 0 and "Wrote a-saliency.png" in result.out
        with Image.open("a-saliency.png") as sheet:
            sizes.append(sheet.size)
    assert sizes[1][0] / sizes[0][0] == approx(3 / 2, abs=0.01) and sizes[1][1] == sizes[0][1]
    assert saliency("explain", image, "--model", vit[0], "--out", image).status == 2


@pytest.mark.slow
def test_a_pairing_that_cannot_work_is_refused_with_what_would(saliency, corpus, vit, reader, tiny_model, photos):
    texts = corpus(["fine"])
    pairs = corpus([{"question": "how?", "context": "fine"}], "pairs.jsonl")
    for arguments, message in [
        ([texts, "--model", vit[0]], "name their column with --image"),
        ([photos, "--model", tiny_model], "use a ViT or DeiT classifier"),
        ([texts, "--model", reader], "the contexts' with --text-pair"),
        ([pairs, "--model", reader, "--metric=keep_f1"], "These do: aopc, auprc, comprehensiveness, drop_accuracy"),
        ([pairs, "--model", reader, "--metric=precision_at_k"], "needs the gold answers"),
        ([texts, "--model", tiny_model, "--metric=positive_auc"], "a single-label model of text"),
        ([photos, "--model", vit[0], "--metric=mean_iou"], "Name their column with --mask"),
        ([photos, "--model", vit[0], "--explainer=decoded-gradcam"], "such as --explainer gates"),
        ([texts, "--model", tiny_model, "--threshold=high"], "CLASS=NUMBER"),
    ]:
        result = saliency("audit", *arguments)
        assert (result.status, message in result.err) == (2, True), result.err
    assert not Path("saliency-store").exists()


def test_inspect_shows_pairs_and_images(saliency, corpus, photos):
    pairs = json.loads(saliency("inspect", corpus([{"question1": "a?", "question2": "b?"}]), "--format=json").out)
    assert [pairs["first_rows"][0][part] for part in ("text", "text_pair")] == ["a?", "b?"]
    images = json.loads(saliency("inspect", photos, "--format=json").out)
    assert (images["row_count"], images["labels"]) == (3, {"negative": 2, "positive": 1})
