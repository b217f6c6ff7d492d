"""The four roles, and the learner that ties them into an algorithm."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lope.batch import Batch, Columns, transitions
from lope.learning.distributions import Distribution
from lope.parts import ActivePart, Part, Setup
from lope.sim import Outcome

Metrics = Mapping[str, Tensor | float]


class Policy(Part, nn.Module):
    """Observation to action. Implement `forward`, or `distribution` if it has a density."""

    role = "policy"

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        self.noise_size = self.spaces.action_size * (self.spaces.levels or 1)

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        """An action per row, as a function of standard normal noise of width `noise_size`."""
        return self.distribution(observation).sample(noise)

    def distribution(self, observation: Tensor) -> Distribution:
        raise NotImplementedError(f"the policy {self.name!r} has no density")

    def mode(self, observation: Tensor) -> Tensor:
        """The deterministic action."""
        return self.forward(
            observation, observation.new_zeros(observation.shape[0], self.noise_size)
        )


class Critic(Part, nn.Module, ABC):
    """Values, from an ensemble of one or more members. Implement `forward`.

    The algorithm decides what is estimated: V(s), Q(s, .) over discrete actions, or Q(s, a).
    """

    role = "critic"

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        size, levels = self.spaces.action_size, self.spaces.levels
        self.action_inputs = 0 if setup.state_value or levels else size
        self.outputs = size * levels if levels and not setup.state_value else 1

    @abstractmethod
    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        """Shape (members, ..., outputs). Only a critic with `action_inputs` gets an action,
        which may have leading dimensions that the observation lacks."""

    def value(self, observation: Tensor) -> Tensor:
        """V(s), shape (rows,)."""
        return self.forward(observation).mean(0).squeeze(-1)

    def action_values(self, observation: Tensor) -> Tensor:
        """Q(s, .), shape (members, rows, heads, levels). An action's Q is the mean over heads."""
        return self.forward(observation).unflatten(-1, (self.spaces.action_size, -1))

    def q(self, observation: Tensor, action: Tensor) -> Tensor:
        """Q(s, a), shape (members, ...)."""
        if self.action_inputs:
            return self.forward(observation, action).squeeze(-1)
        values = self.action_values(observation)
        return values.take_along_dim(action[None, ..., None], -1).mean((-2, -1))


class Sampler(ActivePart, ABC):
    """Gathers experience. Implement `choose`."""

    role = "sampler"
    provides: ClassVar[Set[str]] = {"next_action", "whole-episodes"}

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        self.active = np.ones(setup.envs.count, bool)
        self.promised: Columns = {}
        self.round_steps = 0

    @abstractmethod
    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        """The `action` for each environment, and any extras to store with it."""

    def restart(self, ended: np.ndarray) -> None:
        """Forget what belonged to the episodes that this mask marks."""

    def round_complete(self) -> bool:
        """Whether it is time to learn."""
        if "whole-episodes" in self.setup.wanted:
            return not self.active.any()
        return self.round_steps >= self.setup.buffer.round_length

    def start_round(self) -> None:
        self.active[:] = True
        self.round_steps = 0

    def collect(self, meanwhile: Callable[[], None] | None = None) -> tuple[Columns, Outcome]:
        """Step the environments once, calling `meanwhile` while the physics runs."""
        envs = self.setup.envs
        observation, choice = envs.observation, self.promised or self._choose(envs.observation)
        outcome = envs.step(self.spaces.to_env(choice["action"]), self.active.copy(), meanwhile)
        self.round_steps += 1
        if "next_action" in self.setup.wanted:
            self.promised = self._choose(outcome.observation)
            choice = choice | {"next_action": self.promised["action"].copy()}
        columns = transitions(observation, choice, outcome, self.setup.discount)
        if outcome.ended.any():
            self._start_episodes(outcome.ended)
        return columns, outcome

    def _start_episodes(self, ended: np.ndarray) -> None:
        self.setup.envs.reset(ended)
        self.restart(ended)
        if self.promised:
            for name, column in self._choose(self.setup.envs.observation).items():
                self.promised[name][ended] = column[ended]
        if "whole-episodes" in self.setup.wanted:
            self.active &= ~ended

    def _choose(self, observation: np.ndarray) -> Columns:
        with torch.no_grad():
            choice = self.choose(torch.from_numpy(observation).to(self.setup.device))
        return {name: column.cpu().numpy() for name, column in choice.items()}


class Buffer(ActivePart, ABC):
    """Keeps experience and serves batches."""

    role = "buffer"
    round_length = 1
    """How many steps of each environment it wants between two calls of `batches`."""

    @abstractmethod
    def add(self, columns: Columns) -> None:
        """Store one step of the environments."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """The batches to learn from in this round; the learner updates once on each."""

    def note_errors(self, batch: Batch, errors: Tensor) -> None:
        """Hear how wrong the critic was on a batch; the last dimension is the rows."""


class Learner(ActivePart, ABC):
    """An algorithm: its update rule, and the parts and settings that it runs with."""

    role = "algorithm"
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Any of a run's settings, with a name for each role that the algorithm uses."""
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Changes to `defaults` for environments with a tag, applied in this order."""
    carries: ClassVar[tuple[str, ...]] = ()
    """Attributes that are saved with the policy, and that `--from` passes on."""
    improves_policy: ClassVar[bool] = True
    """False for an algorithm that only evaluates the policy it is given."""

    @abstractmethod
    def update(self, batch: Batch) -> Metrics:
        """Learn from one batch; return figures to log."""

    def squared_error(self, batch: Batch, errors: Tensor) -> Tensor:
        """Half the mean squared error, weighted and reported as the buffer's priorities need."""
        self.setup.buffer.note_errors(batch, errors.detach())
        squares = errors.square()
        return 0.5 * (squares * batch.weight if "weight" in batch else squares).mean()


class Planner(Learner):
    """An algorithm that works on `setup.envs.finite_model()` and gathers no experience."""

    devices = {"cpu"}
    finished = False

    @abstractmethod
    def sweep(self) -> Metrics:
        """Back up every state once, and set `finished` when there is no more to do."""

    def update(self, batch: Batch) -> Metrics:
        return self.sweep()
