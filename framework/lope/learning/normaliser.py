"""Running mean and spread of the observations, shared by a run's networks."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lope.state import Stateful

CLIP = 10.0
VARIANCE_FLOOR = 1e-6


class Normaliser(Stateful):
    """`observe` gathers statistics and `refresh` puts them to use, so that a policy stays
    the same function for the whole of a round."""

    unsaved = {"columns"}

    def __init__(self, columns: np.ndarray) -> None:
        """`columns` marks the inputs to normalise; the others pass unchanged."""
        self.columns = columns
        self.count = 0
        self.total = np.zeros(len(columns))
        self.total_of_squares = np.zeros(len(columns))
        self.scale = torch.ones(len(columns))
        self.shift = torch.zeros(len(columns))

    def __call__(self, observation: Tensor) -> Tensor:
        if not self.count:
            return observation
        return torch.addcmul(self.shift, observation, self.scale).clamp_(-CLIP, CLIP)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # Target networks see the same inputs as the networks that they follow.

    def move_to(self, device: torch.device) -> None:
        self.scale, self.shift = self.scale.to(device), self.shift.to(device)

    def mean(self) -> Tensor:
        return -self.shift / self.scale

    def adopt(self, other: Self, sources: np.ndarray) -> None:
        """Take each column's statistics from one of `other`'s, or for a negative source 0 ± 1."""
        known, self.count = sources >= 0, other.count
        self.total = np.where(known, other.total[sources], 0.0)
        self.total_of_squares = np.where(known, other.total_of_squares[sources], float(other.count))
        self.refresh()

    def observe(self, observations: np.ndarray) -> None:
        exact = observations.astype(np.float64)
        self.count += len(exact)
        self.total += exact.sum(0)
        self.total_of_squares += np.square(exact).sum(0)

    def refresh(self) -> None:
        if self.count < 2:
            return
        mean = self.total / self.count
        variance = np.maximum(self.total_of_squares / self.count - mean**2, VARIANCE_FLOOR)
        scale = np.where(self.columns, variance**-0.5, 1.0)
        self.scale.copy_(torch.from_numpy(scale))
        self.shift.copy_(torch.from_numpy(-mean * scale * self.columns))
