"""Which way a standing robot faces."""

import re

import mujoco
import numpy as np

from lope.sim.robot.feet import lowest_points, underside, world_point
from lope.sim.robot.skeleton import HINGE, Skeleton

UP = np.array([0.0, 0, 1])
LEFT_WORDS = {"left", "l", "fl", "lf", "hl", "lh", "bl", "lb", "rl"}
RIGHT_WORDS = {"right", "r", "fr", "rf", "hr", "rh", "br", "rb", "rr"}
# A bird's knee bends backward, so either of the other signs, when it is clear, outweighs a knee.
KNEE_WEIGHT, TOES_WEIGHT, NAMES_WEIGHT = 1.0, 1.5, 1.5
CLEAR_KNEE = 0.4  # radians of bend in the middle of its range
CLEAR_TOES = 0.6  # (toe - heel) / (toe + heel), by their reach from the ankle


def find_heading(
    skeleton: Skeleton, data: mujoco.MjData, feet: list[int], soles: list[np.ndarray]
) -> float:
    """The degrees to turn by. A biped faces across its hips, and others along their length."""
    if not feet and not skeleton.planar:
        return 0.0
    hips = data.xanchor[[skeleton.hip(foot, feet) for foot in feet]]
    if skeleton.planar:
        along_y = np.abs(skeleton.slide_axes(data)[0]).max() < 0.5
    else:
        spread_x, spread_y, _ = np.ptp(hips, axis=0)
        along_y = spread_y > 1.2 * spread_x if len(feet) > 2 else spread_x > spread_y
    forward = np.eye(3)[int(along_y)]

    evidence = 0.0
    if len(feet) in (1, 2) and _side_by_side(skeleton, data, hips, forward):
        shapes = [
            _shape_evidence(skeleton, data, feet, foot, sole, forward)
            for foot, sole in zip(feet, soles, strict=True)
        ]
        evidence = np.mean(shapes) + _name_evidence(skeleton, feet, hips, forward)
    elif along_y and feet:
        evidence = _name_evidence(skeleton, feet, hips, forward)
    # By convention a robot faces along +x, so it takes some evidence to turn it about.
    backward = evidence < -0.05
    return [[0.0, 180.0], [-90.0, 90.0]][int(along_y)][int(backward)]


def _side_by_side(
    skeleton: Skeleton, data: mujoco.MjData, hips: np.ndarray, forward: np.ndarray
) -> bool:
    height = hips[:, 2].mean() - lowest_points(skeleton.model, data).min()
    return bool(np.ptp(hips @ forward) < 0.2 * height)


def _shape_evidence(
    skeleton: Skeleton,
    data: mujoco.MjData,
    feet: list[int],
    foot: int,
    sole: np.ndarray,
    forward: np.ndarray,
) -> float:
    """Positive if the toes and the knee point forward. The knee counts only above a flat foot:
    above a point or a wheel it is as often built one way as the other."""
    model, leg = skeleton.model, skeleton.leg(foot, feet)
    hip, ankle = data.xanchor[leg[[0, -1]]]
    ground = world_point(data, foot, sole)[2]
    if ankle[2] - ground > 0.25 * (hip[2] - ground):
        return 0.0
    heel = ankle @ forward - underside(skeleton, lowest_points(model, data, forward), foot)
    toe = -ankle @ forward - underside(skeleton, lowest_points(model, data, -forward), foot)
    toes = np.clip((toe - heel) / (toe + heel) / CLEAR_TOES, -1, 1)
    knee = np.clip(_knee_bend(skeleton, data, leg, forward) / CLEAR_KNEE, -1, 1)
    is_flat = toe + heel > 2.2 * (ankle[2] - ground)
    return float(TOES_WEIGHT * toes + KNEE_WEIGHT * knee * is_flat)


def _knee_bend(
    skeleton: Skeleton, data: mujoco.MjData, leg: np.ndarray, forward: np.ndarray
) -> float:
    """The radians by which the shin swings back from the thigh, in the middle of its range."""
    model, left, bend = skeleton.model, np.cross(UP, forward), 0.0
    hip, ankle = data.xanchor[leg[[0, -1]]]
    for joint in leg[model.jnt_type[leg] == HINGE]:
        thigh, shin = data.xanchor[joint] - hip, ankle - data.xanchor[joint]
        sideways = data.xaxis[joint] @ left
        if abs(sideways) > 0.7 and max(thigh[2], shin[2]) < 0.25 * (ankle[2] - hip[2]):
            bend += np.arctan2(np.cross(thigh, shin) @ left, thigh @ shin)
            if model.jnt_limited[joint]:
                to_middle = model.jnt_range[joint].mean() - data.qpos[model.jnt_qposadr[joint]]
                bend += np.sign(sideways) * to_middle
    return bend


def _name_evidence(
    skeleton: Skeleton, feet: list[int], hips: np.ndarray, forward: np.ndarray
) -> float:
    """Positive if the legs that the model calls left are on the left."""
    leftness = np.zeros(len(feet))
    for index, foot in enumerate(feet):
        names = " ".join(skeleton.model.body(body).name for body in skeleton.limb(foot, feet))
        words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names)}
        leftness[index] = len(words & LEFT_WORDS) - len(words & RIGHT_WORDS)
    to_the_left = (hips - hips.mean(0)) @ np.cross(UP, forward)
    return NAMES_WEIGHT * float(np.sign(round(leftness @ to_the_left, 6)))
