import json
import os
import shutil

import pytest

from saliency_ops import Explainer, InputError

CODE = """
import os

from transformers import BertConfig, BertForSequenceClassification

os.environ["ITS_CODE_RAN"] = "yes"


class Settings(BertConfig):
    model_type = "{kind}"


class OwnForSequenceClassification(BertForSequenceClassification):
    config_class = Settings

    def forward(self, *args, **kwargs):
        output = super().forward(*args, **kwargs)
        output.logits = -output.logits
        return output
"""


@pytest.mark.parametrize("kind", ["own", "bert"])
@pytest.mark.filterwarnings("ignore:Using the general engine")
def test_a_models_own_code_runs_only_when_allowed(tiny_model, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("ITS_CODE_RAN", "no")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    folder = shutil.copytree(tiny_model, tmp_path / kind)
    (folder / "own.py").write_text(CODE.format(kind=kind))
    classes = {"AutoConfig": "own.Settings", "AutoModelForSequenceClassification": "own.OwnForSequenceClassification"}
    config = json.loads((folder / "config.json").read_text()) | {"model_type": kind, "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="--allow-remote-code") if kind == "own" else pytest.warns(match="not its own"):
        Explainer(folder, ["gradcam"], "fp32")
    assert os.environ["ITS_CODE_RAN"] == "no"
    (own,) = Explainer(folder, ["gradcam"], "fp32", allow_remote_code=True).explain("a good film")
    (usual,) = Explainer(tiny_model, ["gradcam"], "fp32").explain("a good film")
    assert own.logits == pytest.approx(-usual.logits, abs=1e-4)
