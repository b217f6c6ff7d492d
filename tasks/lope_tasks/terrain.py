"""The pieces for uneven ground: seeing it, and being given more of it by degrees."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, model_validator

import lope
from lope.sim import (
    Body,
    Curriculum,
    LocomotionSettings,
    Measurements,
    Observation,
    Reflection,
    cone,
)

MOST_SCAN_POINTS = 1000
AROUND_A_FOOT = np.array([-2, -1, 0, 1, 2, -1j, 1j])


class GroundScan(Observation):
    needs = ("legged",)
    unit, frame = "m", "heading"
    depth: PositiveFloat = 3.0
    """The deepest drop that it reads, which is also what it reads past the ground's edge."""

    def noise(self, body: Body) -> float:
        return 0.03 * body.size

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        return {**super().describe(body, column), "lowest": -self.depth * body.size}

    def read(self, now: Measurements, origins: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The ground's height over `origins`, of shape (robots, count, 3), at points around each.
        Those are ahead + i left, in L."""
        body = now.body
        x, y, z = origins.transpose(2, 0, 1)[..., None]
        places = x + 1j * y + now.heading[:, None, None] * (body.size * points)
        heights = now.ground(places) - z
        if body.terrain:
            heights[~body.terrain.covers(places)] = -np.inf
        return np.maximum(heights, -self.depth * body.size).reshape(len(origins), -1)


def _name_of(point: complex) -> str:
    return f"x{point.real + 0:+g}y{point.imag + 0:+g}"


def _across_the_heading(points: np.ndarray) -> np.ndarray:
    """The place of each point's mirror image."""
    return np.abs(points[:, None] - points.conj()).argmin(1)


class Scan(GroundScan):
    """The ground's height on a grid that follows the torso and turns with its heading.

    It reads 0 for level ground under the standing robot, and more where the ground is higher.
    """

    name = "scan"
    ahead: NonNegativeFloat = 2.4
    """How far the grid reaches in front of the torso."""
    behind: NonNegativeFloat = 1.2
    """How far it reaches behind."""
    sideways: NonNegativeFloat = 1.2
    """How far it reaches to each side. A planar robot has only the middle row."""
    spacing: PositiveFloat = 0.6
    """The distance between its points."""

    def columns(self, body: Body) -> Sequence[str]:
        return [_name_of(point) for point in _grid(self, body.skeleton.planar)]

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        point = body.size * _grid(self, body.skeleton.planar)[self.columns(body).index(column)]
        return {
            **super().describe(body, column),
            "point": [point.real, point.imag],
            "standing_torso_height": body.standing.xpos[body.skeleton.torso, 2],
        }

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(_across_the_heading(_grid(self, now.body.skeleton.planar)))

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        body, torso = now.body, now.body.skeleton.torso
        beneath = now.physics.field("xpos")[:, [torso]] - [0, 0, body.standing.xpos[torso, 2]]
        return self.read(now, beneath, _grid(self, body.skeleton.planar))

    @model_validator(mode="after")
    def _check_size(self) -> "Scan":
        length, width = self.ahead + self.behind, 2 * self.sideways
        if (length / self.spacing + 1) * (width / self.spacing + 1) > MOST_SCAN_POINTS:
            raise ValueError(f"it has over {MOST_SCAN_POINTS:,} points; raise its spacing")
        return self


@cache
def _grid(scan: Scan, planar: bool) -> np.ndarray:
    """The points as x + iy in the robot's frame, in L."""
    ahead, behind, aside = (
        math.floor(round(reach / scan.spacing, 6))
        for reach in (scan.ahead, scan.behind, scan.sideways * (not planar))
    )
    points = np.add.outer(np.arange(-behind, ahead + 1), 1j * np.arange(-aside, aside + 1))
    return scan.spacing * points.ravel()


class FootScan(GroundScan):
    """The ground's height over each sole: beneath it, at two points ahead and two behind along
    the torso's heading, and at one to each side."""

    name = "foot_scan"
    spacing: PositiveFloat = 0.35
    """The distance between its points."""

    def columns(self, body: Body) -> Sequence[str]:
        return [f"{foot}/{_name_of(point)}" for foot in body.feet for point in self._points(body)]

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        points = body.size * self._points(body)
        foot, place = divmod(self.columns(body).index(column), len(points))
        return {
            **super().describe(body, column),
            "point": [points[place].real, points[place].imag],
            "foot": body.feet[foot],
            "sole": body.model.site_pos[body.soles[foot]].tolist(),
        }

    def mirror(self, now: Measurements) -> Reflection:
        feet, points = now.body.mirror.feet.sources, _across_the_heading(self._points(now.body))
        return Reflection.of(np.add.outer(len(points) * feet, points).ravel())

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        soles = now.physics.field("site_xpos").take(now.body.soles, 1)
        return self.read(now, soles, self._points(now.body))

    def _points(self, body: Body) -> np.ndarray:
        return self.spacing * AROUND_A_FOOT[(AROUND_A_FOOT.imag == 0) | (not body.skeleton.planar)]


class TerrainLevel(Curriculum):
    """Raise a robot's ground toward its full height, as it follows its commands well."""

    name = "terrain"
    promote_above: float = 0.6
    """The mean score that moves a robot up."""
    margin: PositiveFloat = 0.4
    """The error at which a step scores 0 under a fixed command, unless that is faster."""
    slowest: PositiveFloat = 0.2
    """A drawn command that is slower shows nothing of a robot's skill, and leaves its level."""

    def verify_task(self, task: LocomotionSettings) -> None:
        if task.terrain.is_flat:
            raise lope.LopeError(
                "it has nothing to vary on flat ground: set task.terrain.kind, "
                "or task.curricula.terrain=null"
            )

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        asked, unit = np.hypot(now.command[:, 0], now.command[:, 1]), now.body.unit_speed
        if not now.steered:
            return cone(now.velocity_error, np.maximum(asked, self.margin * unit))
        slowest, undecided = self.slowest * unit, (self.promote_above + self.demote_below) / 2
        score = cone(now.velocity_error, np.maximum(asked, slowest))
        return np.where(asked < slowest, undecided, score)
