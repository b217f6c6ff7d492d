"""`lope check ROBOT`: what was inferred, whether it stands, and a picture."""

import copy
import logging
import shlex
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from lope.base.errors import LopeError, unknown
from lope.base.outputs import check_output, mark, writing_output
from lope.base.settings import merge
from lope.config.descriptions import robot_settings, set_by_user, title_of
from lope.parts.registry import Registry
from lope.runs.folder import output_folder
from lope.sim import Body, RobotSettings
from lope.sim.camera import Camera
from lope.sim.robot.inspection import describe, hold_pose
from lope.sim.robot.mirror import Lopsided
from lope.sim.robot.shortcuts import cheap_copy, harmless_shortcuts

log = logging.getLogger("lope")


def check_robot(
    registry: Registry, name: str, settings: Mapping[str, Any], picture: Path | None
) -> None:
    if picture:
        check_output(picture, "picture")
    changes = merge({"robot.name": name}, settings)
    for key in changes.keys() - {"robot"}:
        raise unknown("setting", key, [f"robot.{field}" for field in RobotSettings.model_fields])
    given = robot_settings(registry, changes["robot"])
    body = Body(given)
    lines = list(describe(body, given))
    shortcuts = harmless_shortcuts(body, barred=set_by_user(registry, changes["robot"]))
    if body.feet:
        problem = hold_pose(body) or hold_pose(cheap_copy(body, shortcuts))
        lines.append(("stands", f"no: {problem}" if problem else "yes, by holding its pose"))
    try:
        body.confirm_mirror()
        lines.append(("mirror", "yes, confirmed by simulation"))
    except Lopsided as reason:
        lines.append(("mirror", f"no: {reason}"))
    lines.append(
        (
            "training",
            "differs from the faithful model by:" if shortcuts else "uses the faithful model",
        )
    )
    lines += [(f"  {shortcut}", change) for shortcut, change in shortcuts.items()]
    notes = PngInfo()
    notes.add_text("Comment", mark("picture"))
    try:
        with (
            closing(Camera(body)) as camera,
            output_folder(picture and picture.parent, f"{title_of(name)} check") as folder,
            writing_output(picture := picture or folder / "robot.png", "picture") as aside,
        ):
            Image.fromarray(camera.shoot(copy.copy(body.standing))).save(
                aside, "png", pnginfo=notes
            )
        lines.append(("picture", str(picture)))
    except LopeError as error:
        log.warning("there is no picture: %s", error)
    width = max(len(label) for label, _ in lines)
    for label, text in lines:
        print(f"{label:{width}}  {text}")
    task = "walk" if body.feet and not body.settings.wheels else "forward"
    print(f"Next: lope train {shlex.quote(name)} {task}")
