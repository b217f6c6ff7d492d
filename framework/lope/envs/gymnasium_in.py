"""Any Gymnasium id as a batch of environments."""

import logging
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from lope.base.errors import LopeError
from lope.base.state import State
from lope.envs.environments import Environments, Outcome
from lope.envs.finite import FiniteModel
from lope.envs.gymnasium_copies import Copies, RemoteCopies
from lope.envs.mujoco_support import (
    graphics_errors,
    prefer_headless_graphics,
)

log = logging.getLogger("lope")

# An episode of an environment with no time limit is cut here, so that every one ends.
DEFAULT_EPISODE_STEPS = 1000
TRIAL_STEPS = 20
# Processes pay where a step of all the copies, and all the steps of a run, take this long.
LEAST_STEP_SECONDS, LEAST_TOTAL_SECONDS = 1e-3, 4.0


def registration_of(env_id: str | None) -> EnvSpec | None:
    """As this process has it now. An id with no version means the highest."""
    name = (env_id or "").rpartition(":")[2]
    versions = [spec for spec in gymnasium.registry.values() if name in (spec.id, spec.name)]
    return max(versions, key=lambda spec: spec.version or 0, default=None)


class GymnasiumEnvironments(Environments):
    """Each episode starts from a seed of its own. That seed and the actions since are the
    saved state: loading replays them, which restores any repeatable environment exactly."""

    unsaved = {"envs", "make", "shards"}

    def __init__(
        self,
        env_id: str,
        options: Mapping[str, Any],
        count: int,
        seed: int,
        render: bool = False,
    ) -> None:
        if render:
            prefer_headless_graphics()
            options = {**options, "render_mode": "rgb_array"}
        # Another process knows no id that this one has registered, so it gets the registration.
        self.make = partial(
            gymnasium.make,
            registration_of(env_id) or env_id,
            disable_env_checker=True,
            **options,
        )
        try:
            copies = Copies(self.make, count)
        except LopeError:
            raise
        except Exception as error:  # An environment answers a bad option in its own way.
            raise LopeError(f"cannot make {env_id}: {type(error).__name__}: {error}") from None
        self.envs, env = copies.envs, copies.envs[0]
        self.shards: Sequence[Copies | RemoteCopies] = [copies]
        """The environment `index` is in the shard `index % len(shards)`."""
        limit = env.spec.max_episode_steps if env.spec else None
        super().__init__(count, seed, limit or DEFAULT_EPISODE_STEPS)
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.step_seconds = 1 / (env.metadata.get("render_fps") or 10)
        if copies.warnings:  # Its frame rate is rounded.
            self.step_seconds = getattr(env.unwrapped, "dt", self.step_seconds)
        self.tags = frozenset({"mujoco"} if copies.warnings else ())
        self.observation = np.zeros((count, copies.spaces.observation_size), np.float32)
        self.episode_seeds = np.zeros(count, np.int64)
        self.history: list[list[np.ndarray]] = [[] for _ in range(count)]

    def spread_if_it_pays(self, processes: int, planned_steps: int) -> None:
        """Before the first reset, move the copies to other processes if they are slow, and give
        the same steps there. So what is learned does not depend on it."""
        processes = min(processes, self.count)
        if processes < 2:
            return
        self.action_space.seed(0)
        actions = np.array([self.action_space.sample() for _ in range(TRIAL_STEPS)])
        with closing(Copies(self.make, 2)) as spares:
            expected, seconds = _trial(spares, actions, 2)
        if (
            seconds * self.count < LEAST_STEP_SECONDS
            or seconds * planned_steps < LEAST_TOTAL_SECONDS
        ):
            return
        with ExitStack() as started:
            try:
                spare_there = started.enter_context(closing(RemoteCopies(self.make, 1)))
                sizes = [len(range(first, self.count, processes)) for first in range(processes)]
                shards = [
                    started.enter_context(closing(RemoteCopies(self.make, size))) for size in sizes
                ]
                alike = np.array_equal(_trial(spare_there, actions, 1)[0], expected, equal_nan=True)
            except Exception:  # It cannot be pickled, or needs what only this process has.
                alike = False
            if not alike:
                log.info("the environment steps in one process, since it acts otherwise in another")
                return
            started.pop_all()
        spare_there.close()
        self.shards[0].close()
        self.shards = shards

    def restart(self, mask: np.ndarray) -> np.ndarray:
        observation = self.observation.copy()
        for index in np.flatnonzero(mask).tolist():
            self.episode_seeds[index] = self.rng.integers(2**31)
            self.history[index] = []
            observation[index] = self._replay(index)
        return observation

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        stepping, stride = np.flatnonzero(mask).tolist(), len(self.shards)
        groups = [[each for each in stepping if each % stride == first] for first in range(stride)]
        answers = [
            shard.start("step", [index // stride for index in group], actions[group])
            for shard, group in zip(self.shards, groups, strict=True)
        ]
        meanwhile()
        observation, reward = self.observation.copy(), np.zeros(self.count)
        terminated, truncated = np.zeros((2, self.count), bool)
        for group, answer in zip(groups, answers, strict=True):
            for index, step in zip(group, answer(), strict=True):
                self.history[index].append(actions[index])
                observation[index], reward[index], terminated[index], truncated[index] = step
        return Outcome(observation, reward, terminated, truncated)

    def _replay(self, index: int) -> np.ndarray:
        place, shard = divmod(index, len(self.shards))
        return self.shards[shard].start(
            "replay", place, int(self.episode_seeds[index]), self.history[index]
        )()

    def state_dict(self) -> State:
        history, self.history = self.history, []
        state = super().state_dict() | {"history": [np.array(actions) for actions in history]}
        self.history = history
        return state

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.history = [list(actions) for actions in self.history]
        replayed = np.stack([self._replay(index) for index in range(self.count)])
        if not np.array_equal(replayed, self.observation):
            log.warning("this environment does not repeat from a seed, so new episodes start")
            self.reset()

    def finite_model(self) -> FiniteModel | None:
        table = getattr(self.envs[0].unwrapped, "P", None)
        if table is None or not isinstance(self.observation_space, Discrete):
            return None
        return FiniteModel.from_table(table)

    def render(self) -> np.ndarray:
        with graphics_errors():
            return np.asarray(self.envs[0].render())

    def close(self) -> None:
        for shard in self.shards:
            shard.close()


def _trial(
    copies: Copies | RemoteCopies, actions: np.ndarray, count: int
) -> tuple[np.ndarray, float]:
    """All that the first copy answers to these actions, and its usual seconds for a step. A second
    one steps in turn with it, which shows if the two share anything, such as a generator."""
    answers, seconds, ended = [], [], [True] * count
    for seed, action in enumerate(actions):
        for index in range(count):
            first = copies.start("replay", index, seed + index, [])() if ended[index] else []
            began = time.perf_counter()
            ((observation, reward, terminated, truncated),) = copies.start(
                "step", [index], action[None]
            )()
            seconds.append(time.perf_counter() - began)
            ended[index] = terminated or truncated
            if index == 0:
                answers += [first, observation, np.ravel(reward)]
    return np.concatenate(answers), statistics.median(seconds)
