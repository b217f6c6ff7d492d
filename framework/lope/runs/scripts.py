"""Scripts: files that list the gaits of one episode."""

import os
from pathlib import Path
from typing import Any

from lope.base.errors import LopeError
from lope.base.paths import anchor
from lope.base.settings import validate
from lope.base.yaml_files import read_yaml_list
from lope.sim.task.gaits import Gait

EXAMPLE = "`- {task: walk, seconds: 3}`"


def script_task(file: str | os.PathLike[str]) -> dict[str, Any]:
    """The task that asks for the script's gaits in their order, and ends with the last."""
    entries, gaits = read_yaml_list(os.fspath(file)), {}
    if not entries:
        raise LopeError(f"{file} lists no gait; give lines such as {EXAMPLE}")
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and entry.get("task") and "seconds" in entry):
            raise LopeError(f"{file}: entry {number} needs a task and seconds, as in {EXAMPLE}")
        gait = {key: value for key, value in entry.items() if key != "task"}
        gait["extends"] = anchor(entry["task"], Path(file).parent)
        gaits[str(number)] = validate(Gait, gait, f"entry {number}")
    return {
        "name": "script",
        "seconds": sum(gait.seconds for gait in gaits.values()),
        "command": {"script": {}},
        "terms": {},
        "gaits": {name: gait.model_dump(exclude_unset=True) for name, gait in gaits.items()},
    }
