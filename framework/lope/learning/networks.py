"""Multilayer perceptrons over observations, and the targets that trail them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import Generic, Literal, TypeVar, cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from lope.base.errors import LopeError
from lope.base.settings import Settings
from lope.base.state import Stateful
from lope.learning.cell import RecurrentCell
from lope.learning.context import Context
from lope.learning.host import decide

ModuleT = TypeVar("ModuleT", bound=nn.Module)

# With fewer rows, casting the weights costs more than a bfloat16 product saves.
MANY_ROWS = 64
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "silu": nn.functional.silu,
}


class NetworkSettings(Settings):
    hidden: tuple[PositiveInt, ...] = (128, 128)
    """The widths of the hidden layers."""
    activation: Literal["relu", "tanh", "silu"] = "relu"
    """The hidden layers' nonlinearity."""
    layer_norm: bool = False
    """Normalise the first hidden layer."""


class Layer(nn.Module):
    """An affine map for each member of an ensemble, computed in the input's precision."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        weight: Tensor = self.weight
        bias: Tensor = self.bias
        if inputs.dtype != weight.dtype:
            weight, bias = weight.to(inputs.dtype), bias.to(inputs.dtype)
        # With few rows each operation costs more than its arithmetic. An export fits any number.
        if torch.compiler.is_exporting() or inputs.shape[1] < MANY_ROWS:
            return torch.baddbmm(bias, inputs, weight)
        if weight.shape[-1] == 1:  # Matrix kernels are several times slower for a single column.
            return (inputs * weight.mT).sum(-1, keepdim=True) + bias
        return torch.bmm(inputs, weight).add_(bias)  # Compiled, the sum joins the activation.


class Recurrence(nn.Module):
    """A network's memory: a layer that embeds what the network sees, and a cell."""

    columns: slice
    """Where the cell's output lies in a recalled observation. `Memory` gives it its place."""

    def __init__(self, cell: RecurrentCell, setup: Context, visible: int) -> None:
        super().__init__()
        self.cell, self.normaliser, self.visible = cell, setup.normaliser, visible
        self.observation_size = setup.spaces.observation_size
        self.embedding = Layer(1, visible, cell.settings.width)

    def forward(self, observation: Tensor, memory: Tensor) -> Tensor:
        return self.cell.forward(self._embed(observation), memory)

    def unroll(self, observations: Tensor, stored: Tensor, follows: Tensor) -> Tensor:
        """The memory after each step, as (sequences, steps, size); the arguments have steps first.
        A step starts from its `stored` memory, unless it `follows` the step before."""
        inputs = self._embed(observations.flatten(0, 1)).unflatten(0, observations.shape[:2])
        first, *later = inputs.unbind()
        memories = [self.cell.forward(first, stored[0])]
        for each, own, goes_on in zip(later, stored[1:], follows, strict=True):
            memories.append(self.cell.forward(each, torch.where(goes_on, memories[-1], own)))
        return torch.stack(memories, 1)

    def read(self, observation: Tensor) -> Tensor:
        if observation.shape[-1] < self.columns.stop:
            raise LopeError(
                "a network with a memory was given an observation without one; use those "
                "that a batch holds or that a sampler's `choose` is given"
            )
        return observation[..., self.columns]

    def _embed(self, observation: Tensor) -> Tensor:
        inputs = self.normaliser(observation)[:, : self.visible]
        return self.embedding.forward(inputs[None])[0].tanh()


class Network(nn.Module):
    """Raw observations, and optionally `extra_inputs` more, to (members, ..., outputs).

    It normalises the observations itself, and under `policy.memory` it has a memory of its own.
    The output layer is always float32, because a value of several hundred has no fractional
    digits in bfloat16.
    """

    def __init__(
        self,
        settings: NetworkSettings,
        setup: Context,
        outputs: int,
        *,
        extra_inputs: int = 0,
        members: int = 1,
        output_gain: float = 1.0,
        privileged: bool = False,
    ) -> None:
        """A `privileged` network also sees the columns that are for critics only."""
        super().__init__()
        self.visible = setup.spaces.observation_size if privileged else setup.spaces.policy_size
        self.dtype = setup.dtype if privileged else setup.policy_dtype
        self.normaliser, self.members = setup.normaliser, members
        self.activate = ACTIVATIONS[settings.activation]
        self.layer_norm = settings.layer_norm
        cell = setup.new_cell() if setup.new_cell else None
        self.recurrence = Recurrence(cell, setup, self.visible) if cell else None
        self.remembered = cell.settings.width if cell else 0
        widths = [self.visible + extra_inputs + self.remembered, *settings.hidden]
        self.hidden = nn.ModuleList(Layer(members, *shape) for shape in pairwise(widths))
        self.output = Layer(members, widths[-1], outputs, output_gain)
        self.to(setup.device)

    @property
    def first_layer(self) -> Layer:
        return cast(Layer, self.hidden[0]) if self.hidden else self.output

    @property
    def observing_layers(self) -> list[Layer]:
        """Those whose first `visible` inputs are the observation."""
        return [self.first_layer, *([self.recurrence.embedding] if self.recurrence else [])]

    def forward(self, observation: Tensor, extra: Tensor | None = None) -> Tensor:
        inputs = self.normaliser(observation)
        if self.visible < inputs.shape[-1]:
            inputs = inputs[..., : self.visible]
        if extra is not None:
            inputs = torch.cat([inputs.expand(*extra.shape[:-1], -1), extra], -1)
        if self.recurrence:
            remembered = self.recurrence.read(observation)
            inputs = torch.cat([inputs, remembered.expand(*inputs.shape[:-1], -1)], -1)
        features = inputs.reshape(1, -1, inputs.shape[-1])
        if self.dtype != features.dtype and features.shape[1] >= MANY_ROWS:
            features = features.to(self.dtype)
        if self.members > 1:
            features = features.expand(self.members, -1, -1)
        for depth, layer in enumerate(self.hidden):
            features = layer.forward(features)
            if self.layer_norm and depth == 0:
                features = torch.layer_norm(features, features.shape[-1:])
            features = self.activate(features)
        outputs = self.output.forward(features.float())
        return outputs.reshape(self.members, *inputs.shape[:-1], outputs.shape[-1])


class Target(Stateful, Generic[ModuleT]):
    """A frozen copy of a policy or critic that follows it at a distance."""

    unsaved = {"pairs", "rate", "period"}

    def __init__(self, source: ModuleT, rate: float = 1.0, period: int = 1) -> None:
        """Every `period` calls, `follow` moves the copy a share `rate` of the way."""
        self.network = copy.deepcopy(source).requires_grad_(False)
        self.pairs = list(zip(_tensors(self.network), _tensors(source), strict=True))
        self.rate, self.period = rate, period
        self.calls = 0

    @torch.no_grad()
    def follow(self) -> None:
        if self.period > 1 and not decide(self._count_call):
            return
        for trailing, leading in self.pairs:
            if trailing.is_floating_point():
                trailing.lerp_(leading, self.rate)
            else:
                trailing.copy_(leading)

    def _count_call(self) -> bool:
        self.calls += 1
        return self.calls % self.period == 0


def _tensors(module: nn.Module) -> list[Tensor]:
    return [*module.parameters(), *module.buffers()]
