"""Pictures of a robot."""

from contextlib import closing
from pathlib import Path

import mujoco
import numpy as np
import pytest

from lope.config.world import make_body, resolve_world
from lope.sim.camera import Camera

pytestmark = pytest.mark.usefixtures("graphics")

MESHES = """<asset>
  <mesh name="ball" builtin="sphere" params="4" scale="0.02 0.02 0.02"/>
  <mesh name="speck" builtin="sphere" params="0" scale="2e-4 2e-4 2e-4"/>
</asset>"""
ORNAMENTS = """
  <geom type="mesh" mesh="ball" pos="0 0 0.12" rgba="1 0 0 1" contype="0" conaffinity="0"/>
  <geom type="mesh" mesh="speck" contype="0" conaffinity="0"/>"""


@pytest.fixture
def body(registry, root):
    model = (root / "tests/files/robots/plain.xml").read_text()
    model = model.replace("<worldbody>", MESHES + "<worldbody>")
    Path("dog.xml").write_text(model.replace("<freejoint/>", "<freejoint/>" + ORNAMENTS))
    return make_body(resolve_world(registry, {"robot": "dog.xml", "task": "walk"}))[0]


def portrait(camera):
    data = mujoco.MjData(camera.body.model)
    data.qpos = camera.body.standing.qpos
    return camera.shoot(data).astype(int)


def test_a_fine_mesh_is_drawn_with_fewer_faces_and_looks_the_same(body, monkeypatch):
    faces, reds = [], []
    for pixels in (1e-3, 1.5):
        monkeypatch.setattr("lope.sim.camera.MESH_PIXELS", pixels)
        with closing(Camera(body)) as camera:
            red, green, _ = portrait(camera).T
            reds.append(np.count_nonzero(red > green + 80))
            faces.append(camera.model.mesh_facenum.sum())
    assert faces[1] < faces[0] / 5 and faces[0] == body.model.mesh_facenum.sum()
    assert reds[0] > 50 and reds[1] == pytest.approx(reds[0], rel=0.15)


def test_a_camera_that_was_never_closed_does_not_spoil_the_next(body):
    camera = Camera(body)
    first = portrait(camera)
    camera = Camera(body)
    with closing(camera):
        np.testing.assert_array_equal(portrait(camera), first)
