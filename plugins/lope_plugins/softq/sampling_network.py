"""The amortised sampler a = f(noise; s) of an energy-based policy."""

from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import lope
from lope.learning import Network, NetworkSettings

# tanh(0.85 z) is close to uniform for a standard normal z.
INITIAL_SPREAD = 0.85


class SamplingNetworkSettings(NetworkSettings):
    noise_gain: PositiveFloat = 4.0
    """A factor on the network's noise. A steep response empties the valley between two peaks."""
    candidates: PositiveInt = 8
    """The deterministic action is the best by Q of these: the centre, and then fixed draws."""
    centre: Literal["mean", "zero-noise"] = "mean"
    """Zero noise is cheaper, but the network never trains there, and can be far from its mean."""


class SamplingNetwork(lope.Policy):
    """A network of observation and noise, with no density of its own.

    It gives a shift and a scale for that same noise. So it starts wide, over every peak of Q,
    and can narrow in one state without learning to cancel the noise.
    """

    name = "svgd"
    actions = {"continuous"}
    provides = {"energy-based", "differentiable"}
    needs = {"critic": {"q"}}
    settings: SamplingNetworkSettings
    fixed_noise: Tensor
    even_noise: Tensor

    def __init__(self, settings: SamplingNetworkSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        size = self.noise_size
        self.network = Network(settings, setup, 2 * size, extra_inputs=size, output_gain=0.1)
        # Mirrored pairs reach peaks on either side, and zero noise the middle of a single one.
        draws = 0.7 * torch.randn(settings.candidates // 2, 1, size)
        pairs = torch.stack([draws, -draws], 1).flatten(0, 1)
        self.register_buffer(
            "fixed_noise", torch.cat([torch.zeros(1, 1, size), pairs])[: settings.candidates]
        )
        self.register_buffer("even_noise", _even_noise(size)[:, None], persistent=False)

    def particles(self, observation: Tensor, noise: Tensor) -> Tensor:
        """Actions before the tanh. `noise` may have a leading dimension of particles."""
        shift, log_scale = self.network.forward(observation, self.settings.noise_gain * noise)[
            0
        ].chunk(2, -1)
        return torch.addcmul(shift, log_scale.clamp(-8, 2).exp(), noise, value=INITIAL_SPREAD)

    def forward(self, observation: Tensor, noise: Tensor) -> Tensor:
        return self.particles(observation, noise).tanh()

    def mode(self, observation: Tensor) -> Tensor:
        centre, rows = self._centre(observation), observation.shape[0]
        # A real robot could not give the critic the columns that are for critics only.
        if self.settings.candidates == 1 or self.spaces.layout.critic_only:
            return centre
        draws = self.forward(observation, self.fixed_noise[1:].expand(-1, rows, -1))
        candidates = torch.cat([centre[None], draws])
        best = self.setup.critic.q(observation, candidates).amin(0).argmax(0)
        return candidates.gather(0, best.view(1, -1, 1).expand(1, -1, self.noise_size))[0]

    def _centre(self, observation: Tensor) -> Tensor:
        if self.settings.centre == "zero-noise":
            return super().mode(observation)
        noise = self.even_noise.expand(-1, observation.shape[0], -1)
        return self.particles(observation, noise).mean(0).tanh()


def _even_noise(size: int) -> Tensor:
    """Mirrored pairs with exactly the mean and covariance of a standard normal: rows of a
    Hartley matrix. They average as well as some hundreds of random draws."""
    spectrum = torch.fft.fft(torch.eye(size))
    rows = spectrum.real - spectrum.imag
    return torch.cat([rows, -rows])
