"""Terms that shape a gait. They follow the stride clock, which the robot observes: a foot
should land at its phase 0 and lift at the commanded `duty`."""

import numpy as np
from pydantic import PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, cone, row_means

USUAL_RISE = 0.35


class GaitTerm(Term):
    needs = ("legged",)


class SteppingTerm(GaitTerm):
    rests: bool = True
    """Ask a steered robot to keep its feet down while its command is zero, and not to march."""


def _sweep(phases: np.ndarray, duty: np.ndarray) -> np.ndarray:
    """From 1 at landing evenly down to -1 at lift-off, and evenly back."""
    return 1 - 2 * np.minimum(phases / duty, (1 - phases) / np.maximum(1 - duty, 1e-9))


class Footfall(SteppingTerm):
    """Have each foot down in its stance and up in its swing."""

    name = "footfall"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        in_stance = now.stride_phases < now.duty[:, None]
        if self.rests:
            in_stance |= now.told_to_stand[:, None]
        # Squared, so that standing on all feet, which is right half the time, earns little.
        return row_means(now.contact == in_stance) ** 2


class Grounded(GaitTerm):
    """Keep at least one foot on the ground."""

    name = "grounded"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return 1.0 - now.airborne


class Stride(GaitTerm):
    """Land each foot ahead of the others and lift it behind them, as the speed asks."""

    name = "stride"
    margin: PositiveFloat = 0.4
    """The error in a foot's place at which its score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        reach = now.command[:, 0] * now.period * now.duty / 2
        error = now.foot_lead - reach[:, None] * _sweep(now.stride_phases, now.duty[:, None])
        if len(now.body.feet) > 1:  # Where the feet are on average is a matter of balance.
            error -= row_means(error)[:, None]
        return row_means(cone(error, self.margin * now.body.size))


class Placement(GaitTerm):
    """Sweep each foot through its standing place, against the commanded velocity and turn."""

    name = "placement"
    margin: PositiveFloat = 0.5
    """The error in a foot's place at which its score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        standing = now.body.standing_feet[:, :2] @ [1, 1j]
        forward, sideways, turn = now.command.T[..., None]
        over_the_ground = forward + 1j * (sideways + turn * standing)
        reach = over_the_ground * (now.period * now.duty / 2)[:, None]
        error = now.foot_places - standing - reach * _sweep(now.stride_phases, now.duty[:, None])
        if len(now.body.feet) > 1:
            error -= row_means(error)[:, None]
        return row_means(cone(error, self.margin * now.body.size))


class Centred(GaitTerm):
    """Keep the feet under the hips on average, rather than trailing."""

    name = "centred"
    margin: PositiveFloat = 0.5
    """The feet's mean distance from under the hips at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(row_means(now.foot_reach), self.margin * now.body.size)


class Clearance(SteppingTerm):
    """Lift each foot in an arc during its swing."""

    name = "clearance"
    height: PositiveFloat = 0.15
    """The top of the arc."""
    margin: PositiveFloat = 1.5
    """The error at which a foot's score reaches 0, as a multiple of `height`."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        top = self.height * now.body.size
        duty = now.duty[:, None]
        swung = (now.stride_phases - duty) / np.maximum(1 - duty, 1e-9)
        error = now.foot_clearance - top * cone(swung - 0.5, 0.5)
        if self.rests and now.told_to_stand.any():
            error = np.where(now.told_to_stand[:, None], now.foot_clearance * ~now.contact, error)
        return row_means(cone(error, self.margin * top))


class Together(GaitTerm):
    """Keep the feet level with each other, and in step."""

    name = "together"
    margin: PositiveFloat = 0.35
    """The spread of the feet at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        feet = now.foot_lead + 1j * now.foot_clearance
        spread = row_means(np.abs(feet - row_means(feet)[:, None]))
        return cone(spread, self.margin * now.body.size)


class Bounce(GaitTerm):
    """Move the centre of mass like a ball that is in free flight while the feet are to be up."""

    name = "bounce"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        take_off = np.maximum(now.body.gravity * now.period * (1 - now.duty) / 2, 1e-6)
        wanted = -take_off * _sweep(now.phase, now.duty)
        return cone(now.velocity[:, 2] - wanted, 1.2 * take_off)


class Squat(GaitTerm):
    """Sink below the commanded height and rise again in each stance, and stay tall between."""

    name = "squat"
    depth: PositiveFloat = 0.18
    """How far the centre of mass sinks."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        depth = self.depth * now.body.size
        sunk = depth * np.sin(np.pi * np.minimum(now.phase / now.duty, 1))
        return cone(now.height - (now.body_height - sunk), depth)


class Apex(GaitTerm):
    """Be on a flight that tops out well above where the feet left the ground."""

    name = "apex"
    rise: PositiveFloat | None = None
    """The rise that earns the full score; by default the commanded one, or with none 0.35."""
    on_beat: bool = False
    """Pay nothing early in the stance, so that one jump in a stride beats several hops."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        due = now.phase > 0.6 * now.duty
        # Pushing off earns half, which leads a robot that never left the ground to try.
        pushing = np.maximum(now.velocity[:, 2], 0) * due / 2
        upward = np.where(now.airborne, now.velocity[:, 2], pushing)
        apex = now.rise + np.square(upward) / (2 * now.body.gravity)
        score = np.sqrt((apex / self._wanted(now)).clip(0, 1))
        return score * due if self.on_beat else score

    def _wanted(self, now: Measurements) -> np.ndarray | float:
        if self.rise:
            return self.rise * now.body.size
        return np.where(now.jump_height > 0, now.jump_height, USUAL_RISE * now.body.size)
