"""A command as files give it, in the robot's own units: one value of it, or a range of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from lope.base.settings import Settings
from lope.sim.robot.body import Body

PieceSettings = dict[str, dict[str, Any] | None]
"""Pieces by name, each with its settings; null removes one."""

Duty = Annotated[float, Field(gt=0, le=1)]
NumberT = TypeVar("NumberT")
Span = Annotated[
    tuple[NumberT, NumberT],
    BeforeValidator(lambda ends: ends if isinstance(ends, list | tuple) else (ends, ends)),
]
"""The ends of a range, or one number for both."""

VELOCITIES = ("speed", "sideways", "turn")
RANGED = (*VELOCITIES, "period", "duty", "body_height", "jump_height")


class Gait(Settings):
    """One of several ways of moving that a task asks for. Each value is a number, or a range."""

    extends: str | None = None
    """A task's name or file, for the values and terms that this gait leaves out."""
    share: PositiveFloat = 1.0
    """How often it is drawn, relative to the others."""
    seconds: PositiveFloat = 2.5
    """How long it is held."""
    speed: Span[float] = (0.0, 0.0)
    """The forward speed."""
    sideways: Span[float] = (0.0, 0.0)
    """The speed to the left."""
    turn: Span[float] = (0.0, 0.0)
    """The turn rate to the left."""
    period: Span[PositiveFloat] = (3.0, 3.0)
    """The length of a stride."""
    duty: Span[Duty] = (0.6, 0.6)
    """Each foot's share of a stride on the ground."""
    feet_together: bool = False
    """Whether the feet share one phase, or take turns."""
    body_height: Span[PositiveFloat] = (1.0, 1.0)
    """The share of the standing height."""
    jump_height: Span[NonNegativeFloat] = (0.0, 0.0)
    """The rise after take-off."""
    terms: PieceSettings = {}
    """Changes to the terms, while this gait is asked for."""

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        ranges = self._ranges().items()
        return self._command({name: rng.uniform(low, high) for name, (low, high) in ranges})

    def slowest(self) -> dict[str, Any]:
        """Its least velocities, with the middle of its other ranges."""
        return self.nearest(
            {
                name: 0 if name in VELOCITIES else sum(ends) / 2
                for name, ends in self._ranges().items()
            }
        )

    def ends(self) -> list[dict[str, Any]]:
        """Its commands with every value at its least, and at its most."""
        ranges = self._ranges()
        return [self._command({name: ranges[name][end] for name in ranges}) for end in (0, 1)]

    def nearest(self, command: Mapping[str, Any]) -> dict[str, Any]:
        """The one of its commands that is most like this one."""
        return self._command(
            {
                name: min(max(command.get(name, 0.0), low), high)
                for name, (low, high) in self._ranges().items()
            }
        )

    def _ranges(self) -> dict[str, list[float]]:
        return {name: sorted(getattr(self, name)) for name in RANGED}

    def _command(self, values: dict[str, Any]) -> dict[str, Any]:
        return values | {"feet_together": self.feet_together}


def in_si_units(body: Body, command: Mapping[str, Any]) -> dict[str, Any]:
    """A command in a task's names and units, for this robot. Its values may be arrays."""
    can_steer = not body.skeleton.planar
    return {
        "forward": command["speed"] * body.unit_speed,
        "sideways": can_steer * command.get("sideways", 0.0) * body.unit_speed,
        "turn": can_steer * command.get("turn", 0.0) / body.unit_time,
        "period": command["period"] * body.unit_time,
        "duty": command["duty"],
        "foot_phases": body.foot_phases * (not command["feet_together"]),
        "body_height": command["body_height"] * body.standing_height,
        "jump_height": command["jump_height"] * body.size,
    }
