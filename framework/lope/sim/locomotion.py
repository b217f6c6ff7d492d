"""A robot at a task, simulated in a batch over threads."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from gymnasium.spaces import Box

from lope.errors import LopeError
from lope.sim.body import Body
from lope.sim.commands import steer, task_groups
from lope.sim.environments import Environments, Outcome, Trace
from lope.sim.gaits import READINGS, judge_gait
from lope.sim.measurements import FIELDS, Measurements, Memory
from lope.sim.observations import Group, ObservationSettings, Observer, robot_groups
from lope.sim.randomisation import SCALED_FIELDS, RandomisationSettings, Randomiser
from lope.sim.rendering import Camera
from lope.sim.simulations import Simulations
from lope.sim.spaces import Layout
from lope.sim.task import LocomotionSettings, Term
from lope.state import State

# Running the stages up to velocity after a step makes the measurements describe the new state.
CURRENT = mujoco.mjtStage.mjSTAGE_VEL


class Locomotion(Environments):
    unsaved = {"body", "terms", "shares", "batch", "now", "camera"}

    def __init__(
        self,
        body: Body,
        task: LocomotionSettings,
        terms: Sequence[Term],
        observe: ObservationSettings,
        randomise: RandomisationSettings,
        count: int,
        seed: int,
        threads: int = 1,
        background: bool = False,
    ) -> None:
        """With `background`, the physics runs beside the caller's `meanwhile`."""
        super().__init__(count, seed, math.ceil(round(task.seconds / body.step_seconds, 6)))
        self.body, self.task, self.terms = body, task, terms
        self.shares = np.array([term.weight for term in terms]) / sum(term.weight for term in terms)
        self.step_seconds = body.step_seconds
        self.tags = body.tags | {"mujoco", "robot"}
        self.simulations = Simulations(body.model, count, threads, background)
        self.batch = self.simulations.batch
        for field in FIELDS:
            self.batch.bind(field)
        self.camera: Camera | None = None
        self.memory = Memory(body, count)
        self.randomiser = Randomiser(randomise, body, self.batch)
        dynamics = Group(list(SCALED_FIELDS), lambda _: self.randomiser.factors)
        groups = robot_groups(body) | {"dynamics": dynamics}
        self.observer = Observer(
            groups, task_groups(task, body), observe, randomise.sensor_noise, count
        )
        self.observation_space = Box(-np.inf, np.inf, (len(self.observer.names),))
        self.action_space = Box(-1.0, 1.0, (body.model.nu,))
        with np.errstate(all="ignore"):
            for term in terms:
                if (shape := np.shape(term(self._measure(), task))) != (count,):
                    raise LopeError(f"the term {term.name!r} gives shape {shape}, not ({count},)")

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(
            self.observation_space,
            self.action_space,
            observation_names=self.observer.names,
            action_names=self.body.action_names,
            critic_only=len(self.observer.names) - self.observer.policy_size,
        )

    def restart(self, mask: np.ndarray) -> np.ndarray:
        batch, memory, rows = self.batch, self.memory, np.flatnonzero(mask)
        self.randomiser.restart(rows, self.rng)
        batch.reset(rows, stage=mujoco.mjtStage.mjSTAGE_NONE)
        memory.action[rows] = memory.previous_action[rows] = memory.phase[rows] = 0
        self.place(rows)
        batch.forward(rows, CURRENT)
        memory.take_off_height[rows] = self._measure().position[rows, 2]
        steer(self.task, self.now, self.elapsed, mask, self.rng)
        return self.observer.observe(self.now, rows, self.rng, fresh=True)

    def place(self, rows: np.ndarray) -> None:
        """Put these robots where their episodes start."""
        body, noise = self.body, self.task.start_noise
        angles, rates = noise * self.rng.uniform(-1, 1, (2, len(rows), body.model.nv))
        lifted = body.standing.qpos + noise * body.lift
        self.batch.bind("qpos")[rows] = lifted + angles @ body.nudges
        self.batch.bind("qvel")[rows] = rates * body.nudges.sum(1)
        self.batch.bind("act")[rows] = body.standing.act

    def simulate(self, ids: np.ndarray | None, meanwhile: Callable[[], None]) -> None:
        self.simulations.step(ids, self.body.substeps, meanwhile, CURRENT)
        self.memory.force[:] = self.batch.bind("actuator_force")

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        body, memory = self.body, self.memory
        ids = None if mask.all() else np.flatnonzero(mask)
        rows = slice(None) if ids is None else ids
        memory.previous_action[rows] = memory.action[rows]
        memory.action[rows] = np.minimum(np.maximum(actions[rows], -1), 1)
        memory.previous_lengths[:], memory.previous_soles[:] = (
            self.batch.bind("actuator_length"),
            self.now.soles,
        )
        np.copyto(memory.take_off_height, self.now.position[:, 2], where=~self.now.airborne)
        self.batch.bind("ctrl")[:] = body.controls(self.randomiser.delayed(memory.action, rows))
        self.randomiser.push(mask, self.rng)
        self.simulate(ids, meanwhile)

        memory.phase[rows] += self.step_seconds / (self.task.period * body.unit_time)
        memory.phase %= 1
        now = self._measure()
        scores = {term.name: term(now, self.task) for term in self.terms}
        reward = self.shares @ list(scores.values())
        steer(self.task, now, self.elapsed + 1, mask, self.rng)
        observation = self.observer.observe(now, rows, self.rng, fresh=False)
        self.simulations.spoil_diverged(observation)
        return Outcome(observation, reward, self.fallen(), np.zeros(self.count, bool), scores)

    def _measure(self) -> Measurements:
        self.now = Measurements(
            self.body, self.batch, self.memory, steered=bool(self.task.commands)
        )
        return self.now

    def fallen(self) -> np.ndarray:
        if not self.body.feet:
            return np.zeros(self.count, bool)
        low = self.now.position[:, 2] < self.task.fall_height * self.body.standing_height
        return low | (self.now.tilt > math.radians(self.task.fall_tilt)) | self.now.other_contact

    def readings(self) -> dict[str, np.ndarray]:
        return {name: getattr(self.now, name).copy() for name in READINGS}

    def judge(self, episodes: Sequence[Trace]) -> dict[str, Any]:
        return judge_gait(self.task, episodes, self.body)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.batch.forward(stage=CURRENT)
        self._measure()

    def render(self) -> np.ndarray:
        self.camera = self.camera or Camera(self.body, overhead=bool(self.task.walls))
        return self.camera.shoot(self.batch.get_data(0))

    def close(self) -> None:
        self.simulations.close()
        if self.camera:
            self.camera.close()
            self.camera = None
