"""The stock policies. Soft Q-learning's sampling network is in `softq`."""

from typing import cast

import torch
from torch import Tensor, nn

import lope
from lope.learning import (
    Categorical,
    Gaussian,
    Network,
    NetworkSettings,
    SquashedGaussian,
    uniform_actions,
)
from lope_plugins.cells import GRU, LSTM


class CategoricalPolicy(lope.Policy):
    actions = {"discrete"}

    def mode(self, observation: Tensor) -> Tensor:
        return cast(Categorical, self.distribution(observation)).log_probabilities.argmax(-1)


class Softmax(CategoricalPolicy):
    """A network's logits over each head's levels."""

    name = "softmax"
    provides = {"log-density"}
    settings: NetworkSettings

    def __init__(self, settings: NetworkSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.network = Network(settings, setup, self.noise_size, output_gain=0.01)

    def distribution(self, observation: Tensor) -> Categorical:
        return Categorical(
            self.network(observation)[0].unflatten(-1, (self.spaces.action_size, -1))
        )


class GaussianSettings(NetworkSettings):
    initial_log_std: float = -1.0
    """The logarithm of the first width. The widths are learned, and the same in every state."""


class GaussianPolicy(lope.Policy):
    """A Gaussian around a network's output; the environment gets it clipped."""

    name = "gaussian"
    actions = {"continuous"}
    provides = {"log-density"}
    settings: GaussianSettings

    def __init__(self, settings: GaussianSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.network = Network(settings, setup, self.noise_size, output_gain=0.01)
        self.log_std = nn.Parameter(torch.full((self.noise_size,), settings.initial_log_std))

    def distribution(self, observation: Tensor) -> Gaussian:
        return Gaussian(self.network(observation)[0], self.log_std)


class SquashedGaussianPolicy(lope.Policy):
    """The tanh of a Gaussian whose mean and width both come from a network."""

    name = "squashed-gaussian"
    actions = {"continuous"}
    provides = {"log-density", "differentiable"}
    settings: NetworkSettings

    def __init__(self, settings: NetworkSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.network = Network(settings, setup, 2 * self.noise_size, output_gain=0.1)

    def distribution(self, observation: Tensor) -> SquashedGaussian:
        mean, log_std = self.network(observation)[0].chunk(2, -1)
        return SquashedGaussian(mean, log_std.clamp(-8, 2))


class Deterministic(lope.Policy):
    """The tanh of a network's output."""

    name = "deterministic"
    actions = {"continuous"}
    provides = {"differentiable"}
    settings: NetworkSettings

    def __init__(self, settings: NetworkSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.noise_size = 0
        self.network = Network(settings, setup, self.spaces.action_size, output_gain=0.1)

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        return self.network.forward(observation)[0].tanh()


class Greedy(lope.Policy):
    """The level with the highest Q in each head."""

    name = "greedy"
    actions = {"discrete"}
    provides = {"acts-through-q"}
    needs = {"critic": {"q"}, "environment": {"shared-observations"}}

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        return self.setup.critic.action_values(observation).mean(0).argmax(-1)


class Boltzmann(CategoricalPolicy):
    """exp(Q / temperature) over discrete actions. A soft learner sets the temperature."""

    name = "boltzmann"
    provides = {"acts-through-q", "energy-based"}
    needs = {"critic": {"q"}, "environment": {"shared-observations"}}
    temperature: Tensor

    def __init__(self, settings: lope.Settings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.register_buffer("temperature", torch.ones(()))

    def distribution(self, observation: Tensor) -> Categorical:
        values = self.setup.critic.action_values(observation).mean(0)
        # Q is the mean over heads, so the joint distribution is a product of these.
        return Categorical(values / (self.temperature * self.spaces.action_size))


class Uniform(lope.Policy):
    """Every action equally often."""

    name = "uniform"

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        return uniform_actions(noise, self.spaces.levels)


@lope.hookimpl
def lope_policy() -> list[type[lope.Policy]]:
    return [
        Softmax,
        GaussianPolicy,
        SquashedGaussianPolicy,
        Deterministic,
        Greedy,
        Boltzmann,
        Uniform,
    ]


@lope.hookimpl
def lope_memory() -> list[type[lope.Cell]]:
    return [GRU, LSTM]
