"""Generated ground: square patches, each within a step of the next at its border, and with a
level platform in its middle. Lengths are in the robot's size L."""

import math
from collections.abc import Callable

import numpy as np

from lope.sim.terrain.settings import TerrainSettings

PLATFORM = 2.0  # from its middle to its edge
TREADS = 6  # from the platform to the patch's border
START_RINGS = 2  # of patches around the middle one
PLASTIC_NUMBER = 1.324718  # It spreads points over a plane as the golden ratio does on a line.


class Patch:
    """The shapes of one patch, as shares of a step's height."""

    def __init__(self, cells: int, tread: float, rng: np.random.Generator) -> None:
        """`cells` reach from the middle to the border, and `tread` is in cells too."""
        self.tread, self.rng = tread, rng
        self.along = np.arange(2 * cells)
        inward = cells - np.abs(self.along - cells)
        self.climb = np.minimum(np.minimum.outer(inward, inward), math.floor(TREADS * tread))
        """How far each point is from the border, as far as the platform."""

    def slope(self) -> np.ndarray:
        """A hill or a hollow, which may begin a little inside the border."""
        level = self.rng.integers(round(self.tread) + 1)
        return self.rng.choice([-1, 1]) * np.maximum(self.climb - level, 0) / self.tread

    def stairs(self) -> np.ndarray:
        depth = self.tread * self.rng.uniform(1, 4 / 3)
        return self.rng.choice([-1, 1]) * np.floor(self.climb / depth)

    def blocks(self) -> np.ndarray:
        index = (self.along / (4 / 3 * self.tread)).astype(int)
        tops = self.rng.integers(4, size=(index[-1] + 1,) * 2) / 3
        return tops[np.ix_(index, index)] * (self.climb < self.climb.max())

    def rough(self) -> np.ndarray:
        """Bumps about a tread wide, with a finer grain on them."""
        knots = np.arange(math.ceil(len(self.along) / self.tread) + 1)
        blend = np.maximum(1 - np.abs(self.along[:, None] / self.tread - knots), 0)
        bumps = blend @ self.rng.random((len(knots),) * 2) @ blend.T
        bumps += 0.3 * self.rng.random(bumps.shape)
        bumps = (bumps - bumps.min()) / np.ptp(bumps) - 0.5
        return bumps * ((self.climb > 0) & (self.climb < self.climb.max()))


SHAPES: dict[str, Callable[[Patch], np.ndarray]] = {
    "rough": Patch.rough,
    "slope": Patch.slope,
    "stairs": Patch.stairs,
    "blocks": Patch.blocks,
}


def patch_side(settings: TerrainSettings) -> float:
    return 2 * (PLATFORM + TREADS * settings.tread)


def generate(
    settings: TerrainSettings, cell: float, radii: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Heights for `radii` cells either way along x and y, and the platforms to start on.

    A patch depends only on the seed and its place, so a larger ground extends a smaller one.
    """
    half = math.ceil(round(patch_side(settings) / 2 / cell, 6))
    kinds, ends = list(settings.parts), np.cumsum(list(settings.parts.values()))
    first = np.random.default_rng(seed).random()

    def patch(x: int, y: int) -> np.ndarray:
        rng = np.random.default_rng([seed, x % 2**32, y % 2**32])
        # Evenly and not by lot, so that a few patches already hold the kinds in proportion.
        turn = (first + x / PLASTIC_NUMBER + y / PLASTIC_NUMBER**2) % 1
        shape = SHAPES[kinds[np.searchsorted(ends, turn * ends[-1], "right")]]
        return shape(Patch(half, round(settings.tread / cell, 6), rng))

    rings = (radii + half) // (2 * half)
    xs, ys = (range(-count, count + 1) for count in rings)
    heights = np.block([[patch(x, y) for x in xs] for y in ys])
    left, near = (2 * rings + 1) * half - radii
    heights = heights[near : near + 2 * radii[1] + 1, left : left + 2 * radii[0] + 1]

    # Starts keep to the middle half of the ground.
    start_rings = np.minimum(radii // (4 * half), START_RINGS)
    return settings.height * (heights - heights.min()), 2 * half * cell * grid(start_rings)


def grid(reach: np.ndarray) -> np.ndarray:
    """The places x + iy with whole coordinates, as far as this from the origin along x and y."""
    along_x, along_y = (np.arange(-each, each + 1) for each in reach.astype(int))
    return np.add.outer(along_x, 1j * along_y).ravel()
