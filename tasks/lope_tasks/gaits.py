"""The commands that ask for one of a task's gaits at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

import lope
from lope.sim import GAIT, Body, Command, Gait, LocomotionSettings, Measurements, ask


class GaitCommand(Command, ABC):
    """Holds a gait for its `seconds`, at values drawn from its ranges."""

    sets_gait = True

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {GAIT: 0, "gait_until": 0}

    def verify_task(self, task: LocomotionSettings) -> None:
        if not task.gaits:
            raise lope.LopeError("it has nothing to ask for: give task.gaits")

    def gaits(self, task: LocomotionSettings) -> Mapping[str, Gait]:
        return task.gaits

    def is_even(self) -> bool:
        return True

    def is_due(self, now: Measurements) -> np.ndarray:
        return now.elapsed >= now.memory["gait_until"]

    @abstractmethod
    def following(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray
    ) -> np.ndarray:
        """The place in `task.gaits` of the next gait of each of these robots."""

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        now.memory["gait_until"][rows] = 0
        self.on_step(now, task, rows)

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        due = rows[self.is_due(now)[rows]]
        if not len(due):
            return
        gaits = list(task.gaits.values())
        now.memory[GAIT][due] = self.following(now, task, due)
        for row in due:
            gait = gaits[now.memory[GAIT][row]]
            ask(now, row, gait.draw(now.rng))
            now.memory["gait_until"][row] += self.steps_in(gait.seconds, now.body)


class Gaits(GaitCommand):
    """Draw each robot's next gait, by their shares."""

    name = "gaits"
    steers = True

    def following(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray
    ) -> np.ndarray:
        shares = np.array([gait.share for gait in task.gaits.values()])
        return now.rng.choice(len(shares), len(rows), p=shares / shares.sum())


class Practice(Gaits):
    """Draw gaits in training only, and along x. Evaluation asks for the task's own command."""

    name = "practice"
    steers = False
    training_only = True


class Script(GaitCommand):
    """Ask for the task's gaits in their order, again and again."""

    name = "script"
    steers = True

    def is_even(self) -> bool:
        return False

    def following(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray
    ) -> np.ndarray:
        return np.where(now.elapsed[rows] > 0, now.memory[GAIT][rows] + 1, 0) % len(task.gaits)
