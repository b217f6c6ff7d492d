"""Gymnasium's six v5 locomotion tasks on the batched simulator, the same step for step."""

import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, cast

import gymnasium
import mujoco
import numpy as np

from lope.envs.background import Background
from lope.envs.environments import Environments, Outcome
from lope.envs.mujoco_support import silence_mujoco
from lope.sim.physics import NO_STAGE, BatchPhysics

Rows = np.ndarray | slice


class BatchedGymnasium(Environments):
    """The reward is speed along x, plus a bonus for staying healthy, minus costs."""

    unsaved = {"batch", "qpos", "qvel", "scratch", "substeps", "contact_forces", "background"}
    tags = frozenset({"mujoco"})

    speed_weight = 1.0
    health_bonus = 1.0
    control_weight: float
    start_noise: float
    normal_start_rates = False
    feels_contacts = False
    derived_fields: tuple[str, ...] = ()

    def __init__(
        self,
        env_id: str,
        options: Mapping[str, Any],
        count: int,
        seed: int,
        threads: int,
        background: bool,
    ) -> None:
        silence_mujoco()
        with closing(gymnasium.make(env_id, disable_env_checker=True, **options)) as env:
            stock = cast(Any, env.unwrapped)
            super().__init__(count, seed, cast(Any, env.spec).max_episode_steps)
        self.observation_space, self.action_space = stock.observation_space, stock.action_space
        self.substeps, self.step_seconds = stock.frame_skip, stock.dt
        self.physics = BatchPhysics(
            stock.model,
            count,
            threads,
            persistent=self.feels_contacts,
            stage_after_step=NO_STAGE,
        )
        self.background = Background(background)
        self.batch, self.scratch = self.physics.batch, stock.data
        self.qpos, self.qvel, *_ = map(self.physics.field, ("qpos", "qvel", *self.derived_fields))
        self.contact_forces = np.zeros((count, stock.model.nbody, 6))
        self.observation = np.zeros((count, *stock.observation_space.shape), np.float32)
        self.last_x = np.zeros(count)

    def observe(self) -> list[np.ndarray]:
        return [self.qpos[:, 1:], self.qvel]

    def x(self) -> np.ndarray:
        return self.qpos[:, 0]

    def healthy(self) -> np.ndarray:
        return np.ones(self.count, bool)

    def contact_cost(self) -> np.ndarray | float:
        return 0.0

    def restart(self, mask: np.ndarray) -> np.ndarray:
        rows, noise, model = np.flatnonzero(mask), self.start_noise, self.batch.model
        self.physics.reset(rows)
        self.qpos[rows] += self.rng.uniform(-noise, noise, (len(rows), model.nq))
        self.qvel[rows] = (
            noise * self.rng.standard_normal((len(rows), model.nv))
            if self.normal_start_rates
            else self.rng.uniform(-noise, noise, (len(rows), model.nv))
        )
        if self.derived_fields:
            self.batch.forward(rows)
        self.contact_forces[rows] = 0
        return self._take_in(rows)

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        return self.background.run(partial(self._advance, actions, mask), meanwhile)

    def _advance(self, actions: np.ndarray, mask: np.ndarray) -> Outcome:
        ids = None if mask.all() else np.flatnonzero(mask)
        self.physics.field("ctrl")[:] = actions
        self.physics.step(ids, self.substeps)
        if self.feels_contacts:
            self._measure_contacts(mask)
        healthy = self.healthy()
        reward = (
            self.speed_weight * (self.x() - self.last_x) / self.step_seconds
            + self.health_bonus * healthy
            - self.control_weight * np.vecdot(actions, actions)
            - self.contact_cost()
        )
        observation = self._take_in(slice(None) if ids is None else ids)
        observation[self.physics.diverged()] = np.nan  # Which gets the step dropped.
        return Outcome(observation, reward, ~healthy, np.zeros(self.count, bool))

    def _take_in(self, rows: Rows) -> np.ndarray:
        """Derived fields are not saved, so only rows that have just been simulated may be read."""
        self.last_x[rows] = self.x()[rows]
        observation = self.observation.copy()
        pieces = [piece.reshape(self.count, -1)[rows] for piece in self.observe()]
        observation[rows] = np.concatenate(pieces, 1)
        return observation

    def _measure_contacts(self, mask: np.ndarray) -> None:
        # A sensor would give the forces at RK4's first stage, and Gymnasium reads its last.
        model, forces = self.batch.model, self.scratch.cfrc_ext
        for index in np.flatnonzero(mask).tolist():
            mujoco.mj_rnePostConstraint(model, self.batch.get_data(index, self.scratch))
            self.contact_forces[index] = forces

    def close(self) -> None:
        self.background.close()


