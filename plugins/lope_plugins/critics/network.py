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
    action_slopes: bool = False
    """Give an offset and a slope for each continuous action, and sum those lines to Q. A small
    network is otherwise slow to learn how an action's worth changes with the state."""


class NetworkCritic(lope.Critic):
    """A multilayer perceptron, or several, for V or for Q over either kind of action."""

    name = "network"
    provides = {"state-value", "discrete-q", "continuous-q"}
    settings: NetworkCriticSettings

    def __init__(self, settings: NetworkCriticSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.has_slopes = settings.action_slopes and self.action_inputs > 0
        self.network = Network(
            settings,
            setup,
            2 * self.action_inputs if self.has_slopes else self.outputs,
            extra_inputs=self.action_inputs,
            members=settings.members,
            output_gain=1 / settings.scale,
            privileged=True,
        )

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        values, scale = self.network.forward(observation, action), self.settings.scale
        if self.has_slopes and action is not None:
            offsets, slopes = values.chunk(2, -1)
            values = (offsets + slopes * action).sum(-1, keepdim=True) * self.action_inputs**-0.5
        return values if scale == 1 else values * scale
