"""What networks remember of an episode, step by step for acting and by sequence for learning.

An observation is *recalled* by putting after its columns the memory that has taken it in. Each
network finds its own share there, so policies, critics and learners need no code for memory.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lope.base.errors import LopeError
from lope.base.state import Stateful
from lope.envs.reflection import Reflection
from lope.learning.batch import Batch, Columns
from lope.learning.networks import Recurrence


class Memory:
    """The cells of an agent's networks, with their memories side by side in one row."""

    def __init__(self, recurrences: Sequence[Recurrence]) -> None:
        self.recurrences = recurrences
        self.sizes = [each.cell.size for each in recurrences]
        self.size, self.length = sum(self.sizes), recurrences[0].cell.settings.length
        self.observation_size = start = recurrences[0].observation_size
        for each in recurrences:
            each.columns = slice(start, start + each.cell.settings.width)
            start += each.cell.size

    def initial(self) -> Tensor:
        """The memory with which an episode starts."""
        device = self.recurrences[0].embedding.weight.device
        return torch.cat([each.cell.initial().detach().to(device) for each in self.recurrences])

    def step(self, observation: Tensor, memory: Tensor) -> Tensor:
        """The memory after one more observation, for each row."""
        shares = zip(self.recurrences, memory.split(self.sizes, -1), strict=True)
        return torch.cat([each(observation, own) for each, own in shares], -1)

    def recall_first(self, observation: Tensor) -> Tensor:
        """Each row recalled as the first of an episode."""
        memory = self.step(observation, self.initial().expand(len(observation), -1))
        return torch.cat([observation, memory], -1)

    def recall(self, batch: Batch) -> Batch:
        """The batch with both its observations recalled by the present weights. Gradients reach
        the cells through `observation`, for one step of each optimiser."""
        observation = batch.observation[:, : self.observation_size].detach()
        memories = self.replay(observation, batch.memory, batch.position)
        return batch.with_columns(
            observation=torch.cat([observation, *map(_for_one_step, memories)], -1),
            next_observation=self._recall_next(batch, memories),
        )

    def replay(self, observation: Tensor, stored: Tensor, position: Tensor) -> list[Tensor]:
        """Each cell's memory after each row. The rows may come in any order: they are laid out
        by position, as (length, sequences), and the last one fills what is left over."""
        order, count = position.argsort(stable=True), len(position)
        places = torch.arange(count + -count % self.length, device=order.device)
        grid = order[places.clamp(max=count - 1)].view(-1, self.length).T
        follows = (position[grid].diff(dim=0) == 1)[..., None]
        shares = zip(self.recurrences, stored[grid].split(self.sizes, -1), strict=True)
        unrolled = (each.unroll(observation[grid], own, follows) for each, own in shares)
        return [each.flatten(0, 1).index_select(0, order.argsort()) for each in unrolled]

    @torch.no_grad()
    def _recall_next(self, batch: Batch, memories: list[Tensor]) -> Tensor:
        memory = torch.cat(memories, -1)
        if "observations_between" in batch:  # Those that an n-step transition passes through.
            for index, between in enumerate(batch.observations_between.unbind(1)):
                passes = (index < batch.count_between)[:, None]
                memory = torch.where(passes, self.step(between, memory), memory)
        observation = batch.next_observation[:, : self.observation_size]
        return torch.cat([observation, self.step(observation, memory)], -1)


def _for_one_step(memory: Tensor) -> Tensor:
    """A second gradient would be for weights that have moved since."""
    gradients: list[Tensor] = []

    def refuse_a_second(gradient: Tensor) -> None:
        if gradients:
            raise LopeError(
                "the algorithm takes several gradients through one batch's memory; "
                "let each step after the first begin with batch = self.recall(batch)"
            )
        gradients.append(gradient)

    if memory.requires_grad:
        memory.register_hook(refuse_a_second)
    return memory


def sequence_columns(follows: np.ndarray, length: int) -> Columns:
    """A buffer's `sequence` and `position` for rows in the order of their steps. `follows` marks
    each row that is the step after the row before it, in the same episode."""
    rows = np.arange(len(follows))
    return {"sequence": rows // length, "position": rows + np.cumsum(~follows)}


class EpisodeMemory(Stateful):
    """The memory of each environment's episode so far and, given a `mirror`, that of the
    episode's mirror image."""

    unsaved = {"memory", "mirror"}

    def __init__(self, memory: Memory, count: int, mirror: Reflection | None = None) -> None:
        self.memory, self.mirror, self.count = memory, mirror, count
        self.names = ["memory", "mirrored_memory"] if mirror else ["memory"]
        self.before = memory.initial().repeat(len(self.names), count, 1)
        self.after = self.before.clone()

    @torch.no_grad()
    def recall(self, observation: np.ndarray) -> Tensor:
        """The observations as networks take them. Nothing is remembered until `advance`."""
        views = [observation, self.mirror(observation)] if self.mirror else [observation]
        seen = torch.from_numpy(np.concatenate(views)).to(self.before)
        self.after = self.memory.step(seen, self.before.flatten(0, 1)).view_as(self.before)
        return torch.cat([seen[: self.count], self.after[0]], -1)

    def advance(self, stepping: np.ndarray | None = None) -> Columns:
        """Remember what was last recalled, in all environments or in those of a mask. Returns
        the memories from before, which are the ones to store with the step."""
        stored = dict(zip(self.names, self.before.cpu().numpy(), strict=True))
        self._replace(stepping, self.after)
        return stored

    def clear(self, ended: np.ndarray) -> None:
        self._replace(ended, self.memory.initial())

    def _replace(self, mask: np.ndarray | None, memory: Tensor) -> None:
        rows = torch.tensor(True if mask is None else mask[:, None], device=memory.device)
        self.before = torch.where(rows, memory, self.before)
