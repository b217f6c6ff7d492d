"""Keeps a carried policy near its parent's while a new critic cannot yet be trusted."""

import torch
from torch import nn

from lope.base.state import Stateful
from lope.learning import Clock

PULL = 0.005  # the share of the way back, after each update


class Anchor(Stateful):
    """Small steps alone still add up along a young critic's errors, until the gait is lost."""

    unsaved = {"policy", "clock"}

    def __init__(self, policy: nn.Module, clock: Clock, held: bool) -> None:
        self.policy, self.clock = policy, clock
        self.weights = [each.detach().clone() for each in policy.parameters()] if held else []

    def pull(self) -> None:
        """The pull fades as the policy's step size grows."""
        strength = PULL * (1 - self.clock.policy_rate_scale)
        if strength and self.weights:
            with torch.no_grad():
                for now, at_first in zip(self.policy.parameters(), self.weights, strict=True):
                    now.lerp_(at_first, strength)
