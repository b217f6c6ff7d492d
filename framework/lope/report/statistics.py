"""Summaries over seeds (Agarwal et al. 2021)."""

from collections.abc import Sequence

import numpy as np

from lope.runs.folder import Run

RESAMPLES = 2000


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean of the middle half along the last axis."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def with_interval(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The interquartile mean over the last axis, and the ends of its 95% bootstrap interval."""
    seeds = values.shape[-1]
    resampled = values[..., np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds))]
    low, high = np.percentile(interquartile_mean(resampled), [2.5, 97.5], axis=-1)
    return interquartile_mean(values), low, high


def resampled_medians(seeds: np.ndarray, stream: int = 0) -> np.ndarray:
    """The median of each bootstrap sample. Independent groups take different streams."""
    return np.median(np.random.default_rng(stream).choice(seeds, (RESAMPLES, len(seeds))), -1)


def median_interval(resampled: np.ndarray) -> tuple[float, float]:
    """The ends of the middle 95%, which may be infinite."""
    low, high = np.percentile(resampled, [2.5, 97.5], method="nearest")
    return float(low), float(high)


def aligned(runs: Sequence[Run], along: str, key: str) -> tuple[np.ndarray, np.ndarray]:
    """A metric of several runs at common points, over the stretch that all of them cover.

    Returns the points, and the values with a column for each run.
    """
    curves = [[(row[along], row[key]) for row in run.metrics if key in row] for run in runs]
    tables = [np.array(curve) for curve in curves if curve]
    if not tables:
        return np.empty(0), np.empty((0, 1))
    start, end = max(table[0, 0] for table in tables), min(table[-1, 0] for table in tables)
    points = np.unique(tables[0][:, 0].clip(min(start, end), end))
    return points, np.stack([np.interp(points, *table.T) for table in tables], 1)
