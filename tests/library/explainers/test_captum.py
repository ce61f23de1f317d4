"""The explainers that Captum also has give its scores: exactly, or within the error of sampling."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from saliency_ops import Explainer
from support.models import ENGINES, TEXTS, one_family, scores
from support.plain import error
from support.plain_baselines import fixed_positions

attr = pytest.importorskip("captum.attr")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:captum")

TARGET = 2
SHORT = "a good plot, dull film"


class Classifier(torch.nn.Module):
    """The target's logit for one text, as a function of its ids, of which tokens are kept, or of hidden state 0."""

    def __init__(self, plain, text):
        super().__init__()
        self.module = deepcopy(plain.module)
        self.embeddings = self.module.base_model.embeddings
        self.ids = torch.tensor([plain.ids(text)])
        self.padded = self.ids.clone()
        self.padded[0, 1:-1] = plain.tokenizer.pad_token_id
        self.all_kept = torch.ones(1, self.ids.shape[1] - 2)
        self.positions = fixed_positions(plain, self.ids.shape[1])

    def forward(self, ids, mask=None):
        return self.module(ids.long(), attention_mask=mask, **self.positions).logits[:, TARGET]

    @torch.no_grad()
    def keeping(self, kept, removal):
        kept = torch.nn.functional.pad(kept, (1, 1), value=1).bool()
        return self(torch.where(kept, self.ids, self.padded), kept.long() if removal == "hide" else None)

    def embed(self, ids):
        return self.embeddings(ids, **self.positions).detach()

    def of_states(self, states):
        with self.embeddings.register_forward_hook(lambda *_: states):
            return self(self.ids.expand(len(states), -1))


@pytest.fixture
def ours(load_once, folder):
    """(text, spec, seeds) -> for each engine, the scores under each seed."""

    def run(text, spec, seeds=(0,)):
        engines = ENGINES if len(seeds) == 1 else ["tuned"]  # both draw the same samples, as another test shows
        models = [load_once(folder, engine, decodes=True) for engine in engines]
        return [[scores(model, [text], [spec], "positive", seed)[0][spec] for seed in seeds] for model in models]

    return run


def by_position(attributions):
    return attributions[0].sum(-1).detach().numpy()


def with_specials(attributions):
    return np.pad(np.ravel(attributions), 1)


def assert_equal(ours, theirs):
    assert all(error(each, theirs) < 1e-3 for (each,) in ours)


def assert_same_mean(ours, draw, repeats=8):
    """Within five standard errors at every position, which must be tight enough to mean something."""
    torch.manual_seed(0)
    np.random.seed(0)
    theirs = np.array([draw() for _ in range(repeats)])
    for each in np.array(ours):
        noise = np.sqrt(each.var(0, ddof=1) / len(each) + theirs.var(0, ddof=1) / repeats)
        largest = np.abs(theirs.mean(0)).max()
        assert (np.abs(each.mean(0) - theirs.mean(0)) <= 5 * noise + 1e-4 * largest).all()
        assert noise.max() < 0.06 * largest


@pytest.mark.parametrize("text", TEXTS[:2])
def test_gradient_x_activation(plain, ours, text):
    model = Classifier(plain, text)
    theirs = attr.LayerGradientXActivation(model, model.embeddings).attribute(model.ids)
    assert_equal(ours(text, "grad-x-activation"), by_position(theirs))


@pytest.mark.parametrize(
    ("spec", "steps"), [("integrated-gradients:samples=25", 25), ("integrated-gradients:samples=2", 2)]
)
def test_integrated_gradients_and_their_completeness_error(folder, plain, ours, spec, steps):
    model = Classifier(plain, TEXTS[1])
    captum = attr.LayerIntegratedGradients(model, model.embeddings)
    theirs, delta = captum.attribute(model.ids, model.padded, n_steps=steps, return_convergence_delta=True)
    assert_equal(ours(TEXTS[1], spec), by_position(theirs))
    (explanation,) = Explainer(folder, [spec], "fp32").explain([TEXTS[1]], "positive")
    assert explanation.diagnostics == {spec: {"completeness_error": pytest.approx(abs(float(delta)), abs=1e-4)}}


