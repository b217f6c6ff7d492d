"""Value function approximation (Sutton and Barto 2018, chapters 9 and 10).

Each of the four moves the critic's estimate toward a target that is held constant, and they
differ only in that target. With one-hot features, SGD and one transition at a time, each is
its tabular form.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor

import lope
from lope.learning import Optimiser, Schedule, discounted_returns


class ValueLearningSettings(lope.Settings):
    rate: Schedule = Schedule(start=1e-3, end=1e-4)
    """The step size."""
    optimiser: Literal["adam", "sgd"] = "adam"
    """Plain SGD gives the textbook's updates. Adam gives way to the run's `optimiser`."""


class ValueLearning(lope.Learner):
    settings: ValueLearningSettings

    def __init__(self, settings: ValueLearningSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        kind: Literal["adam", "soap", "sgd"]
        kind = "sgd" if settings.optimiser == "sgd" else setup.optimiser
        self.optimiser = Optimiser(self.critic, settings.rate, kind=kind)

    @classmethod
    def unused_settings(cls, settings: Mapping[str, Any]) -> Mapping[str, str]:
        return {"optimiser": "learner.optimiser is sgd"} if settings["optimiser"] == "sgd" else {}

    @abstractmethod
    def target(self, batch: lope.Batch) -> Tensor: ...

    def update(self, batch: lope.Batch) -> lope.Metrics:
        with torch.no_grad():
            target = self.target(batch)
        if self.setup.state_value:
            estimate = self.critic.value(batch.observation)
        else:
            estimate = self.critic.q(batch.observation, batch.action)
        loss = self.optimiser.minimise(self.squared_error(batch, estimate - target))
        return {"critic_loss": loss, "value": estimate.mean()}


class TD(ValueLearning):
    """Evaluates a policy: moves v(s) toward r + g v(s')."""

    name = "td"
    improves_policy = False
    needs = {"critic": {"state-value"}, "sampler": {"on-policy"}}
    defaults = {
        "envs": 16,
        "policy": {"name": "uniform"},
        "critic": {"name": "network", "hidden": [64, 64], "layer_norm": True, "scale": 10},
        "sampler": {"name": "policy"},
        "buffer": {"name": "rollout"},
        "eval": {"deterministic": False, "keep": "latest"},
    }
    variants = {
        "tabular": {
            "critic": {"name": "one-hot"},
            "learner": {
                "optimiser": "sgd",
                "rate": {"start": 2.0, "end": 0.02, "shape": "log-linear"},
            },
        },
    }

    def target(self, batch: lope.Batch) -> Tensor:
        return batch.reward + batch.discount * self.critic.value(batch.next_observation)


class MonteCarlo(TD):
    """Evaluates a policy: moves v(s) toward the return that followed."""

    name = "mc"
    needs = {
        "critic": {"state-value"},
        "sampler": {"on-policy", "whole-episodes"},
        "buffer": {"on-policy"},
    }

    def target(self, batch: lope.Batch) -> Tensor:
        return discounted_returns(batch, self.critic.value(batch.next_observation))


class QLearning(ValueLearning):
    """Moves q(s,a) toward r + g max q(s',.)."""

    name = "q-learning"
    actions = {"discrete"}
    needs = {"policy": {"acts-through-q"}, "critic": {"q"}}
    defaults = {
        "envs": 16,
        "steps": 200_000,
        "policy": {"name": "greedy"},
        "critic": {"name": "network", "hidden": [64, 64], "layer_norm": True, "scale": 10},
        "sampler": {"name": "epsilon-greedy"},
        "buffer": {"name": "rollout"},
    }
    variants = {
        # Linear critics start at zero, so untried actions look good where steps cost.
        "few-inputs": {
            "steps": 300_000,
            "critic": {"name": "fourier"},
            "sampler.epsilon": {"start": 0.1, "end": 0.0},
            "learner.rate": {"start": 0.1, "end": 0.01},
        },
        # With more inputs than these, most tiles are never visited.
        "very-few-inputs": {
            "steps": 600_000,
            "critic": {"name": "tiles"},
            "learner": {"optimiser": "sgd", "rate": {"start": 4.0, "end": 0.4}},
        },
        "tabular": {
            "envs": 1,
            "steps": 50_000,
            "sampler.epsilon": {"start": 1.0, "end": 0.02, "share": 0.7},
            "critic": {"name": "one-hot"},
            "learner": {"optimiser": "sgd", "rate": {"start": 0.5, "end": 0.05}},
        },
    }

    def target(self, batch: lope.Batch) -> Tensor:
        best = self.critic.action_values(batch.next_observation).amax(-1).mean((0, -1))
        return batch.reward + batch.discount * best


class Sarsa(QLearning):
    """Moves q(s,a) toward r + g q(s',a'), for the action a' that is then really taken."""

    name = "sarsa"
    needs = {**QLearning.needs, "sampler": {"next_action"}, "buffer": {"on-policy"}}

    def target(self, batch: lope.Batch) -> Tensor:
        return sarsa_target(self.critic, batch)


def sarsa_target(critic: lope.Critic, batch: lope.Batch) -> Tensor:
    return batch.reward + batch.discount * critic.q(batch.next_observation, batch.next_action).mean(
        0
    )


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [MonteCarlo, TD, Sarsa, QLearning]
