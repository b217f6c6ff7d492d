"""The targets of the stock gaits. Speeds are in u = sqrt(gL), and lengths in L."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from lope.sim import Check, Episode, LocomotionSettings, Measurements

Goals = dict[str, bool]

LONGEST_STEP_SECONDS = 1.5
IN_TURN_SHARE = 0.9


class Gait(Check):
    """What every gait needs, besides its own goals."""

    needs = ("legged",)

    @abstractmethod
    def goals(self, episode: Episode) -> Goals: ...

    def __call__(self, episode: Episode, task: LocomotionSettings) -> Mapping[str, bool]:
        figures = episode.figures
        return {
            "episodes of at least 10 s": figures["episode_seconds"] >= 10 - 1e-6,
            "upright 95% of the time": figures["upright_share"] >= 0.95,
            "only feet touch the ground": figures["other_contact_share"] == 0,
            **self.goals(episode),
        }


def _hops(episode: Episode) -> bool:
    return len(episode.body.feet) == 1


class Stand(Gait):
    """Stay on the ground, and in one place."""

    name = "stand"

    def goals(self, episode: Episode) -> Goals:
        figures, places = episode.figures, episode.trace["position"][:, :2]
        speed, radius = 0.05 * episode.body.unit_speed, 0.5 * episode.body.size
        farthest = np.linalg.norm(places - places[0], axis=1).max()
        return {
            f"slower than {speed:.2f} m/s": figures["path_speed"] < speed,
            f"within {radius:.2f} m of the start": farthest <= radius,
            "off the ground under 2% of the time": figures["flight_share"] < 0.02,
        }


class Walk(Gait):
    """Step along x at 0.3u to 0.5u, with next to no flight."""

    name = "walk"
    direction: ClassVar[int] = 1

    def goals(self, episode: Episode) -> Goals:
        figures, u = episode.figures, episode.body.unit_speed
        speed = self.direction * figures["speed"]
        return {
            f"a speed of {0.3 * u:.2f} to {0.5 * u:.2f} m/s": 0.3 * u <= speed <= 0.5 * u,
            "off the ground under 10% of the time": _hops(episode) or figures["flight_share"] < 0.1,
            "every foot steps at least every 1.5 s": figures["longest_step_gap"]
            <= LONGEST_STEP_SECONDS,
            "the feet take the lead in turn": figures.get("lead_alternation", 1) >= IN_TURN_SHARE,
        }


class Backward(Walk):
    """The walk's target, against x."""

    name = "backward"
    direction = -1


class Run(Gait):
    """Go along x at 1.1u or more, with a flight between steps."""

    name = "run"

    def goals(self, episode: Episode) -> Goals:
        figures, speed = episode.figures, 1.1 * episode.body.unit_speed
        return {
            f"a speed of at least {speed:.2f} m/s": figures["speed"] >= speed,
            "off the ground over 15% of the time": _hops(episode) or figures["flight_share"] > 0.15,
            "the feet land in turn": figures.get("landing_alternation", 1) >= IN_TURN_SHARE,
        }


class Jump(Gait):
    """Jump again and again, about on the spot."""

    name = "jump"
    rise: PositiveFloat = 0.15
    """How far the centre of mass must rise after the last foot has left the ground."""

    def goals(self, episode: Episode) -> Goals:
        rise, speed = self.rise * episode.body.size, 0.5 * episode.body.unit_speed
        wait = episode.longest_wait(list(episode.jumps(rise)))
        return {
            f"a jump of {rise:.2f} m at least every 2 s": wait <= 2,
            f"slower than {speed:.2f} m/s": episode.figures["ground_speed"] < speed,
        }


class Track(Gait):
    """Follow the commanded velocity and turn rate, on feet that step."""

    name = "track"
    speed: PositiveFloat = 0.12
    """The most that the velocity may be off, on average."""
    turn: PositiveFloat = 0.04
    """The most that the turn rate may be off."""

    def goals(self, episode: Episode) -> Goals:
        figures, body = episode.figures, episode.body
        speed, turn = self.speed * body.unit_speed, self.turn / body.unit_time
        error = max(figures["tracking_error"], figures.get("speed_error", 0))
        wait = max(episode.longest_wait(foot, episode.told_to_move) for foot in episode.landings)
        return {
            f"within {speed:.2f} m/s of the command": error <= speed,
            f"within {turn:.2f} rad/s of the commanded turn": figures.get("turn_error", 0) <= turn,
            "every foot steps at least every 1.5 s while told to move": wait
            <= LONGEST_STEP_SECONDS,
        }


class Joystick(Track):
    """Follow the commands without leaning on the motors' limits."""

    name = "joystick"
    speed: PositiveFloat = 0.15
    """The most that the velocity may be off, on average."""
    turn: PositiveFloat = 0.043
    """The most that the turn rate may be off."""

    def read(self, now: Measurements, task: LocomotionSettings) -> Mapping[str, np.ndarray]:
        return {"period": now.period}

    def goals(self, episode: Episode) -> Goals:
        within_limits = episode.figures["torque_limit_share"] < 0.02
        # A push may call for a few steps, but not for half as many as in marching.
        marching = len(episode.landings) / episode.trace["period"].mean()
        stands = episode.figures.get("standing_step_rate", 0) < marching / 2
        return super().goals(episode) | {
            "motors at their limit under 2% of the time": within_limits,
            "no marching when told to stand": stands,
        }


class Rough(Check):
    """Make headway where the commands lead, whatever is underfoot."""

    name = "rough"
    needs = ("legged",)
    share: float = Field(default=0.75, gt=0, le=1)
    """The share of the commanded distance to cover."""

    def read(self, now: Measurements, task: LocomotionSettings) -> Mapping[str, np.ndarray]:
        return {"headway": now.headway}

    def __call__(self, episode: Episode, task: LocomotionSettings) -> Mapping[str, bool]:
        asked = np.linalg.norm(episode.trace["command"][:, :2], axis=1).sum()
        covered = episode.trace["headway"].sum() >= self.share * asked
        return {f"{self.share:.0%} of the commanded distance": covered}


class GetUp(Check):
    """Be standing soon, and stay so: upright, near the standing height, and on feet alone."""

    name = "get-up"
    needs = ("legged",)
    seconds: PositiveFloat = 3.0
    """The time allowed."""

    def __call__(self, episode: Episode, task: LocomotionSettings) -> Mapping[str, bool]:
        trace, body = episode.trace, episode.body
        standing = (trace["tilt"] <= math.radians(25)) & ~trace["other_contact"]
        standing &= trace["height"] >= 0.7 * body.standing_height
        in_time = standing[
            body.step_seconds * np.arange(1, episode.steps + 1) >= self.seconds - 1e-9
        ]
        stood = bool(len(in_time) and in_time.all())
        return {f"standing from {self.seconds:g} s on": stood}


ALL: list[type[Check]] = [Stand, Walk, Backward, Run, Jump, Track, Joystick, Rough, GetUp]
