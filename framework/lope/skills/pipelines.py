"""Training a pipeline's stages, each from its parent."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lope.config import RunConfig
from lope.errors import LopeError
from lope.launch import start_run
from lope.paths import anchor, anchor_paths, is_yaml
from lope.registry import Plugins, Registry
from lope.report.curves import plot_curves
from lope.resolution import resolve
from lope.runs.folder import Run, RunPath, free_path
from lope.runs.playback import record
from lope.settings import validate
from lope.skills.stages import Pipeline
from lope.yaml_files import read_yaml

log = logging.getLogger("lope")

VIDEO_SECONDS = 5.0


def pipeline(
    name: str | os.PathLike[str] | Pipeline,
    *,
    robot: str | None = None,
    algo: str | None = None,
    seed: int | None = None,
    out: RunPath | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> dict[str, Run]:
    """Train a stock pipeline or a YAML file's; return the runs by stage.

    The folder gets a run and a GIF for each stage, and `curves.png`. `settings` apply to every
    stage, and all stages are checked before the first one trains.
    """
    registry = Registry(plugins)
    plan = name if isinstance(name, Pipeline) else _find(registry, os.fspath(name))
    folder = Path(out) if out else free_path(plan.name)
    options = {"robot": robot, "algo": algo, "seed": seed}
    overrides = [
        {key: value for key, value in options.items() if value is not None},
        settings or {},
    ]
    configs: dict[str, RunConfig] = {}
    for key, stage in plan.stages.items():
        layer = {"robot": plan.robot, "algo": plan.algo, "task": stage.task}
        budget = {"steps": stage.steps} if stage.steps else {}
        start = {"init": str(folder / stage.parent) if stage.parent else None}
        layers: list[Mapping[str, Any]] = [layer, budget, stage.settings, *overrides, start]
        configs[key] = resolve(registry, layers, configs.get(stage.parent or ""))
    Run.check_free(folder)

    runs = {key: start_run(registry, config, folder / key) for key, config in configs.items()}
    plot_curves(runs, folder / "curves.png")
    try:
        for key, run in runs.items():
            record(run, folder / f"{key}.gif", seconds=VIDEO_SECONDS, plugins=plugins)
    except LopeError as error:
        log.warning("the training is complete, but there are no videos: %s", error)
    return runs


def _find(registry: Registry, name: str) -> Pipeline:
    if is_yaml(name):
        plan, folder = (
            validate(Pipeline, {"name": Path(name).stem} | read_yaml(name)),
            Path(name).parent,
        )
        stages = {
            key: stage.model_copy(
                update={
                    "task": anchor(stage.task, folder),
                    "settings": anchor_paths(stage.settings, folder),
                }
            )
            for key, stage in plan.stages.items()
        }
        return plan.model_copy(update={"robot": anchor(plan.robot, folder), "stages": stages})
    stock: Pipeline = registry.get("pipeline", name)
    return stock
