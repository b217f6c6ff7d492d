"""Putting terrain in place of a robot's level floor."""

import copy
import math

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.base.seeding import stream_seed
from lope.sim import scene
from lope.sim.height_field import SCALES, HeightField
from lope.sim.robot.body import Body
from lope.sim.robot.sources import compile_spec
from lope.sim.terrain import patches
from lope.sim.terrain.height_map import MOST_POINTS, coarsen, read_height_map
from lope.sim.terrain.settings import TerrainSettings

FASTEST_RUN = 1.6  # of sqrt(gL)
# MuJoCo drops a shape's contacts with a height field past the 50th, and the shape then sinks.
FINEST_CELL = 0.1  # of L
MOST_CELLS_ACROSS_A_FOOT = 3
ROOM_AT_THE_EDGE = 3  # of L, for a robot that starts near it


def on_terrain(
    flat: Body, settings: TerrainSettings, seconds: float, training: bool, scaled: bool
) -> Body:
    """The robot on this ground, for episodes of so many seconds. Its `standing` pose is still that
    on a level floor at height 0.

    With `scaled`, the model has a height field for each of `SCALES`, under that index.
    """
    if settings.is_flat:
        return flat
    if not flat.feet:
        raise LopeError("task.terrain needs a robot with legs")
    body = copy.copy(flat)
    body.terrain = (
        _generated(flat, settings, seconds, training)
        if settings.file is None
        else _mapped(flat, settings, training)
    )
    if not body.terrain.covers(np.array(0j), margin=flat.radius + flat.size):
        least = 2 * (flat.radius / flat.size + 1)
        raise LopeError(f"task.terrain.size leaves this robot no room: make each over {least:.1f}")
    body.laid_over, body.spec = flat, flat.spec.copy()
    scene.replace_floor(body.spec, body.terrain, SCALES if scaled else SCALES[-1:], body.size)
    body.model = compile_spec(body.spec, body.settings.model)
    return body


def _generated(
    body: Body, settings: TerrainSettings, seconds: float, training: bool
) -> HeightField:
    finest = _finest_cell(body)
    cell = settings.cell or max(settings.tread / 3, finest)
    if cell < finest:
        raise LopeError(
            f"task.terrain.cell is so fine that this robot's feet would sink: "
            f"make it at least {math.ceil(100 * finest) / 100}"
        )
    if settings.tread < 2 * cell:
        raise LopeError(f"task.terrain.tread must be at least two cells, which is {2 * cell:.3g}")
    run = FASTEST_RUN * seconds / body.unit_time
    starts = patches.START_RINGS * patches.patch_side(settings)
    wanted = np.divide(settings.size, 2) if settings.size else np.full(2, starts + max(run, starts))
    radii, most = np.ceil((wanted / cell).round(6)).astype(int), MOST_POINTS // 2
    if max(radii.max() if settings.size else 0, patches.patch_side(settings) / 2 / cell) > most:
        raise LopeError(
            f"task.terrain would be over {2 * most} cells across: "
            "make its size or tread smaller, or its cell larger"
        )
    radii = radii.clip(max=most)
    seed = stream_seed(settings.seed, "training terrain" if training else "terrain")
    heights, places = patches.generate(settings, cell, radii, seed)
    if training and settings.train_anywhere:
        places = patches.grid(np.minimum(cell * radii / 2, starts))
    return _to_scale(body, heights, 2 * cell * radii, places)


def _mapped(body: Body, settings: TerrainSettings, training: bool) -> HeightField:
    assert settings.file is not None and settings.size
    size, cell = np.array(settings.size), max(settings.cell or 0, _finest_cell(body))
    shares = coarsen(read_height_map(settings.file), *(int(each) + 1 for each in size / cell))
    heights = settings.height * shares[::-1]  # A picture's first row is its far side.
    reach = np.zeros(2)
    if training and settings.train_anywhere:
        reach = np.maximum(size / 2 - body.radius / body.size - ROOM_AT_THE_EDGE, 0)
    return _to_scale(body, heights, size, patches.grid(reach))


def _to_scale(body: Body, heights: np.ndarray, size: np.ndarray, starts: np.ndarray) -> HeightField:
    """From lengths in L."""
    if body.skeleton.planar:
        starts = starts[starts.imag == 0]
    return HeightField(body.size * heights, body.size * size, body.size * starts)


def _finest_cell(body: Body) -> float:
    """In L. Round shapes touch at a point or two, and flat ones at up to four in each triangle."""
    model, kinds = body.model, mujoco.mjtGeom
    feet = {model.body(foot).id for foot in body.feet}
    of_feet = [not feet.isdisjoint(body.skeleton.chain(each)) for each in model.geom_bodyid]
    flat_sided = np.isin(
        model.geom_type, [kinds.mjGEOM_BOX, kinds.mjGEOM_CYLINDER, kinds.mjGEOM_MESH]
    )
    bottom = body.standing.geom_xpos[:, 2] - model.geom_rbound
    soles = flat_sided & of_feet & (bottom <= 0) & scene.can_collide(model)
    # A shin is long too, but upright: only what lies along the ground counts.
    axes = np.abs(body.standing.geom_xmat.reshape(-1, 3, 3)[soles, :2])
    length = 2 * (axes @ model.geom_aabb[soles, 3:, None]).max(initial=0)
    return max(FINEST_CELL, float(length) / MOST_CELLS_ACROSS_A_FOOT / body.size)
