"""The four roles, the learner that ties them into an algorithm, and what they are built from."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from lope.base.errors import LopeError
from lope.base.seeding import stream_seed
from lope.base.settings import Settings
from lope.base.state import Stateful
from lope.envs.environments import Environments, Outcome
from lope.envs.reflection import Symmetry
from lope.envs.spaces import Spaces
from lope.learning import Clock, Distribution, Normaliser, from_host
from lope.learning.batch import Batch, Columns, transitions
from lope.learning.cell import CellSettings, RecurrentCell
from lope.learning.memory import EpisodeMemory, Memory
from lope.parts.stored import Parent

Metrics = Mapping[str, Tensor | float]

CPU = torch.device("cpu")


@dataclass
class Setup:
    """What a part is built from. Parts are built in the order of the last four fields, then
    the sampler and the learner; each may use those before it."""

    spaces: Spaces
    normaliser: Normaliser
    state_value: bool
    """Whether the critic estimates V(s). Otherwise it estimates Q(s, a)."""
    seed: int = 0
    discount: float = 1.0
    dtype: torch.dtype = torch.float32
    """The precision of the networks' large products."""
    device: torch.device = CPU
    """Where the networks and the batches are."""
    optimiser: Literal["adam", "soap"] = "adam"
    clock: Clock = field(default_factory=Clock)
    warm: bool = False
    """Whether the policy comes from another run."""
    wanted: Set[str] = frozenset()
    """The traits that the learner needs of the sampler."""
    parents: Sequence[Parent] = ()
    """The runs that it starts from. A resumed run has none: its checkpoint holds all it took."""
    symmetry: Symmetry | None = None
    """The mirror, if the run learns from mirror images."""
    new_cell: Callable[[], RecurrentCell] | None = None
    """Makes a network's cell, for as long as a policy with a memory and its critic are built."""
    memory: Memory | None = None
    """All their cells, from then on."""
    critic: Critic = field(init=False)
    policy: Policy = field(init=False)
    envs: Environments = field(init=False)
    buffer: Buffer = field(init=False)

    @property
    def policy_dtype(self) -> torch.dtype:
        """A ratio of two probabilities needs acting and learning to round alike."""
        return torch.float32 if "log_probability" in self.wanted else self.dtype

    def episode_memory(self, count: int) -> EpisodeMemory | None:
        """A new memory of so many environments' episodes, if the networks have one."""
        mirror = self.symmetry.observation if self.symmetry else None
        return EpisodeMemory(self.memory, count, mirror) if self.memory else None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # A target network is a copy of a part, not of the whole run.


class Part:
    """A named factory. The annotation of `settings` in a subclass gives its settings' type."""

    role: ClassVar[str]
    name: ClassVar[str]
    actions: ClassVar[Set[str]] = {"continuous", "discrete"}
    """The kinds of action that it can work with."""
    devices: ClassVar[Set[str]] = {"cpu", "cuda"}
    """Where it can train."""
    provides: ClassVar[Set[str]] = set()
    """Its traits."""
    needs: ClassVar[Mapping[str, Set[str]]] = {}
    """The traits that it needs of the other parts and of the "environment", by role."""

    settings: Settings

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__()
        self.settings = settings
        self.setup = setup
        self.spaces = setup.spaces

    @classmethod
    def settings_type(cls) -> type[Settings]:
        owner = next(kind for kind in cls.__mro__ if "settings" in inspect.get_annotations(kind))
        kind: type[Settings] = inspect.get_annotations(owner, eval_str=True)["settings"]
        return kind


class ActivePart(Part, Stateful):
    """A part that changes as it runs. It owns its random generators."""

    unsaved = {"setup", "spaces"}

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        seed = stream_seed(setup.seed, self.role)
        self.rng = np.random.default_rng(seed)
        self.generator = torch.Generator().manual_seed(seed)

    @property
    def policy(self) -> Policy:
        return self.setup.policy

    @property
    def critic(self) -> Critic:
        return self.setup.critic

    @property
    def clock(self) -> Clock:
        return self.setup.clock

    def noise(self, *shape: int) -> torch.Tensor:
        """Standard normal noise for the policy, for a batch of this shape."""
        return self.normal(*shape, self.policy.noise_size)

    def normal(self, *shape: int) -> torch.Tensor:
        """Standard normal numbers on the run's device. They are the same on any device."""
        return from_host(partial(torch.randn, shape, generator=self.generator), self.setup.device)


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


