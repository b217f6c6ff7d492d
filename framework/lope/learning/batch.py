"""Experience, as samplers hand it to buffers and buffers to learners."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lope.envs.environments import Outcome

Columns = dict[str, np.ndarray]
"""Transitions as named arrays with a row each. Besides the fields of `Batch`, a sampler gives
`env` (which environment made the row) and `first` (whether the row starts an episode)."""


class Batch:
    """Transitions as tensors with a row each. Extras are attributes too, under their names."""

    observation: Tensor
    """Raw and flattened; networks normalise it themselves. Any memory follows its columns."""
    action: Tensor
    """Floats in [-1, 1], or for discrete actions a level per head."""
    reward: Tensor
    next_observation: Tensor
    """The true next observation, also at the end of an episode."""
    terminated: Tensor
    truncated: Tensor
    discount: Tensor
    """The factor on the next observation's value: zero after a fall, not at a time limit."""

    def __init__(self, **columns: Tensor | np.ndarray) -> None:
        for name, column in columns.items():
            setattr(self, name, column if isinstance(column, Tensor) else torch.from_numpy(column))

    def __getattr__(self, name: str) -> Tensor:
        raise AttributeError(f"the batch has no {name!r}; it has {', '.join(vars(self))}")

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def __len__(self) -> int:
        return len(self.reward)

    def __getitem__(self, rows: Any) -> Batch:
        return Batch(**{name: column[rows] for name, column in vars(self).items()})

    def to(self, device: torch.device) -> Batch:
        return Batch(**{name: column.to(device) for name, column in vars(self).items()})

    def with_columns(self, **columns: Tensor) -> Batch:
        return Batch(**vars(self) | columns)

    def minibatches(self, size: int, generator: torch.Generator) -> Iterator[Batch]:
        """One shuffled pass, in equal pieces of about `size` rows. Sequences stay together."""
        order = torch.randperm(len(self), generator=generator).to(self.reward.device)
        if "sequence" in self:
            order = order[self.sequence].argsort(stable=True)
        for rows in order.tensor_split(max(1, round(len(self) / size))):
            yield Batch(
                **{name: column.index_select(0, rows) for name, column in vars(self).items()}
            )


def transitions(
    observation: np.ndarray, choice: Columns, outcome: Outcome, discount: float
) -> Columns:
    """The rows of one step that are fit to learn from. `choice` is the action with its extras."""
    columns = choice | {
        "observation": observation,
        "reward": outcome.reward.astype(np.float32),
        "next_observation": outcome.observation,
        "terminated": outcome.terminated,
        "truncated": outcome.truncated,
        "discount": np.float32(discount) * ~outcome.terminated,
        "env": np.arange(len(observation)),
        "first": outcome.first,
    }
    if outcome.redrawn is not None:
        columns["redrawn"] = outcome.redrawn
    if outcome.valid.all():
        return columns
    return {name: column[outcome.valid] for name, column in columns.items()}
