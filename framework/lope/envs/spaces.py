"""The one place where an environment's observations and actions become a learner's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from lope.base.errors import LopeError
from lope.base.settings import Settings


class Group(Settings):
    """A run of columns in the flattened observation: one array, or one category as one-hot."""

    path: tuple[str | int, ...]
    """Where it lies in a Dict or Tuple observation."""
    shape: tuple[int, ...]
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()
    categories: int | None = None
    start: int = 0

    @property
    def size(self) -> int:
        return self.categories or len(self.low)

    def pick(self, observation: Any) -> np.ndarray:
        for key in self.path:
            is_column = isinstance(observation, np.ndarray)
            observation = observation[..., key] if is_column else observation[key]
        return np.asarray(observation)


class Layout(Settings):
    """An environment's observations and actions, in a form that is stored with a policy."""

    groups: tuple[Group, ...]
    observation_names: tuple[str, ...] | None = None
    action_names: tuple[str, ...] | None = None
    critic_only: int = 0
    """How many columns at the end are hidden from the policy."""
    constants: tuple[float, ...] = ()
    """The values of the policy's last columns, where those never change: a fixed command."""
    action_shape: tuple[int, ...]
    action_dtype: str
    action_low: tuple[float, ...]
    action_high: tuple[float, ...]
    choices: int | None = None
    """How many values each action takes, if they are discrete."""

    @property
    def whole_actions(self) -> bool:
        return not np.issubdtype(self.action_dtype, np.floating)

    @classmethod
    def of(cls, observations: Space[Any], actions: Space[Any], **more: Any) -> Layout:
        low, high, choices = _action_range(actions)
        return cls.model_validate(
            {
                "groups": list(_groups(observations, ())),
                "action_shape": actions.shape,
                "action_dtype": str(actions.dtype),
                "action_low": low.ravel().tolist(),
                "action_high": high.ravel().tolist(),
                "choices": choices,
                **more,
            }
        )


class Spaces:
    """Learners see observations as rows of float32. They act in [-1, 1], or where `levels` is
    set by a level from 0 for each of `action_size` heads."""

    def __init__(self, layout: Layout, levels: int | None = None) -> None:
        """`levels` offers a continuous actuator as that many evenly spaced commands."""
        self.layout = layout
        self.groups = layout.groups
        self.levels = layout.choices or levels
        self.kind = "discrete" if self.levels else "continuous"
        self.observation_size = sum(group.size for group in self.groups)
        self.policy_size = self.observation_size - layout.critic_only
        self.sensed_size = self.policy_size - len(layout.constants)
        self._optional = np.r_[layout.constants, np.zeros(layout.critic_only)]
        self.action_size = len(layout.action_low)
        self.numeric = np.repeat(
            [group.categories is None for group in self.groups],
            [group.size for group in self.groups],
        )
        self._low = np.array(layout.action_low)
        self._span = layout.action_high - self._low
        first = self.groups[0]
        self._is_one_vector = not first.path and len(first.shape) == 1
        self._takes_actions_as_they_are = not (self.levels or layout.whole_actions) and (
            {*layout.action_low},
            {*layout.action_high},
        ) == ({-1}, {1})

    def is_single(self, observation: Any) -> bool:
        """Whether this is one observation rather than a batch."""
        return self.groups[0].pick(observation).ndim == len(self.groups[0].shape)

    def flatten(self, observation: Any) -> np.ndarray:
        """One observation, or a batch in Gymnasium's vector form, as (rows, observation_size)."""
        if self._is_one_vector and getattr(observation, "shape", None) == self.groups[0].shape:
            return np.array(observation, np.float32, ndmin=2)  # The usual call, in one step.
        if len(self._optional):
            observation = self._fill_in(np.asarray(observation))
        pieces = [_flatten(group, observation) for group in self.groups]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, 1)

    def _fill_in(self, observation: np.ndarray) -> np.ndarray:
        """A robot's observation may end before the critics' columns, or before the constants."""
        *rows, width = observation.shape or (0,)
        if width not in (self.sensed_size, self.policy_size):
            return observation
        rest = self._optional[width - self.sensed_size :]
        return np.concatenate([observation, np.broadcast_to(rest, (*rows, len(rest)))], -1)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """Rows of the learner's actions as the environment's."""
        commands = (
            np.minimum(np.maximum(actions, -1), 1)
            if self._takes_actions_as_they_are
            else self.commands(actions, np)
        )
        return commands.astype(self.layout.action_dtype, copy=False).reshape(
            -1, *self.layout.action_shape
        )

    def commands(self, actions: Any, arrays: ModuleType) -> Any:
        """The arithmetic of `to_env`, in numpy or, for export, in torch."""
        low, span = arrays.asarray(self._low), arrays.asarray(self._span)
        if self.layout.choices:
            return low + actions
        share = actions / (self.levels - 1) if self.levels else (actions + 1.0) / 2
        if self.layout.whole_actions:  # Each whole number gets an equal stretch.
            return low + arrays.minimum(arrays.floor(share.clip(0, 1) * (span + 1)), span)
        return low + share.clip(0, 1) * span


def _flatten(group: Group, observation: Any) -> np.ndarray:
    values = group.pick(observation)
    if group.shape not in (values.shape, values.shape[1:]):
        raise LopeError(f"expected observations of shape {group.shape}, not {values.shape}")
    if group.categories is None:
        return values.astype(np.float32).reshape(-1, group.size)
    one_hot = values.reshape(-1, 1) - group.start == np.arange(group.categories)
    if one_hot.sum() != len(one_hot):
        last = group.start + group.categories - 1
        raise LopeError(f"expected observations from {group.start} to {last}, not {values}")
    return one_hot.astype(np.float32)


def _groups(space: Space[Any], path: tuple[str | int, ...]) -> Iterator[Mapping[str, Any]]:
    match space:
        case Box():
            yield {"path": path, "shape": space.shape, **_finite_bounds(space)}
        case MultiBinary():
            yield from _groups(Box(0, 1, space.shape), path)
        case Discrete():
            yield {"path": path, "shape": (), "categories": int(space.n), "start": int(space.start)}
        case Dict():
            for key, inner in space.spaces.items():
                yield from _groups(inner, (*path, key))
        case Tuple() | MultiDiscrete() if len(space.shape or ()) <= 1:
            for index in range(len(space)):
                yield from _groups(space[index], (*path, index))
        case _:
            raise LopeError(f"Lope reads Box, Discrete, Tuple and Dict observations, not {space}")


def _finite_bounds(space: Box) -> dict[str, list[float | None]]:
    # Environments also write "unbounded" as the largest float32.
    return {
        side: [float(bound) if abs(float(bound)) < 1e30 else None for bound in bounds.ravel()]
        for side, bounds in (("low", space.low), ("high", space.high))
    }


def _action_range(space: Space[Any]) -> tuple[np.ndarray, np.ndarray, int | None]:
    match space:
        case Box():
            bounds = _finite_bounds(space)
            for index, pair in enumerate(zip(*bounds.values(), strict=True)):
                if None in pair:
                    raise LopeError(f"action {index} has no finite range; bound the action space")
            return space.low, space.high, None
        case Discrete():
            return np.array(space.start), np.array(space.start + space.n - 1), int(space.n)
        case MultiDiscrete() if len(np.unique(space.nvec)) == 1:
            return space.start, space.start + space.nvec - 1, int(space.nvec.flat[0])
    raise LopeError(f"Lope takes Box, Discrete and equal-sized MultiDiscrete actions, not {space}")
