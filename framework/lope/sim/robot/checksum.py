"""A checksum of everything in a robot's model that can change its simulation."""

from types import UnionType
from typing import Any

import numpy as np
import xxhash

from lope.sim.robot.body import Body

# What only shows in a picture, where its files were, and what MuJoCo derives for its own speed.
IGNORED_PREFIXES = ("_", "tex", "mat_", "light_", "cam_", "skin", "bvh_", "oct_", "names_map")
IGNORED_SUFFIXES = ("_rgba", "_matid", "_pathadr", "paths", "_texcoord", "_facetexcoord")


def body_checksum(body: Body) -> str:
    """Fields count unless they are listed here, so one that a later MuJoCo adds does too."""
    model = body.model
    digest = xxhash.xxh64(model.names)
    options = _fields(model.opt, np.ndarray | int | float)
    for values in (body.standing.qpos, body.commands, *options, *_fields(model, np.ndarray)):
        # Saving a model and reading it again can move the last digits, or the sign of a zero.
        digest.update(np.asarray(np.round(np.asarray(values, float), 9) + 0, np.float32).tobytes())
    return digest.hexdigest()


def _fields(owner: object, kind: type | UnionType) -> list[Any]:
    names = [
        name
        for name in dir(owner)
        if not (name.startswith(IGNORED_PREFIXES) or name.endswith(IGNORED_SUFFIXES))
    ]
    return [value for name in names if isinstance(value := getattr(owner, name), kind)]
