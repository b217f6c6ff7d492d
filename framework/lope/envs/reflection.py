"""How columns of numbers change when left and right are swapped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Switch:
    """Other signs, for the rows in which one column is 0."""

    column: int
    signs: np.ndarray


@dataclass(frozen=True)
class Reflection:
    """Column i of the mirror image is `signs[i] * x[sources[i]] + offsets[i]`."""

    sources: np.ndarray
    signs: np.ndarray
    offsets: np.ndarray
    switch: Switch | None = None

    @classmethod
    def of(cls, sources: ArrayLike | None = None, signs: ArrayLike = 1) -> Reflection:
        """Without `sources`, each column keeps its place."""
        order = np.arange(np.size(signs)) if sources is None else np.asarray(sources, int)
        return cls(order, np.ones(len(order)) * np.asarray(signs), np.zeros(len(order)))

    @classmethod
    def unchanged(cls, columns: int) -> Reflection:
        return cls.of(np.arange(columns))

    @classmethod
    def join(cls, groups: Sequence[Reflection]) -> Reflection:
        """For those groups' columns side by side."""
        starts = np.cumsum([0, *(len(each.sources) for each in groups)])
        return cls(
            np.concatenate([each.sources + starts[index] for index, each in enumerate(groups)]),
            np.concatenate([each.signs for each in groups]),
            np.concatenate([each.offsets for each in groups]),
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        signs = self.signs
        if self.switch:
            signs = np.where(values[..., [self.switch.column]] == 0, self.switch.signs, signs)
        return signs * values[..., self.sources] + self.offsets

    def about(self, centre: np.ndarray) -> Reflection:
        """The same, with the offsets that make `centre` its own image."""
        return Reflection(self.sources, self.signs, centre - self.signs * centre[self.sources])

    def only(self, columns: ArrayLike) -> Reflection:
        """For these columns alone, in rising order. They must be each other's sources."""
        kept = np.asarray(columns, int)
        return Reflection(
            kept.searchsorted(self.sources[kept]), self.signs[kept], self.offsets[kept]
        )


@dataclass(frozen=True)
class Symmetry:
    """An environment in which the mirror image of a transition is a transition too."""

    observation: Reflection
    action: Reflection
