"""Curves from an error to a score between 0 and 1, for reward terms."""

from functools import cache

import numpy as np


def bell(error: np.ndarray, width: float) -> np.ndarray:
    """1 at no error and a half at `width`, with tails that still show the way from far off."""
    return width**2 / (width**2 + error * error)


def cone(error: np.ndarray, margin: np.ndarray | float) -> np.ndarray:
    """1 at no error, falling evenly to 0 at `margin`."""
    return np.maximum(1 - np.abs(error) / margin, 0)


def row_means(scores: np.ndarray) -> np.ndarray:
    """`scores.mean(1)`, in a third of the time for a few feet or joints. With none, 1."""
    if not scores.shape[1]:
        return np.ones(len(scores))
    return scores @ _equal_shares(scores.shape[1])


@cache
def _equal_shares(count: int) -> np.ndarray:
    return np.full(count, 1 / count)
