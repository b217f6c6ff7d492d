"""Which of a pipeline's stored runs still stand, when it is run again."""

import logging
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from lope.config import RunConfig
from lope.runs.folder import Run, check_free, is_run
from lope.runs.storage import write_errors

log = logging.getLogger("lope")

REPLACED = ".replaced"


def set_aside_stale(configs: Mapping[Path, RunConfig], folder: Path) -> None:
    """Move each run whose settings or parents have changed into `folder`/.replaced/NUMBER."""
    stale: dict[Path, str] = {}
    unsettled: set[Path] = set()
    for path, config in configs.items():
        if not is_run(path):
            check_free(path)
            unsettled.add(path)
            continue
        run = Run(path)
        if changed := run.difference(config):
            stale[path] = f"its {changed} has changed"
        elif unsettled & {*map(Path, config.parents)}:
            stale[path] = "its parent trains again"
        if path in stale or not run.has_reached(config.steps):
            unsettled.add(path)
    shelves = (folder / REPLACED / str(number) for number in count(1))
    shelf = next(each for each in shelves if not each.exists())
    # Children go first, so that an interruption never leaves one beside a new parent.
    for path, reason in reversed(stale.items()):
        aside = shelf / path.relative_to(folder)
        with Run(path).lock(), write_errors(aside):
            aside.parent.mkdir(parents=True, exist_ok=True)
            path.rename(aside)
        log.info("%s trains again, as %s; the old run is now %s", path, reason, aside)
