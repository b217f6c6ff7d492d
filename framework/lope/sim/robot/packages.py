"""Finding the ROS packages and the files that a model names, with no ROS installed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# How far above the model's folder to look: src/dog/urdf/robots/dog.urdf is three below src.
LEVELS_ABOVE = 3


def find_package(name: str, folder: Path) -> Path | None:
    """The nearest folder that has this name, or a package.xml that gives it."""
    near = _folder_and_above(folder)
    for place in near:
        if place.name == name or _declared_name(place) == name:
            return place
    beside = (place / name for place in (*near, *_installed_packages()))
    return next((place for place in beside if os.path.isdir(place)), None)


def find_file(address: str, folder: Path) -> Path | None:
    """`package://dog/meshes/leg.stl` is in that package. Models get moved and renamed, so it may
    also be some tail of that path, from the model's folder or one above."""
    parts = PurePosixPath(address.split("://")[-1].replace("\\", "/")).parts
    tails = [Path(*parts[start:]) for start in range(len(parts))]
    places = [base / tail for tail in tails for base in _folder_and_above(folder)]
    if "://" in address and parts and (package := find_package(parts[0], folder)):
        places.insert(0, package.joinpath(*parts[1:]))
    return next((found for place in places if (found := _in_any_case(place))), None)


def _folder_and_above(folder: Path) -> list[Path]:
    return [folder, *folder.parents[:LEVELS_ABOVE]]


def _in_any_case(file: Path) -> Path | None:
    """A model made on Windows may say leg.STL for leg.stl."""
    if os.path.isfile(file):
        return file
    alike = (each for each in file.parent.glob("*") if each.name.lower() == file.name.lower())
    return next(filter(os.path.isfile, alike), None)


def _declared_name(package: Path) -> str | None:
    manifest = package / "package.xml"
    text = manifest.read_text(errors="replace") if os.path.isfile(manifest) else ""
    name = re.search(r"<name>\s*(\S+)\s*</name>", text)
    return name[1] if name else None


def _installed_packages() -> Iterator[Path]:
    for variable, below in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(prefix, below)
