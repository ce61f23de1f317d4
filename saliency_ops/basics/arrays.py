"""Array types, and padding between per-document arrays and batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def pad(rows: Sequence[NDArray[Any]], fill: float = 0) -> NDArray[Any]:
    """Stack one-dimensional arrays, filling the short ones on the right."""
    lengths = np.array([len(row) for row in rows])
    padded = np.full((len(rows), lengths.max()), fill, dtype=rows[0].dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(rows)
    return padded


def ranks(scores: NDArray[Any], content: Bools) -> Ints:
    """Each position's place along the last axis: highest score first, ties by position, non-content last."""
    order = np.argsort(np.where(content, -scores, np.inf), axis=-1, kind="stable")
    return np.argsort(order, axis=-1)


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    odds = np.exp(logits.astype(np.float64) - logits.max())
    return np.asarray(odds / odds.sum())
