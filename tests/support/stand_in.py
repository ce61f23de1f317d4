"""A stand-in for a CUDA GPU. It computes on the CPU, and refuses what a real one refuses.

A tensor is on the stand-in if its storage bears a mark, so that views and parameters share their base's device.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda")
_TAKE_ANY_DEVICES = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "grad")


class DeviceError(Exception):
    """Not a RuntimeError, which the library takes for a fault of the checkpoint's."""


def is_on_gpu(tensor):
    return not tensor.is_mkldnn and getattr(tensor.untyped_storage(), "is_on_gpu", False)


def _tensors(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def _marked(values):
    for tensor in _tensors(values):
        tensor.untyped_storage().is_on_gpu = True
    return values


def _moved(tensor, to_gpu):
    if is_on_gpu(tensor) == to_gpu:
        return tensor
    return _marked(tensor.clone()) if to_gpu else tensor.clone()


class _StandIn(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu", "cuda"):
            return self._to(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0].clone()
        if name == "register_hook":
            return function(args[0], self._hook(args[1], is_on_gpu(args[0])))
        if name == "_parse_to":
            return function(*args, **kwargs)
        tensors = _tensors((args, kwargs))
        uses_gpu = any(map(is_on_gpu, tensors))
        if uses_gpu:
            self._check(name, args, tensors)
        if kwargs.get("device") is not None:
            to_gpu = torch.device(kwargs["device"]).type == "cuda"
            return _moved(function(*args, **kwargs | ({"device": "cpu"} if to_gpu else {})), to_gpu)
        result = function(*args, **kwargs)
        return _marked(result) if uses_gpu and name != "copy_" else result

    def _attribute(self, getter, tensor):
        answers = {"device": GPU, "is_cuda": True, "is_cpu": False}
        name = getattr(getter.__self__, "__name__", "")
        return answers[name] if name in answers and is_on_gpu(tensor) else getter(tensor)

    def _to(self, name, tensor, *args, copy=False, **kwargs):
        if name != "to":
            return _moved(tensor, name == "cuda")
        if args and isinstance(args[0], Tensor):
            return _moved(_moved(tensor, False).to(args[0].dtype), is_on_gpu(args[0]))
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        converted = tensor.to(dtype or tensor.dtype, copy=copy)
        converted = _marked(converted) if is_on_gpu(tensor) else converted
        return converted if device is None else _moved(converted, device.type == "cuda")

    def _hook(self, hook, on_gpu):
        def run(gradient):
            gradient = _moved(gradient, on_gpu)
            with _StandIn():  # torch leaves the mode while it serves a call, and so for the whole backward pass
                return hook(gradient)

        return run

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise DeviceError("A tensor on the GPU went to numpy without a copy to the CPU.")
        if name in ("__getitem__", "__setitem__") and is_on_gpu(args[0]):
            tensors = _tensors(args[2:])  # its indices may be on the CPU
        # A number on the CPU may meet a tensor anywhere.
        if name not in _TAKE_ANY_DEVICES and any(each.dim() and not is_on_gpu(each) for each in tensors):
            raise DeviceError(f"Tensors on the CPU and on the GPU met in {name}.")


@contextmanager
def stand_in_gpu():
    """Within it, the device "cuda" is an empty card of 16 GiB. Mixed precision is the CPU's."""
    autocast = torch.autocast
    facts = {"mem_get_info": (2**34, 2**34), "memory_allocated": 0, "memory_reserved": 0}
    with ExitStack() as stack:
        for name, value in facts.items():
            stack.enter_context(patch.object(torch.cuda, name, return_value=value))
        stack.enter_context(patch.object(torch, "autocast", lambda *a, **k: _on_cpu(autocast, *a, **k)))
        stack.enter_context(_StandIn())
        yield


def _on_cpu(autocast, device_type, *args, **kwargs):
    return autocast("cpu", *args, **kwargs)
