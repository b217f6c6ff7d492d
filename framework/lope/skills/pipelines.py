"""Training a pipeline's stages, each from its parent."""

import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from lope.config import Recipe, RunConfig
from lope.errors import Interrupted, LopeError
from lope.launch import check_continuable, finish_run
from lope.paths import anchor, anchor_paths, is_yaml
from lope.registry import Plugins, Registry
from lope.report.figures import plot_stages
from lope.report.page import write_report
from lope.resolution import resolve
from lope.runs.folder import Run, RunPath, check_free, free_path
from lope.runs.playback import SHORT_SECONDS, record
from lope.settings import merge, validate
from lope.sim.spaces import Layout
from lope.skills.comparison import SCRATCH
from lope.skills.stages import Pipeline
from lope.skills.warm_start import check_layouts
from lope.world import Name, make_environments
from lope.yaml_files import read_yaml

log = logging.getLogger("lope")


def pipeline(
    name: str | os.PathLike[str] | Pipeline,
    *,
    robot: Name | None = None,
    algo: str | None = None,
    seed: int | None = None,
    out: RunPath | None = None,
    scratch: bool = False,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> dict[str, Run]:
    """Train a stock pipeline or a YAML file's; return the runs by stage.

    `settings` apply to every stage, and all stages are checked before the first one trains.
    Given the same `out` again, it keeps finished stages and resumes an interrupted one.
    With `scratch`, each stage that has a parent is also trained without.
    """
    registry = Registry(plugins)
    plan = find_pipeline(registry, name)
    folder = Path(out) if out else free_path(plan.name)
    options = {"robot": robot and os.fspath(robot), "algo": algo, "seed": seed}
    overrides = merge(
        {key: value for key, value in options.items() if value is not None}, settings or {}
    )
    configs = resolve_stages(registry, plan, [overrides], folder, scratch)
    if not (folder / next(iter(configs))).is_dir():
        check_free(folder)
    for key, config in configs.items():
        check_continuable(folder / key, config)

    try:
        runs = {key: finish_run(config, folder / key, plugins) for key, config in configs.items()}
    except Interrupted:
        again = f"repeat the command with --out {shlex.quote(str(folder))}"
        raise Interrupted(f"stopped and saved; to go on, {again}") from None
    illustrate(runs, folder, plugins)
    return runs


def resolve_stages(
    registry: Registry,
    plan: Pipeline,
    overrides: Sequence[Mapping[str, Any]],
    folder: Path,
    scratch: bool,
) -> dict[str, RunConfig]:
    configs: dict[str, RunConfig] = {}
    for key, stage in plan.stages.items():
        own = {"robot": plan.robot, "algo": plan.algo, "task": stage.task, "steps": stage.steps}
        layers = [{name: value for name, value in own.items() if value}, stage.settings, *overrides]
        outside = merge(*layers).get("init")
        if stage.parent and outside:
            raise LopeError(f"the stage {key!r} has both a parent and init; keep one")
        parent = Run(outside).config if outside else configs.get(stage.parent or "")
        start = {"init": str(folder / stage.parent)} if stage.parent else {}
        configs[key] = resolve(registry, [*layers, start], parent)
        if parent:
            check_layouts(_layout(registry, parent), _layout(registry, configs[key]))
        if scratch and parent:
            same = configs[key].model_dump(
                include={"algo", "steps", "robot", "observe", *Recipe.model_fields}
            )
            configs[key + SCRATCH] = resolve(registry, [*layers, same, {"init": None}], None)
    return configs


def _layout(registry: Registry, config: RunConfig) -> Layout:
    with closing(make_environments(registry, config.world, 1, 0)) as envs:
        return envs.layout


def illustrate(runs: Mapping[str, Run], folder: Path, plugins: Plugins) -> None:
    """Write a GIF of each stage, the learning curves and the report."""
    plot_stages(runs, folder / "curves.png")
    try:
        for key, run in runs.items():
            record(run, folder / f"{key}.gif", seconds=SHORT_SECONDS, plugins=plugins)
    except LopeError as error:
        log.warning("the training is complete, but there are no videos: %s", error)
    write_report(runs.values(), out=folder / "report.html", plugins=plugins)


def find_pipeline(registry: Registry, name: str | os.PathLike[str] | Pipeline) -> Pipeline:
    if isinstance(name, Pipeline):
        return name
    name = os.fspath(name)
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
