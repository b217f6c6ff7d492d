"""From a pipeline's description to the checked settings of each of its runs."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from lope.base.errors import LopeError
from lope.base.paths import anchor, anchor_paths, is_yaml
from lope.base.settings import merge, validate
from lope.base.yaml_files import read_yaml
from lope.config.machine_defaults import choose_backend
from lope.config.resolution import resolve
from lope.config.schema import RunConfig
from lope.config.world import Name, make_environments, name_world
from lope.envs.fit import check_layouts
from lope.parts.pipeline import SCRATCH, Pipeline, Stage
from lope.parts.recipe import Recipe
from lope.parts.registry import Registry
from lope.runs.folder import Run
from lope.runs.trained import SavedPolicy
from lope.sim import Spaces
from lope.transfer.matching import Match

# A run from scratch that has not met the target goes on, to this many times its budget.
SCRATCH_PATIENCE = 3
TRAINING_ONLY = (
    "algo",
    "learner",
    "sampler",
    "buffer",
    "critic",
    "policy",
    "target",
    "transfer",
    "device",
    "backend",
    "least_steps",
    "restart_after",
    "fall_outside",
    "fall_cost",
)

Layer = Mapping[str, Any]


def find_pipeline(registry: Registry, name: str | os.PathLike[str] | Pipeline) -> Pipeline:
    if isinstance(name, Pipeline):
        return name
    name = os.fspath(name)
    if not is_yaml(name):
        return registry.get("pipeline", name)
    plan, folder = (
        validate(Pipeline, {"name": Path(name).stem} | read_yaml(name)),
        Path(name).parent,
    )
    stages = {
        key: stage.model_copy(
            update={
                "task": anchor(stage.task, folder),
                "robot": anchor(stage.robot, folder),
                "settings": anchor_paths(stage.settings, folder),
            }
        )
        for key, stage in plan.stages.items()
    }
    return plan.model_copy(update={"robot": anchor(plan.robot, folder), "stages": stages})


def replacing_own(plan: Pipeline, *, robot: Name | None, algo: str | None) -> Pipeline:
    """The pipeline with another robot or algorithm, for the stages that name none."""
    stages = plan.stages.values()
    if robot is not None and all(stage.robot for stage in stages):
        raise LopeError("--robot would not be used: every stage names its own")
    if algo is not None and all(stage.algo or stage.compose for stage in stages):
        raise LopeError("--algo would not be used: every stage names its own")
    options = {"robot": robot and os.fspath(robot), "algo": algo}
    return plan.model_copy(update={key: value for key, value in options.items() if value})


def resolve_stages(
    registry: Registry, plan: Pipeline, overrides: Sequence[Layer], folder: Path, scratch: bool
) -> dict[Path, RunConfig]:
    """Each run's folder and settings, parents first. `overrides` apply to every stage."""
    configs: dict[Path, RunConfig] = {}
    for key in (key for generation in plan.generations() for key in generation):
        stage = plan.stages[key]
        try:
            layers = [_own_settings(registry, plan, stage), stage.settings, *overrides]
            config = configs[folder / key] = _resolve_stage(
                registry, stage, layers, folder, configs
            )
            if scratch and config.init and config.sampler and not config.source:
                configs[folder / f"{key}{SCRATCH}"] = _scratch_twin(registry, config, layers)
        except LopeError as error:
            raise LopeError(f"in the stage {key!r}: {error}") from None
    stages = [(stage, bool(configs[folder / key].init)) for key, stage in plan.stages.items()]
    if unused := set(merge(*overrides)).intersection(*(_foreign(*each) for each in stages)):
        raise LopeError(f"the setting {min(unused)!r} would not be used by any stage")
    if scratch and len(configs) == len(plan.stages):
        raise LopeError("scratch has nothing to compare: no stage trains on from a parent")
    given = [*overrides, *(stage.settings for stage in plan.stages.values())]
    return (
        configs
        if any("backend" in each for each in given)
        else _sharing_compiles(registry, configs)
    )


