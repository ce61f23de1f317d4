"""A student as a safetensors file, which holds numbers alone and runs no code as it loads."""

import json

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.learned import LEARNED
from saliency_ops.explainers.registry import EXPLAINERS
from saliency_ops.explainers.student import Network, Student
from saliency_ops.learning.lessons import part_of

_NETWORK = "network."
_TOLERANCE = 0.01  # of the largest output. Devices differ by far less, and two trainings of one model by far more


def student_bytes(student: Student, model: Model) -> bytes:
    facts = {
        "version": EXPLAINERS[LEARNED].version,
        "head": model.problem.head.kind,
        "usual_size": student.usual_size,
        "target_counts": student.target_counts,
    }
    facts |= {} if model.problem.head.foil is None else {"foil": model.problem.head.foil}
    tensors = {_NETWORK + name: each.cpu() for name, each in student.network.state_dict().items()}
    tensors |= {
        "token_counts": torch.from_numpy(student.token_counts),
        "checksums": torch.from_numpy(student.checksums),
    }
    tensors |= {"model_outputs": _signature(model)}
    # As a tensor, since the library reads no metadata from bytes.
    return save(tensors | {"facts": torch.tensor(list(json.dumps(facts).encode()), dtype=torch.uint8)})


def load_student(data: bytes, model: Model, name: str) -> Student:
    """Refuses the student of another model, whose scores would look fine and mean nothing."""
    try:
        tensors = load(data)
        facts, theirs = json.loads(bytes(tensors["facts"].tolist())), tensors["model_outputs"]
        token_counts, checksums = tensors["token_counts"], tensors["checksums"]
    except (SafetensorError, KeyError, ValueError):
        raise InputError(f"{name} is damaged, or is not a saved student.") from None
    if facts["version"] != EXPLAINERS[LEARNED].version:
        raise InputError(f"{name} is the student of another version of {LEARNED}. Fit a new one.")
    ours = _signature(model)
    is_same = ours.shape == theirs.shape and (ours - theirs).abs().max() <= _TOLERANCE * ours.abs().max()
    if facts["head"] != model.problem.head.kind:
        raise InputError(f"{name} was fitted with a {facts['head']} head, and this one is {model.problem.head.kind}.")
    if not is_same:
        raise InputError(f"{name} is the student of another model than {model.checkpoint.name}. Fit a new one.")
    if facts.get("foil") != (foil := model.problem.head.foil):  # its exam says nothing of another question
        fitted, asked = (f"the foil {each}" if each else "no foil" for each in (facts.get("foil"), foil))
        raise InputError(f"{name} was fitted with {fitted}, and is asked with {asked}. Fit a new one.")
    weights = {key.removeprefix(_NETWORK): each for key, each in tensors.items() if key.startswith(_NETWORK)}
    with torch.device("meta"):
        network = Network(len(weights["mean"]), ours.shape[1])
    network.load_state_dict(weights, assign=True)
    network = network.eval().requires_grad_(False).to(model.engine.device)
    return Student(network, facts["usual_size"], facts["target_counts"], token_counts.numpy(), checksums.numpy())


def _signature(model: Model) -> Tensor:
    """The model's outputs on a few small texts. They tell it apart, however it was loaded."""
    engine = model.engine if model.precision == "fp32" else model.fp32_engine
    probes = model.problem.encode(["Fine.", "No, never again.", "The news today"])
    return torch.from_numpy(np.stack(engine.outputs([Variant(part_of(each)) for each in probes])))
