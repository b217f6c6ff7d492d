"""Critics that are linear in fixed features.

Features have unit length, or about that, so a step size of 1 fits a single transition at once
whichever critic is used.
"""

import itertools
import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import lope
from lope.sim import Spaces

MOST_WEIGHTS = 20_000_000


class LinearCritic(lope.Critic):
    devices = {"cpu"}
    provides = {"state-value", "discrete-q"}

    def zero_weights(self, features: int) -> nn.Parameter:
        if features * self.outputs > MOST_WEIGHTS:
            raise lope.LopeError(
                f"the critic {self.name!r} would need {features:,} features for these "
                "observations; make it coarser, or set critic.name=network"
            )
        return nn.Parameter(torch.zeros(features, self.outputs))


class UnitCube(nn.Module):
    """Observations to [0, 1]: linearly between finite bounds, else by a fixed squashing curve."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        bounds = [
            pair
            for group in spaces.groups
            for pair in (
                [(0.0, 1.0)] * group.size
                if group.categories
                else zip(group.low, group.high, strict=True)
            )
        ]
        self.low, high = torch.tensor(
            [[math.nan if x is None else x for x in pair] for pair in bounds]
        ).T
        self.span = (high - self.low).clamp(min=1e-8)

    def forward(self, observation: Tensor) -> Tensor:
        squashed = 0.5 + 0.5 * observation / (1 + observation.abs())
        return torch.where(self.span.isnan(), squashed, (observation - self.low) / self.span).clamp(
            0, 1
        )


class OneHot(LinearCritic):
    """A table: one feature for each state of a Discrete observation, or a Tuple or Dict of them."""

    name = "one-hot"
    provides = LinearCritic.provides | {"table"}
    needs = {"environment": {"tabular"}}

    def __init__(self, settings: lope.Settings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        sizes = [group.size for group in self.spaces.groups]
        self.table = self.zero_weights(math.prod(sizes))
        offsets = [
            torch.arange(size) * math.prod(sizes[index + 1 :]) for index, size in enumerate(sizes)
        ]
        self.row_offsets = torch.cat(offsets).float()

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        return self.table.index_select(0, (observation @ self.row_offsets).long())[None]


class TilesSettings(lope.Settings):
    tilings: PositiveInt = 8
    """Grids, each shifted from the others."""
    tiles: PositiveInt = 8
    """Tiles along each dimension of a grid."""
    features: PositiveInt = 32_768
    """The most features; tiles beyond that share them by a hash."""


class Tiles(LinearCritic):
    """Tile coding: one active tile in each of several shifted grids."""

    name = "tiles"
    settings: TilesSettings

    def __init__(self, settings: TilesSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        dimensions, side = self.spaces.observation_size, settings.tiles + 1
        self.cube = UnitCube(self.spaces)
        # Odd multiples keep the grids from lining up along the diagonal.
        shifts = torch.outer(torch.arange(settings.tilings), 2 * torch.arange(dimensions) + 1)
        self.shifts = shifts % settings.tilings / settings.tilings
        self.size = min(settings.features, settings.tilings * side**dimensions)
        self.weights = self.zero_weights(self.size)
        if self.size == settings.tilings * side**dimensions:
            strides = side ** torch.arange(dimensions + 1)
        else:
            strides = torch.randint(2**31, (dimensions + 1,)) | 1
        self.strides: Tensor
        self.register_buffer("strides", strides)

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        tiles = (self.cube(observation)[:, None] * self.settings.tiles + self.shifts).long()
        grids = torch.arange(self.settings.tilings) * self.strides[-1]
        active = ((tiles * self.strides[:-1]).sum(-1) + grids) % self.size
        return nn.functional.embedding(active, self.weights).sum(1)[None] / math.sqrt(
            self.settings.tilings
        )


class FourierSettings(lope.Settings):
    order: PositiveInt = 3
    """The highest frequency along a dimension."""
    coupling: PositiveInt = 4
    """The most dimensions that one feature combines."""


class Fourier(LinearCritic):
    """The Fourier basis cos(pi c . s) for whole-number vectors c, slower to learn as c grows."""

    name = "fourier"
    settings: FourierSettings

    def __init__(self, settings: FourierSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        dimensions, counts = self.spaces.observation_size, range(settings.coupling + 1)
        self.cube = UnitCube(self.spaces)
        self.weights = self.zero_weights(
            sum(math.comb(dimensions, n) * settings.order**n for n in counts)
        )
        frequencies = torch.zeros(len(self.weights), dimensions)
        waves = (
            (list(axes), orders)
            for count in counts
            for axes in itertools.combinations(range(dimensions), count)
            for orders in itertools.product(range(1, settings.order + 1), repeat=count)
        )
        for row, (axes, orders) in zip(frequencies.numpy(), waves, strict=True):
            row[axes] = orders
        self.frequencies = math.pi * frequencies.T
        gains = frequencies.norm(dim=1).clamp(min=1).rsqrt()
        self.gains = gains / gains.norm()

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        features = torch.cos(self.cube(observation) @ self.frequencies) * self.gains
        return (features @ self.weights)[None]
