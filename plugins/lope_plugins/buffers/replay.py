"""Experience replay with n-step returns."""

import math
import os
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import lope
from lope.learning import from_host, sequence_columns, whole_of

# These describe where an n-step transition ends; all other columns, where it starts.
END_COLUMNS = ("terminated", "truncated", "next_action")
SMALL_COLUMN_BYTES = 32
MEMORY_SHARE = 0.8


class ReplaySettings(lope.Settings):
    capacity: PositiveInt = 1_000_000
    """The most observations kept."""
    batch_size: PositiveInt = 128
    """Transitions in a batch."""
    updates_per_step: PositiveFloat = 0.125
    """Batches served for each new transition."""
    warmup: NonNegativeInt = 2000
    """Transitions to gather before the first batch."""
    n_step: PositiveInt = 1
    """The most rewards summed before bootstrapping."""


class Replay(lope.Buffer):
    """Every stored transition is equally likely.

    Each observation is stored once, in a slot of a ring. When an action is taken from it, the
    slot is `filled` with that transition and linked to the `following` one. An episode's last
    observation is never filled, which is what stops an n-step sum there. It is linked to the
    first of its environment's next episode, in which a sequence goes on.
    """

    name = "uniform"
    provides = {"replay", "sequences"}
    unsaved = {"tensors"}
    settings: ReplaySettings

    def __init__(self, settings: ReplaySettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        if settings.capacity < 4 * setup.envs.count:
            raise lope.LopeError(
                f"buffer.capacity must be at least 4 x envs = {4 * setup.envs.count}"
            )
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        row = 4 * self.spaces.observation_size + 8 * self.spaces.action_size + SMALL_COLUMN_BYTES
        if setup.memory:
            row += 4 * setup.memory.size * (2 if setup.symmetry else 1)
        if settings.capacity * row > MEMORY_SHARE * memory:
            raise lope.LopeError(
                f"buffer.capacity={settings.capacity} needs {settings.capacity * row / 1e9:.1f} GB "
                f"and this machine has {memory / 1e9:.1f} GB; "
                f"at most {int(MEMORY_SHARE * memory / row)} would fit"
            )
        self.columns: lope.Columns = {
            "observation": np.zeros((settings.capacity, self.spaces.observation_size), np.float32),
            "following": np.zeros(settings.capacity, np.int64),
            "filled": np.zeros(settings.capacity, bool),
        }
        self.tensors: dict[str, Tensor] = {}
        """The columns as tensors: the same memory, or on a GPU a copy."""
        self._share_columns()
        self.newest = np.zeros(setup.envs.count, np.int64)
        self.slots_used = 0
        self.transitions = 0
        self.batches_owed = 0.0

    @property
    def size(self) -> int:
        return min(self.slots_used, self.settings.capacity)

    def add(self, columns: lope.Columns) -> None:
        columns = dict(columns)
        env, first, observation = (columns.pop(name) for name in ("env", "first", "observation"))
        redrawn = columns.pop("redrawn", np.zeros_like(first))
        if first.any():
            self._start_episodes(env[first], observation[first])
        slots = self.newest[env]
        self.newest[env] = columns["following"] = self._allocate(columns.pop("next_observation"))
        for name, column in columns.items():
            if name not in self.columns:
                self.columns[name] = self._blank_like(column)
                self._share_columns()
            self.columns[name][slots] = column
        self.mark(slots[~redrawn | columns["terminated"]], filled=True)
        if self.setup.device.type != "cpu":
            self._copy_to_device(np.r_[slots, columns["following"]])
        self.transitions += len(slots)
        if self.transitions >= self.settings.warmup:
            self.batches_owed += len(slots) * self.settings.updates_per_step

    def _start_episodes(self, env: np.ndarray, observations: np.ndarray) -> None:
        ends = self.newest[env]
        self.newest[env] = starts = self._allocate(observations)
        still_there = ~self.columns["filled"][ends]
        self.columns["following"][ends[still_there]] = starts[still_there]

    def mark(self, slots: np.ndarray, filled: bool) -> None:
        self.columns["filled"][slots] = filled

    def batches_due(self) -> int:
        due = int(self.batches_owed) if self.columns["filled"][: self.size].any() else 0
        self.batches_owed -= due
        return due

    def sample(self) -> lope.Batch:
        return self.batch_from(from_host(self.draw_rows, self.setup.device))

    def batch_from(self, rows: Tensor) -> lope.Batch:
        """`rows` is what `draw_rows` gave."""
        if not self.setup.memory:
            return lope.Batch(**self.gather(rows[0]))
        slots, sequence, position = rows
        return lope.Batch(**self.gather(slots), sequence=sequence, position=position)

    def draw_rows(self) -> np.ndarray:
        """A batch's slots and, for a policy with a memory, the sequence and position of each."""
        if not (memory := self.setup.memory):
            return self.draw_filled()[None]
        starts = self.draw_filled()[: math.ceil(self.settings.batch_size / memory.length)]
        slots = self._sequences_from(starts, memory.length).ravel()
        follows = np.r_[False, self.columns["following"][slots[:-1]] == slots[1:]]
        return np.stack([slots, *sequence_columns(follows, memory.length).values()])

    def _sequences_from(self, starts: np.ndarray, length: int) -> np.ndarray:
        """A row of slots for each start. To stop at an ending would favour the steps before it,
        so a sequence goes on into the next episode. Past the newest step it starts over."""
        following, filled = self.columns["following"], self.columns["filled"]
        steps = [starts]
        for _ in range(length - 1):
            slots = following[steps[-1]]
            slots = np.where(filled[slots], slots, following[slots])
            steps.append(np.where(filled[slots], slots, starts))
        return np.stack(steps, 1)

    def draw(self, count: int) -> np.ndarray:
        """Slots to learn from. Override this to change what is replayed."""
        return self.rng.integers(self.size, size=count)

    def draw_filled(self) -> np.ndarray:
        count, slots = self.settings.batch_size, np.empty(0, np.int64)
        while len(slots) < count:
            drawn = self.draw(count + 8)
            slots = np.concatenate([slots, drawn[self.columns["filled"][drawn]]])
        return slots[:count]

    def gather(self, slots: Tensor) -> dict[str, Tensor]:
        """The n-step transitions from these slots. The extra `steps_between` is the discounted
        count of the states that each passes through. A memory must take those in, so it also
        gets the `observations_between`, of which the first `count_between` are real."""

        def read(name: str, rows: Tensor) -> Tensor:
            return self.tensors[name].index_select(0, rows)

        last, reward, discount = slots, read("reward", slots), read("discount", slots)
        steps_between, path = torch.zeros_like(reward), [slots]
        for _ in range(self.settings.n_step - 1):
            following = read("following", last)
            goes_on = read("filled", following)
            last = torch.where(goes_on, following, last)
            path.append(last)
            weight = discount * goes_on
            reward = reward + weight * read("reward", last)
            steps_between = steps_between + weight
            discount = torch.where(goes_on, discount * read("discount", last), discount)
        batch = {
            name: read(name, last if name in END_COLUMNS else slots)
            for name in sorted(self.tensors.keys() - {"following", "filled", "reward", "discount"})
        }
        batch["next_observation"] = read("observation", read("following", last))
        if self.setup.memory:
            passed = torch.stack(path, 1)
            batch["observations_between"] = self.tensors["observation"][passed[:, 1:]]
            batch["count_between"] = (passed.diff() != 0).sum(1)
        return batch | {"reward": reward, "discount": discount, "steps_between": steps_between}

    def _share_columns(self) -> None:
        try:
            for name in self.columns.keys() - self.tensors.keys():
                self.tensors[name] = torch.from_numpy(self.columns[name]).to(self.setup.device)
        except torch.OutOfMemoryError:
            raise lope.LopeError("the GPU has too little memory for buffer.capacity") from None

    def _copy_to_device(self, slots: np.ndarray) -> None:
        rows = torch.from_numpy(slots).to(self.setup.device)
        for name, column in self.columns.items():
            self.tensors[name][rows] = torch.from_numpy(column[slots]).to(self.setup.device)

    def _allocate(self, observations: np.ndarray) -> np.ndarray:
        slots = (self.slots_used + np.arange(len(observations))) % self.settings.capacity
        self.slots_used += len(slots)
        self.columns["observation"][slots], self.columns["following"][slots] = observations, slots
        self.mark(slots, filled=False)
        return slots

    def _blank_like(self, column: np.ndarray) -> np.ndarray:
        return np.zeros((self.settings.capacity, *column.shape[1:]), column.dtype)

    def state_dict(self) -> dict[str, Any]:
        used = {name: column[: self.size] for name, column in self.columns.items()}
        return super().state_dict() | {"columns": used}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for name, used in self.columns.items():
            self.columns[name] = whole_of(used)  # A checkpoint gives a large one its room.
            if len(self.columns[name]) != self.settings.capacity:
                self.columns[name] = self._blank_like(used)
                self.columns[name][: len(used)] = used
        self.tensors = {}
        self._share_columns()


class RecentReplaySettings(ReplaySettings):
    recency: PositiveFloat = 3.0
    """Draws fall at u^(1/recency) of the way from oldest to newest, for a uniform u."""


class RecentReplay(Replay):
    """Replay that favours new transitions."""

    name = "recent"
    settings: RecentReplaySettings

    def draw(self, count: int) -> np.ndarray:
        position = self.rng.random(count) ** (1 / self.settings.recency)
        oldest = self.slots_used - self.size
        return (oldest + (position * self.size).astype(np.int64)) % self.settings.capacity
