"""Robots at a task: runs the task's pieces around each step of the physics."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box

from lope.base.errors import LopeError
from lope.base.state import State
from lope.envs.background import Background
from lope.envs.environments import Environments, Outcome, Trace
from lope.envs.reflection import Symmetry
from lope.envs.spaces import Layout
from lope.sim.camera import Camera
from lope.sim.height_field import CURRICULUM, nearest_scale
from lope.sim.physics import Physics
from lope.sim.robot.body import Body
from lope.sim.robot.couplings import Couplings
from lope.sim.scene import FLOOR
from lope.sim.task.episode import READINGS, Episode
from lope.sim.task.judge import summarise, verdict
from lope.sim.task.measurements import FIELDS, Measurements, Memory
from lope.sim.task.observer import Observer
from lope.sim.task.pieces import Command, Curriculum, ModelFields, Observation, Pieces, ask
from lope.sim.task.reward import Reward
from lope.sim.task.settings import (
    COMMAND_FIELDS,
    LocomotionSettings,
    ObservationSettings,
    SharedSettings,
)
from lope.sim.terrain.seating import Seating

START_SPREAD = 0.3  # of L, around a place to start on terrain


class Locomotion(Environments):
    unsaved = {
        *("body", "pieces", "shared", "reward", "steered", "varying", "varies_model"),
        *("everyone", "now", "camera", "background", "seating"),
    }

    def __init__(
        self,
        body: Body,
        task: LocomotionSettings,
        pieces: Pieces,
        observe: ObservationSettings,
        sensor_noise: float,
        physics: Physics,
        seed: int,
        background: bool = False,
    ) -> None:
        steps = math.ceil(round(task.seconds / body.step_seconds, 6))
        super().__init__(physics.count, seed, steps)
        self.body, self.task, self.pieces, self.physics = body, task, pieces, physics
        self.step_seconds, self.tags = body.step_seconds, body.tags | {"mujoco", "robot"}
        self.background = Background(background)
        self.everyone = np.arange(self.count)
        self.camera: Camera | None = None
        self.seating = Seating(body) if body.terrain else None

        changers: list[Command | Curriculum] = [*pieces.command, *pieces.curricula]
        self.varying = {name for piece in changers for name in piece.varies()}
        self.shared = cast(LocomotionSettings, SharedSettings(task, self.varying))
        self.steered = any(command.steers for command in pieces.command)
        self.varies_model = False
        self.reward = Reward(pieces.gait_terms or [pieces.terms])

        for name in FIELDS:
            physics.field(name)
        self.memory = Memory(body, self.count)
        for piece in pieces.all():
            for name, first in piece.initial_memory(body).items():
                self.memory.add(name, first)
        self.observer = Observer(body, pieces.observations, observe, sensor_noise, self.count)
        self.observation_space = Box(-np.inf, np.inf, (len(self.observer.names),))
        self.observation = np.zeros((self.count, len(self.observer.names)), np.float32)
        self.action_space = Box(-1.0, 1.0, (body.model.nu,))
        self._try_pieces()

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(
            self.observation_space,
            self.action_space,
            observation_names=self.observer.names,
            action_names=self.body.action_names,
            critic_only=len(self.observer.names) - self.observer.policy_size,
            constants=self._constant_columns(),
        )

    def symmetry(self) -> Symmetry:
        """Swapping feet that take turns shifts the clock, and swapping feet that move together
        does not. Where it can, each row decides, and all gaits then share one compiled update."""
        observer, varies = self.observer, "feet_together" in self.varying
        reflection = None
        if self.pieces.gait_terms or not varies:
            in_turn, together = (
                self._told(self.task.goal | {"feet_together": each}) for each in (False, True)
            )
            reflection = observer.mirror_by_row(in_turn, together, self.shared)
        return Symmetry(reflection or observer.mirror(self.now), self.body.mirror.actions)

    def _constant_columns(self) -> list[float]:
        """The command, if outside training it never changes."""
        groups = self.observer.of_task
        varies = any(each.varies() for each in self.pieces.command if not each.training_only)
        if varies or not (groups and groups[-1].shows_only_command):
            return []
        eased = bool(self.varying)
        now = self._told(self.task.goal) if eased else self.now
        return groups[-1](now, self.shared)[0].tolist()

    def _told(self, command: Mapping[str, Any]) -> Measurements:
        """This moment as it would be under another command."""
        memory = copy.deepcopy(self.memory)
        now = Measurements(self.body, self.physics, memory, self.rng, self.steered)
        ask(now, self.everyone, command)
        return now

    def restart(self, mask: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask)
        self._begin_episodes(rows)
        fresh = self.observer.observe(self.now, self.shared, rows, fresh=True)
        return np.where(mask[:, None], fresh, self.observation)

    def _begin_episodes(self, rows: np.ndarray) -> None:
        memory, now = self.memory, self._measure()
        for curriculum in self.pieces.curricula:
            curriculum.move(now, rows[memory.elapsed[rows] > 0])
        memory.elapsed[rows] = memory.phase[rows] = 0
        memory.action[rows] = memory.previous_action[rows] = 0
        for event in self.pieces.events:
            event.on_start(now, self.shared, rows)
        self._change_model(rows)
        self.physics.reset(rows)
        self.place(rows)
        self.physics.forward(rows)
        now = self._measure()
        memory.take_off_height[rows] = now.position[rows, 2]
        for command in self.pieces.command:
            command.on_start(now, self.task, rows)
        for curriculum in self.pieces.curricula:
            curriculum.ease(now, self.task, rows)

    def place(self, rows: np.ndarray) -> None:
        for start in self.pieces.starts:
            start(self.now, self.shared, rows)
        if self.body.model.neq:
            couplings, field = Couplings(self.body.skeleton), self.physics.field
            for row in rows:
                couplings.restore(field("qpos")[row], field("qvel")[row])
        if self.seating:
            self._carry_onto_terrain(self.seating, rows)

    def _carry_onto_terrain(self, seating: Seating, rows: np.ndarray) -> None:
        """Starts pose a robot as if on a level floor, at the origin."""
        task, qpos, places = self.task, self.physics.field("qpos"), np.zeros(len(rows), complex)
        has_own_start = task.terrain.file and len(seating.terrain.starts) == 1
        if task.terrain.scatter and not (has_own_start or task.walls or task.route):
            nudges = START_SPREAD * self.body.size * self.rng.uniform(-1, 1, (len(rows), 2))
            places = self.rng.choice(seating.terrain.starts, len(rows)) + nudges @ [1, 1j]
        floors = self._floors(rows)
        for index, row in enumerate(rows):
            floor = None if floors is None else floors[index]
            qpos[row] = seating.carry(qpos[row], places[index], floor)

    def _floors(self, rows: np.ndarray) -> np.ndarray | None:
        """Each robot's own height field, where a curriculum scales the terrain."""
        if self.body.terrain and any(each.name == CURRICULUM for each in self.pieces.curricula):
            return nearest_scale(self.now.level(CURRICULUM)[rows])
        return None

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        return self.background.run(partial(self._advance, actions, mask), meanwhile)

    def _advance(self, actions: np.ndarray, mask: np.ndarray) -> Outcome:
        memory, pieces, task = self.memory, self.pieces, self.shared
        ids = None if mask.all() else np.flatnonzero(mask)
        rows = self.everyone if ids is None else ids
        moving = slice(None) if ids is None else ids  # A slice is quicker to write through.
        self._remember(actions, moving)
        for event in pieces.events:
            event.on_step(self.now, task, rows)
        self.simulate(ids)
        memory.elapsed += mask
        memory.phase += mask * self.step_seconds / memory.period
        memory.phase %= 1

        now = self._measure()
        reward, scores = self.reward(now, task)
        fell, finished = self.endings()
        for curriculum in pieces.curricula:
            curriculum.review(now, task, rows, fell & mask)
        redrawn = np.zeros(self.count, bool)
        for command in pieces.command:
            redrawn |= command.is_due(now)
            command.on_step(now, self.task, rows)
        for curriculum in pieces.curricula:
            curriculum.ease(now, self.task, rows)
        observation = self.observer.observe(now, task, moving, fresh=False)
        observation[self.physics.diverged()] = np.nan  # Which gets the step dropped.
        levels = {f"level/{each.name}": now.level(each.name).copy() for each in pieces.curricula}
        return Outcome(observation, reward, fell, finished, scores, levels, redrawn)

    def _remember(self, actions: np.ndarray, rows: np.ndarray | slice) -> None:
        """Keep what the measurements after this step will compare with."""
        memory, now = self.memory, self.now
        memory.previous_action[rows] = memory.action[rows]
        memory.drive[rows] = memory.action[rows] = np.minimum(np.maximum(actions[rows], -1), 1)
        memory.previous_lengths[:] = self.physics.field("actuator_length")
        memory.previous_soles[:] = now.soles
        np.copyto(memory.take_off_height, now.position[:, 2], where=~now.airborne)

    def simulate(self, ids: np.ndarray | None) -> None:
        self.physics.field("ctrl")[:] = self.body.controls(self.memory.drive)
        self.physics.step(ids, self.body.substeps)
        self.memory.force[:] = self.physics.field("actuator_force")

    def endings(self) -> tuple[np.ndarray, np.ndarray]:
        """Which robots have fallen, and which are done without a fall."""
        fell, finished = np.zeros((2, self.count), bool)
        for ending in self.pieces.endings:
            over = fell if ending.is_fall else finished
            np.logical_or(over, ending(self.now, self.shared), out=over)
        if self.body.terrain:
            return fell & ~self.now.at_edge, finished | self.now.at_edge
        return fell, finished

    def _measure(self) -> Measurements:
        self.now = Measurements(self.body, self.physics, self.memory, self.rng, self.steered)
        return self.now

    def _change_model(self, rows: np.ndarray) -> None:
        fields = ModelFields(self.body.model, len(rows))
        for event in self.pieces.events:
            event.change_model(self.now, rows, fields)
        if (floors := self._floors(rows)) is not None:
            fields["geom_dataid"][:, FLOOR] = floors
        if fields:
            self.physics.set_model(rows, fields)
            self.varies_model = True

    def _try_pieces(self) -> None:
        """A piece that answers in the wrong shape could be broadcast, and go unnoticed."""
        self._begin_episodes(self.everyone)
        for name in COMMAND_FIELDS.values():
            if np.isnan(getattr(self.now, name)).any():
                raise LopeError(f"no piece of task.command sets now.{name}; keep `fixed` in it")
        pieces = self.pieces
        answering: list[Any] = [*self.reward.terms, *pieces.endings, *pieces.curricula]
        for piece in (*answering, *pieces.observations):
            wanted: tuple[int, ...] = (self.count,)
            if isinstance(piece, Observation):
                wanted += (len(piece.columns(self.body)),)
            try:
                with np.errstate(all="ignore"):
                    shape = np.shape(piece(self.now, self.shared)) if all(wanted) else wanted
            except LopeError as error:
                raise type(error)(f"in the {piece.role} {piece.name!r}: {error}") from None
            if shape != wanted:
                raise LopeError(
                    f"the {piece.role} {piece.name!r} gives shape {shape}, not {wanted}"
                )

    def readings(self) -> dict[str, np.ndarray]:
        readings = {name: getattr(self.now, name) for name in READINGS}
        for check in self.pieces.checks:
            readings |= check.read(self.now, self.shared)
        return {name: rows.copy() for name, rows in readings.items()}

    def judge(self, episodes: Sequence[Trace]) -> dict[str, Any]:
        measured = [Episode(trace, self.body) for trace in episodes]
        figures = summarise(measured, self.task, self.steered)
        if self.task.gait:
            figures["gait"] = self.task.gait
        if self.pieces.checks:
            figures |= verdict(measured, self.shared, self.pieces.checks)
        return figures

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._measure()
        self._change_model(self.everyone)
        self.physics.forward(None)

    def render(self) -> np.ndarray:
        self.camera = self.camera or Camera(self.body, overhead=bool(self.task.walls))
        return self.camera.shoot(self.physics.data(0))

    def close(self) -> None:
        self.background.close()
        if self.camera:
            self.camera.close()
            self.camera = None
