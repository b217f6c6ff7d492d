"""Terms for a policy that is to run on hardware."""

import numpy as np
from pydantic import Field, PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, bell, cone


class Headroom(Term):
    """Keep every motor clear of its torque limit."""

    name = "headroom"
    share: float = Field(default=0.6, ge=0, lt=1)
    """The share of its limit up to which a motor's torque costs nothing."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(np.maximum(now.load.max(1) - self.share, 0), 1 - self.share)


class Still(Term):
    """Hold the joints still while told to stand. Under other commands it scores in full."""

    name = "still"
    width: PositiveFloat = 0.15
    """The joints' typical speed that halves the score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        joints = max(now.joint_speeds.shape[1], 1)  # Wheels are left out, and may be all it has.
        speed = np.linalg.norm(now.joint_speeds, axis=1) / np.sqrt(joints) * now.told_to_stand
        return bell(speed, self.width / now.body.unit_time)
