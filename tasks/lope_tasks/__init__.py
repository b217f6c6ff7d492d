"""The stock tasks, their reward terms, and the stock pipelines."""

from pathlib import Path
from typing import Any

import lope
from lope.sim import LocomotionSettings, Task, Term
from lope_tasks import terms
from lope_tasks.multigoal import Multigoal, MultigoalSettings
from lope_tasks.point import Point, PointSettings


def _read_folder(name: str) -> dict[str, dict[str, Any]]:
    paths = sorted((Path(__file__).parent / name).glob("*.yaml"))
    return {path.stem: lope.read_yaml(path) for path in paths}


@lope.hookimpl
def lope_task() -> list[Task]:
    gaits = [
        Task(name, values.pop("summary"), LocomotionSettings(**values))
        for name, values in _read_folder("locomotion").items()
    ]
    four_goals = "A point in the plane with four equally good goals. It takes no robot."
    lines = "A point in the plane that is to reach a given x, a given y or both. It takes no robot."
    return [
        *gaits,
        Task("multigoal", four_goals, MultigoalSettings(), Multigoal),
        Task("point", lines, PointSettings(), Point),
    ]


@lope.hookimpl
def lope_term() -> list[type[Term]]:
    return terms.ALL


@lope.hookimpl
def lope_pipeline() -> list[lope.Pipeline]:
    return [lope.Pipeline(name=name, **plan) for name, plan in _read_folder("pipelines").items()]
