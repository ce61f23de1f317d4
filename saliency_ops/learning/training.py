"""Fit a student to its lessons."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Floats, pad
from saliency_ops.basics.errors import RunError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.referrals import token_ids
from saliency_ops.explainers.student import Network, Student, directions_of, states_of, student_needs
from saliency_ops.learning.lessons import Lesson, checksum

_EPOCHS, _LEAST_STEPS = 7, 100
_TOKENS_A_STEP = 400
_RATE, _READERS_RATE = 1.5e-3, 5e-4  # the reader has most of the weights, and overfits first
_WARM_UP = 0.15  # of the steps
_LEAST_SPREAD = 1e-3  # of the mean spread, for a feature that is all but constant


@dataclass(frozen=True)
class _Step:
    """A few lessons of about one length, padded on the right."""

    states: Tensor  # in bf16, which halves their memory
    visible: Tensor
    content: Tensor
    directions: Tensor
    marks: Tensor


def train(model: Model, lessons: Sequence[Lesson], seed: int) -> Student:
    device = model.engine.device
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([device] * (device.type == "cuda")):
        if not (steps := list(_steps(model.engine, lessons))):
            raise RunError("The model's hidden states are not finite for any of the student's lessons.")
        torch.manual_seed(seed)
        network = Network(steps[0].states.shape[-1], steps[0].directions.shape[-1]).to(device)
        network.mean, network.spread = _mean_and_spread(steps)
        _descend(network, steps, seed)
    return Student(
        network.eval().requires_grad_(False),
        usual_size=float(np.median([np.abs(lesson.scores).sum() for lesson in lessons])),
        target_counts=dict(Counter(lesson.target.name for lesson in lessons)),
        token_counts=np.bincount([each for lesson in lessons for each in token_ids(lesson.example)]),
        checksums=np.array([checksum(lesson.example) for lesson in lessons]),
    )


def _steps(engine: Engine, lessons: Sequence[Lesson]) -> Iterator[_Step]:
    variants, targets = [Variant(each.example) for each in lessons], [each.target for each in lessons]
    for trace in engine.trace(variants, targets, student_needs(engine.layer_count)):
        members, visible = [lessons[index] for index in trace.indices], trace.grid.visible
        columns = (
            torch.where(visible[..., None], states_of(trace, engine.layer_count), 0).bfloat16(),
            visible,
            torch.from_numpy(pad([each.example.content for each in members])).to(engine.device),
            directions_of(engine.problem.head, trace.outputs, trace.targets).to(engine.device),
            torch.from_numpy(pad([_marks(each) for each in members])).to(engine.device),
        )
        count = max(1, round(_TOKENS_A_STEP / visible.shape[1]))
        for step in map(_Step, *(column.split(count) for column in columns)):
            if step.states.isfinite().all():
                yield step


def _marks(lesson: Lesson) -> Floats:
    """Every text counts alike, and the square root keeps its top score from drowning the order of the others."""
    shares = lesson.scores / (np.abs(lesson.scores[lesson.example.content]).mean() or 1)
    return np.asarray(np.sign(shares) * np.sqrt(np.abs(shares)), np.float32)


def _mean_and_spread(steps: Sequence[_Step]) -> tuple[Tensor, Tensor]:
    count = sum(int(step.visible.sum()) for step in steps)
    mean = torch.stack([step.states[step.visible].float().sum(0) for step in steps]).sum(0) / count
    squares = torch.stack([(step.states[step.visible] - mean).square().sum(0) for step in steps]).sum(0)
    spread = (squares / count).sqrt()
    return mean, spread.clamp_min(_LEAST_SPREAD * spread.mean())


def _descend(network: Network, steps: Sequence[_Step], seed: int) -> None:
    generator, epochs = random.Random(seed), max(_EPOCHS, _LEAST_STEPS // len(steps))
    others = [each for name, each in network.named_parameters() if not name.startswith("reader.")]
    optimiser = torch.optim.AdamW([{"params": list(network.reader.parameters())}, {"params": others}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [_READERS_RATE, _RATE], total_steps=epochs * len(steps), pct_start=_WARM_UP
    )
    for step in (step for _ in range(epochs) for step in generator.sample(steps, len(steps))):
        errors = network(step.states.float(), step.visible, step.directions) - step.marks
        optimiser.zero_grad()
        (errors[step.content].square().sum() / _TOKENS_A_STEP).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        Engine.batch_count += 1  # so that the worker is not taken for hung
