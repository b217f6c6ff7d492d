"""Teaching a policy to act like one of another kind, or with other senses."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lope.learning import Clock, Optimiser, Schedule, sequence_columns
from lope.learning.memory import EpisodeMemory
from lope.parts.agent import Agent
from lope.parts.interfaces import Policy
from lope.sim import Environments
from lope.transfer.matching import Match

LEAST_ROUNDS, MOST_STEPS_PER_ROUND = 4, 5000
UPDATES_PER_ROUND, BATCH_SIZE = 300, 256
# What a pupil that explores through its own noise keeps of it, if the teacher has none.
LEAST_SPREAD = 0.15

Rows = dict[str, Tensor]
"""Visited states, step after step, with a row for each environment."""


def distil(teacher: Agent, pupil: Agent, match: Match, envs: Environments, steps: int) -> int:
    """Fit the pupil on states that the teacher visits, and then on its own (DAgger, Ross et al.
    2011), so that it learns to recover from its own errors. Returns the steps taken."""
    rounds = max(LEAST_ROUNDS, math.ceil(steps / MOST_STEPS_PER_ROUND))
    clock, policy = Clock(horizon=rounds * UPDATES_PER_ROUND), pupil.policy
    optimiser = Optimiser(policy, Schedule(start=3e-3, end=2e-4), clock=clock)

    def teach(observation: Tensor, noise: Tensor) -> Tensor:
        """The teacher's deterministic action, plus what this noise does to its draws."""
        action = match.reorder(teacher.policy.mode(observation))
        if policy.spaces.levels:
            return action
        if teacher.policy.noise_size != noise.shape[1]:
            return (action + LEAST_SPREAD * noise).clamp(-1, 1)
        own = noise[:, np.argsort(match.actions)]
        # Only the part that is odd in the noise, so that the pupil's mean is that action too.
        spread = (teacher.policy(observation, own) - teacher.policy(observation, -own)) / 2
        return (action + match.reorder(spread)).clamp(-1, 1)

    def act(state: Rows, noise: Tensor) -> Tensor:
        if not lessons:
            return teach(state["teacher_sees"], noise)
        return _attempt(policy, state["pupil_sees"], noise)

    lessons, tour = list[Rows](), _Tour(teacher, pupil, match, envs)
    steps_per_round = math.ceil(steps / rounds / envs.count)
    for _ in range(rounds):
        states = tour.visit(act, steps_per_round)
        if not lessons:  # A column that the teacher lacks reads 0 until it has statistics.
            pupil.normaliser.observe(states["pupil_sees"][:, : envs.observation.shape[1]].numpy())
            pupil.normaliser.refresh()
        noise = torch.randn(len(states["pupil_sees"]), policy.spaces.action_size)
        with torch.no_grad():
            for each in (noise, -noise):
                lessons += [states | {"noise": each, "action": teach(states["teacher_sees"], each)}]
        taught = _joined(lessons)
        for _ in range(UPDATES_PER_ROUND):
            rows, observation = _draw(pupil, taught, envs.count)
            loss = _loss(policy, observation, taught["noise"][rows], taught["action"][rows])
            optimiser.minimise(loss)
            clock.step += 1
    return rounds * steps_per_round * envs.count


def _joined(pieces: list[Rows]) -> Rows:
    return {name: torch.cat([each[name] for each in pieces]) for name in pieces[0]}


def _draw(pupil: Agent, states: Rows, environments: int) -> tuple[Tensor, Tensor]:
    """Some rows, in sequences if the pupil has a memory, and how it now sees them."""
    seen, memory = states["pupil_sees"], pupil.setup.memory
    rows = torch.randint(len(seen), (BATCH_SIZE,))
    if not memory:
        return rows, seen[rows]
    starts = rows[: math.ceil(BATCH_SIZE / memory.length), None]
    rows = (starts + environments * torch.arange(memory.length)).flatten() % len(seen)
    position = sequence_columns(states["follows"][rows].numpy(), memory.length)["position"]
    observation = seen[rows, : memory.observation_size]
    memories = memory.replay(observation, states["memory"][rows], torch.from_numpy(position))
    return rows, torch.cat([observation, *memories], -1)


def _attempt(policy: Policy, observation: Tensor, noise: Tensor) -> Tensor:
    if policy.noise_size != noise.shape[1]:
        noise = torch.randn(len(observation), policy.noise_size)
    return policy.forward(observation, noise)


def _loss(policy: Policy, observation: Tensor, noise: Tensor, action: Tensor) -> Tensor:
    if policy.spaces.levels:
        return -policy.distribution(observation).log_probability(action).mean()
    attempt = _attempt(policy, observation, noise)
    # The environment clips actions, so going past a limit that the teacher is at is no error.
    errors = torch.where(attempt * action.trunc() > 1, 0, attempt - action)
    return errors.square().mean()


class _Tour:
    """Episodes that the teacher and the pupil both follow, each with any memory of its own."""

    def __init__(self, teacher: Agent, pupil: Agent, match: Match, envs: Environments) -> None:
        self.teacher, self.match, self.envs = teacher, match, envs
        self.teacher_memory, self.pupil_memory = (
            EpisodeMemory(each.setup.memory, envs.count) if each.setup.memory else None
            for each in (teacher, pupil)
        )
        envs.reset()

    @torch.no_grad()
    def visit(self, act: Callable[[Rows, Tensor], Tensor], steps: int) -> Rows:
        envs, spaces, states = self.envs, self.match.new, []
        follows = np.zeros(envs.count, bool)
        for _ in range(steps):
            states.append(self._take_in() | {"follows": torch.from_numpy(follows)})
            action = act(states[-1], torch.randn(envs.count, spaces.action_size))
            outcome = envs.step(spaces.to_env(action.numpy()), np.ones(envs.count, bool))
            follows = ~outcome.ended
            if outcome.ended.any():
                envs.reset(outcome.ended)
                for memory in filter(None, (self.teacher_memory, self.pupil_memory)):
                    memory.clear(outcome.ended)
        return _joined(states)

    def _take_in(self) -> Rows:
        own = torch.from_numpy(self.envs.observation)
        parents = self.match.as_parent_sees(own, self.teacher.normaliser)
        state = {"pupil_sees": own, "teacher_sees": parents}
        if memory := self.teacher_memory:
            state["teacher_sees"] = memory.recall(parents.numpy())
            memory.advance()
        if memory := self.pupil_memory:
            state["pupil_sees"] = memory.recall(own.numpy())
            state["memory"] = torch.from_numpy(memory.advance()["memory"])
        return state
