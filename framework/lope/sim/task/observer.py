"""Lays out a robot's observation from named groups, with noise and history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lope.base.errors import LopeError
from lope.base.state import Stateful
from lope.envs.reflection import Reflection, Switch
from lope.sim.robot.body import Body
from lope.sim.robot.mirror import Lopsided
from lope.sim.task.measurements import Measurements
from lope.sim.task.pieces import Observation
from lope.sim.task.settings import LocomotionSettings, ObservationSettings


class Observer(Stateful):
    """First the groups of `observe.policy`, newest reading first, then the task's other groups,
    then the critics'."""

    unsaved = {"sensed", "of_task", "privileged", "names", "policy_size", "noise", "task_noise"}

    def __init__(
        self,
        body: Body,
        groups: Sequence[Observation],
        settings: ObservationSettings,
        noise: float,
        count: int,
    ) -> None:
        present = {group.name: group for group in groups if group.columns(body)}
        placed = {*settings.policy, *settings.privileged}
        self.sensed = [present[name] for name in dict.fromkeys(settings.policy) if name in present]
        self.of_task = [group for name, group in present.items() if name not in placed]
        self.privileged = [
            present[name] for name in dict.fromkeys(settings.privileged) if name in present
        ]

        def names(groups: Sequence[Observation], prefix: str = "") -> list[str]:
            return [f"{prefix}{each.name}/{name}" for each in groups for name in each.columns(body)]

        if not self.sensed:
            raise LopeError("this robot has no column in any group of observe.policy")
        self.names = names(self.sensed)
        self.readings = np.zeros((count, settings.history, len(self.names)), np.float32)
        for age in range(1, settings.history):
            self.names += names(self.sensed, f"past{age}/")
        self.names += names(self.of_task)
        self.policy_size = len(self.names)
        self.names += names(self.privileged, "critic/")
        self.noise, self.task_noise = (
            noise * np.array([group.noise(body) for group in each for _ in group.columns(body)])
            for each in (self.sensed, self.of_task)
        )

    @property
    def groups(self) -> list[Observation]:
        """In the order of their columns."""
        return [*self.sensed * self.readings.shape[1], *self.of_task, *self.privileged]

    def mirror(self, now: Measurements) -> Reflection:
        reflections = []
        for group in self.groups:
            if (reflection := group.mirror(now)) is None:
                raise Lopsided(f"the observation {group.name!r} has no mirror")
            reflections.append(reflection)
        return Reflection.join(reflections)

    def mirror_by_row(
        self, usual: Measurements, other: Measurements, task: LocomotionSettings
    ) -> Reflection | None:
        """For a mix of two commands, if a column tells them apart by being 0 under `other`."""
        first, second = (
            np.concatenate([group(now, task)[0] for group in self.groups]) for now in (usual, other)
        )
        if not len(columns := np.flatnonzero((first != 0) & (second == 0))):
            return None
        return replace(self.mirror(usual), switch=Switch(int(columns[0]), self.mirror(other).signs))

    def observe(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray | slice, fresh: bool
    ) -> np.ndarray:
        """Take a reading in `rows`; with `fresh` it stands for the whole history."""
        reading = np.concatenate([group(now, task) for group in self.sensed], 1, dtype=float)[rows]
        if self.noise.any():
            reading += self.noise * now.rng.standard_normal(reading.shape)
        if fresh or self.readings.shape[1] == 1:
            self.readings[rows] = reading[:, None]
        else:
            self.readings[rows] = np.concatenate([reading[:, None], self.readings[rows, :-1]], 1)
        history = self.readings.reshape(len(self.readings), -1)
        appended = [group(now, task) for group in self.of_task + self.privileged]
        observation = np.concatenate([history, *appended], 1, dtype=np.float32)
        if self.task_noise.any():
            of_task = observation[:, history.shape[1] : self.policy_size]
            of_task += self.task_noise * now.rng.standard_normal(of_task.shape)
        return observation
