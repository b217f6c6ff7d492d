"""The policy gradient theorem, from REINFORCE to the off-policy actor-critic.

Each of the four ascends grad log pi(a|s) times a weight, and they differ in that weight
(Sutton and Barto 2018, chapter 13; Degris, White and Sutton 2012).
"""

from abc import abstractmethod

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

import lope
from lope.learning import Optimiser, Schedule, advantages, discounted_returns
from lope_plugins.value_learning import sarsa_target


class PolicyGradientSettings(lope.Settings):
    policy_rate: Schedule = Schedule(start=1e-3, end=1e-4)
    """The step size for the policy."""
    entropy_weight: NonNegativeFloat = 0.0
    """The weight of the policy's entropy in its objective."""


class PolicyGradient(lope.Learner):
    defaults = {
        "envs": 16,
        "steps": 300_000,
        "policy": {"name": "gaussian", "hidden": [64, 64], "activation": "tanh"},
        "sampler": {"name": "policy"},
        "buffer": {"name": "rollout"},
    }
    variants = {"discrete": {"policy": {"name": "softmax"}}}
    settings: PolicyGradientSettings

    def __init__(self, settings: PolicyGradientSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.policy_optimiser = Optimiser(self.policy, settings.policy_rate)

    def ascend(self, batch: lope.Batch, weight: Tensor) -> lope.Metrics:
        distribution = self.policy.distribution(batch.observation)
        entropy = distribution.entropy()
        gain = (
            weight * distribution.log_probability(batch.action)
            + self.settings.entropy_weight * entropy
        )
        # A sum for each environment: dividing by the episodes' lengths would bias the gradient.
        loss = self.policy_optimiser.minimise(-gain.sum() / self.setup.envs.count)
        return {"policy_loss": loss, "entropy": entropy.mean()}


class ReinforceSettings(PolicyGradientSettings):
    baseline: bool = True
    """Subtract the other episodes' mean return from the same step, which adds no bias."""


class Reinforce(PolicyGradient):
    """After whole episodes, weights each action by the return that followed it."""

    name = "reinforce"
    needs = {
        "policy": {"log-density"},
        "sampler": {"on-policy", "whole-episodes"},
        "buffer": {"on-policy"},
    }
    defaults = {
        **PolicyGradient.defaults,
        "envs": 8,
        "steps": 500_000,
        "learner": {"policy_rate": {"start": 3e-3, "end": 3e-4}},
    }

    settings: ReinforceSettings

    def update(self, batch: lope.Batch) -> lope.Metrics:
        returns = discounted_returns(batch)
        if self.settings.baseline:
            # The episodes start together, and each step lists its environments in rising order.
            step = (batch.env.diff(prepend=batch.env[:1] - 1) <= 0).cumsum(0)
            others = (step.bincount()[step] - 1).clamp(min=1)
            returns = returns - (step.bincount(returns)[step] - returns) / others
        return self.ascend(batch, returns)


class ActorCriticSettings(PolicyGradientSettings):
    critic_rate: Schedule = Schedule(start=2e-3, end=2e-4)
    """The step size for the critic."""


class ActorCritic(PolicyGradient):
    defaults = {
        **PolicyGradient.defaults,
        "critic": {"name": "network", "hidden": [64, 64], "layer_norm": True, "scale": 10},
        "buffer": {"name": "rollout", "length": 4},
    }
    settings: ActorCriticSettings

    def __init__(self, settings: ActorCriticSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)

    @abstractmethod
    def criticise(self, batch: lope.Batch) -> tuple[Tensor, Tensor]:
        """The critic's loss, and each action's weight."""

    def update(self, batch: lope.Batch) -> lope.Metrics:
        critic_loss, weight = self.criticise(batch)
        return {
            "critic_loss": self.critic_optimiser.minimise(critic_loss),
            **self.ascend(batch, weight.detach()),
        }


class QActorCritic(ActorCritic):
    """Weights each action by a Q that Sarsa trains: the theorem needs this policy's values."""

    name = "qac"
    needs = {
        "policy": {"log-density"},
        "critic": {"q"},
        "sampler": {"on-policy", "next_action"},
        "buffer": {"on-policy"},
    }

    def criticise(self, batch: lope.Batch) -> tuple[Tensor, Tensor]:
        q = self.critic.q(batch.observation, batch.action)
        with torch.no_grad():
            target = sarsa_target(self.critic, batch)
            # Q of an independent draw changes no expectation, and removes Q's common offset.
            other = self.policy(batch.observation, self.noise(len(batch)))
            baseline = self.critic.q(batch.observation, other)
        return self.squared_error(batch, q - target), (q - baseline).mean(0)


class A2CSettings(ActorCriticSettings):
    trace_decay: float = Field(default=0.95, ge=0, le=1)
    """Lambda of the advantage estimate; 1 gives the return minus V."""


class A2C(ActorCritic):
    """Weights each action by its advantage over a learned V."""

    name = "a2c"
    needs = {
        "policy": {"log-density"},
        "critic": {"state-value"},
        "sampler": {"on-policy"},
        "buffer": {"on-policy"},
    }
    defaults = {**ActorCritic.defaults, "buffer": {"name": "rollout", "length": 8}}
    settings: A2CSettings

    def criticise(self, batch: lope.Batch) -> tuple[Tensor, Tensor]:
        value = self.critic.value(batch.observation)
        with torch.no_grad():
            next_value = self.critic.value(batch.next_observation)
            advantage = advantages(batch, value, next_value, self.settings.trace_decay)
            target = value + advantage
        return self.squared_error(batch, value - target), advantage


class OffPAC(ActorCritic):
    """Learns from another policy's actions, weighting each TD error by pi / behaviour."""

    name = "offpac"
    needs = {"policy": {"log-density"}, "critic": {"state-value"}, "sampler": {"log_probability"}}
    variants = {
        "discrete": {
            "steps": 600_000,
            "policy": {"name": "softmax"},
            "sampler": {"name": "epsilon-greedy", "epsilon": {"start": 1.0, "end": 0.2}},
            "learner.entropy_weight": 0.01,
        },
    }

    def criticise(self, batch: lope.Batch) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            log_probability = self.policy.distribution(batch.observation).log_probability(
                batch.action
            )
            ratio = torch.exp(log_probability - batch.log_probability)
            target = batch.reward + batch.discount * self.critic.value(batch.next_observation)
        errors = target - self.critic.value(batch.observation)
        return self.squared_error(batch, ratio.sqrt() * errors), ratio * errors


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [Reinforce, QActorCritic, A2C, OffPAC]
