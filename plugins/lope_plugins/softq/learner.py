"""Soft Q-learning (Haarnoja, Tang, Abbeel and Levine, ICML 2017).

The policy is pi(a|s) = exp((Q(s,a) - V(s)) / alpha). Over continuous actions V is estimated by
importance sampling and a network learns to draw from pi; over discrete ones both are exact.
"""

import math
from typing import cast

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

import lope
from lope.learning import (
    Optimiser,
    Schedule,
    Target,
    Temperature,
    TemperatureSettings,
    log_tanh_slope,
    uniform_actions,
)
from lope_plugins.softq.estimators import Bandwidth, fitted_proposal, soft_value, stein_direction
from lope_plugins.softq.sampling_network import SamplingNetwork


class SoftQSettings(lope.Settings):
    temperature: TemperatureSettings = TemperatureSettings()
    """Alpha, the weight of entropy."""
    critic_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """Adam's step size for the critic."""
    policy_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """Adam's step size for the sampling network."""
    target_rate: float = Field(default=0.02, gt=0, le=1)
    """How far the target critic moves toward the critic."""
    target_period: PositiveInt = 1
    """Updates between moves of the target critic."""
    value_samples: PositiveInt = 4
    """Actions drawn from the proposal for each soft value."""
    proposal_particles: int = Field(default=4, ge=2, multiple_of=2)
    """Draws of the sampling network, in mirrored pairs, that the proposal is fitted to."""
    uniform_proposal_steps: NonNegativeInt = 0
    """Steps for which the proposal is uniform instead."""
    particles: PositiveInt = 4
    """The size of each of SVGD's two draws."""
    bandwidth: Bandwidth = "squared-median"
    """The kernel's h: median squared distance / log(M + 1), or median distance / 2 log(M + 1)."""
    policy_states: PositiveInt = 64
    """The states of a batch that SVGD uses."""
    policy_period: PositiveInt = 2
    """Critic updates for each update of the sampling network."""


class SoftQ(lope.Learner):
    """Soft Q-learning with an energy-based policy, set up to learn fast."""

    name = "softq"
    needs = {"policy": {"energy-based"}, "critic": {"q"}}
    carries = ("temperature",)
    defaults = {
        "envs": 16,
        "steps": 50_000,
        "policy": {"name": "svgd"},
        "critic": {"name": "network", "members": 2, "layer_norm": True},
        "sampler": {"name": "policy"},
        "buffer": {"name": "uniform", "n_step": 3},
    }
    variants = {
        "discrete": {"policy": {"name": "boltzmann"}},
        "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
        # The stride clock makes rewards dense, and a short horizon then learns cleaner gaits.
        "robot": {
            "discount": 0.95,
            "critic.scale": 1,
            "buffer.n_step": 3,
            "learner.temperature.initial": 0.03,
        },
        "one-legged": {"steps": 400_000, "discount": 0.97},
        "biped": {"steps": 270_000, "eval.episodes": 20},
        "biped jump": {"discount": 0.97},
        "steerable biped": {"steps": 500_000, "discount": 0.97},
        "stand": {"steps": 200_000},
        "swimmer": {"steps": 100_000, "discount": 0.97},
        # All four goals stay open only while Q is right in all four directions. So the data
        # start wide, and the soft value does not depend on where the policy now goes.
        "multigoal": {
            "steps": 100_000,
            "eval": {"deterministic": False, "episodes": 100, "keep": "latest"},
            "critic": {"members": 1, "layer_norm": False, "scale": 10},
            "sampler": {"name": "ou", "sigma": 0.3, "random_steps": 30_000},
            "buffer.n_step": 1,
            "learner": {
                "temperature": {"mode": "fixed", "initial": 10},
                "uniform_proposal_steps": 1_000_000,
                "value_samples": 16,
                "critic_rate.end": 5e-5,
                "policy_rate.end": 5e-5,
            },
        },
    }
    settings: SoftQSettings

    def __init__(self, settings: SoftQSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.temperature = Temperature(settings.temperature, setup)
        self.target = Target(self.critic, settings.target_rate, settings.target_period)
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)
        self.policy_optimiser = Optimiser(self.policy, settings.policy_rate)
        self.updates = 0

    def update(self, batch: lope.Batch) -> lope.Metrics:
        alpha = self.temperature.value
        with torch.no_grad():
            next_value, entropy = self.soft_value(batch.next_observation, alpha)
            target = self.temperature.soft_target(batch, next_value, entropy)
        errors = self.critic.q(batch.observation, batch.action) - target
        critic_loss = self.critic_optimiser.minimise(self.squared_error(batch, errors))
        self.target.follow()
        self.temperature.tune(entropy)

        self.updates += 1
        if self.spaces.levels:
            self.policy.get_buffer("temperature").fill_(alpha)
        elif self.updates % self.settings.policy_period == 0:
            self.fit_sampling_network(batch.observation[: self.settings.policy_states], alpha)
        return {"critic_loss": critic_loss, "entropy": entropy, "temperature": alpha}

    def soft_value(self, observation: Tensor, alpha: float) -> tuple[Tensor, float]:
        """V(s) = alpha log of the integral of exp(Q(s,a) / alpha), and the mean entropy."""
        critic, settings = self.target.network, self.settings
        if self.spaces.levels:
            logits = critic.action_values(observation).amin(0) / (alpha * self.spaces.action_size)
            entropy = torch.special.entr(logits.softmax(-1)).sum((-2, -1)).mean().item()
            return alpha * logits.logsumexp(-1).sum(-1), entropy

        half = self.noise(settings.proposal_particles // 2, len(observation))
        particles = self.particles(observation, torch.cat([half, -half]))
        noise = self.noise(settings.value_samples, len(observation))
        actions, log_proposal = fitted_proposal(particles).sample_with_log_probability(noise)
        entropy = -log_proposal.mean().item()
        if self.clock.step < settings.uniform_proposal_steps:
            actions = uniform_actions(noise)
            log_proposal = torch.full_like(log_proposal, -self.spaces.action_size * math.log(2))
        return soft_value(critic.q(observation, actions).amin(0), log_proposal, alpha), entropy

    def fit_sampling_network(self, observation: Tensor, alpha: float) -> None:
        """One step of amortised SVGD toward exp(Q / alpha), all of it before the tanh."""
        shape = (self.settings.particles, len(observation))
        with torch.no_grad():
            fixed = self.particles(observation, self.noise(*shape))
        moved = self.particles(observation, self.noise(*shape))

        fixed.requires_grad_()
        log_density = self.critic.q(observation, fixed.tanh()).amin(0) / alpha + log_tanh_slope(
            fixed
        )
        (score,) = torch.autograd.grad(log_density.sum(), fixed)
        direction = stein_direction(fixed.detach(), score, moved.detach(), self.settings.bandwidth)
        self.policy_optimiser.minimise(-alpha * (direction * moved).mean())

    def particles(self, observation: Tensor, noise: Tensor) -> Tensor:
        return cast(SamplingNetwork, self.policy).particles(observation, noise)