@pytest.mark.parametrize(
    ("spec", "window", "removal"), [("occlusion", 3, "pad"), ("occlusion:removal=hide,window=2", 2, "hide")]
)
@one_family
def test_occlusion(plain, ours, spec, window, removal):
    model = Classifier(plain, TEXTS[1])
    theirs = attr.Occlusion(model.keeping).attribute(model.all_kept, (window,), additional_forward_args=removal)
    assert_equal(ours(TEXTS[1], spec), with_specials(theirs))


@one_family
def test_a_window_wider_than_the_text_covers_it_once(plain, ours):
    model = Classifier(plain, SHORT)
    theirs = attr.Occlusion(model.keeping).attribute(
        model.all_kept, model.all_kept.shape[1:], additional_forward_args="pad"
    )
    assert_equal(ours(SHORT, "occlusion:window=50"), with_specials(theirs))


def test_deeplift_shap_where_captum_rescales_no_layer(plain, ours, family):
    model = Classifier(plain, TEXTS[1])
    if family == "bert":  # the one module of the three families that Captum would rescale
        del model.module.bert.pooler.activation
        model.module.bert.pooler.activation = torch.tanh
    baselines = torch.cat([torch.zeros_like(model.ids), model.padded])
    theirs = attr.LayerDeepLiftShap(model, model.embeddings).attribute(model.ids.float(), baselines.float())
    assert_equal(ours(TEXTS[1], "deeplift-shap"), by_position(theirs))


@one_family
def test_both_engines_draw_the_same_samples(ours):
    for spec in (
        "gradient-shap:samples=5",
        "shapley:samples=5",
        "shapley:removal=hide,samples=5",
        "lime",
        "lime:removal=hide",
    ):
        (general,), (tuned,) = ours(SHORT, spec)
        assert error(general, tuned) < 1e-3, spec


@one_family
def test_gradient_shap(plain, ours):
    model = Classifier(plain, SHORT)
    captum, ends = attr.GradientShap(model.of_states), (model.embed(model.ids), model.embed(model.padded))
    assert_same_mean(
        ours(SHORT, "gradient-shap:samples=100", range(8)), lambda: by_position(captum.attribute(*ends, n_samples=100))
    )


@pytest.mark.parametrize(
    ("spec", "removal"), [("shapley:samples=200", "pad"), ("shapley:removal=hide,samples=200", "hide")]
)
@one_family
def test_shapley(plain, ours, spec, removal):
    model = Classifier(plain, SHORT)
    count = model.all_kept.shape[1]
    powers = 2 ** torch.arange(count)
    table = model.keeping((torch.arange(2**count)[:, None] & powers).sign(), removal)  # every subset, scored once
    captum = attr.ShapleyValueSampling(lambda kept: table[(kept.long() * powers).sum(1)])
    assert_same_mean(
        ours(SHORT, spec, range(8)),
        lambda: with_specials(captum.attribute(model.all_kept, n_samples=200, perturbations_per_eval=count)),
    )


class Ridge:
    """A surrogate for Captum's LIME: least squares, with a row for each coefficient that pulls it to zero."""

    def fit(self, loader):
        kept, logits, weights = (torch.cat(each).double() for each in zip(*loader, strict=True))
        rows = torch.nn.functional.pad(kept, (0, 1), value=1) * weights.sqrt()[:, None]
        penalty = torch.eye(kept.shape[1], rows.shape[1])
        wanted = torch.cat([logits * weights.sqrt(), torch.zeros(len(penalty))])
        self.coefficients = torch.linalg.lstsq(torch.cat([rows, penalty]), wanted[:, None]).solution[:-1].T

    def representation(self):
        return self.coefficients


@pytest.mark.parametrize(("spec", "removal"), [("lime:samples=25", "pad"), ("lime:removal=hide,samples=25", "hide")])
@one_family
def test_lime(plain, ours, spec, removal):
    """At 25 samples, where the penalty still shapes the coefficients."""
    model = Classifier(plain, SHORT)
    captum = attr.Lime(
        lambda kept: model.keeping(kept, removal),
        Ridge(),
        similarity_func=lambda _, __, kept, **___: kept.float().mean(),
        perturb_func=lambda kept, **_: (torch.rand(kept.shape) >= 0.3).long(),
    )
    assert_same_mean(
        ours(SHORT, spec, range(40)),
        lambda: with_specials(captum.attribute(model.all_kept, n_samples=25, perturbations_per_eval=25)),
        repeats=40,
    )
