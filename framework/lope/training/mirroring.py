"""Turns half of each batch into its mirror image, which a symmetric world would give as well."""

import numpy as np
import torch
from torch import Tensor

from lope.envs.reflection import Reflection, Symmetry
from lope.learning.batch import Batch


class Mirroring:
    def __init__(self, symmetry: Symmetry, levels: int | None, device: torch.device) -> None:
        action = symmetry.action
        if levels:
            action = action.about(np.full(len(action.sources), (levels - 1) / 2))
        observations = _OnDevice(symmetry.observation, torch.float32, device)
        actions = _OnDevice(action, torch.int64 if levels else torch.float32, device)
        self.images = {"observation": observations, "next_observation": observations}
        self.images |= {"action": actions, "next_action": actions}

    def __call__(self, batch: Batch) -> Batch:
        """Extras that are one number a row, such as a probability or a weight, stay as they are."""
        columns = vars(batch)
        if any(
            each.ndim > batch.reward.ndim
            for name, each in columns.items()
            if name not in self.images
        ):
            return batch
        # An on-policy batch has episodes, each of which must be mirrored whole or not at all.
        rows = batch.env if "env" in batch else torch.arange(len(batch), device=batch.reward.device)
        chosen = (rows % 2 == 1).view(-1, *[1] * (batch.observation.ndim - 1))
        return batch.with_columns(
            **{
                name: torch.where(chosen, image(columns[name]), columns[name])
                for name, image in self.images.items()
                if name in batch
            }
        )


class _OnDevice:
    def __init__(self, reflection: Reflection, dtype: torch.dtype, device: torch.device) -> None:
        self.sources = torch.tensor(reflection.sources, device=device)
        self.signs = torch.tensor(reflection.signs, device=device).to(dtype)
        self.offsets = torch.tensor(reflection.offsets, device=device).to(dtype)

    def __call__(self, values: Tensor) -> Tensor:
        sources = self.sources.expand(values.shape)
        return torch.addcmul(self.offsets, values.gather(-1, sources), self.signs)
