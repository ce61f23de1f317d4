"""Array types, and the few operations on arrays that every layer needs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def pad(rows: Sequence[NDArray[Any]], fill: float = 0) -> NDArray[Any]:
    """Stack one-dimensional arrays, filling the short ones on the right."""
    lengths = np.array([len(row) for row in rows])
    padded = np.full((len(rows), lengths.max()), fill, dtype=rows[0].dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(rows)
    return padded


def joined(arrays: Iterable[NDArray[Any] | None]) -> NDArray[Any]:
    """The arrays end to end, passing over those that are absent."""
    return np.concatenate([each for each in arrays if each is not None])


def ranks(scores: NDArray[Any], content: Bools) -> Ints:
    """Each position's rank, from 0 for the highest score. Ties go by position, and special positions come last."""
    order = np.argsort(np.where(content, -scores, np.inf), axis=-1, kind="stable")
    return np.argsort(order, axis=-1)


def softmax(logits: NDArray[Any]) -> Doubles:
    odds = np.exp(logits.astype(np.float64) - logits.max())
    return np.asarray(odds / odds.sum())
