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


class Scan(Observation):
    """The ground's height on a grid that follows the torso and turns with its heading.

    It reads 0 for level ground under the standing robot, and more where the ground is higher.
    """

    name = "scan"
    needs = ("legged",)
    ahead: NonNegativeFloat = 2.4
    """How far the grid reaches in front of the torso."""
    behind: NonNegativeFloat = 1.2
    """How far it reaches behind."""
    sideways: NonNegativeFloat = 1.2
    """How far it reaches to each side. A planar robot has only the middle row."""
    spacing: PositiveFloat = 0.6
    """The distance between its points."""
    depth: PositiveFloat = 3.0
    """The deepest drop that it reads, which is also what it reads past the ground's edge."""

    def columns(self, body: Body) -> Sequence[str]:
        return [f"x{point.real:+g}y{point.imag:+g}" for point in _grid(self, body.skeleton.planar)]

    def noise(self, body: Body) -> float:
        return 0.03 * body.size

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        point = body.size * _grid(self, body.skeleton.planar)[self.columns(body).index(column)]
        return {
            "unit": "m",
            "frame": "heading",
            "point": [point.real, point.imag],
            "standing_torso_height": body.standing.xpos[body.skeleton.torso, 2],
            "lowest": -self.depth * body.size,
        }

    def mirror(self, now: Measurements) -> Reflection:
        grid = _grid(self, now.body.skeleton.planar)
        return Reflection.of(np.abs(grid[:, None] - grid.conj()).argmin(1))

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        body = now.body
        x, y, z = now.physics.field("xpos")[:, body.skeleton.torso].T[..., None]
        grid = body.size * _grid(self, body.skeleton.planar)
        places = x + 1j * y + now.heading[:, None] * grid
        heights = now.ground(places) - (z - body.standing.xpos[body.skeleton.torso, 2])
        if body.terrain:
            heights[~body.terrain.covers(places)] = -np.inf
        return np.maximum(heights, -self.depth * body.size)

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


class TerrainLevel(Curriculum):
    """Raise a robot's ground toward its full height, as it follows its commands well."""

    name = "terrain"
    promote_above: float = 0.6
    """The mean score that moves a robot up."""
    margin: PositiveFloat = 0.4
    """The least error at which a step scores 0. Under a faster command, it is that command."""

    def verify_task(self, task: LocomotionSettings) -> None:
        if task.terrain.is_flat:
            raise lope.LopeError(
                "it has nothing to vary on flat ground: set task.terrain.kind, "
                "or task.curricula.terrain=null"
            )

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        asked = np.hypot(now.command[:, 0], now.command[:, 1])
        return cone(now.velocity_error, np.maximum(asked, self.margin * now.body.unit_speed))
