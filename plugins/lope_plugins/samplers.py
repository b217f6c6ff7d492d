"""The stock samplers: the ways of exploring."""

from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

import lope
from lope.learning import Categorical, Schedule, decide, from_host, uniform_actions


class PolicySampler(lope.Sampler):
    """The policy's own draws."""

    name = "policy"
    provides = lope.Sampler.provides | {"on-policy", "log_probability"}

    def __init__(self, settings: lope.Settings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        if "log_probability" in setup.wanted and "log-density" not in self.policy.provides:
            raise lope.LopeError(f"the policy {self.policy.name!r} has no log-density to record")

    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        noise = self.noise(len(observation))
        if "log_probability" not in self.setup.wanted:
            return {"action": self.policy(observation, noise)}
        action, log_probability = self.policy.distribution(observation).sample_with_log_probability(
            noise
        )
        return {"action": action, "log_probability": log_probability}


class DriftingSettings(lope.Settings):
    memory: float = Field(default=0.7, ge=0, lt=1)
    """The correlation between the noise of two steps in a row."""


class DriftingSampler(lope.Sampler):
    """The policy's own draws, from noise that drifts. Each draw alone follows the policy, but
    a body that averages over fast steps is pushed further from its path."""

    name = "drifting"
    settings: DriftingSettings

    def __init__(self, settings: DriftingSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.drift = self.noise(setup.envs.count)

    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        memory = self.settings.memory
        self.drift.mul_(memory).add_(self.noise(len(observation)), alpha=(1 - memory**2) ** 0.5)
        return {"action": self.policy(observation, self.drift)}


class GaussianNoiseSettings(lope.Settings):
    sigma: Schedule = Schedule(start=0.1)
    """The standard deviation of each step's new noise."""
    random_steps: NonNegativeInt = 5000
    """Steps of uniform actions at first. A run that starts from another takes none."""


class GaussianNoise(lope.Sampler):
    """The policy's action plus fresh Gaussian noise."""

    name = "gaussian"
    actions = {"continuous"}
    settings: GaussianNoiseSettings

    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        draw = self.normal(len(observation), self.spaces.action_size)
        if decide(lambda: self.clock.step < self.settings.random_steps and not self.setup.warm):
            return {"action": uniform_actions(draw)}
        action = self.policy(observation, self.noise(len(observation)))
        sigma = from_host(lambda: self.settings.sigma(self.clock), self.setup.device)
        return {"action": (action + self.offset(sigma * draw)).clamp(-1, 1)}

    def offset(self, kick: Tensor) -> Tensor:
        return kick


class OrnsteinUhlenbeckSettings(GaussianNoiseSettings):
    theta: float = Field(default=0.15, gt=0, le=1)
    """The share of the noise that fades in each step."""


class OrnsteinUhlenbeck(GaussianNoise):
    """The policy's action plus noise that drifts, from zero in each episode."""

    name = "ou"
    settings: OrnsteinUhlenbeckSettings

    def __init__(self, settings: OrnsteinUhlenbeckSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.drift = torch.zeros(setup.envs.count, self.spaces.action_size, device=setup.device)

    def offset(self, kick: Tensor) -> Tensor:
        return self.drift.mul_(1 - self.settings.theta).add_(kick)

    def restart(self, ended: np.ndarray) -> None:
        self.drift *= torch.from_numpy(~ended[:, None]).to(self.drift)


class DiscreteSampler(lope.Sampler):
    """Draws each head's level from logits, and knows the probability of what it drew."""

    actions = {"discrete"}
    provides = lope.Sampler.provides | {"log_probability"}

    def draw(self, logits: Tensor) -> Mapping[str, Tensor]:
        behaviour = Categorical(logits)
        action = behaviour.sample(self.normal(*logits.flatten(1).shape))
        if "log_probability" in self.setup.wanted:
            return {"action": action, "log_probability": behaviour.log_probability(action)}
        return {"action": action}


class EpsilonGreedySettings(lope.Settings):
    epsilon: Schedule = Schedule(start=1.0, end=0.02, share=0.3)
    """The chance that a head takes a uniform level. A run from another starts at its end."""


class EpsilonGreedy(DiscreteSampler):
    """The policy's deterministic action, or now and then a uniform one."""

    name = "epsilon-greedy"
    settings: EpsilonGreedySettings

    def __init__(self, settings: EpsilonGreedySettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        if max(settings.epsilon.start, settings.epsilon.end or 0) > 1:
            raise lope.LopeError("bad setting 'sampler.epsilon': a chance is at most 1")

    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        epsilon, levels = from_host(self._epsilon, self.setup.device), self.spaces.levels or 1
        greedy = self.policy.mode(observation)[..., None] == torch.arange(
            levels, device=self.setup.device
        )
        return self.draw(torch.log(greedy * (1 - epsilon) + epsilon / levels))

    def _epsilon(self) -> float:
        schedule = self.settings.epsilon
        return schedule.final if self.setup.warm else schedule(self.clock)


class BoltzmannSettings(lope.Settings):
    temperature: Schedule = Schedule(start=1.0, end=0.05, share=0.5, shape="log-linear")
    """The gap in Q that makes one action e times as likely as another."""


class BoltzmannSampler(DiscreteSampler):
    """Actions in proportion to exp(Q / temperature)."""

    name = "boltzmann"
    needs = {"critic": {"q"}}
    settings: BoltzmannSettings

    def choose(self, observation: Tensor) -> Mapping[str, Tensor]:
        scheduled = from_host(lambda: self.settings.temperature(self.clock), self.setup.device)
        temperature = scheduled.clamp(min=1e-8) * self.spaces.action_size
        return self.draw(self.critic.action_values(observation).mean(0) / temperature)


@lope.hookimpl
def lope_sampler() -> list[type[lope.Sampler]]:
    return [
        PolicySampler,
        DriftingSampler,
        GaussianNoise,
        OrnsteinUhlenbeck,
        EpsilonGreedy,
        BoltzmannSampler,
    ]
