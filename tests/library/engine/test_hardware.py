"""The choice of device and kernels, on machines that torch describes in various ways."""

from types import SimpleNamespace

import pytest
import torch

from saliency_ops.basics.errors import RunError
from saliency_ops.engine import hardware
from saliency_ops.engine.model import prepare
from saliency_ops.engine.variants import Variant
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.locating import locate
from support.models import TEXTS, load, scores
from support.stand_in import stand_in_gpu


@pytest.fixture
def two_gpus(monkeypatch):
    """Beside a CPU with no bf16."""

    def install(are_usable):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: are_usable)
        monkeypatch.setattr(hardware, "has_bf16", lambda device: device.type == "cuda")

    return install


def test_a_share_of_zero_gets_the_cpus_settings(two_gpus, monkeypatch):
    two_gpus(are_usable=True)
    assert hardware.workers_hardware("auto", None) == hardware.Hardware("bf16", 2, [])
    assert hardware.workers_hardware("auto", 0) == hardware.Hardware("fp32", 0, [])
    assert hardware.best_device().type == "cuda"
    monkeypatch.setenv(hardware.GPU_SHARE, "0")
    assert hardware.best_device().type == "cpu"


def test_gpus_that_torch_cannot_use_are_not_held_and_the_user_is_told(two_gpus, tiny_model):
    two_gpus(are_usable=False)
    found = hardware.workers_hardware("auto", None)
    assert (found.precision, found.gpu_count, hardware.gpu_count()) == ("fp32", 0, 0)
    (notice,) = found.notices
    assert "driver" in notice and "Running on the CPU" in notice
    assert prepare(load_checkpoint(locate(str(tiny_model)))).notices == [notice]
    assert hardware.workers_hardware("auto", 0).notices == []


def test_a_worker_that_holds_such_a_gpu_refuses_to_start(two_gpus, monkeypatch):
    two_gpus(are_usable=False)
    monkeypatch.setenv(hardware.GPU_SHARE, "0.5")
    with pytest.raises(RunError, match="--gpus-per-worker 0"):
        hardware.best_device()


def test_attention_never_goes_to_cudnn_and_the_callers_setting_stays(tiny_model, engine_name):
    model, seen, cuda = load(tiny_model, engine_name), set(), torch.backends.cuda
    forward = model.engine._forward
    model.engine._forward = lambda *given: (
        seen.add((cuda.cudnn_sdp_enabled(), cuda.flash_sdp_enabled(), cuda.mem_efficient_sdp_enabled()))
        or forward(*given)
    )
    scores(model, TEXTS, ["gradcam", "leave-one-out"])
    assert seen == {(False, True, True)} and cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(("variable", "expected"), [(None, False), ("0", True)])
def test_on_a_gpu_torch_compiles_no_kernels_unless_asked(tiny_model, monkeypatch, request, variable, expected):
    native = pytest.importorskip("torch.backends.python_native")
    request.addfinalizer(native.triton.enable)
    with_triton = SimpleNamespace(available_dsls=["triton"], triton=native.triton)
    monkeypatch.setitem(vars(torch.backends), "python_native", with_triton)
    monkeypatch.delenv("TORCH_DISABLE_NATIVE_JIT", raising=False)
    if variable:
        monkeypatch.setenv("TORCH_DISABLE_NATIVE_JIT", variable)
    with stand_in_gpu():
        load(tiny_model, device="cuda")
    assert native.triton.enabled is expected


def test_on_a_gpu_passes_that_only_go_forward_get_larger_batches(tiny_model, monkeypatch):
    monkeypatch.setenv(hardware.GPU_SHARE, "0.0005")
    with stand_in_gpu():
        model, rows = load(tiny_model, device="cuda"), []
        forward = model.engine._forward
        model.engine._forward = lambda grid, tape: rows.append(len(grid.lengths)) or forward(grid, tape)

        def largest_batch(work):
            rows.clear()
            work([f"a good film{' ' * count}" for count in range(40)])  # equal texts would be explained once
            return max(rows)

        backward = largest_batch(lambda texts: scores(model, texts, ["gradcam"]))
        predicting = largest_batch(lambda texts: model.engine.outputs(list(map(Variant, model.problem.encode(texts)))))
        watching = largest_batch(lambda texts: scores(model, texts, ["raw-attention"]))
    assert predicting == watching >= 4 * backward  # the model has four blocks
