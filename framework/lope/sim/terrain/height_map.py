"""A user's own ground, from a picture or an array."""

import warnings
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image, ImageOps

from lope.base.errors import LopeError

MOST_POINTS = 1025
"""Along each side of any ground."""
LARGEST_FILE_PIXELS = 100_000_000


def read_height_map(file: str) -> np.ndarray:
    """Heights from 0 to 1, with the file's top row first and at most `MOST_POINTS` a side."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise LopeError(f"there is no height map {path}")
    try:
        values = _read_array(path) if path.suffix.lower() == ".npy" else _read_picture(path)
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (OSError, ValueError, EOFError, SyntaxError):
        raise LopeError(
            f"cannot read the height map {path}: it is not a whole picture, or .npy of numbers"
        ) from None
    if unknown := values.size - np.count_nonzero(np.isfinite(values)):
        raise LopeError(
            f"the height map {path} has NaN or infinity at {unknown:,} of its "
            f"{values.size:,} points; give each a height"
        )
    return coarsen(_stretch(values), MOST_POINTS, MOST_POINTS)


def coarsen(heights: np.ndarray, most_columns: int, most_rows: int) -> np.ndarray:
    """Average a map down to a grid that is no finer than this, and that has at least one cell."""
    rows, columns = heights.shape
    wanted = max(2, min(columns, most_columns)), max(2, min(rows, most_rows))
    return _stretch(np.asarray(Image.fromarray(heights).resize(wanted, Image.Resampling.BOX)))


def checksum(heights: np.ndarray) -> str:
    return xxhash.xxh32(str(heights.shape).encode() + heights.tobytes()).hexdigest()


def _read_array(path: Path) -> np.ndarray:
    values: np.ndarray = np.lib.format.open_memmap(path, mode="r")  # Read only if it fits.
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise LopeError(
            f"the height map {path} must have rows and columns of numbers, "
            f"not shape {values.shape} of {values.dtype}"
        )
    if values.size > LARGEST_FILE_PIXELS:
        raise _too_large(path)
    return values


def _read_picture(path: Path) -> np.ndarray:
    """A colour counts by its brightness, and 16 bits are kept."""
    with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
        if picture.width * picture.height > LARGEST_FILE_PIXELS:
            raise _too_large(path)
        return np.asarray(ImageOps.exif_transpose(picture).convert("F"))


def _too_large(path: Path) -> LopeError:
    return LopeError(
        f"the height map {path} has over {LARGEST_FILE_PIXELS:,} points; "
        f"scale it down, as at most {MOST_POINTS} along each side are used"
    )


def _stretch(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, or all 0 for level ground."""
    low, high = np.float64(values.min()), np.float64(values.max())
    above = values - low
    above /= (high - low) or 1
    return np.ascontiguousarray(above, np.float32)
