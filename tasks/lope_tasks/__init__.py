"""The stock tasks, the pieces that they are made of, and the stock pipelines."""

from pathlib import Path
from typing import Any

import lope
from lope.sim import (
    Check,
    Command,
    Curriculum,
    Ending,
    Event,
    LocomotionSettings,
    Observation,
    Start,
    Task,
    Term,
)
from lope_tasks import checks, commands, episodes, events, gaits, observations, terms, terrain
from lope_tasks.detour import Detour
from lope_tasks.hidden_state import Pole, Recall, RecallSettings
from lope_tasks.multigoal import Multigoal, MultigoalSettings
from lope_tasks.point import Point, PointSettings


def _read_folder(name: str) -> dict[str, dict[str, Any]]:
    paths = sorted((Path(__file__).parent / name).glob("*.yaml"))
    return {path.stem: lope.read_yaml(path) for path in paths}


@lope.hookimpl
def lope_task() -> list[Task]:
    for_robots = [
        Task(name, values.pop("summary"), LocomotionSettings(**values))
        for name, values in _read_folder("locomotion").items()
    ]
    four_goals = "A point in the plane with four equally good goals. It takes no robot."
    routes = "A point that goes round an obstacle, by either of two routes. It takes no robot."
    lines = "A point in the plane that is to reach a given x, a given y or both. It takes no robot."
    cue = "Give the sign of a cue that was shown some steps ago. It needs memory, and no robot."
    angle = "Hold a pole up, seeing only its angle. It needs memory, and no robot."
    return [
        *for_robots,
        Task("multigoal", four_goals, MultigoalSettings(), Multigoal),
        Task("detour", routes, lope.Settings(), Detour),
        Task("point", lines, PointSettings(), Point),
        Task("recall", cue, RecallSettings(), Recall),
        Task("pole", angle, lope.Settings(), Pole),
    ]


@lope.hookimpl
def lope_command() -> list[type[Command]]:
    return [
        commands.Fixed,
        commands.Ranges,
        commands.Route,
        gaits.Gaits,
        gaits.Practice,
        gaits.Script,
    ]


@lope.hookimpl
def lope_term() -> list[type[Term]]:
    return terms.ALL


@lope.hookimpl
def lope_observation() -> list[type[Observation]]:
    return [*observations.ALL, terrain.Scan, terrain.FootScan]


@lope.hookimpl
def lope_start() -> list[type[Start]]:
    return [episodes.Standing, episodes.Fallen, episodes.AnyHeading]


@lope.hookimpl
def lope_ending() -> list[type[Ending]]:
    return [episodes.Tilt, episodes.Low, episodes.BodyContact, episodes.GoalReached]


@lope.hookimpl
def lope_event() -> list[type[Event]]:
    return [
        events.Dynamics,
        events.Payload,
        events.CentreOfMass,
        events.Gains,
        events.Delay,
        events.Push,
    ]


@lope.hookimpl
def lope_curriculum() -> list[type[Curriculum]]:
    return [commands.SpeedRange, commands.Approach, terrain.TerrainLevel]


@lope.hookimpl
def lope_check() -> list[type[Check]]:
    return checks.ALL


@lope.hookimpl
def lope_pipeline() -> list[lope.Pipeline]:
    return [lope.Pipeline(name=name, **plan) for name, plan in _read_folder("pipelines").items()]
