"""Teaching a policy to act like one of another kind."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lope.learning import Clock, Optimiser, Schedule
from lope.parts.agent import Agent
from lope.parts.interfaces import Policy
from lope.sim import Environments
from lope.transfer.matching import Match

ROUNDS, UPDATES_PER_ROUND, BATCH_SIZE = 4, 300, 256
# What a pupil that explores through its own noise keeps of it, if the teacher has none.
LEAST_SPREAD = 0.15


def distil(teacher: Agent, pupil: Agent, match: Match, envs: Environments, steps: int) -> int:
    """Fit the pupil on states that the teacher visits, and then on its own (DAgger, Ross et al.
    2011), so that it learns to recover from its own errors. Returns the steps taken."""
    clock, policy, seen = Clock(horizon=ROUNDS * UPDATES_PER_ROUND), pupil.policy, list[Tensor]()
    optimiser = Optimiser(policy, Schedule(start=3e-3, end=2e-4), clock=clock)

    def teach(observation: Tensor, noise: Tensor) -> Tensor:
        """The teacher's deterministic action, plus what this noise does to its draws."""
        observation = match.as_parent_sees(observation, teacher.normaliser)
        action = match.reorder(teacher.policy.mode(observation))
        if policy.spaces.levels:
            return action
        if teacher.policy.noise_size != noise.shape[1]:
            return (action + LEAST_SPREAD * noise).clamp(-1, 1)
        own = noise[:, np.argsort(match.actions)]
        spread = teacher.policy(observation, own) - teacher.policy(observation, 0 * own)
        return (action + match.reorder(spread)).clamp(-1, 1)

    lessons: list[tuple[Tensor, Tensor, Tensor]] = []
    envs.reset()
    for round_ in range(ROUNDS):
        act = teach if round_ == 0 else lambda states, noise: _attempt(policy, states, noise)
        seen.append(_visit(envs, policy, act, math.ceil(steps / ROUNDS / envs.count)))
        noise = torch.randn(len(seen[-1]), policy.spaces.action_size)
        with torch.no_grad():
            lessons += [(seen[-1], each, teach(seen[-1], each)) for each in (noise, -noise)]
        states, noises, actions = map(torch.cat, zip(*lessons, strict=True))
        for _ in range(UPDATES_PER_ROUND):
            rows = torch.randint(len(states), (BATCH_SIZE,))
            optimiser.minimise(_loss(policy, states[rows], noises[rows], actions[rows]))
            clock.step += 1
    return sum(map(len, seen))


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


@torch.no_grad()
def _visit(
    envs: Environments, policy: Policy, act: Callable[[Tensor, Tensor], Tensor], steps: int
) -> Tensor:
    states, spaces = [], policy.spaces
    for _ in range(steps):
        states.append(torch.from_numpy(envs.observation))
        action = act(states[-1], torch.randn(envs.count, spaces.action_size))
        outcome = envs.step(spaces.to_env(action.numpy()), np.ones(envs.count, bool))
        if outcome.ended.any():
            envs.reset(outcome.ended)
    return torch.cat(states)
