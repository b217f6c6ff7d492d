"""Pictures of a robot, with or without a display."""

from __future__ import annotations

import copy
import os
import weakref
from importlib import import_module

import mujoco
import numpy as np

from lope.envs.mujoco_support import graphics_errors, prefer_headless_graphics
from lope.sim.height_field import HeightField
from lope.sim.robot.body import Body
from lope.sim.scene import FLOOR

WIDTH, HEIGHT = 400, 320
FLOOR_TILES = 20
TERRAIN_CELLS = 96  # across the part that is drawn; the whole would take seconds a frame
MESH_PIXELS = 1.5  # the finest detail of a mesh that is drawn
SETTLING = 0.15  # the share of the way to the ground's new height that the view moves in a frame


def aim(view: mujoco.MjvCamera, body: Body, overhead: bool = False) -> None:
    """Point a camera at the standing robot from its side, far enough off to see it jump."""
    view.azimuth, view.elevation = (90, -10) if body.skeleton.planar else (105, -15)
    view.distance = max(
        (2 * body.size + 2.3 * body.standing_height) * bool(body.feet), 2.8 * body.radius
    )
    view.lookat[2] = 0.8 * body.standing_height + 0.35 * body.size * bool(body.feet)
    if body.terrain:  # From higher up, so that a hill hides less and the ground ahead shows.
        view.azimuth, view.elevation, view.distance = 105, -25, 1.4 * view.distance
    if overhead or not body.feet:
        view.azimuth, view.elevation, view.distance = 90, -60, view.distance * (1 + 2 * overhead)


class Camera:
    """Follows a robot at a fixed height above the ground, so that jumps show as jumps."""

    def __init__(self, body: Body, overhead: bool = False) -> None:
        self.body = body
        self.options, self.view = mujoco.MjvOption(), mujoco.MjvCamera()
        self.options.sitegroup = 0
        aim(self.view, body, overhead)
        self.model = _for_software_rendering(body, self.view.distance)
        prefer_headless_graphics()
        with graphics_errors():
            # mujoco.GLContext was fixed when mujoco was imported, perhaps before the choice.
            backend = os.environ.get("MUJOCO_GL")
            module = import_module(f"mujoco.{backend}") if backend in ("egl", "osmesa") else mujoco
            self.graphics = module.GLContext(WIDTH, HEIGHT)
            self.graphics.make_current()
            self.context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_100)
        # Left to itself, a forgotten context would free whatever another camera has made current.
        self.close = weakref.finalize(self, _free, self.graphics, self.context)
        self.close.atexit = False
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)
        self.scene = mujoco.MjvScene(self.model, maxgeom=10_000)
        self.eye_level = self.view.lookat[2]
        self.ground: float | None = None

    def shoot(self, data: mujoco.MjData) -> np.ndarray:
        mujoco.mj_forward(self.body.model, data)
        self.graphics.make_current()
        place, pattern = data.subtree_com[self.body.skeleton.root, :2], 2 * self.body.size
        self.view.lookat[:2] = place
        data.light_xpos[:, :2] += place  # Shadows exist only near their light.
        if self.body.terrain:
            self._show_terrain(self.body.terrain, place, data)
        else:  # By whole tiles, so that it looks endless.
            data.geom_xpos[FLOOR, :2] = place // pattern * pattern
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, data, self.options, None, self.view, everything, self.scene
        )
        viewport, pixels = (
            mujoco.MjrRect(0, 0, WIDTH, HEIGHT),
            np.empty((HEIGHT, WIDTH, 3), np.uint8),
        )
        mujoco.mjr_render(viewport, self.scene, self.context)
        mujoco.mjr_readPixels(pixels, None, viewport, self.context)
        return pixels[::-1]

    def _show_terrain(self, terrain: HeightField, place: np.ndarray, data: mujoco.MjData) -> None:
        """Fill the model's height field with the part of the ground around a place."""
        model, field = self.model, self.model.geom_dataid[FLOOR]
        cells = np.array([model.hfield_ncol[field], model.hfield_nrow[field]]) - 1
        first = np.rint((place + terrain.radii) / terrain.spacing - cells / 2).astype(int)
        left, near = first = first.clip(0, terrain.cells - cells)
        part = terrain.heights[near : near + cells[1] + 1, left : left + cells[0] + 1]
        model.hfield_data[model.hfield_adr[field] :][: part.size] = part.ravel() / (
            terrain.top or 1
        )
        mujoco.mjr_uploadHField(model, self.context, field)
        data.geom_xpos[FLOOR, :2] = (first + cells / 2) * terrain.spacing - terrain.radii

        ground = float(terrain.at(place @ np.array([1, 1j])))
        if self.ground is None or abs(ground - self.ground) > self.body.size:  # A new episode.
            self.ground = ground
        self.ground += SETTLING * (ground - self.ground)
        self.view.lookat[2] = self.eye_level + self.ground
        data.light_xpos[:, 2] += self.ground


def _free(graphics: mujoco.GLContext, context: mujoco.MjrContext) -> None:
    graphics.make_current()
    context.free()
    graphics.free()


def _for_software_rendering(body: Body, distance: float) -> mujoco.MjModel:
    """An endless floor, fine shadows and fine meshes take ten times as long without a GPU."""
    model = copy.copy(body.model)
    model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
    model.vis.quality.shadowsize, model.vis.quality.offsamples = 512, 4
    model.vis.quality.numslices, model.vis.quality.numstacks = 14, 6
    pixel = distance * np.radians(model.vis.global_.fovy) / HEIGHT
    for mesh in range(model.nmesh):
        _coarsen(model, mesh, MESH_PIXELS * pixel)
    if body.terrain:
        cells, field = body.terrain.cells.clip(max=TERRAIN_CELLS), model.geom_dataid[FLOOR]
        model.hfield_ncol[field], model.hfield_nrow[field] = cells + 1
        model.geom_size[FLOOR, :2] = model.hfield_size[field, :2] = cells * body.terrain.spacing / 2
    else:
        model.geom_size[FLOOR] = FLOOR_TILES * body.size * np.array([1, 1, 0.5])
    return model


def _coarsen(model: mujoco.MjModel, mesh: int, cell: float) -> None:
    """Merge the vertices in each cell of a grid, and drop the faces that are left with no area."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_faceadr[mesh] + np.arange(model.mesh_facenum[mesh])
    _, first, cells = np.unique(vertices // cell, axis=0, return_index=True, return_inverse=True)
    model.mesh_face[faces] = corners = first[cells[model.mesh_face[faces]]]
    kept = faces[(corners != np.roll(corners, 1, axis=1)).all(1)]
    for by_face in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
        by_face[faces[: len(kept)]] = by_face[kept]
    model.mesh_facenum[mesh] = len(kept)
