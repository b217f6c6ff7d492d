"""Brings what earlier releases stored into today's format, as it is read.

A migration changes data only. It writes an old release's defaults into the run's settings, so
that the run behaves as it did and no old code is kept. Each file states its own version.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lope.base.errors import LopeError
from lope.base.paths import anchor
from lope.base.settings import validate
from lope.base.state import ADDED_LATER, State
from lope.config.schema import RunConfig
from lope.config.task_pieces import pieces_used
from lope.config.world import make_body
from lope.parts.recipe import settings_of
from lope.runs.storage import check_format
from lope.sim import Body, RobotSettings
from lope.sim.robot.actuators import command_limits, read_actuators


def migrate_config(values: dict[str, Any], file: Path) -> dict[str, Any]:
    if check_format(values.get("format"), file) == 1:
        try:
            values = _config_from_1(values)
            if values.get("robot"):
                values["robot"]["inferred"] = _servos_from_1(values["robot"], file.parent)
        except (KeyError, TypeError, AttributeError) as error:
            raise LopeError(f"{file} is not a whole config of format 1: {error!r}") from None
    return values


def migrate_policy(state: State, version: int) -> State:
    return _parts_from_1(state) if version == 1 else state


def migrate_checkpoint(state: State, version: int, config: RunConfig) -> State:
    """`config` is the run's own, already in today's format."""
    return _checkpoint_from_1(state, config) if version == 1 else state


def _config_from_1(values: dict[str, Any]) -> dict[str, Any]:
    backend = "cuda-graph" if values.get("device") == "cuda" else "traced"
    values = values | {"format": 2, "shortcuts": [], "symmetry": False, "backend": backend}
    if "optimiser" in values.get("learner", {}):  # A learner's own choice overruled the run's.
        values["optimiser"] = "adam"
    values = _recipe_from_1(values)
    # A disturbance that is off now has no event, where it used to be 0.
    randomise = {name: value for name, value in values.get("randomise", {}).items() if value}
    if "push_speed" not in randomise:
        randomise.pop("push_seconds", None)
    values["randomise"] = randomise
    if values.get("robot"):
        values["task"] = _task_from_1(values["task"])
        as_modelled = {"up": "z", "knee_bend": 0.0, "wheels": [], "keep_gains": True}
        values["robot"] = values["robot"] | as_modelled
    return values


def _recipe_from_1(recipe: dict[str, Any]) -> dict[str, Any]:
    recipe = dict(recipe)
    if (recipe.get("policy") or {}).get("name") == "svgd":
        recipe["policy"] = recipe["policy"] | {"centre": "zero-noise"}
    if recipe.get("source"):
        recipe["source"] = _recipe_from_1(recipe["source"])
    if recipe.get("components"):
        recipe["components"] = list(map(_recipe_from_1, recipe["components"]))
    return recipe


def _servos_from_1(robot: dict[str, Any], folder: Path) -> dict[str, dict[str, float]]:
    """The gains and limits that motors got when they were made servos."""
    all_given = all(
        isinstance(robot[key], float) for key in ("stiffness", "damping", "torque_limit")
    )
    if all_given or not robot["servos"]:
        return {}
    ungained = {"stiffness": None, "damping": None}  # Not all its actuators can take them yet.
    file = {"model": anchor(robot["model"], folder)}
    body = Body(validate(RobotSettings, settings_of(robot) | ungained | file, "robot"))
    most = 4 * body.weight / body.gravity * 9.81 * body.size / max(len(body.feet), 2)

    def given(key: str, name: str) -> float | None:
        return robot[key].get(name) if isinstance(robot[key], dict) else robot[key]

    servos, as_written = {}, body.skeleton.model
    for index, motor in enumerate(read_actuators(as_written)):
        if motor.kind != "servo" and motor.joint is not None:
            # Every kind counted as a motor, whose force is its gain times its command.
            gain = motor.gear * abs(as_written.actuator_gainprm[index, 0])
            commanded = float(gain * max(map(abs, command_limits(as_written, index))))
            torque = given("torque_limit", motor.name) or min(motor.torque_limit, commanded, most)
            stiffness = given("stiffness", motor.name) or min(most, 4 * torque)
            damping = 0.1 * stiffness * math.sqrt(body.size / 9.81)
            servos[motor.name] = {
                "torque_limit": torque,
                "stiffness": stiffness,
                "damping": damping,
            }
    return servos


def _task_from_1(task: dict[str, Any]) -> dict[str, Any]:
    """One class fixed what are now the task's pieces, and only drawn velocities were observed."""
    task = dict(task)
    ranges = task.pop("commands", None)
    command: dict[str, Any] = {"fixed": {}}
    observations: dict[str, Any] = {"command": None}
    if ranges:
        command["ranges"] = ranges | {"zero_share": 0.0, "pivot_share": 0.0}
        observations["command"] = {"parts": ["velocity"]}
        marching = [name for name in ("footfall", "clearance") if task["terms"].get(name)]
        task["terms"] = task["terms"] | {
            name: task["terms"][name] | {"rests": False} for name in marching
        }
    elif task["route"]:
        command["route"] = {}
    if task["route"] or task["walls"]:
        observations["place"] = {}
    starts = {"standing": {"noise": task.pop("start_noise")}}
    endings = {
        "tilt": {"degrees": task.pop("fall_tilt")},
        "low": {"share": task.pop("fall_height")},
        "body_contact": {},
    }
    return task | {
        "body_height": 1.0,
        "jump_height": 0.0,
        "command": command,
        "observations": observations,
        "starts": starts,
        "endings": endings,
        "events": {},
        "curricula": {},
        "checks": {},
    }


