"""The pieces that the suite's skills need. Speeds are in u, and lengths in L."""

from collections.abc import Mapping

import numpy as np

import lope
from lope.sim import Check, Ending, Episode, LocomotionSettings, Measurements, Term
from lope_tasks.checks import Gait, Goals


class Raised(Term):
    """Keep the second foot well above the first."""

    name = "raised"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        gap = (now.foot_clearance[:, 1] - now.foot_clearance[:, 0]) / (0.2 * now.body.size)
        return (gap.clip(0, 1) + 1) / 2 * ~now.contact[:, 1]


class Touchdown(Ending):
    """Putting the second foot down after the first second counts as a fall."""

    name = "touchdown"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.contact[:, 1] & (now.elapsed * now.body.step_seconds > 1)


class Pace(Check):
    """Go along x at this speed or more."""

    name = "pace"
    least: float = 1.0

    def __call__(self, episode: Episode, task: LocomotionSettings) -> Mapping[str, bool]:
        speed = self.least * episode.body.unit_speed
        return {f"a speed of at least {speed:.2f} m/s": episode.figures["speed"] >= speed}


class Leap(Gait):
    """Jump again and again, and land on both feet at once."""

    name = "leap"

    def goals(self, episode: Episode) -> Goals:
        first, second = episode.landings
        near = np.abs(first[:, None] - second) < episode.shortest_swing
        paired = near.any(0).sum() + near.any(1).sum()
        return {
            "a jump at least every 2 s": episode.figures["longest_jump_gap"] <= 2,
            "the feet land together": paired >= 0.9 * (len(first) + len(second)),
        }


class Hop(Gait):
    """Jump again and again, and after two seconds never touch down with the second foot."""

    name = "hop"

    def goals(self, episode: Episode) -> Goals:
        body = episode.body
        hops = list(episode.jumps(0.05 * body.size))
        touches = episode.trace["contact"][round(2 / body.step_seconds) :, 1]
        return {
            "a hop at least every 2 s": episode.longest_wait(hops) <= 2,
            "the second foot stays up": not touches.any(),
        }


@lope.hookimpl
def lope_term() -> list[type[Term]]:
    return [Raised]


@lope.hookimpl
def lope_ending() -> list[type[Ending]]:
    return [Touchdown]


@lope.hookimpl
def lope_check() -> list[type[Check]]:
    return [Pace, Leap, Hop]
