"""Which of a pipeline's or a sweep's stored runs still stand, when it is run again."""

import logging
import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from lope.base.errors import LopeError
from lope.base.files import replacing, write_errors
from lope.config.schema import RunConfig
from lope.parts.registry import Registry
from lope.runs.folder import REPLACED, Run, check_free, is_run
from lope.runs.inputs import PARENTS, fingerprint
from lope.runs.trained import SavedPolicy

log = logging.getLogger("lope")

MARKER = ".pipeline"


def claim(folder: Path, name: str) -> None:
    """Take a free folder, or the one of an earlier go at this pipeline. Others are left alone."""
    marker = folder / MARKER
    if not (marker.is_file() and marker.read_bytes() == name.encode()):
        check_free(folder)
        with replacing(marker) as aside:
            aside.write_text(name, "utf-8")


def set_aside_stale(registry: Registry, configs: Mapping[Path, RunConfig], folder: Path) -> None:
    """Move each run whose settings or inputs have changed into `folder`/.replaced/NUMBER."""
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
        elif changed := _changed_input(registry, run, config):
            stale[path] = f"its {changed} has changed"
        if path in stale or not run.has_reached(config.steps):
            unsettled.add(path)
    if stale and (folder / REPLACED).is_symlink():
        raise LopeError(f"{folder / REPLACED} is a link, which Lope does not write through")
    shelves = (folder / REPLACED / str(number) for number in count(1))
    shelf = next(each for each in shelves if not os.path.lexists(each))
    # Children go first, so that an interruption never leaves one beside a new parent.
    for path, reason in reversed(stale.items()):
        aside = shelf / path.relative_to(folder)
        with Run(path).lock(), write_errors(aside):
            aside.parent.mkdir(parents=True, exist_ok=True)
            path.rename(aside)
        log.info("%s trains again, as %s; the old run is now %s", path, reason, aside)


def _changed_input(registry: Registry, run: Run, config: RunConfig) -> str | None:
    marks = [SavedPolicy(Run(each)).mark for each in config.parents]
    then, now = run.inputs, fingerprint(registry, config, marks)
    return next((what for what in (PARENTS, *then) if then.get(what) != now.get(what)), None)
