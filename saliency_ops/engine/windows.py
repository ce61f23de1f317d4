"""Outputs for examples of any length: a long one is split into its windows, which are run and merged."""

from collections.abc import Sequence
from itertools import islice

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.base import Engine
from saliency_ops.engine.variants import Variant


def window_outputs(engine: Engine, variants: Sequence[Variant]) -> list[list[Floats]]:
    """For each variant, the outputs of each of its windows.

    Removing tokens does not move the windows, so variants share the work on those windows that lose no token.
    """
    split = [_split(variant) for variant in variants]
    outputs = iter(engine.outputs([part for parts in split for part in parts]))
    return [list(islice(outputs, len(parts))) for parts in split]


def merged_outputs(engine: Engine, variants: Sequence[Variant]) -> list[Floats]:
    return [
        engine.problem.head.merge(variant.example, outputs) if variant.example.windows else outputs[0]
        for variant, outputs in zip(variants, window_outputs(engine, variants), strict=True)
    ]


def _split(variant: Variant) -> list[Variant]:
    removed = variant.removed
    return [
        Variant(window.example, None if removed is None else removed[window.positions], variant.removal)
        for window in variant.example.windows
    ] or [variant]