class HalfCheetah(BatchedGymnasium):
    health_bonus, control_weight, start_noise, normal_start_rates = 0.0, 0.1, 0.1, True


class Swimmer(BatchedGymnasium):
    health_bonus, control_weight, start_noise = 0.0, 1e-4, 0.1

    def observe(self) -> list[np.ndarray]:
        return [self.qpos[:, 2:], self.qvel]


class Walker2d(BatchedGymnasium):
    control_weight, start_noise = 1e-3, 5e-3

    def observe(self) -> list[np.ndarray]:
        return [self.qpos[:, 1:], self.qvel.clip(-10, 10)]

    def healthy(self) -> np.ndarray:
        height, pitch = self.qpos[:, 1], self.qpos[:, 2]
        return (height > 0.8) & (height < 2) & (np.abs(pitch) < 1)


class Hopper(Walker2d):
    def healthy(self) -> np.ndarray:
        height, pitch = self.qpos[:, 1], self.qpos[:, 2]
        largest = np.abs(np.concatenate([self.qpos[:, 2:], self.qvel], 1)).max(1)
        return (height > 0.7) & (np.abs(pitch) < 0.2) & (largest < 100)


class Ant(BatchedGymnasium):
    control_weight, start_noise, normal_start_rates = 0.5, 0.1, True
    feels_contacts, derived_fields = True, ("xpos",)

    def observe(self) -> list[np.ndarray]:
        return [self.qpos[:, 2:], self.qvel, self.contact_forces[:, 1:].clip(-1, 1)]

    def x(self) -> np.ndarray:
        return self.physics.field("xpos")[:, 1, 0]

    def healthy(self) -> np.ndarray:
        return (self.qpos[:, 2] >= 0.2) & (self.qpos[:, 2] <= 1)

    def contact_cost(self) -> np.ndarray:
        return 5e-4 * np.square(self.contact_forces.clip(-1, 1)).sum((1, 2))


class Humanoid(BatchedGymnasium):
    speed_weight, health_bonus, control_weight, start_noise = 1.25, 5.0, 0.1, 1e-2
    feels_contacts, derived_fields = True, ("cinert", "cvel", "qfrc_actuator", "xipos")

    def observe(self) -> list[np.ndarray]:
        field = self.physics.field
        return [
            self.qpos[:, 2:],
            self.qvel,
            field("cinert")[:, 1:],
            field("cvel")[:, 1:],
            field("qfrc_actuator")[:, 6:],
            self.contact_forces[:, 1:],
        ]

    def x(self) -> np.ndarray:
        masses = self.batch.model.body_mass
        return self.physics.field("xipos")[..., 0] @ masses / masses.sum()

    def healthy(self) -> np.ndarray:
        return (self.qpos[:, 2] > 1) & (self.qpos[:, 2] < 2)

    def contact_cost(self) -> np.ndarray:
        return np.minimum(5e-7 * np.square(self.contact_forces).sum((1, 2)), 10)


KINDS = {
    f"{kind.__name__}-v5": kind for kind in (Hopper, Walker2d, HalfCheetah, Swimmer, Ant, Humanoid)
}


def batched_kind(env_id: str, options: Mapping[str, Any]) -> type[BatchedGymnasium] | None:
    """The class for an id, unless options or a new registration make it another task."""
    spec = gymnasium.registry.get(env_id)
    if not (spec and env_id in KINDS):
        return None
    stock = re.fullmatch(rf"gymnasium\.envs\.mujoco\.\w+_v5:{spec.name}Env", str(spec.entry_point))
    untouched = stock and spec.max_episode_steps and not (spec.kwargs or spec.additional_wrappers)
    limit = options.get("max_episode_steps", 1)
    plain = options.keys() <= {"max_episode_steps"} and isinstance(limit, int) and limit > 0
    return KINDS[env_id] if untouched and plain else None
