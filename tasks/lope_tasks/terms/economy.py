"""Terms for moving smoothly and cheaply."""

import numpy as np
from pydantic import PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, bell, row_means


class Effort(Term):
    """Use small actions."""

    name = "effort"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return 1 - row_means(np.square(now.action))


class ActionRate(Term):
    """Change the actions slowly."""

    name = "action_rate"
    width: PositiveFloat = 0.5
    """The change in one step that halves an actuator's score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return row_means(bell(now.action - now.previous_action, self.width))


class Energy(Term):
    """Do little mechanical work."""

    name = "energy"
    power: PositiveFloat = 0.5
    """The power that halves the score, as a share of the weight times sqrt(gL)."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return 1 / (1 + now.power / (self.power * now.body.weight * now.body.unit_speed))


class FootSlip(Term):
    """Keep a foot still while it is on the ground."""

    name = "foot_slip"
    needs = ("legged",)
    width: PositiveFloat = 0.15
    """The speed of a slip that halves a foot's score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return row_means(bell(now.foot_speed * now.contact, self.width * now.body.unit_speed))
