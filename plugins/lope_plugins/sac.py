"""Soft actor-critic (Haarnoja et al. 2018)."""

import torch
from pydantic import Field, PositiveInt

import lope
from lope.learning import Optimiser, Schedule, Target, Temperature, TemperatureSettings


class SACSettings(lope.Settings):
    temperature: TemperatureSettings = TemperatureSettings()
    """Alpha, the weight of entropy."""
    critic_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """Adam's step size for the critic."""
    policy_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """Adam's step size for the policy."""
    target_rate: float = Field(default=0.02, gt=0, le=1)
    """How far the target critic moves toward the critic in each update."""
    policy_period: PositiveInt = 2
    """Critic updates for each policy update."""


class SAC(lope.Learner):
    """Ascends Q minus alpha log pi through a squashed Gaussian, with twin critics."""

    name = "sac"
    actions = {"continuous"}
    needs = {"policy": {"log-density", "differentiable"}, "critic": {"q"}}
    carries = ("temperature",)
    defaults = {
        "envs": 16,
        "steps": 50_000,
        "policy": {"name": "squashed-gaussian"},
        "critic": {"name": "network", "members": 2, "layer_norm": True},
        "sampler": {"name": "policy"},
        "buffer": {"name": "uniform", "n_step": 3},
    }
    variants = {
        "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
        "robot": {
            "discount": 0.95,
            "critic.scale": 1,
            "buffer.n_step": 3,
            "learner.temperature.initial": 0.03,
        },
    }
    settings: SACSettings

    def __init__(self, settings: SACSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.temperature = Temperature(settings.temperature, setup)
        self.target = Target(self.critic, settings.target_rate)
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)
        self.policy_optimiser = Optimiser(self.policy, settings.policy_rate)
        self.updates = 0

    def update(self, batch: lope.Batch) -> lope.Metrics:
        alpha = self.temperature.value
        with torch.no_grad():
            next_value, entropy = self.soft_value(
                self.target.network, batch.next_observation, alpha
            )
            target = self.temperature.soft_target(batch, next_value, entropy)
        errors = self.critic.q(batch.observation, batch.action) - target
        critic_loss = self.critic_optimiser.minimise(self.squared_error(batch, errors))
        self.target.follow()
        self.temperature.tune(entropy)

        self.updates += 1
        if self.updates % self.settings.policy_period == 0:
            value, _ = self.soft_value(self.critic, batch.observation, alpha)
            self.policy_optimiser.minimise(-value.mean())
        return {"critic_loss": critic_loss, "entropy": entropy, "temperature": alpha}

    def soft_value(
        self, critic: lope.Critic, observation: torch.Tensor, alpha: float
    ) -> tuple[torch.Tensor, float]:
        """Q(s,a) - alpha log pi(a|s) for one draw of a in each state, and the mean entropy."""
        distribution = self.policy.distribution(observation)
        action, log_probability = distribution.sample_with_log_probability(
            self.noise(len(observation))
        )
        value = critic.q(observation, action).amin(0) - alpha * log_probability
        return value, -log_probability.mean().item()


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [SAC]
