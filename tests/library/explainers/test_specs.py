import pytest

from saliency_ops import InputError
from saliency_ops.explainers.specs import parse_spec, parse_specs


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("gradcam", "gradcam:layer=0"),
        ("gradcam:layer=007", "gradcam:layer=7"),
        ("decoded-gradcam", "decoded-gradcam:layer=7"),
        ("decoded-gradcam:layer=auto,form=equation", "decoded-gradcam:layer=7"),
        ("decoded-simple:top=3,layer=12,form=algorithm", "decoded-simple:form=algorithm,layer=12,top=3"),
        (" gates : passes = 2 , mass = 20.0 ", "gates:mass=20,passes=2"),
        ("gates:passes=10,mass=1.0", "gates"),
        ("gates:mass=.75", "gates:mass=0.75"),
        ("random:draws=1", "random"),
        ("random:draws=20", "random:draws=20"),
    ],
)
def test_the_canonical_form_states_the_layer_and_what_is_not_default_sorted_by_key(typed, canonical):
    (spec,) = parse_spec(typed, layer_count=12)
    assert str(spec) == canonical
    assert parse_spec(canonical, layer_count=12) == [spec]


@pytest.mark.parametrize(("blocks", "layer"), [(1, 1), (4, 3), (6, 4), (12, 7), (24, 14), (50, 29), (100, 58)])
def test_the_default_decoded_layer_is_58_percent_of_the_depth_rounded_up(blocks, layer):
    assert str(*parse_spec("decoded-gradcam", blocks)) == f"decoded-gradcam:layer={layer}"


def test_layer_all_gives_one_spec_per_layer_with_the_other_options_kept():
    specs = parse_spec("decoded-gradcam:top=2,layer=all", layer_count=2)
    assert [str(spec) for spec in specs] == [f"decoded-gradcam:layer={layer},top=2" for layer in (0, 1, 2)]


def test_two_spellings_of_one_spec_run_once():
    specs = parse_specs(["gates", "gradcam", "gates:passes=10", "gradcam:layer=all"], layer_count=1)
    assert [str(spec) for spec in specs] == ["gates", "gradcam:layer=0", "gradcam:layer=1"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("grad-cam", "Unknown explainer 'grad-cam'. Did you mean 'gradcam'?"),
        ("", "decoded-gradcam, decoded-simple, "),
        ("gradcam:layers=1", "gradcam has no option 'layers'. Did you mean 'layer'?"),
        ("gradcam:7", "write '7' as key=value"),
        ("gradcam:layer=1,layer=2", "sets layer twice"),
        ("gradcam:layer=13", "layer must be a number from 0 to 12, auto or all"),
        ("gradcam:layer=-1", "layer must be a number from 0 to 12"),
        ("gradcam:layer=", "layer must be a number from 0 to 12"),
        ("decoded-gradcam:form=prose", "form must be equation or algorithm"),
        ("decoded-gradcam:top=0", "top must be a whole number above 0"),
        ("grads:layer=1", "grads takes no options"),
        ("transformer-attribution:start=0", "start must be a number from 1 to 12, or last"),
        ("transformer-attribution:start=13", "start must be a number from 1 to 12, or last"),
        ("shapley:removal=delete", "removal must be pad or hide"),
        ("gates:passes=1.5", "passes must be a whole number above 0"),
        *[(f"gates:mass={mass}", "mass must be a number above 0") for mass in ("0", "-1", "nan", "inf", "heavy")],
    ],
)
def test_a_bad_spec_is_refused_with_what_is_valid(typed, message):
    with pytest.raises(InputError) as caught:
        parse_spec(typed, layer_count=12)
    assert message in str(caught.value)