def _parts_from_1(state: Any) -> Any:
    """Lope's own building blocks are known by their keys, since a plugin may keep them anywhere."""
    match state:
        case {"tuned": float(value)} if len(state) == 1:
            return {"tuned": torch.tensor(value)}
        case {"count": count, "total": total, "total_of_squares": _, "scale": _, "shift": _}:
            counts = {name: np.full(len(total), count) for name in ("count", "departures")}
            return state | counts | {"origin": np.zeros(len(total))}
        case {"normaliser": _, "policy": _, "source": _} if "components" not in state:
            return _parts_from_1(state | {"components": []})
        case {"means": list(means), "squares": list(squares), "steps": steps}:
            moments = {"means": _as_vector(means), "squares": _as_vector(squares)}
            return {"bases": {}} | state | moments | {"steps": int(steps)}
        case {"step": _, "horizon": _} if len(state) == 2:
            return state | {"held_until": 0, "released_over": 0}
        case dict():
            return {key: _parts_from_1(value) for key, value in state.items()}
        case list() | tuple():
            return type(state)(map(_parts_from_1, state))
    return state


def _as_vector(tensors: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat([each.flatten() for each in tensors]) if tensors else torch.zeros(0)


def _checkpoint_from_1(state: State, config: RunConfig) -> State:
    state = _parts_from_1(state)
    state["fixed_settings"] = _config_from_1(state["fixed_settings"])
    state["window"] = state.pop("tally")
    state["motion_log"] = state.pop("journal", None)
    state["anchor"] = {"weights": []}
    state.setdefault("results", [])
    for role in {"learner", "sampler", "buffer"} & state.keys():
        state[role][ADDED_LATER] = None
    envs = state["envs"]
    if "simulations" in envs:
        envs["physics"] = envs.pop("simulations")
    if config.robot:
        state["fixed_settings"]["robot"]["inferred"] = config.robot["inferred"]
        _robots_from_1(state, config)
    return state


def _robots_from_1(state: State, config: RunConfig) -> None:
    """The command's other parts and the randomiser's draws now have a row in the memory."""
    envs, (body, task), used = state["envs"], make_body(config), set(pieces_used(config))
    memory, drawn, count = envs["memory"], envs.pop("randomiser"), config.envs
    phases = body.foot_phases * (not task.feet_together)
    memory.setdefault("force", np.zeros_like(memory["action"]))
    memory |= {
        "period": np.full(count, task.period * body.unit_time),
        "duty": np.full(count, task.duty),
        "foot_phases": np.tile(phases, (count, 1)),
        "body_height": np.full(count, body.standing_height),
        "jump_height": np.zeros(count),
        "elapsed": envs["elapsed"].copy(),
        "drive": memory["action"].copy(),
    }
    if used & {("event", "dynamics"), ("observation", "dynamics")}:
        memory |= {"dynamics_factors": drawn["factors"], "strength": drawn["factors"][:, 2].copy()}
    if ("event", "delay") in used:
        memory |= {"delay": drawn["delay"], "queued_actions": drawn["queue"]}
    if state["motion_log"] is None:
        width = 2 * body.model.nu + body.model.nq + body.model.nv + body.model.na
        rows, follows = np.zeros((0, count, width), np.float32), np.zeros((0, count), bool)
        state["motion_log"] = {"rows": rows, "follows": follows, "written": 0}
