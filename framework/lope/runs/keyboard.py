"""Steering a robot in the viewer, within the commands that its task gives."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lope.sim import Body, Command, Gait, LocomotionSettings, Measurements, ask
from lope.sim.task.locomotion import Locomotion

# GLFW's codes. The viewer itself takes the letters and digits.
SPACE, ENTER, DELETE, RIGHT, LEFT, DOWN, UP, PAGE_DOWN = 32, 257, 261, 262, 263, 264, 265, 267
NUDGES = {
    UP: ("speed", 1),
    DOWN: ("speed", -1),
    LEFT: ("turn", 1),
    RIGHT: ("turn", -1),
    DELETE: ("sideways", 1),
    PAGE_DOWN: ("sideways", -1),
}
PRESSES_ACROSS_A_RANGE = 10


class Pilot:
    """The command that the keys have chosen so far."""

    def __init__(self, gaits: Mapping[str, Gait]) -> None:
        self.names, self.gaits = list(gaits), list(gaits.values())
        self.place, self.command = 0, self.gaits[0].slowest()

    def press(self, key: int) -> None:
        if key == ENTER:
            self._choose((self.place + 1) % len(self.gaits))
        elif key == SPACE:
            self._choose(self.place)
        elif key in NUDGES:
            name, sign = NUDGES[key]
            low, high = sorted(getattr(self.gaits[self.place], name))
            value = self.command[name] + sign * (high - low) / PRESSES_ACROSS_A_RANGE
            # Rounded, so that a press and its opposite come back to exactly 0.
            self.command = self.command | {name: min(max(round(value, 9), low), high)}

    def _choose(self, place: int) -> None:
        self.place, self.command = place, self.gaits[place].slowest()

    def caption(self, body: Body) -> tuple[str, str]:
        """Two columns: the keys, and what they have set."""
        speed, sideways = (self.command[name] * body.unit_speed for name in ("speed", "sideways"))
        lines = {"Enter": self.names[self.place]} if len(self.gaits) > 1 else {}
        lines["Up, Down"] = f"{speed:.2f} m/s forward"
        if not body.skeleton.planar:
            lines["Left, Right"] = f"{self.command['turn'] / body.unit_time:.2f} rad/s left"
            lines["Delete, Page Down"] = f"{sideways:.2f} m/s left"
        lines["Space"] = "slow down"
        return "\n".join(lines), "\n".join(lines.values())


class Keyboard(Command):
    """Give a pilot's command, over whatever the task's own commands gave."""

    name = "keyboard"
    pilot: Any

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        ask(now, rows, self.pilot.command)


def hand_over(envs: Locomotion, gaits: Mapping[str, Gait]) -> Pilot:
    """Let keys command these robots, in episodes that have no time limit."""
    pilot = Pilot(gaits)
    envs.pieces = replace(envs.pieces, command=[*envs.pieces.command, Keyboard(pilot=pilot)])
    envs.episode_steps = sys.maxsize
    return pilot
