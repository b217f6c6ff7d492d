"""A robot's latest motion, kept so that another task can work out its own rewards for it."""

from collections.abc import Iterator

import numpy as np

from lope.base.state import State, Stateful
from lope.envs.environments import Outcome
from lope.sim.task.locomotion import Locomotion

LOGGED_STEPS = 100_000
STATE_FIELDS = ("qpos", "qvel", "act")


class MotionLog(Stateful):
    """A ring with a row for each step of the batch: where each robot got to, and by what action."""

    unsaved = {"envs"}

    def __init__(self, envs: Locomotion) -> None:
        self.envs = envs
        envs.on_step = self.note
        length = max(2, LOGGED_STEPS // envs.count)
        self.rows = np.zeros((length, *self._reading().shape), np.float32)
        self.follows = np.zeros((length, envs.count), bool)
        """Whether the step went on from the row before it."""
        self.written = 0

    def _reading(self) -> np.ndarray:
        memory, field = self.envs.memory, self.envs.physics.field
        return np.concatenate([memory.action, memory.force, *map(field, STATE_FIELDS)], 1)

    def note(self, outcome: Outcome) -> None:
        row = self.written % len(self.rows)
        self.rows[row], self.follows[row] = self._reading(), outcome.valid & ~outcome.first
        self.written += 1

    def state_dict(self) -> State:
        used = slice(self.written)
        return {"rows": self.rows[used], "follows": self.follows[used], "written": self.written}

    def load_state_dict(self, state: State) -> None:
        rows, follows = self.rows, self.follows
        super().load_state_dict(state)
        rows[: self.written], follows[: self.written] = self.rows, self.follows
        self.rows, self.follows = rows, follows


class Relabelling(Locomotion):
    """A task whose robots are put through logged motion, with no physics step. Rewards,
    observations and falls are its own, and so is its stride clock."""

    motion = np.empty((0, 0))
    """The log's row that the robots are being put through."""

    def play(self, log: State, steps: int) -> Iterator[tuple[np.ndarray, np.ndarray, Outcome]]:
        """The observation, action and outcome of about the last `steps` steps."""
        length, robots = log["follows"].shape
        order = np.arange(log["written"] - length, log["written"]) % length
        order = order[-(steps // robots + 1) :]
        for start in range(0, robots, self.count):
            # A last, smaller group is filled up with copies that never step.
            group = np.arange(start, start + self.count)
            standing = np.zeros(self.count, bool)
            for row in order:
                self.motion = log["rows"][row].take(group, 0, mode="clip")
                follows = log["follows"][row].take(group, mode="clip") & (group < robots)
                if (stepping := follows & standing).any():
                    observation, action = self.observation, self.motion[:, : self.body.model.nu]
                    outcome = self.step(action, stepping)
                    yield observation, action, outcome
                    stepping = stepping & ~outcome.ended
                if not stepping.all():
                    self.reset(~stepping)
                    standing = ~self.endings()[0]

    def place(self, rows: np.ndarray) -> None:
        if not self.motion.size:  # While the task's pieces are being tried.
            super().place(rows)
            return
        start = 2 * self.body.model.nu
        for field in map(self.physics.field, STATE_FIELDS):
            field[rows] = self.motion[rows, start : start + field.shape[1]]
            start += field.shape[1]
        self.memory.action[rows] = self.motion[rows, : self.body.model.nu]

    def simulate(self, ids: np.ndarray | None) -> None:
        self.place(np.arange(self.count) if ids is None else ids)
        self.physics.forward(ids)
        self.memory.force[:] = self.motion[:, self.body.model.nu : 2 * self.body.model.nu]
