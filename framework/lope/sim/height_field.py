"""A grid of heights, and the ground's height anywhere on it."""

import numpy as np

CURRICULUM = "terrain"
"""The name of the curriculum whose level scales each robot's ground."""
SCALES = np.linspace(0, 1, 11).clip(min=1e-3)
"""The shares of the full height that the ground comes in. MuJoCo takes no height of 0."""


def nearest_scale(levels: np.ndarray) -> np.ndarray:
    """The index in `SCALES` for each level from 0 to 1."""
    return np.rint(levels * (len(SCALES) - 1)).astype(int)


class HeightField:
    """Heights in metres, the lowest of them 0, on a grid that is centred on the origin.

    Places are complex numbers, x + iy.
    """

    def __init__(self, heights: np.ndarray, size: np.ndarray, starts: np.ndarray) -> None:
        self.heights = np.ascontiguousarray(heights, np.float32)
        """With a row for each y, and a column for each x."""
        self.top = float(self.heights.max())
        self.radii = size / 2
        self.cells = np.array(heights.shape[::-1]) - 1
        self.spacing = size / self.cells
        self.starts = starts
        """The places at which episodes begin."""

    def at(self, places: np.ndarray) -> np.ndarray:
        """The heights on the same triangles that MuJoCo collides with; past the edge, its own."""
        (column, right), (row, up) = self._locate(places.real, 0), self._locate(places.imag, 1)
        width, heights = self.heights.shape[1], self.heights.ravel()
        first = row * width + column
        # A cell is cut along its rising diagonal, so the way across goes by one of two corners.
        low, corner = heights[first], heights[first + np.where(right > up, 1, width)]
        high = heights[first + (width + 1)]
        return (
            low + np.maximum(right, up) * (corner - low) + np.minimum(right, up) * (high - corner)
        )

    def covers(self, places: np.ndarray, margin: float = 0.0) -> np.ndarray:
        x, y = self.radii - margin
        return (np.abs(places.real) <= x) & (np.abs(places.imag) <= y)

    def span(self, place: complex, radius: float) -> tuple[float, float]:
        """The lowest and the highest ground in a square around a place."""
        around = np.array([-radius, radius])
        (left, right), _ = self._locate(place.real + around, 0)
        (near, far), _ = self._locate(place.imag + around, 1)
        square = self.heights[near : far + 2, left : right + 2]
        return float(square.min()), float(square.max())

    def _locate(self, coordinates: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The cell along one axis, and the share of the way across it."""
        cells = (coordinates + self.radii[axis]) / self.spacing[axis]
        cells = np.fmin(np.fmax(cells, 0), self.cells[axis] - 1e-9)  # These also take a NaN.
        index = cells.astype(int)
        return index, cells - index
