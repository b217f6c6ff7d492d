"""The transition model of a finite environment, for planners."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Table = Mapping[int, Mapping[int, Sequence[tuple[float, int, float, bool]]]]


@dataclass(frozen=True)
class FiniteModel:
    reward: np.ndarray
    """The expected reward, shape (states, actions)."""
    successor: np.ndarray
    """The states that can follow, shape (states, actions, outcomes)."""
    probability: np.ndarray
    """The chance of going on in each successor. Outcomes that end the episode have zero."""

    @classmethod
    def from_table(cls, table: Table) -> FiniteModel:
        """Read Gymnasium's toy-text `P`: (probability, next state, reward, terminated) lists."""
        outcomes = max(len(listed) for row in table.values() for listed in row.values())
        shape = (len(table), len(table[0]), outcomes)
        model = cls(np.zeros(shape[:2]), np.zeros(shape, int), np.zeros(shape))
        for state, action in np.ndindex(shape[:2]):
            for index, (chance, successor, reward, ends) in enumerate(table[state][action]):
                model.reward[state, action] += chance * reward
                model.successor[state, action, index] = successor
                model.probability[state, action, index] = 0 if ends else chance
        return model

    def backup(self, values: np.ndarray, discount: float) -> np.ndarray:
        """Q(s, a) = r(s, a) + discount * E[V(s')]."""
        return self.reward + discount * (self.probability * values[self.successor]).sum(-1)
