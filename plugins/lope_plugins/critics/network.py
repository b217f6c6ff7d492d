"""The neural critic."""

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import lope
from lope.learning import Network, NetworkSettings


class NetworkCriticSettings(NetworkSettings):
    members: PositiveInt = 1
    """Networks in the ensemble; 2 makes twin critics."""
    scale: PositiveFloat = 1.0
    """A factor on the output, so that large values are reached in fewer updates."""


class NetworkCritic(lope.Critic):
    """A multilayer perceptron, or several, for V or for Q over either kind of action."""

    name = "network"
    provides = {"state-value", "discrete-q", "continuous-q"}
    settings: NetworkCriticSettings

    def __init__(self, settings: NetworkCriticSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.network = Network(
            settings,
            setup,
            self.outputs,
            extra_inputs=self.action_inputs,
            members=settings.members,
            output_gain=1 / settings.scale,
            privileged=True,
        )

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        values, scale = self.network.forward(observation, action), self.settings.scale
        return values if scale == 1 else values * scale
