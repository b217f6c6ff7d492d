"""The stock cells for `policy.memory`."""

import torch
from torch import Tensor, nn

import lope
from lope.learning import CellSettings


def log_time_scales(settings: CellSettings) -> Tensor:
    """A gate with the bias log(t) keeps its unit for about t steps. Spreading t over a sequence
    lets gradients reach its start from the first update on."""
    return torch.linspace(1, settings.length, settings.width).log()


class GRU(lope.Cell):
    """A gated recurrent unit."""

    name = "gru"

    def __init__(self, settings: CellSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.gates = nn.GRUCell(settings.width, settings.width)
        _, keep, _ = self.gates.bias_hh.detach().chunk(3)
        keep.copy_(log_time_scales(settings))

    def forward(self, inputs: Tensor, memory: Tensor) -> Tensor:
        return self.gates(inputs, memory)


class LSTM(lope.Cell):
    """A long short-term memory. It holds its output, and after that its cell state."""

    name = "lstm"

    def __init__(self, settings: CellSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.size = 2 * settings.width
        self.gates = nn.LSTMCell(settings.width, settings.width)
        _, keep, _, _ = self.gates.bias_hh.detach().chunk(4)
        keep.copy_(log_time_scales(settings))

    def forward(self, inputs: Tensor, memory: Tensor) -> Tensor:
        return torch.cat(self.gates(inputs, memory.chunk(2, -1)), -1)
