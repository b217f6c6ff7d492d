"""Telling a file from a name, and reading paths in a file as relative to that file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lope.base.settings import merge

MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro", ".mjz")


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def is_model(name: str, folder: Path = Path()) -> bool:
    """Any file may hold a model, but a bare word is a name even if a file has it too."""
    if name.lower().endswith(MODEL_SUFFIXES):
        return True
    is_path = bool({".", "/", os.sep} & set(name))
    return is_path and not is_yaml(name) and os.path.isfile(folder / os.path.expanduser(name))


def anchor(name: Any, folder: Path) -> Any:
    """A file's path as seen from `folder`. A name, or a packaged model, stays as it is."""
    if (
        isinstance(name, str)
        and (is_yaml(name) or is_model(name, folder))
        and not name.startswith("gymnasium:")
    ):
        return str(folder / os.path.expanduser(name))
    return name


def anchor_section(role: str, section: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A robot's or a task's settings, with each of their paths anchored."""
    values = {key: anchor(value, folder) for key, value in merge(section, within=(role,)).items()}
    gaits = values.get("gaits")
    for gait in gaits.values() if isinstance(gaits, dict) else ():
        if isinstance(gait, dict) and "extends" in gait:
            gait["extends"] = anchor(gait["extends"], folder)
    terrain = values.get("terrain")
    if isinstance(terrain, dict) and isinstance(terrain.get("file"), str):
        terrain["file"] = str(folder / os.path.expanduser(terrain["file"]))
    return values


def anchor_paths(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A run's settings, read from a file in `folder`, with each of their paths anchored."""
    values = merge(settings)
    for role in {"robot", "task"} & values.keys():
        if isinstance(section := values[role], dict):
            values[role] = anchor_section(role, section, folder)
        else:
            values[role] = anchor(section, folder)
    for key in filter(values.get, ("init", "compose_with")):
        values[key] = str(folder / os.path.expanduser(str(values[key])))
    return values
