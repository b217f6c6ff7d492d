"""`lope check ROBOT`: each value with where it came from, and whether the robot can stand."""

import copy
import math
from collections.abc import Iterator

import mujoco
import numpy as np

from lope.sim.robot.body import Body
from lope.sim.robot.drive import Drive
from lope.sim.robot.settings import DriveValue, RobotSettings
from lope.sim.robot.skeleton import SLIDE

HOLD_SECONDS = 10.0
LABELS: dict[DriveValue, tuple[str, str]] = {
    "stiffness": ("stiffness", "N m/rad"),
    "damping": ("damping", "N m s/rad"),
    "joint_damping": ("joint damping", "N m s/rad"),
    "torque_limit": ("torque limit", "N m"),
    "speed_limit": ("speed limit", "rad/s"),
    "servo_reach": ("reach", "degrees"),
}


def describe(body: Body, given: RobotSettings) -> Iterator[tuple[str, str]]:
    """`given` is what the description and the user set, before anything was inferred."""
    settings = body.settings

    def source(key: str) -> str:
        return "(inferred)" if getattr(given, key) is None else "(set)"

    yield "model", settings.model
    yield "kind", ", ".join(sorted(body.tags))
    yield "mass", f"{body.weight / body.gravity:.3g} kg"
    yield "size", f"L = {body.size:.3g} m, sqrt(gL) = {body.unit_speed:.3g} m/s"
    yield "torso", f"{settings.torso} {source('torso')}"
    yield "feet", f"{', '.join(body.feet) or 'none'} {source('feet')}"
    if settings.wheels:
        yield "wheels", f"{', '.join(settings.wheels)} {source('wheels')}"
    pose = f"the keyframe {settings.keyframe!r}" if settings.keyframe else "the model's own"
    changes = [f"{pose} {source('keyframe')}"]
    changes += [f"{name} at {value:g} (set)" for name, value in settings.pose.items()]
    if settings.knee_bend:
        changes.append(f"knees bent by {settings.knee_bend:g} degrees {source('knee_bend')}")
    yield "pose", ", ".join(changes)
    yield "up", f"{settings.up} in the model {source('up')}"
    yield "heading", f"turned by {settings.heading:g} degrees {source('heading')}"
    steps = f"with {body.substeps} physics steps each"
    yield "control", f"{settings.control_hz:g} Hz {source('control_hz')}, {steps}"
    yield "actuators", "and their commands for the actions -1, 0 and 1:"
    for drive, commands in zip(body.drives, body.commands.T.round(6) + 0, strict=True):
        listed = ", ".join(f"{command:.3g}" for command in commands)
        yield f"  {drive.actuator.name}", f"{drive.actuator.kind}: {listed}; role: {drive.role}"
        if drive.values:
            yield "", _values(body, drive)


def _values(body: Body, drive: Drive) -> str:
    joint = drive.actuator.joint
    slides = joint is None or body.model.jnt_type[joint] == SLIDE
    return ", ".join(
        f"{label} {drive.values[key]:.4g} "
        f"{unit.replace('N m', 'N').replace('rad', 'm') if slides else unit} ({drive.sources[key]})"
        for key, (label, unit) in LABELS.items()
        if key in drive.values and not (slides and key == "servo_reach")
    )


def hold_pose(body: Body) -> str | None:
    """Simulate the action 0, with no balancing. Returns what went wrong."""
    model, data, torso = body.model, copy.copy(body.standing), body.skeleton.torso
    limits = np.array([each.actuator.torque_limit for each in body.drives])
    gears = np.linalg.norm(model.actuator_gear, axis=1)
    data.ctrl, steps_at_limit = body.commands[1], np.zeros(model.nu)
    for step in range(1, round(HOLD_SECONDS / body.step_seconds) + 1):
        mujoco.mj_step(model, data, body.substeps)
        if data.warning.number.any():
            return "the simulation diverges; lower its time_step"
        steps_at_limit += np.abs(data.actuator_force) * gears > 0.99 * limits
        upright = data.xmat[torso, 6:] @ body.standing.xmat[torso, 6:] > math.cos(math.radians(25))
        tall = data.subtree_com[body.skeleton.root, 2] > 0.7 * body.standing_height
        if not (upright and tall):
            fall = f"it {'sinks' if upright else 'tips over'} after {data.time:.1f} s"
            return fall + _cause(body, steps_at_limit / step)
    return None


def _cause(body: Body, share_at_limit: np.ndarray) -> str:
    weakest = body.drives[share_at_limit.argmax()].actuator
    if share_at_limit.max() > 0.5:
        return f", with {weakest.name} at its torque limit of {weakest.torque_limit:.3g} N m"
    if not any(each.actuator.stiffness for each in body.drives):
        return ", since the action 0 holds no pose; it must learn to"
    return " unless it balances, which it can learn"
