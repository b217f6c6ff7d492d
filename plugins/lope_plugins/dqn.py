"""Deep Q-networks (Mnih et al. 2015), with double Q-learning (van Hasselt et al. 2016)."""

import torch
from pydantic import PositiveInt

import lope
from lope.learning import Optimiser, Schedule, Target


class DQNSettings(lope.Settings):
    rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """The step size."""
    target_period: PositiveInt = 50
    """Updates between copies of the critic into its target."""
    double: bool = True
    """Let the critic choose the next action and the target value it, rather than do both."""


class DQN(lope.Learner):
    """Q-learning by regression on replay, toward a target network."""

    name = "dqn"
    actions = {"discrete"}
    needs = {"policy": {"acts-through-q"}, "critic": {"q"}}
    defaults = {
        "envs": 16,
        "steps": 100_000,
        "policy": {"name": "greedy"},
        "critic": {"name": "network", "layer_norm": True},
        "sampler": {"name": "epsilon-greedy"},
        "buffer": {"name": "uniform", "n_step": 3},
    }
    variants = {
        "mujoco": {
            "steps": 500_000,
            "critic.hidden": [256, 256],
            "sampler.epsilon": {"start": 0.5, "end": 0.05, "share": 0.2},
        },
        "robot": {"discount": 0.95},
    }
    settings: DQNSettings

    def __init__(self, settings: DQNSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.target = Target(self.critic, period=settings.target_period)
        self.optimiser = Optimiser(self.critic, settings.rate)

    def update(self, batch: lope.Batch) -> lope.Metrics:
        with torch.no_grad():
            chooser = self.critic if self.settings.double else self.target.network
            best = chooser.action_values(batch.next_observation).mean(0).argmax(-1)
            next_q = self.target.network.q(batch.next_observation, best).mean(0)
        errors = self.critic.q(batch.observation, batch.action) - (
            batch.reward + batch.discount * next_q
        )
        loss = self.optimiser.minimise(self.squared_error(batch, errors))
        self.target.follow()
        return {"critic_loss": loss}


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [DQN]
