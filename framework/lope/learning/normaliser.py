"""Running mean and spread of the observations, shared by a run's networks."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lope.base.state import Stateful

CLIP = 10.0
VARIANCE_FLOOR = 1e-6
ROUNDING = 3e-7
"""A spread within this share of a column's size, or of 1, is float32's rounding."""


class Normaliser(Stateful):
    """`observe` gathers statistics and `refresh` puts them to use, so that a policy stays
    the same function for the whole of a round.

    A column that has never changed reads 0, whatever it then holds: no network has learned
    what a change in it means. One that seldom leaves its first value, like a contact force, has
    a small spread only for that reason. It is scaled so that such an event reads about 1.
    """

    unsaved = {"columns", "active"}

    def __init__(self, columns: np.ndarray) -> None:
        """`columns` marks the inputs to normalise; the others pass unchanged."""
        self.columns, self.active = columns, bool(columns.any())
        self.count = np.zeros(len(columns), np.int64)
        self.origin = np.zeros(len(columns))
        """Each column's first value. Sums around it stay exactly 0 while it is constant."""
        self.departures = np.zeros(len(columns), np.int64)
        """How many rows differed from it."""
        self.total = np.zeros(len(columns))
        self.total_of_squares = np.zeros(len(columns))
        self.scale = torch.ones(len(columns))
        self.shift = torch.zeros(len(columns))

    def __call__(self, observation: Tensor) -> Tensor:
        if observation.shape[-1] > self.scale.shape[0]:  # A memory follows the observation.
            observation = observation[..., : self.scale.shape[0]]
        if not self.active:
            return observation
        return torch.addcmul(self.shift, observation, self.scale).clamp_(-CLIP, CLIP)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # Target networks see the same inputs as the networks that they follow.

    def move_to(self, device: torch.device) -> None:
        self.scale, self.shift = self.scale.to(device), self.shift.to(device)

    def mean(self) -> Tensor:
        """The observation that reads 0."""
        origin = torch.from_numpy(self.origin).float()
        return torch.where(self.scale > 0, -self.shift / self.scale, origin)

    def spread(self) -> Tensor:
        return torch.where(self.scale > 0, 1 / self.scale, 0)

    def adopt(self, other: Self, sources: np.ndarray) -> None:
        """Take each column's statistics from one of `other`'s. A column with a negative source,
        or one that was constant there, gathers its own."""
        known = sources >= 0
        varied = known & other._has_varied()[sources]
        self.count = other.count[sources] * varied
        self.origin = other.origin[sources] * known
        self.departures = other.departures[sources] * varied
        self.total = other.total[sources] * varied
        self.total_of_squares = other.total_of_squares[sources] * varied
        self.scale.copy_(torch.from_numpy(~self.columns))  # A new column has not changed yet.
        here, there = np.flatnonzero(known).tolist(), sources[known].tolist()
        self.scale[here], self.shift[here] = other.scale[there], other.shift[there]

    def observe(self, observations: np.ndarray) -> None:
        if not (self.active and len(observations)):
            return
        self.origin = np.where(self.count > 0, self.origin, observations[0])
        offsets = observations - self.origin
        self.count += len(offsets)
        self.departures += (offsets != 0).sum(0)
        self.total += offsets.sum(0)
        self.total_of_squares += np.square(offsets).sum(0)

    def refresh(self) -> None:
        if not (self.active and self.count.min() > 1):
            return
        offset = self.total / self.count
        odds_of_resting = self.count / np.maximum(1, self.departures) - 1
        variance = self.total_of_squares / self.count - offset**2
        variance *= np.maximum(1, odds_of_resting)
        scale = np.maximum(variance, VARIANCE_FLOOR) ** -0.5
        scale = np.where(self.columns, scale * self._has_varied(), 1.0)
        self.scale.copy_(torch.from_numpy(scale))
        self.shift.copy_(torch.from_numpy(-(self.origin + offset) * scale * self.columns))

    def _has_varied(self) -> np.ndarray:
        rounding = ROUNDING * np.maximum(1, np.abs(self.origin))
        return self.total_of_squares > self.departures * rounding**2
