"""Proximal policy optimisation (Schulman et al. 2017)."""

from collections.abc import Mapping
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

import lope
from lope.learning import Optimiser, Schedule, advantages, standardise


class PPOSettings(lope.Settings):
    policy_rate: Schedule = Schedule(start=5e-4, end=5e-5)
    """The step size for the policy."""
    critic_rate: Schedule = Schedule(start=1e-3, end=1e-4)
    """The step size for the critic."""
    clip: PositiveFloat = 0.2
    """How far the probability ratio may stray from 1 and still earn credit."""
    trace_decay: float = Field(default=0.95, ge=0, le=1)
    """Lambda of the advantage estimate."""
    epochs: PositiveInt = 5
    """Passes over each rollout."""
    minibatch_size: PositiveInt = 512
    """Transitions in each gradient step."""
    entropy_weight: NonNegativeFloat = 0.0
    """The weight of the policy's entropy in its objective."""
    max_gradient_norm: PositiveFloat = 1.0
    """The policy's gradient is scaled down to this length."""


class PPO(lope.Learner):
    """Ascends a clipped probability ratio, weighted by generalised advantages."""

    name = "ppo"
    needs = {
        "policy": {"log-density"},
        "critic": {"state-value"},
        "sampler": {"log_probability"},
        "buffer": {"on-policy"},
    }
    defaults = {
        "envs": 16,
        "steps": 100_000,
        "policy": {"name": "gaussian", "hidden": [64, 64], "activation": "tanh"},
        "critic": {"name": "network", "hidden": [64, 64], "activation": "tanh", "scale": 10},
        "sampler": {"name": "policy"},
        "buffer": {"name": "rollout", "length": 64},
        "learner": {"epochs": 10, "minibatch_size": 256},
    }
    variants = {
        "discrete": {"policy": {"name": "softmax"}, "learner.entropy_weight": 0.02},
        "mujoco": {
            "envs": 32,
            "steps": 1_500_000,
            "policy.hidden": [128, 128],
            "critic": {"hidden": [128, 128], "activation": "relu"},
            "buffer.length": 128,
            "learner": {"epochs": 5, "minibatch_size": 512},
        },
        "robot": {"discount": 0.95, "envs": 64, "buffer.length": 64},
    }
    captures = "step"
    settings: PPOSettings

    def __init__(self, settings: PPOSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.policy_optimiser = Optimiser(
            self.policy, settings.policy_rate, max_norm=settings.max_gradient_norm
        )
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)

    @classmethod
    def updates_per_step(cls, settings: Mapping[str, Any], buffer: Mapping[str, Any]) -> float:
        return settings["epochs"] / settings["minibatch_size"]

    def update(self, batch: lope.Batch) -> lope.Metrics:
        with torch.no_grad():
            value, next_value = map(self.critic.value, (batch.observation, batch.next_observation))
            advantage = advantages(batch, value, next_value, self.settings.trace_decay)
        batch = batch.with_columns(advantage=standardise(advantage), target=value + advantage)
        for _ in range(self.settings.epochs):
            for minibatch in batch.minibatches(self.settings.minibatch_size, self.generator):
                metrics = self.step(minibatch)
        return metrics

    def step(self, batch: lope.Batch) -> lope.Metrics:
        distribution, clip = self.policy.distribution(batch.observation), self.settings.clip
        ratio = torch.exp(distribution.log_probability(batch.action) - batch.log_probability)
        gain = torch.minimum(
            ratio * batch.advantage, ratio.clamp(1 - clip, 1 + clip) * batch.advantage
        )
        entropy = distribution.entropy().mean()
        errors = self.critic.value(batch.observation) - batch.target
        return {
            "policy_loss": self.policy_optimiser.minimise(
                -gain.mean() - self.settings.entropy_weight * entropy
            ),
            "critic_loss": self.critic_optimiser.minimise(self.squared_error(batch, errors)),
            "entropy": entropy,
        }


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [PPO]
