"""The physical tests of benchmarks/hardware.py. They read no reward."""

import math
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import mujoco
import mujoco_menagerie
import numpy as np
from records import Row

import lope
from lope.config.schema import World
from lope.config.world import make_body, make_environments
from lope.parts.registry import Registry
from lope.runs.environment import changed_world
from lope.sim.task.episode import AT_THE_LIMIT

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from drive_onnx import VELOCITIES, Controller, Simulation

Act = Callable[[np.ndarray], np.ndarray]

TEST_SEED = 77
PEER_RANGES = np.array([1.5, 0.8, 1.2])  # m/s, m/s and rad/s
COMMANDS, HELD_SECONDS, SETTLING_SECONDS = 48, 5, 0.5
NEVER_STANDING = {"zero_share": 0, "pivot_share": 0}
CROSSING_SPEED, CROSSING_SECONDS, CROSSING_METRES = 0.6, 10, 4.5
STEP_METRES, SLOPE_DEGREES = 0.1, 20


def play(
    world: World, settings: Mapping[str, Any], act: Act, count: int, seed: int = TEST_SEED
) -> dict[str, np.ndarray]:
    """Readings by step and episode, on the faithful model. `standing` ends with a fall."""
    registry, standing, steps = Registry(), np.ones(count, bool), []
    world = changed_world(registry, world, {}, settings)
    with closing(make_environments(registry, world, count, seed)) as envs:
        envs.reset()
        for _ in range(envs.episode_steps):
            standing = standing & ~envs.step(act(envs.observation), standing).terminated
            steps.append(envs.readings() | {"standing": standing})
    return {name: np.stack([step[name] for step in steps]) for name in steps[0]}


def peer_errors(world: World, act: Act) -> Row:
    """Each command is held from standing. A fallen robot misses the whole of its command."""
    body, _ = make_body(world)
    units = np.array([body.unit_speed, body.unit_speed, 1 / body.unit_time])
    ranges = {name: [-end, end] for name, end in zip(VELOCITIES, PEER_RANGES / units, strict=True)}
    commands = ranges | NEVER_STANDING | {"seconds": 2 * HELD_SECONDS}
    trace = play(world, {"task": {"commands": commands, "seconds": HELD_SECONDS}}, act, COMMANDS)
    trace = {
        key: rows[round(SETTLING_SECONDS / body.step_seconds) :] for key, rows in trace.items()
    }
    command, standing = trace["command"], trace["standing"]
    speed = np.where(standing, trace["velocity_error"], np.linalg.norm(command[..., :2], axis=-1))
    turn = np.abs(trace["spin"][..., 2] * standing - command[..., 2])
    return {"speed_error": float(speed.mean()), "turn_error": float(turn.mean())}


def cross(world: World, act: Act, seed: int, count: int, **terrain: Any) -> tuple[np.ndarray, ...]:
    """Which episodes end standing and far enough from their start, and how high each began."""
    speed = CROSSING_SPEED / make_body(world)[0].unit_speed
    ahead = {"forward": [speed, speed], "sideways": [0, 0], "turn": [0, 0]} | NEVER_STANDING
    settings = {
        "task": {"commands": ahead, "seconds": CROSSING_SECONDS},
        "task.terrain": terrain | {"seed": seed},
        "randomise.push_speed": 0,
    }
    trace = play(world, settings, act, count, seed)
    first, last = trace["position"][[0, -1]]
    is_far = np.linalg.norm((last - first)[:, :2], axis=1) >= CROSSING_METRES
    return trace["standing"][-1] & is_far, first[:, 2]


def stairs(world: World, act: Act, seed: int, count: int, **terrain: Any) -> dict[str, int]:
    """An episode starts at the foot or the head of a flight, and goes on to meet another."""
    height = STEP_METRES / make_body(world)[0].size
    up: list[bool] = []
    down: list[bool] = []
    while min(len(up), len(down)) < count:  # A small ground may have few flights of one way.
        crossed, start = cross(world, act, seed, 4 * count, kind="stairs", height=height, **terrain)
        if start.min() == start.max():
            raise ValueError("every start is at one height, so none is at the head of a flight")
        goes_up = start < (start.min() + start.max()) / 2
        up.extend(crossed[goes_up])
        down.extend(crossed[~goes_up])
        seed += 1000
    return {"stairs up": int(sum(up[:count])), "stairs down": int(sum(down[:count]))}


def crossings(world: World, act: Act, seed: int, count: int, enough: int = 0) -> dict[str, int]:
    """For each kind of ground, how many of `count` cross it. The seed also makes the ground.
    It gives up after the first kind with fewer than `enough`."""
    body, task = make_body(world)
    heights = {
        "blocks": STEP_METRES / body.size,
        "slope": task.terrain.tread * math.tan(math.radians(SLOPE_DEGREES)),
    }
    counts = stairs(world, act, seed, count)
    for kind, height in heights.items():
        if min(counts.values()) < enough:
            break
        crossed, _ = cross(world, act, seed, count, kind=kind, height=height)
        counts[kind] = int(crossed.sum())
    return counts


def menagerie_go1(about: dict[str, Any]) -> mujoco.MjModel:
    """Menagerie's own scene with the exported gains, a step of 2 ms and 15% more mass."""
    model = mujoco.MjModel.from_xml_path(str(mujoco_menagerie.get("unitree_go1").xml("scene")))
    for drive in about["actuators"]:
        servo = model.actuator(drive["name"])
        servo.gainprm[0] = drive["stiffness"]
        servo.biasprm[1:3] = -drive["stiffness"], -drive["damping"]
        model.joint(drive["joint"]).damping = drive["joint_damping"]
    model.opt.timestep = 0.002
    model.body_mass *= 1.15
    model.body_inertia *= 1.15
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


class Metered(Simulation):
    """Notes which motors are at their limit, at every step of the physics."""

    def __init__(self, model: mujoco.MjModel, about: dict[str, Any]) -> None:
        super().__init__(model, about)
        self.limits = np.array([each["torque_limit"] for each in about["actuators"]])
        self.saturated: list[np.ndarray] = []

    def drive(self, commands: list[float]) -> None:
        self.data.ctrl = commands
        for _ in range(round(self.about["control_period"] / self.model.opt.timestep)):
            mujoco.mj_step(self.model, self.data)
            self.saturated.append(np.abs(self.data.actuator_force) >= AT_THE_LIMIT * self.limits)
        self.sense()


def driven_errors(run: lope.Run) -> Row:
    """The peer's test of the exported policy, run by the example driver with a step of delay."""
    errors, saturated, falls = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        lope.export(run, file := Path(folder) / "go1.onnx")
        model = menagerie_go1(Controller(file).about)
        for command in np.random.default_rng(TEST_SEED).uniform(-1, 1, (COMMANDS, 3)) * PEER_RANGES:
            controller = Controller(file)
            controller.command.update(zip(VELOCITIES, command, strict=True))
            robot, period = Metered(model, controller.about), controller.about["control_period"]
            late, fell = controller.about["action_to_command"]["at_zero"], False
            for step in range(round(HELD_SECONDS / period)):
                targets, late = late, controller.act(controller.observe(robot))
                robot.drive(targets)
                fell |= robot.attitude[2, 2] < np.cos(np.radians(50)) or robot.place[2] < 0.12
                if step * period >= SETTLING_SECONDS:
                    errors.append(math.dist(robot.motion()[:2], command[:2]))
            falls += bool(fell)
            saturated += robot.saturated
    return {
        "driven speed_error": float(np.mean(errors)),
        "driven falls": falls,
        "driven limit share of the busiest motor": float(np.mean(saturated, 0).max()),
    }
