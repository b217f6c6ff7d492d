"""Terms for getting up. Each pays from where the one before it leaves off."""

import math

import numpy as np
from pydantic import PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, bell, cone, row_means


class Righted(Term):
    """Turn the torso toward upright, from however far."""

    name = "righted"
    needs = ("legged",)

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(now.tilt, math.pi)


class Risen(Term):
    """Raise the centre of mass to the commanded height, with the torso the right way up."""

    name = "risen"
    needs = ("legged",)

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return (now.height / now.body_height).clip(0, 1) * cone(now.tilt, 0.6 * math.pi)


class Settled(Term):
    """Stand upright on all the feet and nothing else, near the standing pose."""

    name = "settled"
    needs = ("legged",)
    degrees: PositiveFloat = 25.0
    """The offset that halves a joint's score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        on_its_feet = row_means(now.contact) * ~now.other_contact * cone(now.tilt, math.pi / 3)
        return on_its_feet * row_means(bell(now.joint_offsets, math.radians(self.degrees)))
