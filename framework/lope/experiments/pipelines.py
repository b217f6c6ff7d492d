"""Training a pipeline's stages, each after its parents."""

import logging
import os
import shlex
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lope.base.errors import Interrupted, LopeError
from lope.base.machine import usable_cores
from lope.base.outputs import check_output
from lope.base.settings import validate
from lope.config.schema import RunConfig
from lope.config.world import Name
from lope.experiments.jobs import Jobs, Watcher, stopping_cleanly
from lope.experiments.planning import find_pipeline, replacing_own, resolve_stages
from lope.experiments.reruns import claim, set_aside_stale
from lope.experiments.workers import LocalWorkers, portable_plugins
from lope.parts.pipeline import SCRATCH, Pipeline
from lope.parts.registry import Plugins, Registry
from lope.report.figures import plot_stages
from lope.report.page import write_report
from lope.runs.folder import Run, RunPath, output_folder
from lope.runs.playback import SHORT_SECONDS, record
from lope.training.launch import finish_run

log = logging.getLogger("lope")


def pipeline(
    name: str | os.PathLike[str] | Pipeline,
    *,
    robot: Name | None = None,
    algo: str | None = None,
    seed: int | None = None,
    seeds: int = 1,
    out: RunPath | None = None,
    scratch: bool = False,
    pictures: bool = True,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    watcher: Watcher | None = None,
) -> dict[str, Run]:
    """Train a stock pipeline or a YAML file's; return the runs by their folders within `out`.

    `robot` and `algo` replace the pipeline's own, and `settings` apply to every stage. All stages
    are checked before the first one trains. Given the same `out` again, it keeps finished stages,
    resumes interrupted ones, and trains changed ones and their descendants anew.

    With `scratch`, each stage that has a parent is also trained without. With several `seeds`,
    counted up from `seed`, each has a folder of its own. Without `pictures` there are no curves,
    videos or report. `watcher` hears of every stage's progress, also from other processes.
    """
    if seeds < 1:
        raise LopeError(f"seeds must be at least 1, not {seeds}")
    plugins = [plugins] if isinstance(plugins, str | os.PathLike) else list(plugins)
    registry, settings = Registry(plugins), settings or {}
    plan = replacing_own(find_pipeline(registry, name), robot=robot, algo=algo)
    with output_folder(out, plan.name) as folder:
        configs: dict[Path, RunConfig] = {}
        seed = settings.get("seed", seed)
        first = validate(RunConfig, {"algo": "", "seed": 0 if seed is None else seed}).seed
        for number in range(first, first + seeds):
            # With no seed given and only one wanted, a stage may have its own.
            layers = [settings, {} if seed is None and seeds == 1 else {"seed": number}]
            place = folder if seeds == 1 else folder / f"seed-{number}"
            configs |= resolve_stages(registry, plan, layers, place, scratch)
        if pictures:
            check_output(folder / "curves.png", "picture")
            check_output(folder / "report.html", "report")
            for path in configs:
                check_output(Path(f"{path}.gif"), "video")
        claim(folder, plan.name)
    set_aside_stale(registry, configs, folder)

    def film_early(run: Run) -> None:
        if run.path.parent == next(iter(configs)).parent:
            with suppress(LopeError):  # It is tried again at the end, with a warning.
                _film(run, plugins)

    given = [settings, *(stage.settings for stage in plan.stages.values())]
    try:
        share_cores = all("threads" not in each for each in given)
        _train(registry, configs, plugins, watcher, share_cores, film_early if pictures else None)
    except Interrupted:
        again = f"repeat the command with --out {shlex.quote(str(folder))}"
        raise Interrupted(f"stopped and saved; to go on, {again}") from None
    runs = {path.relative_to(folder).as_posix(): Run(path) for path in configs}
    if pictures:
        _illustrate(runs, folder, plugins)
    return runs


def _train(
    registry: Registry,
    configs: Mapping[Path, RunConfig],
    plugins: list[Any],
    watcher: Watcher | None,
    share_cores: bool,
    in_spare_time: Callable[[Run], None] | None,
) -> None:
    widths, cores = _widths(configs), usable_cores()
    names = portable_plugins(plugins, configs.values())
    if share_cores and names is not None:
        configs = {
            path: config.model_copy(
                update={"threads": min(config.threads, max(1, cores // widths[path]))}
            )
            for path, config in configs.items()
        }
    fit_together = any(widths[path] > 1 and 2 * configs[path].threads <= cores for path in configs)
    if names is None or not fit_together:
        for path, config in configs.items():
            finish_run(config, path, [*plugins, watcher] if watcher else plugins)
        return
    with stopping_cleanly(), closing(LocalWorkers(names)) as workers:
        jobs = Jobs(registry, workers, watcher)
        jobs.run(configs, in_spare_time)
    if failed := [path for path in configs if path in jobs.failures]:
        raise LopeError(f"{failed[0]} failed: {jobs.failures[failed[0]]}")


def _widths(configs: Mapping[Path, RunConfig]) -> dict[Path, int]:
    """For each run, how many are as far from a start as it is, and so can train beside it."""
    depths: dict[Path, int] = {}
    for path, config in configs.items():
        depths[path] = 1 + max((depths.get(Path(each), 0) for each in config.parents), default=0)
    widths = {path: list(depths.values()).count(depth) for path, depth in depths.items()}
    for path in configs:  # A twin's seconds are compared, so it gets as many threads.
        if (twin := Path(f"{path}{SCRATCH}")) in widths:
            widths[path] = widths[twin] = max(widths[path], widths[twin])
    return widths


def _illustrate(runs: Mapping[str, Run], folder: Path, plugins: Plugins) -> None:
    """Write the learning curves, a GIF of each stage of the first seed, and the report."""
    home = next(iter(runs.values())).path.parent
    first = {run.path.name: run for run in runs.values() if run.path.parent == home}
    plot_stages(first, folder / "curves.png")
    try:
        for run in first.values():
            _film(run, plugins)
    except LopeError as error:
        log.warning("the training is complete, but there are no videos: %s", error)
    write_report(runs.values(), out=folder / "report.html", plugins=plugins)


def _film(run: Run, plugins: Plugins) -> None:
    if not run.fresh_video():
        record(run, Path(f"{run.path}.gif"), seconds=SHORT_SECONDS, plugins=plugins)
