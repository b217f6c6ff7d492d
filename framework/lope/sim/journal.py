"""A robot's latest motion, kept so that another task can work out its own rewards for it."""

from collections.abc import Callable, Iterator

import numpy as np

from lope.sim.environments import Outcome
from lope.sim.locomotion import CURRENT, Locomotion
from lope.state import State, Stateful

JOURNAL_STEPS = 100_000
STATE_FIELDS = ("qpos", "qvel", "act")


class Journal(Stateful):
    """A ring with a row for each step of the batch: where each robot got to, and by what action."""

    unsaved = {"envs"}

    def __init__(self, envs: Locomotion) -> None:
        self.envs = envs
        length = max(2, JOURNAL_STEPS // envs.count)
        self.rows = np.zeros((length, *self._reading().shape), np.float32)
        self.follows = np.zeros((length, envs.count), bool)
        """Whether the step went on from the row before it."""
        self.written = 0

    def _reading(self) -> np.ndarray:
        memory, field = self.envs.memory, self.envs.batch.bind
        return np.concatenate([memory.action, memory.force, *map(field, STATE_FIELDS)], 1)

    def note(self, outcome: Outcome) -> None:
        row = self.written % len(self.rows)
        self.rows[row], self.follows[row] = self._reading(), outcome.valid & ~outcome.first
        self.written += 1

    def state_dict(self) -> State:
        used = slice(self.written)
        return {"rows": self.rows[used], "follows": self.follows[used], "written": self.written}

    def load_state_dict(self, state: State) -> None:
        self.written = state["written"]
        self.rows[: self.written], self.follows[: self.written] = state["rows"], state["follows"]


class Reenactment(Locomotion):
    """A task whose robots are put through a journal's motion, with no physics step. Rewards,
    observations and falls are its own, and so is its stride clock."""

    scene: np.ndarray

    def play(self, journal: State, steps: int) -> Iterator[tuple[np.ndarray, np.ndarray, Outcome]]:
        """The observation, action and outcome of about the last `steps` steps."""
        length, robots = journal["follows"].shape
        order = np.arange(journal["written"] - length, journal["written"]) % length
        order = order[-(steps // robots + 1) :]
        for start in range(0, robots, self.count):
            # A last, smaller group is filled up with copies that never step.
            cast = np.arange(start, start + self.count)
            standing = np.zeros(self.count, bool)
            for row in order:
                self.scene = journal["rows"][row].take(cast, 0, mode="clip")
                follows = journal["follows"][row].take(cast, mode="clip") & (cast < robots)
                if (stepping := follows & standing).any():
                    observation, action = self.observation, self.scene[:, : self.body.model.nu]
                    outcome = self.step(action, stepping)
                    yield observation, action, outcome
                    stepping = stepping & ~outcome.ended
                if not stepping.all():
                    self.reset(~stepping)
                    standing = ~self.fallen()

    def place(self, rows: np.ndarray) -> None:
        start = 2 * self.body.model.nu
        for field in map(self.batch.bind, STATE_FIELDS):
            field[rows] = self.scene[rows, start : start + field.shape[1]]
            start += field.shape[1]
        self.memory.action[rows] = self.scene[rows, : self.body.model.nu]

    def simulate(self, ids: np.ndarray | None, meanwhile: Callable[[], None]) -> None:
        self.place(np.arange(self.count) if ids is None else ids)
        self.batch.forward(ids, CURRENT)
        self.memory.force[:] = self.scene[:, self.body.model.nu : 2 * self.body.model.nu]
