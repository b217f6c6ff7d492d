"""Soft Q-learning (Haarnoja, Tang, Abbeel and Levine, ICML 2017).

The policy is pi(a|s) = exp((Q(s,a) - V(s)) / alpha). Over continuous actions V is estimated by
importance sampling and a network learns to draw from pi; over discrete ones both are exact.
"""

import math
from abc import abstractmethod
from typing import cast

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import lope
from lope.learning import (
    Optimiser,
    Schedule,
    Target,
    Temperature,
    TemperatureSettings,
    decide,
    from_host,
    uniform_actions,
)
from lope_plugins.softq.defaults import DEFAULTS, VARIANTS, adapted
from lope_plugins.softq.estimators import (
    Bandwidth,
    expected_q,
    fitted_proposal,
    mixed_with_uniform,
    soft_value,
    stein_loss,
)
from lope_plugins.softq.sampling_network import SamplingNetwork

ENTROPY_MARGIN = 0.04  # nats per dimension, below those of uniform actions


class SoftSettings(lope.Settings):
    temperature: TemperatureSettings = TemperatureSettings()
    """Alpha, the weight of entropy."""
    extra_entropy: Schedule | None = None
    """Added to a tuned temperature's target, in nats per dimension."""
    critic_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """The step size for the critic."""
    policy_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """The step size for the policy."""
    huber: PositiveFloat | None = None
    """Cap each error's pull at this multiple of the mean error, as Huber's loss does. Otherwise
    a few pushes and falls drown out what an action does."""
    target_rate: float = Field(default=0.02, gt=0, le=1)
    """How far the target critic moves toward the critic."""
    target_period: PositiveInt = 1
    """Updates between moves of the target critic."""
    policy_period: PositiveInt = 2
    """Critic updates for each update of the policy."""


