"""Importing this registers Lope's tasks: `gymnasium.make("lope.gym:lope/walker-run-v0")`."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from lope.parts.registry import Registry
from lope.runs.environment import make_env


def make(
    robot: str,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
) -> gymnasium.Env[Any, Any]:
    """It takes no plugins: a stored run supplies these arguments, and must not name code."""
    return make_env(robot, task, settings=settings, render_mode=render_mode)


def _register() -> None:
    offers = Registry().offers
    for task, offer in offers["task"].items():
        if offer.item.environment:
            targets = {task: {"robot": task}}
        else:
            targets = {f"{name}-{task}": {"robot": name, "task": task} for name in offers["robot"]}
        for name, arguments in targets.items():
            gymnasium.register(f"lope/{name}-v0", f"{__name__}:make", kwargs=arguments)


_register()
