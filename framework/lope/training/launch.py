"""Starting and resuming runs: the checks, the folder, the threads and the signals."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lope.base.errors import Interrupted, LopeError
from lope.base.paths import anchor_paths
from lope.base.settings import merge, validate
from lope.base.state import StateMismatch
from lope.base.yaml_files import read_yaml
from lope.config.machine_defaults import check_backend, choose_backend
from lope.config.resolution import resolve
from lope.config.schema import CHANGEABLE_ON_RESUME, RunConfig
from lope.config.unused import check_used
from lope.config.world import Name, name_world
from lope.envs.gymnasium_in import registration_of
from lope.parts.registry import Plugins, Registry
from lope.runs.folder import (
    Run,
    RunPath,
    check_free,
    check_stored_model,
    check_trusted,
    is_run,
    output_folder,
)
from lope.runs.inputs import REGISTRATION, registration_checksum
from lope.runs.migrations import migrate_config
from lope.runs.trained import SavedPolicy
from lope.training.building import build_training
from lope.training.loop import Training
from lope.training.process import handling_signals, process_set_up

log = logging.getLogger("lope")


def train(
    robot: Name | None = None,
    task: Name | None = None,
    *,
    algo: str | None = None,
    init: RunPath | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    out: RunPath | None = None,
    config: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    device: str | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> Run:
    """Train on a robot and a task, a task alone, or a Gymnasium id, into a new folder.

    `init` is a run to start from. `config` is a YAML file of settings; the arguments override
    it, and `settings`, nested or with dotted keys, override both.
    """
    registry = Registry(plugins)
    named = {} if robot is None else name_world(registry, robot, task)
    options = {"algo": algo, "steps": steps, "seed": seed, "threads": threads, "device": device}
    options["init"] = None if init is None else os.fspath(init)
    given = merge(
        {key: value for key, value in options.items() if value is not None}, settings or {}
    )
    layers = [_read_config(Path(config), given) if config else {}, named, given]
    request = merge(*layers)
    parents = [Run(path) for path in RunConfig.parents_in(request)]
    for parent in parents:  # Its error says which --plugin is missing.
        parent.registry(plugins, with_training="algo" not in request)
    resolved = resolve(registry, layers, [parent.config for parent in parents])
    return start_run(registry, resolved, out, seconds)


def _read_config(path: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    values = read_yaml(path)
    if in_a_run := path.name == "config.yaml" and (path.parent / "policy.safetensors").exists():
        check_stored_model(values, path)
    if "format" in values or in_a_run:
        check_trusted(values.get("env"), path)
    if "format" in values:  # A run's own config, whose back end was chosen for its device.
        values = migrate_config(values, path)
        values.pop("estimates", None)  # They follow the algorithm, which may be another now.
        if overrides.get("device") not in (None, values.get("device")):
            values.pop("backend", None)
    values = anchor_paths(values, path.parent)
    if "steps" in overrides and values.get("horizon") == values.get("steps"):
        values.pop("horizon", None)  # A new budget stretches the schedules with it.
    return values


def start_run(
    registry: Registry, config: RunConfig, out: RunPath | None, seconds: float | None = None
) -> Run:
    _check_seconds(seconds)
    with (
        output_folder(out, f"{config.title} {config.algo}") as path,
        _new_run(registry, config, path) as (training, run),
    ):
        _train(training, run, seconds)
    return run


def create_run(registry: Registry, config: RunConfig, path: Path) -> Run:
    """A run at step 0, for another process to resume."""
    with _new_run(registry, config, path) as (_, run):
        return run


@contextmanager
def _new_run(registry: Registry, config: RunConfig, path: Path) -> Iterator[tuple[Training, Run]]:
    check_free(path)
    parents = [SavedPolicy(Run(path)) for path in config.parents]
    with (
        process_set_up(config),
        closing(build_training(registry, config, parents)) as training,
        training.create_run(path) as run,
    ):
        yield training, run


def resume(
    run: RunPath,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> Run:
    """Go on from a run's latest checkpoint, to its budget or to `steps` in total."""
    _check_seconds(seconds)
    run = Run(run)
    registry = run.registry(plugins, with_environment=True, with_training=True)
    changes = merge({} if steps is None else {"steps": steps}, settings or {})
    config = validate(RunConfig, merge(run.config.model_dump(), changes))
    if fixed := changes.keys() - CHANGEABLE_ON_RESUME:
        raise LopeError(
            f"resuming cannot change {min(fixed)}; start a new run --from this one instead"
        )
    if config.device != run.config.device:
        config = config.model_copy(
            update={"backend": changes.get("backend") or choose_backend(registry, [config])}
        )
    check_backend(config)
    if changed := [
        key
        for key in ("device", "backend", "precision")
        if getattr(config, key) != getattr(run.config, key)
    ]:
        log.info("with another %s, it will not round as an unbroken run would", changed[0])
    with run.lock(), process_set_up(config), _restored(registry, config, run) as training:
        check_used(registry, config, training.envs.layout, changes, run.config.model_dump())
        if config.steps < min(training.clock.step, run.config.steps):
            raise LopeError(
                f"{run.path} has made {training.clock.step} steps; --steps is the total"
            )
        run.save_config(config)
        _train(training, run, seconds)
    return run


