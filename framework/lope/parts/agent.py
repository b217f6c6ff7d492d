"""A policy with the normaliser and critic that it acts through."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lope.base.errors import LopeError
from lope.base.seeding import seeded_torch
from lope.base.settings import Settings, validate
from lope.base.state import Stateful
from lope.envs.spaces import Layout, Spaces
from lope.learning import Normaliser
from lope.learning.memory import Memory
from lope.learning.networks import Recurrence
from lope.parts.interfaces import Critic, Policy, Setup
from lope.parts.recipe import Recipe, Section, settings_of
from lope.parts.registry import Registry


def build_part(registry: Registry, role: str, section: Section, setup: Setup) -> Any:
    build = _builder(registry, role, section, setup)
    with seeded_torch(setup.seed, f"build {role}"):
        return build()


def _builder(registry: Registry, role: str, section: Section, setup: Setup) -> Callable[[], Any]:
    part = registry.get(role, section["name"])
    return partial(part, validate(part.settings_type(), settings_of(section, role), role), setup)


def _recurrences(part: Policy | Critic | None) -> list[Recurrence]:
    return [each for each in part.modules() if isinstance(each, Recurrence)] if part else []


class Agent(Stateful):
    """Training, evaluation and playback each build one from the same recipe."""

    unsaved = {"setup", "recipe"}

    def __init__(self, registry: Registry, recipe: Recipe, layout: Layout, **training: Any) -> None:
        """`training` holds the further fields of `Setup`; without any, it is for inference."""
        spaces = Spaces(layout, recipe.levels)
        self.recipe = recipe
        self.normaliser = Normaliser(spaces.numeric & recipe.normalise)
        self.setup = Setup(spaces, self.normaliser, recipe.estimates == "state-value", **training)
        if recipe.memory:
            self.setup.new_cell = _builder(registry, "memory", recipe.memory, self.setup)
        self.critic: Critic | None = None
        if recipe.critic:
            self.critic = self.setup.critic = build_part(
                registry, "critic", recipe.critic, self.setup
            )
        self.components = [Agent(registry, each, layout) for each in recipe.components]
        if self.components:
            self.critic = self.setup.critic = AverageCritic(self.components, self.setup)
        self.source = Agent(registry, recipe.source, layout) if recipe.source else None
        self.policy: Policy
        if self.source:
            self.policy = GivenPolicy(self.source, self.setup)
        else:
            assert recipe.policy
            self.policy = build_part(registry, "policy", recipe.policy, self.setup)
        self.setup.policy, self.setup.new_cell = self.policy, None
        if recipe.memory:
            self.setup.memory = self._join_cells()
        if not training:
            for network in self.networks():
                network.eval()
            if layout.critic_only:
                self._check_blind()

    def networks(self) -> list[Policy | Critic]:
        own: list[Policy | Critic] = [self.policy, self.critic] if self.critic else [self.policy]
        return own + [each.critic for each in self.components if each.critic]

    def acting_memory(self) -> Memory | None:
        """The first columns of `setup.memory`, which are all that an action depends on."""
        if self.source:
            return self.source.acting_memory()
        # A policy that is blind to the critics' columns cannot ask a critic.
        asks_critic = "critic" in self.policy.needs and not self.setup.spaces.layout.critic_only
        cells = _recurrences(self.policy) + _recurrences(self.critic if asks_critic else None)
        return Memory(cells) if cells else None

    def as_first(self, observation: Tensor) -> Tensor:
        """Raw observations as the networks take them at the start of an episode."""
        return self.setup.memory.recall_first(observation) if self.setup.memory else observation

    def _join_cells(self) -> Memory:
        derived = self.source or "acts-through-q" in self.policy.provides
        for part in (None if derived else self.policy, self.critic):
            if part and not _recurrences(part):
                raise LopeError(
                    f"policy.memory needs a {part.role} that is built on lope.learning.Network, "
                    f"and {part.name!r} is not"
                )
        given = self.source.networks() if self.source else []
        return Memory([cell for part in given + self.networks() for cell in _recurrences(part)])

    def move_to(self, device: torch.device) -> None:
        """Parts are built and warm-started on the CPU, so that a seed means the same anywhere."""
        self.setup.device = device
        self.normaliser.move_to(device)
        for network in self.networks():
            network.to(device)
        if self.source:
            self.source.move_to(device)

    def _check_blind(self) -> None:
        observation = torch.zeros(2, self.setup.spaces.observation_size)
        observation[1, self.setup.spaces.policy_size :] = 1
        blind, informed = self.policy.mode(self.as_first(observation))
        if not torch.allclose(blind, informed, atol=1e-6):
            raise LopeError(
                f"the policy {self.policy.name!r} reads columns that are for critics only; "
                "give it observation[..., : self.spaces.policy_size], or set observe.critic=[]"
            )


class GivenPolicy(Policy):
    """Another run's policy, unchanging, with that run's normaliser and critic."""

    name = "given"

    def __init__(self, source: Agent, setup: Setup) -> None:
        super().__init__(Settings(), setup)
        self.source = source
        self.noise_size = source.policy.noise_size

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        return self.source.policy.forward(observation, noise)

    def mode(self, observation: Tensor) -> Tensor:
        return self.source.policy.mode(observation)


class AverageCritic(Critic):
    """The mean of other runs' Q-functions, unchanging, each through its own normaliser."""

    name = "average"
    provides = {"continuous-q", "average"}

    def __init__(self, components: list[Agent], setup: Setup) -> None:
        super().__init__(Settings(), setup)
        self.critics = [each.critic.requires_grad_(False) for each in components if each.critic]

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        values = [critic.forward(observation, action).amin(0) for critic in self.critics]
        return torch.stack(values).mean(0, keepdim=True)
