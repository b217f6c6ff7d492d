"""What the runtime asks of a batch of environments."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space

from lope.base.errors import LopeError
from lope.base.state import Stateful
from lope.envs.finite import FiniteModel
from lope.envs.spaces import Layout

Trace = dict[str, np.ndarray]
"""One episode's readings, with a row per step."""

# A fault now and then is dropped. This many in a row mean that the environment is broken.
MOST_FAULTS_IN_A_ROW = 20


@dataclass
class Outcome:
    """One step of every environment. Rows of those that did not step mean nothing."""

    observation: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    terms: dict[str, np.ndarray] = field(default_factory=dict)
    """The reward's named pieces."""
    figures: dict[str, np.ndarray] = field(default_factory=dict)
    """Anything else to log, such as a curriculum's levels."""
    redrawn: np.ndarray | None = None
    """Chance has just changed what is asked, so this observation's value is not the action's."""
    stepped: np.ndarray = field(init=False)
    first: np.ndarray = field(init=False)
    """This was the episode's first step."""
    valid: np.ndarray = field(init=False)
    """Stepped, and gave finite numbers. The episode of a faulty step ends there."""
    ended: np.ndarray = field(init=False)


class Environments(Stateful, ABC):
    """`count` copies of one environment. An ended episode stays so until `reset`."""

    unsaved = {
        "count",
        "episode_steps",
        "cut_at",
        "fall_outside",
        "on_step",
        "observation_space",
        "action_space",
        "tags",
        "layout",
        "step_seconds",
    }

    observation_space: Space[Any]
    action_space: Space[Any]
    tags: frozenset[str] = frozenset()
    """What algorithms may know about it when they choose their defaults."""
    step_seconds = 0.1
    on_step: Callable[[Outcome], None] | None = None
    """Hears of each step, while the state that it led to still stands."""
    fall_outside: Mapping[int, tuple[float, float]] = {}
    """Ranges for observation columns, outside which an episode terminates."""
    cut_at: float | np.ndarray = math.inf
    """The age at which all episodes, or each one, are truncated if `episode_steps` is later."""

    def __init__(self, count: int, seed: int, episode_steps: int) -> None:
        self.count, self.episode_steps = count, episode_steps
        self.rng = np.random.default_rng(seed)
        self.elapsed = np.zeros(count, int)
        self.faults = np.zeros(count, int)
        self.observation = np.empty((count, 0), np.float32)

    @abstractmethod
    def restart(self, mask: np.ndarray) -> np.ndarray:
        """Start new episodes where `mask` is set; return a new array of all observations."""

    @abstractmethod
    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        """Step where `mask` is set. Call `meanwhile` once, if possible beside the physics."""

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.observation_space, self.action_space)

    def reset(self, mask: np.ndarray | None = None) -> None:
        mask = np.ones(self.count, bool) if mask is None else mask
        self.elapsed[mask] = 0
        for _ in range(MOST_FAULTS_IN_A_ROW):
            self.observation = self.restart(mask)
            mask = mask & ~np.isfinite(self.observation).all(1)
            if not mask.any():
                return
        raise LopeError("the environment keeps starting with an observation that is not finite")

    def step(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None] | None = None
    ) -> Outcome:
        outcome = self.advance(actions, mask, meanwhile or (lambda: None))
        finite = np.isfinite(outcome.observation).all(1) & np.isfinite(outcome.reward)
        outcome.first = self.elapsed == 0
        self.elapsed += mask
        self.faults = (self.faults + mask) * ~finite
        if not finite.all():
            if self.faults.max() >= MOST_FAULTS_IN_A_ROW:
                signal = "observation" if np.isfinite(outcome.reward).all() else "reward"
                signal = signal if np.isfinite(actions).all() else "action"
                raise LopeError(f"the {signal} was not finite {self.faults.max()} steps in a row")
            outcome.observation[~finite] = outcome.reward[~finite] = 0
        for column, (low, high) in self.fall_outside.items():
            reading = outcome.observation[:, column]
            outcome.terminated |= (reading < low) | (reading > high)
        outcome.truncated |= self.elapsed >= np.minimum(self.episode_steps, self.cut_at)
        outcome.stepped, outcome.valid = mask, mask & finite
        outcome.ended = mask & (outcome.terminated | outcome.truncated | ~finite)
        self.observation = outcome.observation
        if self.on_step:
            self.on_step(outcome)
        return outcome

    def readings(self) -> dict[str, np.ndarray]:
        """What `judge` needs to know about the present moment, with a row per environment."""
        return {}

    def judge(self, episodes: Sequence[Trace]) -> dict[str, Any]:
        """Figures beyond the return. Each trace also has `failed`: terminated or faulty."""
        return {}

    def finite_model(self) -> FiniteModel | None:
        return None

    def render(self) -> np.ndarray:
        """A picture of the first environment."""
        raise LopeError("this environment draws no pictures")

    def close(self) -> None:
        """Release threads and graphics."""
