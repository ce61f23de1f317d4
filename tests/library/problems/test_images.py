"""Patch scores and the tests on pixels, against the checkpoint's own modules and sums done on paper."""

from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from pytest import approx

from saliency_ops import Explainer, InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.metrics.registry import Case, parse_metric
from saliency_ops.rendering.overlays import AGAINST, FOR, overlay
from support import architectures
from support.architectures import IMAGE_MODELS, picture
from support.models import load
from support.plain import error

COLUMNS = np.float32([99, *[0, 1, 2] * 3])  # a pixel's score then rises from left to right, but for flat margins of 2


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return architectures.build(tmp_path_factory.mktemp("vit"), "ViT")


loaded = cache(load)


def own(built, pixels):
    _, module, processor = built
    with torch.no_grad():
        return module(**processor(Image.fromarray(pixels), return_tensors="pt")).logits[0]


def computed(built, spec, scores=COLUMNS, mask=None):
    model = loaded(built[0])
    (example,) = model.problem.encode([picture(0, (12, 12))])
    (outputs,) = model.engine.outputs([Variant(example)])
    case = Case(example, outputs, model.problem.head.target("neutral"), scores, None, mask=mask)
    return parse_metric(spec)[0].compute(model, [case])[0]


def test_occlusion_blackens_squares_of_patches(built):
    pixels, falls = np.asarray(picture(0, (12, 12))), np.zeros((3, 3, 2))
    for row, column in np.ndindex(2, 2):
        covered = pixels.copy()
        covered[4 * row : 4 * row + 8, 4 * column : 4 * column + 8] = 0
        falls[row : row + 2, column : column + 2] += (own(built, pixels) - own(built, covered))[1].item(), 1
    (found,) = Explainer(built[0], ["occlusion:window=2"], "fp32").explain([Image.fromarray(pixels)], "neutral")
    assert error(found.patch_scores("occlusion:window=2"), falls[..., 0] / falls[..., 1]) < 1e-3
    assert np.array_equal(found.image, pixels)


def test_a_patchs_vector_stands_for_its_pixels(built):
    folder, module, processor = built
    pixels = processor(picture(1), return_tensors="pt")["pixel_values"].requires_grad_()
    (gradient,) = torch.autograd.grad(-module(pixels).logits[0].log_softmax(0).max(), pixels)
    expected = (pixels * gradient).view(3, 3, 4, 3, 4).sum((0, 2, 4)).abs().detach()
    (found,) = Explainer(folder, ["simple"], "fp32").explain([picture(1)])
    assert error(found.patch_scores("simple"), expected / expected.sum()) < 1e-3


def test_attention_gradcam_weighs_heads_by_the_first_rows_gradient_over_the_patches(built):
    folder, module, processor = built
    module.set_attn_implementation("eager")
    output = module(**processor(picture(2), return_tensors="pt"), output_attentions=True)
    explainer, maps = Explainer(folder, ["attention-gradcam"], "fp32"), []
    for index, name in enumerate(architectures.CLASSES):
        (gradient,) = torch.autograd.grad(output.logits[0, index], output.attentions[-1], retain_graph=True)
        heat = (
            (gradient[0, :, 0, 1:].mean(-1, keepdim=True) * output.attentions[-1][0, :, 0, 1:]).mean(0).relu().detach()
        )
        maps.append((heat - heat.min()) / ((heat.max() - heat.min()) or 1))
        assert error(explainer.explain([picture(2)], name)[0].scores["attention-gradcam"][1:], maps[-1]) < 1e-3
    assert any(each.any() for each in maps)


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_libras_scores_sum_to_the_logit(architecture, name):
    spec = "libra:biases=true,layers=input"
    (found,) = Explainer(architecture(name), [spec], "fp32").explain([picture(3)])
    assert found.scores[spec].sum() == approx(found.logits.max(), abs=1e-4)


def test_a_mask_is_cropped_as_its_image_is(architecture):
    """DeiT's processor resizes to 16 pixels and keeps the middle 12."""
    levels = np.zeros((32, 32), np.uint8)
    levels[:, :12] = 255
    aligned = load(architecture("DeiT")).problem.inputs.aligned(Image.fromarray(levels))
    assert aligned.tolist() == [[255] * 4 + [0] * 8] * 12


@pytest.mark.parametrize(("spec", "columns"), [("positive_auc", slice(6, 12)), ("negative_auc", slice(0, 6))])
def test_perturbation_blackens_a_share_of_the_pixels(built, spec, columns):
    steps, pixels = computed(built, spec), np.array(picture(0, (12, 12)))
    assert [(step.fraction, step.hidden_count) for step in steps] == [(n / 10, 144 * n // 10) for n in range(10)]
    pixels[:, columns] = 0
    assert steps[5].probability == approx(own(built, pixels).softmax(0)[1].item(), abs=1e-4)


def test_segmentation_counts_labelled_pixels_on_each_side_of_the_mean(built):
    """Six columns are above the mean. The last four are foreground, and the first is unlabelled."""
    mask = np.float32([[128, *[0] * 7, *[255] * 4]] * 12)
    assert [(each.value, each.weight) for each in computed(built, "pixel_accuracy", mask=mask)] == [(9 * 12, 11 * 12)]
    parts = {each.part: (each.value, each.weight) for each in computed(built, "mean_iou", mask=mask)}
    assert parts == {"foreground": (4 * 12, 6 * 12), "background": (5 * 12, 7 * 12)}
    # In sixteenths, the labelled columns score 0, 1, 3, ..., 15, 16, 16, and the foreground is from 13 on. At each
    # level from 16 down to 5, so many columns are right, of so many that enter as foreground or as background:
    hits, sizes = np.array([3, 2, 2, 1, 1, 1, 1]), np.array([3, 2, 2, 2, 2, 2, 2])
    (result,) = computed(built, "mean_ap", mask=mask)
    assert result.value == approx(hits @ (hits.cumsum() / sizes.cumsum()) / 11)
    assert computed(built, "mean_ap") == computed(built, "mean_iou", mask=np.full((12, 12), 128)) == []


def test_an_overlay_is_tinted_where_the_scores_are():
    shown = overlay(Image.new("RGB", (12, 12), (191, 191, 191)), np.float32([[2, 0, 0], [0, 0, 0], [0, 0, -2]]))
    corners = [shown.getpixel(place) for place in ((0, 0), (-1, -1), (-1, 0))]
    assert corners == [approx(FOR, abs=1), approx(AGAINST, abs=1), (105, 105, 105)]


def test_what_an_image_model_cannot_take_is_refused(built, tmp_path):
    with pytest.warns(UserWarning, match="generic-attention in place of decoded-gradcam"):
        explainer = Explainer(built[0])
    with pytest.raises(InputError, match="cannot read a good film: the image file does not exist"):
        explainer.explain(["a good film"])
    with pytest.raises(InputError, match="are for texts"):
        Explainer(built[0], long="windows")
