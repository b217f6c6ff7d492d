"""Distributions over actions. Sampling is a function of standard normal noise."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def log_tanh_slope(unsquashed: Tensor) -> Tensor:
    """The log-Jacobian of tanh, summed over the last dimension; finite for large inputs."""
    return 2 * (math.log(2) - unsquashed - functional.softplus(-2 * unsquashed)).sum(-1)


def uniform_actions(noise: Tensor, levels: int | None = None) -> Tensor:
    """Uniform actions from standard normal noise: in [-1, 1], or among `levels` for each head."""
    if levels:
        return noise.unflatten(-1, (-1, levels)).argmax(-1)
    return torch.erf(noise / math.sqrt(2))


class Distribution(ABC):
    @abstractmethod
    def sample(self, noise: Tensor) -> Tensor:
        """An action per row. Zero noise gives the most likely one."""

    @abstractmethod
    def log_probability(self, action: Tensor) -> Tensor:
        """One number per row."""

    @abstractmethod
    def entropy(self) -> Tensor:
        """One number per row."""

    def sample_with_log_probability(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        action = self.sample(noise)
        return action, self.log_probability(action)


class Gaussian(Distribution):
    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise)

    def log_probability(self, action: Tensor) -> Tensor:
        return self.log_probability_of_noise((action - self.mean) / self.log_std.exp())

    def log_probability_of_noise(self, noise: Tensor) -> Tensor:
        return (-0.5 * noise.square() - LOG_ROOT_TWO_PI - self.log_std).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + LOG_ROOT_TWO_PI)).expand_as(self.mean).sum(-1)


class SquashedGaussian(Distribution):
    """The tanh of a Gaussian."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.gaussian = Gaussian(mean, log_std)

    def sample(self, noise: Tensor) -> Tensor:
        return self.gaussian.sample(noise).tanh()

    def log_probability(self, action: Tensor) -> Tensor:
        unsquashed = action.clamp(-1 + 1e-6, 1 - 1e-6).atanh()
        return self.gaussian.log_probability(unsquashed) - log_tanh_slope(unsquashed)

    def entropy(self) -> Tensor:
        """With no closed form, this takes the tanh's slope a width either side of the mean."""
        mean, std = self.gaussian.mean, self.gaussian.log_std.exp()
        return (
            self.gaussian.entropy() + (log_tanh_slope(mean - std) + log_tanh_slope(mean + std)) / 2
        )

    def sample_with_log_probability(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        unsquashed = self.gaussian.sample(noise)
        density = self.gaussian.log_probability_of_noise(noise) - log_tanh_slope(unsquashed)
        return unsquashed.tanh(), density


class Categorical(Distribution):
    """An independent choice of level for each head, from logits of shape (..., heads, levels)."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probabilities = logits.log_softmax(-1)

    def sample(self, noise: Tensor) -> Tensor:
        gumbel = -torch.log(-torch.special.log_ndtr(noise))
        shape = self.log_probabilities.shape[-2:]
        return (self.log_probabilities + gumbel.unflatten(-1, shape)).argmax(-1)

    def log_probability(self, action: Tensor) -> Tensor:
        return self.log_probabilities.gather(-1, action[..., None]).sum((-2, -1))

    def entropy(self) -> Tensor:
        return -(self.log_probabilities.exp() * self.log_probabilities).sum((-2, -1))
