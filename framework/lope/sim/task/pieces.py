"""The eight kinds of piece that a robot's task is made of.

A piece's fields are its settings, and it never changes: what it must remember, it keeps in
`now.memory`. Arrays have a row per robot, and `rows` are the indices of the robots to act on.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat

from lope.base.settings import Settings
from lope.envs.reflection import Reflection
from lope.sim.robot.body import Body
from lope.sim.task.episode import Episode
from lope.sim.task.gaits import Gait, in_si_units
from lope.sim.task.measurements import Measurements
from lope.sim.task.settings import COMMAND_FIELDS, BodyKind, LocomotionSettings


class Piece(Settings):
    role: ClassVar[str]
    section: ClassVar[str]
    """The task's setting that lists pieces of this role."""
    name: ClassVar[str]
    needs: ClassVar[tuple[BodyKind, ...]] = ()
    """What a robot must be for this piece to apply; for others it is left out."""

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        """One robot's first value of each array to keep in `now.memory`. They are checkpointed,
        and pieces that name the same array share it."""
        return {}

    def verify_task(self, task: LocomotionSettings) -> None:
        """Raise `LopeError` if this piece makes no sense in this task."""

    def in_training(self) -> Self:
        """The piece that training uses in its place."""
        return self


class Command(Piece):
    """Sets what is asked of each robot, by writing `now.command`, `now.period` and the like."""

    role, section = "command", "command"
    steers: ClassVar[bool] = False
    """Whether its velocities are in the robot's own frame, and not the world's."""
    training_only: ClassVar[bool] = False
    """Whether evaluation leaves it out, and so asks for the task's own command."""
    sets_gait: ClassVar[bool] = False
    """Whether it keeps `now.memory[GAIT]`, so that each robot is scored by its gait's terms."""

    def varies(self) -> Set[str]:
        """What it makes differ between robots. Other pieces may not read those from the task."""
        return COMMAND_FIELDS.keys()

    def gaits(self, task: LocomotionSettings) -> Mapping[str, Gait]:
        """The ranges that it draws from, for the keyboard, an export and a child's start."""
        return {}

    @staticmethod
    def steps_in(seconds: float, body: Body) -> int:
        """How long a command is held. One step alone would leave replay nothing to learn from."""
        return max(2, round(seconds / body.step_seconds))

    def is_due(self, now: Measurements) -> np.ndarray | bool:
        """Which robots `on_step` is about to draw a new command for. Replay leaves out that
        step, whose jump in value would be most of a critic's error."""
        return False

    def is_even(self) -> bool:
        """Whether it asks for left as often as for right, if it asks for either."""
        return False

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """These robots have just been placed. By default this is like any other step."""
        self.on_step(now, task, rows)

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """These robots have been scored, and are about to observe."""


def ask(now: Measurements, rows: np.ndarray | int, command: Mapping[str, Any]) -> None:
    """Give these robots a command in a task's names and units, such as `task.goal`."""
    values = in_si_units(now.body, command)
    for column, name in enumerate(("forward", "sideways", "turn")):
        now.command[rows, column] = values.pop(name)
    for name, value in values.items():
        getattr(now, name)[rows] = value


class Term(Piece, ABC):
    """A piece of a reward. The reward is the weighted mean."""

    role, section = "term", "terms"

    weight: NonNegativeFloat = 1.0
    """Its share of the reward, relative to the other terms."""

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        """A score from 0 to 1 for each robot."""


class Observation(Piece, ABC):
    """A named group of columns."""

    role, section = "observation", "observations"
    shows_only_command: ClassVar[bool] = False
    """Whether it is constant under a fixed command, so that a controller may leave it out."""
    unit: ClassVar[str] = "1"
    frame: ClassVar[str | None] = None
    """Such as `torso`, `heading` or `world`, for columns that have a direction."""

    @abstractmethod
    def columns(self, body: Body) -> Sequence[str]:
        """A name for each column. A group with none is left out."""

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        """Shape (robots, columns)."""

    def noise(self, body: Body) -> float:
        """The standard deviation of a typical sensor's error."""
        return 0.0

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        """What an export tells a controller about a column, besides the class's docstring."""
        return {"unit": self.unit, "frame": self.frame}

    def mirror(self, now: Measurements) -> Reflection | None:
        """Its columns with left and right swapped. Without this a run is not mirrored."""
        return None


