"""Starting a run from another: what carries, and how."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lope.base.errors import LopeError
from lope.base.seeding import seeded_torch, stream_seed
from lope.config.inheritance import critic_mismatch, keeps_memory, same_part
from lope.config.schema import RunConfig
from lope.config.world import make_environments, make_locomotion
from lope.envs.fit import check_layouts
from lope.learning import Network
from lope.learning.batch import transitions
from lope.parts.agent import Agent
from lope.parts.interfaces import Buffer, Learner
from lope.parts.recipe import Recipe
from lope.parts.registry import Registry
from lope.runs.trained import SavedPolicy
from lope.transfer.distillation import distil
from lope.transfer.experience import Relabelling
from lope.transfer.matching import NEW, Match

log = logging.getLogger("lope")

PROBES = 8
DISTILLING_ENVIRONMENTS = 8


class WarmStart:
    """Each `carry_` method takes its share of the parent, and notes what became of it."""

    def __init__(
        self, registry: Registry, config: RunConfig, parents: Sequence[SavedPolicy]
    ) -> None:
        self.registry, self.config, self.parents = registry, config, parents
        self.parent, self.wanted = parents[0], config.transfer.carry
        self.carried: list[str] = []
        self.left: list[str] = []

    def carry_agent(self, agent: Agent) -> None:
        if agent.source:
            check_layouts(self.parent.layout, agent.setup.spaces.layout)
            agent.source.load_state_dict(self.parent.agent["source"] or self.parent.agent)
            self.carried.append("the policy to evaluate")
            return
        for component, parent in zip(agent.components, self.parents, strict=False):
            check_layouts(parent.layout, agent.setup.spaces.layout)
            component.load_state_dict(parent.agent)
            self.carried.append(f"the soft Q-function of {parent.run.path}")
        teacher = self.parent.build(self.registry)
        match = Match.of(teacher.setup.spaces, agent.setup.spaces)
        with seeded_torch(self.config.seed, "warm start"):
            if self._wants("normaliser"):
                agent.normaliser.adopt(teacher.normaliser, match.columns)
                self.carried.append("normaliser")
            if agent.critic and not agent.components and self._wants("critic"):
                self._carry_critic(teacher, agent, match)
            if self._wants("policy"):
                self._carry_policy(teacher, agent, match)
        _clear_untrained_inputs(agent)

    def _carry_critic(self, teacher: Agent, agent: Agent, match: Match) -> None:
        if reason := critic_mismatch(self.registry, self.parent.run.config, self.config):
            self.left.append(f"critic ({reason})")
        elif _copy("critic", teacher, agent, match):
            self.carried.append("critic")
        else:
            raise LopeError(
                "the critic cannot be matched to other "
                "observations or actions; leave it out of transfer.carry"
            )

    def _carry_policy(self, teacher: Agent, agent: Agent, match: Match) -> None:
        if self.config.transfer.teacher:
            match.check_parent_sees_all()
        elif self._same_policy(teacher.recipe, agent.recipe) and _copy(
            "policy", teacher, agent, match
        ):
            gained, lost = match.policy_changes()
            gained += ["memory"] if agent.recipe.memory and not teacher.recipe.memory else []
            added, dropped = _groups(gained), _groups(lost)
            notes = [f"{added} new, at zero weight"] * bool(added)
            notes += [f"{dropped} dropped"] * bool(dropped)
            self.carried.append(f"policy ({'; '.join(notes)})" if notes else "policy")
            return
        if "acts-through-q" in agent.policy.provides:
            self.carried.append("policy (through the critic)")
            return
        if agent.components or not any(True for _ in agent.policy.parameters()):
            self.left.append("policy (it is of another kind)")
            return
        seed = stream_seed(self.config.seed, "distillation")
        world, steps = self.config.world, self.config.transfer.distil_steps
        _clear_untrained_inputs(agent)  # Distilling gives the normaliser its first look at them.
        envs = make_environments(
            self.registry,
            world,
            DISTILLING_ENVIRONMENTS,
            seed,
            training=True,
            shortcuts=self.config.shortcuts,
        )
        with closing(envs):
            taken = distil(teacher, agent, match, envs, steps)
        agent.setup.clock.step += taken
        if taken >= self.config.steps:
            log.warning("distilling has spent the whole budget; more --steps would train on")
        self.carried.append(f"policy (distilled from {teacher.policy.name!r} in {taken:,} steps)")

    def _same_policy(self, parent: Recipe, child: Recipe) -> bool:
        """A memory that the child adds does not count: it starts at zero weight."""
        return same_part(self.registry, "policy", parent, child) and keeps_memory(parent, child)

    def carry_learner(self, learner: Learner) -> None:
        before, now = self.parent.run.config.learner, learner.settings.model_dump(mode="json")
        for name in filter(self._wants, learner.carries):
            if name not in self.parent.carried:
                self.left.append(f"{name} (the parent has none)")
            elif before.get(name) != now.get(name):
                self.left.append(f"{name} (its settings differ)")
            else:
                learner.load_state_dict(learner.state_dict() | {name: self.parent.carried[name]})
                self.carried.append(name)

    def carry_experience(self, buffer: Buffer) -> None:
        if not self._wants("experience"):
            return
        config, count = self.config, 0
        if not (motion := self.parent.run.load_checkpoint()["motion_log"]):
            raise LopeError(f"the checkpoint of {self.parent.run.path} holds no experience")
        seed, memory = (
            stream_seed(config.seed, "relabelling"),
            buffer.setup.episode_memory(config.envs),
        )
        with closing(
            make_locomotion(Relabelling, self.registry, config.world, config.envs, seed)
        ) as envs:
            for observation, action, outcome in envs.play(motion, config.transfer.experience):
                choice = {"action": action}
                if memory:
                    memory.clear(outcome.first)
                    memory.recall(observation)
                    choice |= memory.advance(outcome.stepped)
                buffer.add(transitions(observation, choice, outcome, config.discount))
                count += int(outcome.valid.sum())
        self.carried.append(f"experience ({count:,} steps, with this task's rewards)")

    def _wants(self, name: str) -> bool:
        # What only a plugin's learner carries is not among the choices, and always goes.
        if name in self.wanted or name not in self.config.transfer.choices():
            return True
        self.left.append(name)
        return False

    def report(self) -> None:
        log.info("carried from %s: %s", self.parent.run.path, ", ".join(self.carried) or "nothing")
        log.info("not carried: %s", ", ".join([*self.left, "optimiser state"]))
        if self.config.transfer.critic_warmup:
            log.info(
                "only the critic learns for %s steps", f"{self.config.transfer.critic_warmup:,}"
            )


@torch.no_grad()
def _clear_untrained_inputs(agent: Agent) -> None:
    """A column that was constant for the parent read 0, so its weights are still random. If it
    varies now, as a command may, they would upset all that was learned."""
    constant = agent.normaliser.scale == 0
    for part in (agent.policy, agent.critic):
        for network in part.modules() if part else ():
            if isinstance(network, Network):
                for layer in network.observing_layers:
                    layer.weight[:, : network.visible][:, constant[: network.visible]] = 0


def _groups(names: list[str]) -> str:
    return ", ".join(dict.fromkeys(name.partition("/")[0] for name in names))


def _copy(role: str, teacher: Agent, agent: Agent, match: Match) -> bool:
    """Load the teacher's part into the agent's, if it then gives the same answers."""
    old, new = getattr(teacher, role), getattr(agent, role)
    unfixed = {"constants": ()}
    layouts = [each.setup.spaces.layout.model_copy(update=unfixed) for each in (teacher, agent)]
    if layouts[0] == layouts[1] and bool(teacher.recipe.memory) == bool(agent.recipe.memory):
        new.load_state_dict(old.state_dict())
        return True
    fresh = {key: value.clone() for key, value in new.state_dict().items()}
    weights = match.weights(old, new)
    if all(weights[key].shape == fresh[key].shape for key in fresh):
        new.load_state_dict(weights)
        if torch.allclose(*_answers(role, teacher, agent, match), rtol=1e-3, atol=1e-3):
            return True
    new.load_state_dict(fresh)
    return False


@torch.no_grad()
def _answers(role: str, teacher: Agent, agent: Agent, match: Match) -> tuple[Tensor, Tensor]:
    """What the two parts say about the same few made-up states, in the agent's order."""
    old, new = teacher.setup.spaces, agent.setup.spaces
    if role == "policy":  # An input that the policy has lost or gained can have no say.
        shared = np.pad(
            match.visible(old.policy_size, new.policy_size),
            (0, new.layout.critic_only),
            constant_values=NEW,
        )
        match = Match(old, new, shared, match.actions)
    normaliser = agent.normaliser
    observation = (
        normaliser.mean() + torch.randn(PROBES, new.observation_size) * normaliser.spread()
    )
    seen = teacher.as_first(match.as_parent_sees(observation, teacher.normaliser))
    observation = agent.as_first(observation)
    if role == "policy":
        if "acts-through-q" in agent.policy.provides:  # It is as right as its critic.
            return torch.zeros(()), torch.zeros(())
        noise = torch.randn(PROBES, agent.policy.noise_size)
        ours = agent.policy(observation, match.reorder(noise) if noise.numel() else noise)
        return match.reorder(teacher.policy(seen, noise)).float(), ours.float()
    assert teacher.critic and agent.critic
    if agent.setup.state_value:
        return teacher.critic.value(seen), agent.critic.value(observation)
    action = teacher.policy.mode(seen)
    return teacher.critic.q(seen, action), agent.critic.q(observation, match.reorder(action))


def freeze_layers(agent: Agent, counts: Mapping[Any, int]) -> None:
    """Keep the first hidden layers of each role's networks as they are."""
    for role, count in counts.items():
        part = getattr(agent, role)
        networks = [each for each in part.modules() if isinstance(each, Network)] if part else []
        if count and not networks:
            raise LopeError(f"transfer.frozen.{role} finds no lope.learning.Network to freeze")
        for network in networks:
            network.hidden[:count].requires_grad_(False)
            if count and network.recurrence:  # It feeds the first layer.
                network.recurrence.requires_grad_(False)
