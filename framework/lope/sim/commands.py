"""The velocity that a task asks for: fixed, drawn at intervals, or along a route."""

import numpy as np

from lope.sim.body import Body
from lope.sim.measurements import Measurements
from lope.sim.observations import Group
from lope.sim.task import LocomotionSettings


def task_groups(task: LocomotionSettings, body: Body) -> dict[str, Group]:
    """What the task adds to the robot's observations."""
    groups = {}
    if task.commands:
        axes = ["forward"] if body.skeleton.planar else ["forward", "sideways", "turn"]
        groups["command"] = Group(axes, lambda now: now.command[:, : len(axes)])
    if task.route or task.walls:
        groups["place"] = Group(["x", "y"], lambda now: now.position[:, :2])
    return groups


def steer(
    task: LocomotionSettings,
    now: Measurements,
    elapsed: np.ndarray,
    mask: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Set `now.command` where `mask` is set, for episodes that are `elapsed` steps old."""
    body = now.body
    if task.commands:
        due = mask & (elapsed % max(1, round(task.commands.seconds / body.step_seconds)) == 0)
        if due.any():
            low, high = np.transpose(
                [task.commands.forward, task.commands.sideways, task.commands.turn]
            )
            units = np.array([body.unit_speed, body.unit_speed, 1 / body.unit_time])
            units[1:] *= not body.skeleton.planar
            now.command[due] = units * (low + (high - low) * rng.random((due.sum(), 3)))
    elif task.route:
        ahead = _way_ahead(np.array([(0, 0), *task.route]), now.position[:, :2] / body.size)
        now.command[:, :2] = task.speed * body.unit_speed * ahead
    else:
        now.command[:, 0] = task.speed * body.unit_speed


def _way_ahead(route: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Toward the end of the nearest leg of the route; shorter than 1 only beside the goal."""
    starts, legs = route[:-1], np.diff(route, axis=0)
    offsets = places[:, None] - starts
    along = ((offsets * legs).sum(-1) / np.maximum(np.square(legs).sum(-1), 1e-9)).clip(0, 1)
    distances = np.linalg.norm(offsets - along[..., None] * legs, axis=-1)
    # Near a corner the later leg wins, so that the robot turns rather than stops.
    nearest = (distances - np.arange(len(legs))).argmin(1)
    ahead = route[nearest + 1] - places
    return ahead / np.maximum(1, np.linalg.norm(ahead, axis=1, keepdims=True))