class Start(Piece, ABC):
    """Places robots for a new episode."""

    role, section = "start", "starts"

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """Write their `qpos` and `qvel` in `now.physics`. Measurements are not yet of this pose."""


class Ending(Piece, ABC):
    """Ends an episode before its time."""

    role, section = "ending", "endings"
    is_fall: ClassVar[bool] = True
    """A fall forfeits all later reward. Other endings cut the episode, as its time limit does."""

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        """Whether each robot's episode is over."""


class ModelFields(dict[str, np.ndarray]):
    """Fields of MjModel with a row for each of some robots. Each starts at the model's value."""

    def __init__(self, model: mujoco.MjModel, robots: int) -> None:
        self.model, self.robots = model, robots

    def __missing__(self, name: str) -> np.ndarray:
        self[name] = np.repeat(getattr(self.model, name)[None], self.robots, 0)
        return self[name]


class Event(Piece):
    """Disturbs robots. Implement any of `on_start`, `change_model` and `on_step`."""

    role, section = "event", "events"

    def is_even(self) -> bool:
        """Whether its draws favour neither side, though a single one may."""
        return False

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """These robots are about to be placed."""

    def change_model(self, now: Measurements, rows: np.ndarray, fields: ModelFields) -> None:
        """Change their masses or the like, as `now.memory` says. Draw nothing here: it runs
        after `on_start`, and again when a run is resumed."""

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """These robots are about to be simulated, under the actions in `now.drive`."""


class Curriculum(Piece, ABC):
    """Moves each robot's level, from 0 to 1, by its mean score in its last episode. Other
    pieces read it as `now.level(NAME)`, which is 1 outside training."""

    role, section = "curriculum", "curricula"

    first_level: float = Field(default=0.2, ge=0, le=1)
    """The level at which every robot starts."""
    step: float = Field(default=0.1, gt=0, le=1)
    """How far one episode moves it."""
    promote_above: float = 0.7
    """The mean score that moves a robot up."""
    demote_below: float = 0.4
    """The mean score that moves it down, as a fall always does."""

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        """How well each robot is doing now, from 0 to 1."""

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {f"level/{self.name}": self.first_level, f"score/{self.name}": 0.0}

    def varies(self) -> Set[str]:
        """What of the command `ease` makes differ between robots."""
        return set()

    def ease(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        """Change these robots' commands to suit their levels, after the task's commands."""

    def review(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray, fell: np.ndarray
    ) -> None:
        mean = now.memory[f"score/{self.name}"]
        mean[rows] += (self(now, task) - mean)[rows] / now.elapsed[rows]
        mean[fell] = -np.inf

    def move(self, now: Measurements, rows: np.ndarray) -> None:
        """These robots' episodes have ended."""
        level, mean = now.memory[f"level/{self.name}"], now.memory[f"score/{self.name}"]
        change = 1 * (mean[rows] > self.promote_above) - (mean[rows] < self.demote_below)
        level[rows] = (level[rows] + self.step * change).clip(0, 1)
        mean[rows] = 0


class Check(Piece, ABC):
    """Judges one episode from the physics alone."""

    role, section = "check", "checks"

    @abstractmethod
    def __call__(self, episode: Episode, task: LocomotionSettings) -> Mapping[str, bool]:
        """Each goal in words, and whether this episode met it."""

    def read(self, now: Measurements, task: LocomotionSettings) -> Mapping[str, np.ndarray]:
        """Further readings to keep in `episode.trace`, at each step."""
        return {}


PIECE_KINDS: tuple[Any, ...] = (Command, Term, Observation, Start, Ending, Event, Curriculum, Check)


@dataclass(frozen=True)
class Pieces:
    """The pieces of one task that apply to one robot."""

    command: Sequence[Command]
    terms: Sequence[Term]
    observations: Sequence[Observation]
    starts: Sequence[Start]
    endings: Sequence[Ending]
    events: Sequence[Event]
    curricula: Sequence[Curriculum]
    checks: Sequence[Check]
    gait_terms: Sequence[Sequence[Term]] = ()
    """Those of each of the task's gaits, which replace `terms` if a command sets a gait."""

    def all(self) -> list[Piece]:
        lists = [getattr(self, kind.section) for kind in PIECE_KINDS] + [*self.gait_terms]
        return [piece for pieces in lists for piece in pieces]