def _sharing_compiles(registry: Registry, configs: dict[Path, RunConfig]) -> dict[Path, RunConfig]:
    """Stages with the same update need one compile between them, which repays itself sooner.
    Twins do not count, so that asking for them changes no other stage."""

    def update_of(config: RunConfig) -> Any:
        kept = {"algo", "learner", "buffer", "robot", "env", "observe", "optimiser", "device"}
        return config.model_dump(include={*kept, *Recipe.model_fields})

    stages = [config for path, config in configs.items() if not path.name.endswith(SCRATCH)]
    shared = {}
    for path, config in configs.items():
        alike = [stage for stage in stages if update_of(stage) == update_of(config)]
        shared[path] = config.model_copy(
            update={"backend": choose_backend(registry, alike or [config])}
        )
    return shared


def _own_settings(registry: Registry, plan: Pipeline, stage: Stage) -> Layer:
    robot = stage.robot or plan.robot
    world = (
        name_world(registry, robot, stage.task) if robot else name_world(registry, stage.task, None)
    )
    algo = stage.algo or (None if stage.compose else plan.algo)
    options = {"algo": algo, "steps": stage.steps, "target": stage.target}
    options["transfer.teacher"] = True if stage.teacher else None
    return world | {key: value for key, value in options.items() if value is not None}


def _resolve_stage(
    registry: Registry,
    stage: Stage,
    layers: Sequence[Layer],
    folder: Path,
    earlier: Mapping[Path, RunConfig],
) -> RunConfig:
    """`layers` are the stage's own two, then those for every stage."""
    outside = RunConfig.parents_in(merge(*layers))
    if stage.parents and outside:
        raise LopeError("it has both a parent and init; keep one")
    paths = [folder / name for name in stage.parents]
    parents = [earlier[path] for path in paths] or [Run(path).config for path in outside]
    start = dict(zip(("init", "compose_with"), map(str, paths), strict=False))
    foreign = _foreign(stage, has_parent=bool(parents))
    shared = (
        {key: value for key, value in merge(each).items() if key not in foreign}
        for each in layers[2:]
    )
    layers = [*layers[:2], *shared]
    config = resolve(registry, [*layers, start], parents)
    if not parents:
        return config
    own = _spaces(registry, config)
    # A stored run's spaces are read from its policy, since its environment is someone's code.
    stored = [Spaces(SavedPolicy(Run(path)).layout, Run(path).config.levels) for path in outside]
    for spaces in stored or [_spaces(registry, parent) for parent in parents]:
        if config.components or config.source:
            check_layouts(spaces.layout, own.layout)
        Match.of(spaces, own)
    return config


def _foreign(stage: Stage, has_parent: bool) -> Sequence[str]:
    """Settings for every stage are meant for those that they can apply to."""
    if stage.compose:
        return TRAINING_ONLY
    return () if has_parent else ("transfer",)


def _scratch_twin(registry: Registry, child: RunConfig, layers: Sequence[Layer]) -> RunConfig:
    """The child's networks, world and evaluations, with the algorithm's own way from nothing."""
    kept = {"algo", "robot", "shortcuts", "observe", "eval", *Recipe.model_fields}
    same = child.model_dump(include=kept)
    if child.robot and child.task:
        same["task"] = {"curricula": child.task["curricula"]}
    twin = resolve(registry, [*layers, same, {"init": None, "transfer": None}], [])
    target = "gait" if child.target is None and child.has_target else child.target
    if target is None:
        return twin.model_copy(update={"steps": max(twin.steps, child.steps)})
    return twin.model_copy(
        update={
            "target": target,
            "least_steps": child.steps if child.target is None else child.least_steps,
            "steps": SCRATCH_PATIENCE * max(twin.steps, child.steps),
        }
    )


def _spaces(registry: Registry, config: RunConfig) -> Spaces:
    with closing(make_environments(registry, config.world, 1, 0)) as envs:
        return Spaces(envs.layout, config.levels)