class Cell(Part, RecurrentCell):
    """A network's memory from step to step. Implement `forward`."""

    role = "memory"
    needs = {"buffer": {"sequences"}}
    settings: CellSettings

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        self.size = settings.width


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
    episode_memory: EpisodeMemory | None = None

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        self.active = np.ones(setup.envs.count, bool)
        self.promised: Columns = {}
        self.round_steps = 0
        if setup.memory:  # Without one, a checkpoint has no such attribute.
            self.episode_memory = setup.episode_memory(setup.envs.count)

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
        if self.episode_memory:
            choice = choice | self.episode_memory.advance(self.active)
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
        if self.episode_memory:
            self.episode_memory.clear(ended)
        self.restart(ended)
        if self.promised:
            for name, column in self._choose(self.setup.envs.observation).items():
                self.promised[name][ended] = column[ended]
        if "whole-episodes" in self.setup.wanted:
            self.active &= ~ended

    def _choose(self, observation: np.ndarray) -> Columns:
        memory = self.episode_memory
        seen = memory.recall(observation) if memory else torch.from_numpy(observation)
        with torch.no_grad():
            choice = self.choose(seen.to(self.setup.device))
        columns = {name: column.cpu().numpy() for name, column in choice.items()}
        if self.setup.clock.policy_rate_scale < 1 and self._may_stumble():
            columns["action"] = self._stumbling(columns["action"])
        return columns

    def _may_stumble(self) -> bool:
        setup = self.setup
        return "replay" in setup.buffer.provides and not (setup.wanted or self.spaces.levels)

    def _stumbling(self, actions: np.ndarray) -> np.ndarray:
        """A new critic that has seen only a good policy knows no fall, and leads it into one. So
        while the policy is held back, about half of the environments get noise, each its own."""
        places = (np.arange(len(actions)) + 0.5) / len(actions)
        spreads = np.maximum(3 * places - 1.5, 0) * (1 - self.setup.clock.policy_rate_scale)
        noise = spreads[:, None] * self.rng.standard_normal(actions.shape)
        return (actions + noise).clip(-1, 1).astype(actions.dtype)


class Buffer(ActivePart, ABC):
    """Keeps experience and serves batches. Implement `add`, and either `batches` or both
    `batches_due` and `sample`."""

    role = "buffer"
    round_length = 1
    """How many steps of each environment it wants between two calls of `batches`."""

    @abstractmethod
    def add(self, columns: Columns) -> None:
        """Store one step of the environments."""

    def batches(self) -> Iterator[Batch]:
        """The batches to learn from in this round; the learner updates once on each."""
        for _ in range(self.batches_due()):
            yield self.sample()

    def batches_due(self) -> int:
        """How many batches to sample in this round."""
        raise LopeError(f"the buffer {self.name!r} implements neither batches nor batches_due")

    def sample(self) -> Batch:
        """One batch. If it is tensors in, tensors out, it is captured with the update."""
        raise LopeError(f"the buffer {self.name!r} implements neither batches nor sample")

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
    captures: ClassVar[str] = "update"
    """The method from a batch to figures that the runtime may record once and replay."""
    improves_policy: ClassVar[bool] = True
    """False for an algorithm that only evaluates the policy it is given."""

    @staticmethod
    def adapted(preset: Mapping[str, Any], tags: Set[str], envs: Environments) -> Mapping[str, Any]:
        """Changes to what `defaults` and `variants` gave, by rules that a tag cannot express."""
        return {}

    @classmethod
    def unused_settings(cls, settings: Mapping[str, Any]) -> Mapping[str, str]:
        """A run's settings that have no effect with these of its own, each with the reason."""
        return {}

    @classmethod
    def updates_per_step(cls, settings: Mapping[str, Any], buffer: Mapping[str, Any]) -> float:
        """How often `captures` runs for each transition, which says if compiling it will pay."""
        return buffer.get("updates_per_step", 0)

    @abstractmethod
    def update(self, batch: Batch) -> Metrics:
        """Learn from one batch; return figures to log."""

    def recall(self, batch: Batch) -> Batch:
        """The batch with any memory worked out afresh. Each that comes to `update`, or to the
        method in `captures`, already is; a second step on it by one optimiser needs this."""
        return self.setup.memory.recall(batch) if self.setup.memory else batch

    def squared_error(self, batch: Batch, errors: Tensor, huber: float | None = None) -> Tensor:
        """Half the mean squared error, weighted and reported as the buffer's priorities need.
        An error over `huber` times the batch's mean one pulls no harder than one of that size."""
        self.setup.buffer.note_errors(batch, errors.detach())
        squares = errors.square()
        if huber:
            sizes = errors.abs()
            squares = squares - (sizes - huber * sizes.detach().mean()).relu().square()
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