@contextmanager
def _restored(registry: Registry, config: RunConfig, run: Run) -> Iterator[Training]:
    checkpoint, settings = run.recover_checkpoint(), config.fixed_settings()
    stored = validate(RunConfig, checkpoint.get("fixed_settings", settings)).fixed_settings()
    if edited := [key for key in settings if settings[key] != stored[key]]:
        raise LopeError(
            f"{run.path}/config.yaml was edited, in {edited[0]}; "
            "undo that, or start a new run --from it"
        )
    with closing(build_training(registry, config)) as training:
        if not is_registered_as_before(run):
            raise LopeError(
                f"{run.config.env} is registered otherwise than when {run.path} began; "
                "register it as it was, or start a new run --from it"
            )
        try:
            training.load_state_dict(checkpoint)
        except StateMismatch as mismatch:
            raise LopeError(
                f"cannot resume {run.path}: {mismatch}; was an attribute renamed? "
                "Its policy can still start a new run, with --from"
            ) from None
        del checkpoint  # What was copied from it would stay in memory for the whole run.
        yield training


def is_registered_as_before(run: Run) -> bool:
    spec, recorded = registration_of(run.config.env), run.inputs.get(REGISTRATION)
    return recorded is None or (spec is not None and registration_checksum(spec) == recorded)


def check_continuable(path: Path, config: RunConfig) -> None:
    """Refuse a folder that is neither free nor a run with this config, at any length."""
    if not is_run(path):
        check_free(path)
    elif changed := Run(path).difference(config):
        raise LopeError(
            f"{path} already exists with another {changed}, and is never overwritten; "
            "choose another --out"
        )


def finish_run(config: RunConfig, path: Path, plugins: Plugins) -> Run:
    """Start the run at `path`, resume it, or leave it if it is finished."""
    check_continuable(path, config)
    if not is_run(path):
        return start_run(Registry(plugins), config, path)
    run = Run(path)
    return (
        run if run.has_reached(config.steps) else resume(run, steps=config.steps, plugins=plugins)
    )


def _check_seconds(seconds: float | None) -> None:
    if seconds is not None and not seconds > 0:
        raise LopeError(f"seconds must be above 0, not {seconds}")


def _train(training: Training, run: Run, seconds: float | None) -> None:
    deadline = time.perf_counter() + (seconds or float("inf"))
    kept = run.roll_back(training.metrics_bytes, training.best)
    if kept < training.metrics_bytes:
        log.warning("%s has lost rows of its metrics.jsonl", run.path)
        training.metrics_bytes, training.evaluated = kept, False
    training.registry.hook.lope_on_start(run=run)
    signalled = threading.Event()

    def finish_the_round(*_: object) -> None:
        if signalled.is_set():  # A second signal does not wait.
            raise KeyboardInterrupt
        signalled.set()

    def out_of_time() -> bool:
        return time.perf_counter() - training.compile_seconds >= deadline

    try:
        with handling_signals(finish_the_round):
            training.run(run, lambda: signalled.is_set() or out_of_time())
    finally:
        training.registry.hook.lope_on_finish(run=run)
    if signalled.is_set():
        command = run.command("resume", plugins=training.registry.requested)
        raise Interrupted(f"stopped and saved at step {training.clock.step}; go on with: {command}")
