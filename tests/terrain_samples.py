"""Robots, maps and moves that the tests of terrain share."""

from pathlib import Path

import mujoco
import numpy as np

FILES = Path(__file__).parent / "files"
DOG, PUP, BIPED = (
    str(FILES / name) for name in ("robots/plain.xml", "pup.urdf", "robots/long-heels.urdf")
)
SMALL = {"size": [40, 40]}
RAMP = np.tile(np.linspace(0, 1, 21), (11, 1))


def mapped(heights, size=20, **settings):
    """A map with its heights in L."""
    np.save("map.npy", heights)
    return {
        "file": "map.npy",
        "size": [size, size],
        "height": float(np.ptp(heights)) or 1,
    } | settings


def plateau(height, points=41):
    """Level ground at this height, but for one corner."""
    heights = np.full((points, points), float(height))
    heights[0, 0] = 0
    return mapped(heights)


def step(envs, action=0.0):
    return envs.step(np.full((envs.count, envs.body.model.nu), action), np.ones(envs.count, bool))


def put(envs, qpos):
    envs.physics.field("qpos")[:] = qpos
    envs.physics.forward(None)
    return envs._measure()


def scan(envs, name="scan"):
    """By each point's place."""
    (group,) = (each for each in envs.pieces.observations if each.name == name)
    return dict(zip(group.columns(envs.body), group(envs.now, envs.task)[0], strict=True))


def sounded(model, places):
    """The ground's heights, by MuJoCo's own rays."""
    data, down = mujoco.MjData(model), np.array([0, 0, -1.0])
    mujoco.mj_kinematics(model, data)
    starts = (np.array([each.real, each.imag, 99]) for each in places)
    return 99 - np.array([mujoco.mj_rayHfield(model, data, 0, each, down) for each in starts])
