"""Two small tasks in which the observation is not enough, so that a policy needs memory."""

from collections.abc import Callable

import numpy as np
from gymnasium.spaces import Box
from pydantic import PositiveInt

import lope
from lope.sim import Environments, Outcome

POLE_STEPS, POLE_SECONDS = 100, 0.2
# As angular accelerations: gravity's for each radian, the motor's greatest, and a gust's spread.
TOPPLING, MOTOR, GUST = 4.0, 5.0, 0.2


class RecallSettings(lope.Settings):
    delay: PositiveInt = 10
    """The most steps from the cue to the question. Each episode draws from half of that up."""


class Recall(Environments):
    """The first observation shows a cue of -1 or 1. When the second column asks for it, an action
    of that sign earns 1, and the episode ends. Guessing earns 0.5."""

    def __init__(self, settings: RecallSettings, count: int, seed: int) -> None:
        super().__init__(count, seed, settings.delay + 1)
        self.settings = settings
        self.observation_space, self.action_space = Box(-1.0, 1.0, (2,)), Box(-1.0, 1.0, (1,))
        self.cue, self.delay = np.ones(count), np.ones(count, int)

    def restart(self, mask: np.ndarray) -> np.ndarray:
        longest = self.settings.delay
        self.cue[mask] = self.rng.choice([-1, 1], mask.sum())
        self.delay[mask] = self.rng.integers((longest + 1) // 2, longest + 1, mask.sum())
        return self._observe(self.elapsed)

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()
        asked, right = self.elapsed == self.delay, actions[:, 0] * self.cue > 0
        observation = self._observe(self.elapsed + mask)
        return Outcome(observation, 1.0 * (asked & right), asked, np.zeros(self.count, bool))

    def _observe(self, age: np.ndarray) -> np.ndarray:
        return np.stack([self.cue * (age == 0), age == self.delay], 1, dtype=np.float32)


class Pole(Environments):
    """A motor holds a pole up in gusts, and only the angle is observed. Each step earns
    1 - angle^2, until the pole is 1 radian over. A torque that follows the angle alone comes half
    a step late, and so swings the pole ever wider."""

    def __init__(self, settings: lope.Settings, count: int, seed: int) -> None:
        super().__init__(count, seed, POLE_STEPS)
        self.observation_space, self.action_space = Box(-1.0, 1.0, (1,)), Box(-1.0, 1.0, (1,))
        self.angle, self.rate = np.zeros(count), np.zeros(count)

    def restart(self, mask: np.ndarray) -> np.ndarray:
        self.angle[mask] = self.rng.uniform(-0.2, 0.2, mask.sum())
        self.rate[mask] = self.rng.uniform(-0.5, 0.5, mask.sum())
        return self._observe()

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()
        gust, seconds = self.rng.normal(0, GUST, self.count), POLE_SECONDS * mask
        acceleration = TOPPLING * self.angle + MOTOR * actions[:, 0].clip(-1, 1) + gust
        self.angle += seconds * (self.rate + seconds * acceleration / 2)
        self.rate += seconds * acceleration
        reward, fallen = np.maximum(0, 1 - self.angle**2), np.abs(self.angle) > 1
        return Outcome(self._observe(), reward, fallen, np.zeros(self.count, bool))

    def _observe(self) -> np.ndarray:
        return self.angle.clip(-1, 1).astype(np.float32)[:, None]
