"""Terms that shape a gait. They follow the stride clock, which the robot observes: a foot
should land at its phase 0 and lift at the task's `duty`."""

import numpy as np
from pydantic import PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, cone, row_means


class GaitTerm(Term):
    needs = ("legged",)


def foot_phases(now: Measurements, task: LocomotionSettings) -> np.ndarray:
    return (now.phase[:, None] + now.body.foot_phases * (not task.feet_together)) % 1


class Footfall(GaitTerm):
    """Have each foot down in its stance and up in its swing."""

    name = "footfall"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        # Squared, so that standing on all feet, which is right half the time, earns little.
        return row_means(now.contact == (foot_phases(now, task) < task.duty)) ** 2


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
        reach = now.command[:, :1] * (task.period * now.body.unit_time * task.duty / 2)
        error = now.foot_lead - reach * np.interp(
            foot_phases(now, task), [0, task.duty, 1], [1, -1, 1]
        )
        if len(now.body.feet) > 1:  # Where the feet are on average is a matter of balance.
            error -= row_means(error)[:, None]
        return row_means(cone(error, self.margin * now.body.size))


class Centred(GaitTerm):
    """Keep the feet under the hips on average, rather than trailing."""

    name = "centred"
    margin: PositiveFloat = 0.5
    """The feet's mean distance from under the hips at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(row_means(now.foot_reach), self.margin * now.body.size)


class Clearance(GaitTerm):
    """Lift each foot in an arc during its swing."""

    name = "clearance"
    height: PositiveFloat = 0.15
    """The top of the arc."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        top = self.height * now.body.size
        wanted = np.interp(foot_phases(now, task), [task.duty, (1 + task.duty) / 2, 1], [0, top, 0])
        return row_means(cone(now.foot_clearance - wanted, 1.5 * top))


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
        take_off = max(task.period * (1 - task.duty) / 2, 1e-6) * now.body.unit_speed
        wanted = np.interp(now.phase, [0, task.duty, 1], [-take_off, take_off, -take_off])
        return cone(now.velocity[:, 2] - wanted, 1.2 * take_off)


class Apex(GaitTerm):
    """Be on a flight that tops out well above where the feet left the ground."""

    name = "apex"
    rise: PositiveFloat = 0.35
    """The rise that earns the full score."""
    on_beat: bool = False
    """Pay nothing early in the stance, so that one jump in a stride beats several hops."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        due = now.phase > 0.6 * task.duty
        # Pushing off earns half, which leads a robot that never left the ground to try.
        pushing = np.maximum(now.velocity[:, 2], 0) * due / 2
        climb = np.square(np.where(now.airborne, now.velocity[:, 2], pushing)) / (
            2 * now.body.gravity
        )
        score = np.sqrt(((now.rise + climb) / (self.rise * now.body.size)).clip(0, 1))
        return score * due if self.on_beat else score
