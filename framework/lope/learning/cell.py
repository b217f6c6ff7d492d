"""One step of a memory: what a network needs of the cell that it is given."""

from abc import ABC, abstractmethod

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from lope.base.settings import Settings


class CellSettings(Settings):
    width: PositiveInt = 32
    """How many numbers a cell takes in, and gives to its network, at each step."""
    length: PositiveInt = 16
    """Steps in each sequence that is learned from. Gradients reach no further back."""


class RecurrentCell(nn.Module, ABC):
    """`lope.Cell` is one."""

    settings: CellSettings
    size: int
    """The memory's columns. The network reads the first `settings.width` of them."""

    @abstractmethod
    def forward(self, inputs: Tensor, memory: Tensor) -> Tensor:
        """The next memory, (rows, size), from the last and from inputs of (rows, width)."""

    def initial(self) -> Tensor:
        """The memory with which an episode starts, (size,). It is not learned."""
        return torch.zeros(self.size)
