"""Turns half of each batch into its mirror image, which a symmetric world would give as well."""

import logging

import numpy as np
import torch
from torch import Tensor

from lope.envs.reflection import Reflection, Symmetry
from lope.learning.batch import Batch

log = logging.getLogger("lope")

OBSERVATIONS = ("observation", "next_observation", "observations_between")
ACTIONS = ("action", "next_action")


class Mirroring:
    def __init__(self, symmetry: Symmetry, levels: int | None, device: torch.device) -> None:
        action = symmetry.action
        if levels:
            action = action.about(np.full(len(action.sources), (levels - 1) / 2))
        observations = _OnDevice(symmetry.observation, torch.float32, device)
        actions = _OnDevice(action, torch.int64 if levels else torch.float32, device)
        self.images = dict.fromkeys(OBSERVATIONS, observations) | dict.fromkeys(ACTIONS, actions)
        self.has_warned = False

    def __call__(self, batch: Batch) -> Batch:
        """Extras that are one number a row, such as a probability or a weight, stay as they are."""
        columns = vars(batch)
        images = {
            name: image(columns[name]) for name, image in self.images.items() if name in batch
        }
        if "mirrored_memory" in batch:
            images |= {"memory": batch.mirrored_memory, "mirrored_memory": batch.memory}
        vectors = {name for name, column in columns.items() if column.ndim > batch.reward.ndim}
        if unknown := vectors - images.keys():
            if not self.has_warned:
                log.warning("no batch is mirrored, since %r has no known image", min(unknown))
            self.has_warned = True
            return batch
        chosen = _groups(batch) % 2 == 1
        return batch.with_columns(
            **{
                name: torch.where(chosen.view(-1, *[1] * (image.ndim - 1)), image, columns[name])
                for name, image in images.items()
            }
        )


def _groups(batch: Batch) -> Tensor:
    """An on-policy batch's episodes, and sequences, are each mirrored whole or not at all."""
    if "env" in batch:
        return batch.env
    if "sequence" in batch:
        return batch.sequence
    return torch.arange(len(batch), device=batch.reward.device)


class _OnDevice:
    def __init__(self, reflection: Reflection, dtype: torch.dtype, device: torch.device) -> None:
        self.sources = torch.tensor(reflection.sources, device=device)
        self.signs = torch.tensor(reflection.signs, device=device).to(dtype)
        self.offsets = torch.tensor(reflection.offsets, device=device).to(dtype)
        self.switch = reflection.switch
        if self.switch:
            self.other_signs = torch.tensor(self.switch.signs, device=device).to(dtype)

    def __call__(self, values: Tensor) -> Tensor:
        sources, signs = self.sources.expand(values.shape), self.signs
        if self.switch:
            signs = torch.where(values[..., self.switch.column, None] == 0, self.other_signs, signs)
        return torch.addcmul(self.offsets, values.gather(-1, sources), signs)
