"""`lope sweep`."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lope.base.errors import LopeError
from lope.base.outputs import check_output
from lope.base.paths import anchor, anchor_paths
from lope.base.settings import dotted, merge, validate
from lope.base.yaml_files import read_yaml
from lope.config.resolution import resolve
from lope.config.schema import RunConfig
from lope.config.unused import refuse_unused
from lope.experiments.jobs import Jobs, stopping_cleanly
from lope.experiments.planning import find_pipeline, resolve_stages
from lope.experiments.reruns import set_aside_stale
from lope.experiments.search import extremes, run_search
from lope.experiments.sweep_file import Sweep
from lope.experiments.workers import LocalWorkers, RayWorkers, with_env_modules
from lope.parts.registry import Registry
from lope.report.page import write_report
from lope.runs.folder import Run, RunPath
from lope.training.launch import check_continuable


@dataclass
class SweepResult:
    path: Path
    runs: list[Run]
    failures: dict[Path, str]
    trials: list[dict[str, Any]]
    """A search's trials, the best first."""


def sweep(
    file: str | os.PathLike[str],
    *,
    out: RunPath | None = None,
    ray: str | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | os.PathLike[str]] = (),
) -> SweepResult:
    """Run what a sweep file asks for and is not yet in `out`, by default runs/NAME.

    Jobs run in other processes, so `plugins` are files or modules' names.
    """
    plugins = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    file, names = Path(file), [os.fspath(plugin) for plugin in plugins]
    plan, registry = validate(Sweep, read_yaml(file)), Registry(names)
    folder = Path(out or Path("runs", file.stem))
    _check_unopposed(plan, settings or {}, file)

    def layers(values: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        return [
            {"threads": 1},
            anchor_paths(plan.settings, file.parent),
            settings or {},
            anchor_paths(values, file.parent),
        ]

    def configure(values: Mapping[str, Any]) -> RunConfig:
        parents = RunConfig.parents_in(merge(*layers(values)))
        return resolve(registry, layers(values), [Run(path).config for path in parents])

    configs: dict[Path, RunConfig] = {}
    for path, values in () if plan.search else _points(plan, folder):
        if plan.pipeline:
            stages = find_pipeline(registry, anchor(plan.pipeline, file.parent))
            configs |= resolve_stages(registry, stages, layers(values), path, plan.scratch)
        else:
            configs[path] = configure(values)
    for path, config in configs.items():
        check_continuable(path, config)
    examples = list(map(configure, extremes(plan.search)) if plan.search else configs.values())
    check_output(folder / "report.html", "report")
    set_aside_stale(registry, configs, folder)

    names = with_env_modules(names, examples)
    with (
        stopping_cleanly(),
        closing(RayWorkers(ray, names) if ray else LocalWorkers(names)) as workers,
    ):
        jobs = Jobs(registry, workers)
        jobs.run(configs)
        trials = run_search(plan.search, plan.seeds, configure, jobs, folder) if plan.search else []
    runs = [run for _, run in sorted(jobs.runs.items())]
    if runs:
        write_report(
            runs,
            out=folder / "report.html",
            extra_tables={"Trials": trials} if trials else {},
            plugins=names,
        )
    return SweepResult(folder, runs, jobs.failures, trials)


def _check_unopposed(plan: Sweep, settings: Mapping[str, Any], file: Path) -> None:
    """Refuse a setting that the sweep would put its own values in place of."""
    given = dotted(merge(settings))
    everywhere = [*plan.varied, *dotted(merge(plan.settings)), *given]
    if "seed" in everywhere:
        raise LopeError(f"a sweep's seeds are listed under `seeds` in {file}, not set as `seed`")
    if plan.search:
        refuse_unused(
            dict.fromkeys(everywhere), ["eval.every"], "a search evaluates at each of its `rungs`"
        )
    for key in plan.varied:
        choices = plan.search.space[key] if plan.search else plan.grid[key]
        values = choices if isinstance(choices, list) else [choices.low]
        replaced = {leaf for value in values for leaf in dotted(merge({key: value}))}
        for name, leaf in itertools.product(given, replaced):
            if f"{name}.".startswith(f"{leaf}.") or leaf.startswith(f"{name}."):
                raise LopeError(f"the setting {name!r} would not be used: {file} varies {key!r}")


def _points(plan: Sweep, folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each combination and seed. A folder is named by its values, so a grid can grow."""
    for combination in itertools.product(*plan.grid.values()):
        values = dict(zip(plan.grid, combination, strict=True))
        text = ",".join(f"{key}={value}" for key, value in values.items())
        name = re.sub(r"[^\w=,.+-]+", "_", text)
        if name != text or len(name) > 120:
            name = f"{name[:110]}-{hashlib.sha256(json.dumps(text).encode()).hexdigest()[:8]}"
        for seed in plan.seeds:
            yield folder / name / f"seed-{seed}", values | {"seed": seed}
