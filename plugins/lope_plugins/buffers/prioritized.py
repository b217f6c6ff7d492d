"""Prioritised replay (Schaul et al. 2016), in its proportional form."""

import numpy as np
from pydantic import NonNegativeFloat
from torch import Tensor

import lope
from lope.learning import Schedule, after_update, from_host
from lope_plugins.buffers.replay import Replay, ReplaySettings

LEAST_ERROR = 1e-3
FAN_OUT = 32


class SumTree(lope.Stateful):
    """Draws an index in proportion to its weight. Wide nodes keep the tree a few arrays deep."""

    def __init__(self, size: int) -> None:
        self.levels: list[np.ndarray] = []
        while not self.levels or size > 1:
            size = -(-size // FAN_OUT)
            self.levels.append(np.zeros((size, FAN_OUT)))

    def get(self, indices: np.ndarray) -> np.ndarray:
        return self.levels[0].take(indices)

    def set(self, indices: np.ndarray, weights: np.ndarray | float) -> None:
        for level in self.levels:
            level.put(indices, weights)
            indices = indices // FAN_OUT
            weights = level[indices].sum(1)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        nodes = np.zeros(count, np.int64)
        for level in reversed(self.levels):
            sums = level[nodes].cumsum(1)
            nodes = nodes * FAN_OUT + (sums > rng.random((count, 1)) * sums[:, -1:]).argmax(1)
        return nodes


class PrioritizedSettings(ReplaySettings):
    exponent: NonNegativeFloat = 0.6
    """A transition's priority is its critic error to this power."""
    correction: Schedule = Schedule(start=0.4, end=1.0)
    """The power of the importance weights that undo the bias of the draw."""


class PrioritizedReplay(Replay):
    """Replay that favours transitions on which the critic was most wrong."""

    name = "prioritized"
    settings: PrioritizedSettings

    def __init__(self, settings: PrioritizedSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.priorities = SumTree(settings.capacity)
        self.highest = 1.0

    def mark(self, slots: np.ndarray, filled: bool) -> None:
        super().mark(slots, filled)
        self.priorities.set(slots, self.highest * filled)

    def draw(self, count: int) -> np.ndarray:
        return self.priorities.draw(count, self.rng)

    def sample(self) -> lope.Batch:
        drawn = from_host(self._draw_with_weights, self.setup.device)
        rows, weight = drawn[:-1].long(), drawn[-1].float()
        return self.batch_from(rows).with_columns(slot=rows[0], weight=weight)

    def _draw_with_weights(self) -> np.ndarray:
        """All of a sequence has the weight of its first step, by which it was drawn."""
        rows, length = self.draw_rows(), self.setup.memory.length if self.setup.memory else 1
        weight = self.priorities.get(rows[0, ::length]) ** -self.settings.correction(self.clock)
        return np.vstack([rows, (weight / weight.max()).repeat(length)])

    def note_errors(self, batch: lope.Batch, errors: Tensor) -> None:
        after_update(self._reprioritise, batch.slot, errors.abs().reshape(-1, len(batch)).mean(0))

    def _reprioritise(self, slots: Tensor, errors: Tensor) -> None:
        # An error that is not finite stops the run at the end of this round.
        priorities = (errors.nan_to_num().cpu().numpy() + LEAST_ERROR) ** self.settings.exponent
        self.priorities.set(slots.cpu().numpy(), priorities)
        self.highest = max(self.highest, float(priorities.max()))