class SoftLearner(lope.Learner):
    """The soft Bellman backup Q(s,a) <- r + g V(s'), which soft actor-critic shares."""

    carries = ("temperature",)
    settings: SoftSettings

    def __init__(self, settings: SoftSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.temperature = Temperature(settings.temperature, setup)
        self.target = Target(self.critic, settings.target_rate, settings.target_period)
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)
        self.policy_optimiser = Optimiser(self.policy, settings.policy_rate)
        self.updates = 0

    def update(self, batch: lope.Batch) -> lope.Metrics:
        alpha = self.temperature.value
        with torch.no_grad():
            extra = self._extra_entropy()
            next_value, entropy = self.value_after(batch, alpha, self.temperature.target + extra)
            next_value, surplus = next_value - alpha * extra, entropy - extra
            target = self.temperature.soft_target(batch, next_value, surplus)
        errors = self.critic.q(batch.observation, batch.action) - target
        loss = self.squared_error(batch, errors, self.settings.huber)
        critic_loss = self.critic_optimiser.minimise(loss)
        self.target.follow()
        self.temperature.tune(surplus)

        if decide(self._count_update):
            self.improve_policy(batch.observation, alpha)
        return {"critic_loss": critic_loss, "entropy": entropy, "temperature": alpha}

    def value_after(
        self, batch: lope.Batch, alpha: Tensor, target_entropy: Tensor | float
    ) -> tuple[Tensor, Tensor]:
        return self.soft_value(batch.next_observation, alpha)

    def _extra_entropy(self) -> Tensor | float:
        extra, size = self.settings.extra_entropy, self.spaces.action_size
        if not extra or self.settings.temperature.mode != "tuned":
            return 0.0
        # A target that no policy can reach would drive the temperature up without end.
        room = size * (math.log(self.spaces.levels or 2) - ENTROPY_MARGIN) - self.temperature.target
        return from_host(lambda: min(size * extra(self.clock), room), self.setup.device)

    def _count_update(self) -> bool:
        """Whether it is the policy's turn."""
        self.updates += 1
        return self.updates % self.settings.policy_period == 0

    @abstractmethod
    def soft_value(self, observation: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
        """V(s) under the target critic, and the policy's mean entropy."""

    @abstractmethod
    def improve_policy(self, observation: Tensor, alpha: Tensor) -> None:
        """Move the policy toward exp(Q / alpha)."""


class SoftQSettings(SoftSettings):
    value_samples: PositiveInt = 4
    """Actions drawn from the proposal for each soft value."""
    proposal_particles: int = Field(default=4, ge=2, multiple_of=2)
    """Draws of the sampling network, in mirrored pairs, that the proposal is fitted to."""
    uniform_samples: NonNegativeInt = 0
    """Further actions, drawn evenly. They keep in the value a peak that the policy has left."""
    cap_entropy: bool = False
    """Let entropy beyond a tuned target earn at most half the size of a step's reward."""
    uniform_proposal_steps: NonNegativeInt = 0
    """Steps for which the proposal is uniform instead."""
    particles: PositiveInt = 4
    """The size of each of SVGD's two draws."""
    bandwidth: Bandwidth = "squared-median"
    """The kernel's h: median squared distance / log(M + 1), or median distance / 2 log(M + 1)."""
    policy_states: PositiveInt = 64
    """The states of a batch that SVGD uses."""


class SoftQ(SoftLearner):
    """Soft Q-learning with an energy-based policy, set up to learn fast."""

    name = "softq"
    needs = {"policy": {"energy-based"}, "critic": {"q"}}
    defaults, variants = DEFAULTS, VARIANTS
    adapted = staticmethod(adapted)
    settings: SoftQSettings

    def soft_value(self, observation: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
        """V(s) = alpha log of the integral of exp(Q(s,a) / alpha), and the mean entropy."""
        if self.spaces.levels:
            values = self.target.network.action_values(observation).amin(0)
            logits = values / (alpha * self.spaces.action_size)
            entropy = torch.special.entr(logits.softmax(-1)).sum((-2, -1)).mean()
            return alpha * logits.logsumexp(-1).sum(-1), entropy
        q, log_proposal, entropy = self._sample_q(observation)
        return soft_value(q, log_proposal, alpha), entropy

    def value_after(
        self, batch: lope.Batch, alpha: Tensor, target_entropy: Tensor | float
    ) -> tuple[Tensor, Tensor]:
        """Where entropy outweighs a step's cost, it pays to linger just short of a goal."""
        tuned = self.settings.temperature.mode == "tuned"
        if self.spaces.levels or not (self.settings.cap_entropy and tuned):
            return super().value_after(batch, alpha, target_entropy)
        q, log_proposal, entropy = self._sample_q(batch.next_observation)
        allowed = alpha * target_entropy + batch.reward.abs() / 2
        cap = expected_q(q, log_proposal, alpha) + allowed
        return torch.minimum(soft_value(q, log_proposal, alpha), cap), entropy

    def _sample_q(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The target's Q at some actions, their log-density, and the policy's mean entropy."""
        settings = self.settings
        half = self.noise(settings.proposal_particles // 2, len(observation))
        particles = cast(SamplingNetwork, self.policy).particles(
            observation, torch.cat([half, -half])
        )
        noise = self.noise(settings.value_samples, len(observation))
        proposal = fitted_proposal(particles)
        actions, log_proposal = proposal.sample_with_log_probability(noise)
        entropy, uniform_until = -log_proposal.mean(), settings.uniform_proposal_steps
        if uniform_until and decide(lambda: self.clock.step < uniform_until):
            actions = uniform_actions(noise)
            log_proposal = torch.full_like(log_proposal, -self.spaces.action_size * math.log(2))
        elif settings.uniform_samples:
            even = uniform_actions(self.noise(settings.uniform_samples, len(observation)))
            actions, log_proposal = mixed_with_uniform(proposal, actions, log_proposal, even)
        return self.target.network.q(observation, actions).amin(0), log_proposal, entropy

    def improve_policy(self, observation: Tensor, alpha: Tensor) -> None:
        if self.spaces.levels:
            self.policy.get_buffer("temperature").copy_(alpha)
            return
        observation, settings = observation[: self.settings.policy_states], self.settings
        noise = self.noise(2, settings.particles, len(observation))
        loss = stein_loss(self.policy, self.critic, observation, noise, alpha, settings.bandwidth)
        self.policy_optimiser.minimise(loss)
