"""`lope check ROBOT`: what was inferred about a robot, and whether it can stand."""

import copy
import math
from collections.abc import Iterator

import mujoco
import numpy as np

from lope.sim.robot.actuation import is_servo
from lope.sim.robot.body import Body

HOLD_SECONDS = 2.0
# A held motor gives its full force at this error, in radians.
HOLD_TOLERANCE = 0.05


def describe(body: Body) -> Iterator[tuple[str, str]]:
    model, settings = body.model, body.settings
    yield "model", settings.model
    yield "kind", ", ".join(sorted(body.tags))
    yield "mass", f"{body.weight / body.gravity:.3g} kg"
    yield "size", f"L = {body.size:.3g} m, sqrt(gL) = {body.unit_speed:.3g} m/s"
    yield "torso", str(settings.torso)
    yield "feet", ", ".join(body.feet) or "none"
    yield (
        "pose",
        f"the keyframe {settings.keyframe!r}"
        if settings.keyframe
        else "the model's own, within its limits",
    )
    yield "heading", f"turned by {settings.heading:g} degrees"
    yield "control", f"{settings.control_hz:g} Hz, with {body.substeps} physics steps each"
    yield "actuators", "and their commands for the actions -1, 0 and 1:"
    for index, name in enumerate(body.action_names):
        commands = ", ".join(f"{command:.3g}" for command in body.commands[:, index])
        yield f"  {name}", f"{'servo' if is_servo(model, index) else 'motor'}: {commands}"


def hold_pose(body: Body) -> str | None:
    """Let the actuators hold the standing pose, with no balancing. Returns what went wrong."""
    model, data = copy.copy(body.model), copy.copy(body.standing)
    motors = np.array([not is_servo(model, index) for index in range(model.nu)])
    lengths = data.actuator_length.copy()
    per_radian = np.linalg.norm(model.actuator_gear, axis=1) * np.sign(model.actuator_gainprm[:, 0])
    # Damping in the joints stands in for the velocity gain, and is stable at any size.
    model.dof_damping[model.jnt_dofadr[body.skeleton.simple_joints]] += (
        0.3 * body.weight * body.size * body.unit_time
    )
    while data.time < HOLD_SECONDS:
        error = (lengths - data.actuator_length) / (
            HOLD_TOLERANCE * np.where(motors, per_radian, 1)
        )
        data.ctrl = body.controls(motors * error.clip(-1, 1))
        mujoco.mj_step(model, data)
        if data.warning.number.any():
            return "the simulation diverges; lower its time_step"
        torso = body.skeleton.torso
        if data.xmat[torso, 6:] @ body.standing.xmat[torso, 6:] < math.cos(math.radians(25)):
            return f"it tips over after {data.time:.1f} s unless it balances, which it can learn"
        if data.subtree_com[body.skeleton.root, 2] < 0.7 * body.standing_height:
            return f"it sinks after {data.time:.1f} s; raise its torque_limit or stiffness"
    return None
