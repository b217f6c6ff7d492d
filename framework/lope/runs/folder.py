"""A run: a folder that stands alone and can be moved."""

from __future__ import annotations

import json
import os
import platform
import re
import shlex
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pydantic import BaseModel

from lope.base.errors import LopeError
from lope.base.files import replacing, sync, write_errors
from lope.base.paths import anchor_paths
from lope.base.settings import merge, validate
from lope.base.state import State
from lope.base.yaml_files import read_yaml, to_yaml
from lope.config.schema import COPIED_FILES, PARENT_KEYS, RunConfig
from lope.parts.registry import Plugins, Registry
from lope.runs.checkpoints import Checkpoints
from lope.runs.inputs import PARENTS, Inputs, fingerprint, names_used
from lope.runs.locking import LOCK, SOFT_LOCK, locked
from lope.runs.migrations import migrate_checkpoint, migrate_config, migrate_policy
from lope.runs.storage import load_state, save_state
from lope.sim.robot.sources import compile_spec
from lope.sim.terrain.height_map import read_height_map

RunPath = str | os.PathLike[str]

REPLACED = ".replaced"
"""Where a pipeline or a sweep keeps the runs that it has trained anew."""
HEIGHT_MAP = "terrain.npy"
FIRST_FILES = {
    LOCK,
    SOFT_LOCK,
    "versions.json",
    "robot.mjz",
    HEIGHT_MAP,
    "checkpoint",
    "config.yaml",
}
INCIDENTAL = ("threads", "device", "backend", "precision", "log_every", "checkpoint_seconds")
RECORDED_PACKAGES = ("lope", "torch", "mujoco", "gymnasium", "numpy")


@contextmanager
def output_folder(out: RunPath | None, title: str) -> Iterator[Path]:
    """`out`, or else a new folder under `runs/`. That is made at once, so that no other process
    chooses it too, and is removed again if it stays empty."""
    if out is not None:
        yield Path(out)
        return
    home, name = Path("runs"), re.sub(r"[^\w.]+", "-", title)[:60]
    made = [] if home.exists() else [home]
    with write_errors(home):
        home.mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (path := home / (name if number == 1 else f"{name}-{number}")).mkdir()
                break
    try:
        yield path
    finally:
        with suppress(OSError):
            for folder in (path, *made):
                folder.rmdir()


def is_run(path: Path) -> bool:
    return os.path.isfile(path / "config.yaml")


def check_free(path: Path) -> None:
    """Refuse a folder that holds anything but the start of a run that never came to be."""
    with write_errors(path):
        entries = list(path.iterdir()) if path.is_dir() else []
    names = {each.name.removeprefix(".partial-") for each in entries}
    stillborn = names & {LOCK, SOFT_LOCK} and names <= FIRST_FILES and not is_run(path)
    if path.is_file() or (names and not stillborn):
        raise LopeError(f"{path} already exists and is never overwritten; choose another --out")


def check_stored_model(values: Mapping[str, Any], origin: Path) -> None:
    """A run's model is an archive. Any other file could hold xacro, whose expressions are code."""
    robot = merge(values).get("robot")
    model = robot.get("model", robot.get("name")) if isinstance(robot, Mapping) else robot
    if robot and not str(model).endswith(".mjz"):
        raise LopeError(f"{origin} names the model {model!r}, but a run's own is robot.mjz")


def check_trusted(env: object, origin: Path) -> None:
    """A module that only a stored run names is never imported."""
    module, named, _ = str(env or "").partition(":")
    if named and module not in (*sys.modules, "lope.gym"):
        raise LopeError(
            f"{origin} uses an environment from the module {module!r}; "
            f"if you trust it, add --plugin {shlex.quote(module)}"
        )


class _Record(BaseModel):
    """What is read back from `versions.json`."""

    plugins: dict[str, str] = {}
    inputs: Inputs = {}
    parents: list[str] = []
    """Format 1's only input."""


class Run(os.PathLike[str]):
    """A handle on a run's folder. It serves wherever a path does."""

    def __init__(self, path: RunPath) -> None:
        self.path = Path(path)
        file = self.path / "config.yaml"
        if not is_run(self.path):
            inner = sorted(str(each.parent) for each in self.path.glob("*/config.yaml"))
            hint = f"it holds the runs {', '.join(inner[:5])}" if inner else "it has no config.yaml"
            raise LopeError(f"{self.path} is not a run: {hint}")
        stored = read_yaml(file)
        check_stored_model(stored, file)
        self.config = validate(RunConfig, anchor_paths(migrate_config(stored, file), self.path))
        if lacking := next(_lacking(self.config), None):
            raise LopeError(f"{file} is not a whole config: it lacks {lacking}")

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @classmethod
    @contextmanager
    def create(
        cls,
        path: Path,
        config: RunConfig,
        registry: Registry,
        checkpoint: State,
        robot: mujoco.MjSpec | None,
        parents: Sequence[str],
    ) -> Iterator[Run]:
        """A new run, locked. Its config comes last, so a folder that has one can be resumed."""
        sources = {
            f"{role} {name}": registry.offers[role][name].source
            for role, name in names_used(config)
        }
        versions = {name: version(name) for name in RECORDED_PACKAGES}
        record = {
            "python": platform.python_version(),
            **versions,
            "plugins": sources,
            "inputs": fingerprint(registry, config, parents),
        }
        check_free(path)
        with locked(path):
            check_free(path)  # Another process may have been quicker.
            with replacing(path / "versions.json") as aside:
                aside.write_text(json.dumps(record, indent=2))
            if robot:
                with replacing(path / "robot.mjz") as aside:
                    encode_model(robot, aside)
            if config.terrain.file:
                with replacing(path / HEIGHT_MAP) as aside, aside.open("wb") as file:
                    np.save(file, read_height_map(config.terrain.file))
            Checkpoints(path / "checkpoint").save(checkpoint)
            _save_config(config, path)
            yield cls(path)

    def save_config(self, config: RunConfig) -> None:
        _save_config(config, self.path)
        self.config = config

    def command(self, verb: str, *words: object, plugins: Sequence[str] = ()) -> str:
        """A command line for this run, with the plugins that it needs."""
        module, named, _ = (self.config.env or "").partition(":")
        needed = dict.fromkeys([*plugins, module] if named else plugins)
        options = [word for plugin in needed for word in ("--plugin", plugin)]
        return shlex.join(["lope", verb, str(self.path), *map(str, words), *options])

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.path)

    def registry(
        self, plugins: Plugins, *, with_environment: bool = False, with_training: bool = False
    ) -> Registry:
        """The caller's plugins, checked to cover this run. The run itself imports nothing."""
        registry = Registry(plugins)
        self.check_offered(registry, with_environment=with_environment, with_training=with_training)
        return registry

    def check_offered(
        self,
        registry: Registry,
        *,
        with_agent: bool = True,
        with_environment: bool = False,
        with_training: bool = False,
    ) -> None:
        for role, name in names_used(self.config, with_agent, with_environment, with_training):
            if name not in registry.offers[role]:
                source = shlex.quote(self._record().plugins.get(f"{role} {name}", "FILE"))
                raise LopeError(
                    f"{self.path} uses the {role} {name!r} from {source}, which is not loaded; "
                    f"install that, or add --plugin {source}"
                )
        if with_environment:
            check_trusted(self.config.env, self.path)

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """The rows of `metrics.jsonl`."""
        path = self.path / "metrics.jsonl"
        try:
            # What follows the last line break is empty, or a row that is still being written.
            lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
            rows = [json.loads(line) for line in lines]
        except OSError as error:
            raise LopeError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise LopeError(f"{path} has a damaged row: {error}") from None
        for number, row in enumerate(rows, 1):
            if not _is_metrics_row(row):
                raise LopeError(f"{path} has a damaged row, on line {number}")
        return rows

    def has_reached(self, steps: int) -> bool:
        """Whether training got that far, or to its target or last sweep, and was then evaluated."""
        last = (self.metrics or [{}])[-1]
        return "eval_return" in last and (last["step"] >= steps or "finished_early" in last)

    @property
    def inputs(self) -> Inputs:
        """The fingerprint of what it depended on when it began."""
        record = self._record()
        return record.inputs | ({PARENTS: " ".join(record.parents)} if record.parents else {})

    def _record(self) -> _Record:
        path = self.path / "versions.json"
        try:
            return _Record.model_validate_json(path.read_bytes() if path.exists() else "{}")
        except (OSError, ValueError):
            raise LopeError(f"cannot read {path}: it is damaged") from None

    def difference(self, config: RunConfig) -> str | None:
        """A setting that makes `config` another run than this one, at whatever length."""
        ignored: Any = dict.fromkeys(["steps", *INCIDENTAL, *PARENT_KEYS], True)
        own, other = (
            each.model_dump(mode="json", exclude=ignored | COPIED_FILES)
            | {"parent": [os.path.abspath(path) for path in each.parents]}
            for each in (self.config, config)
        )
        return next((key for key in own if own[key] != other[key]), None)

    def fresh_video(self) -> Path | None:
        """The GIF beside the run that a pipeline made, unless the policy has changed since."""
        video, policy = Path(f"{self.path}.gif"), self.path / "policy.safetensors"
        if video.is_symlink() or not video.is_file():  # A link could bring any file into a report.
            return None
        return video if video.stat().st_mtime >= policy.stat().st_mtime else None

    def append_metrics(self, row: Mapping[str, Any]) -> int:
        """Add a row; return the file's new length."""
        path = self.path / "metrics.jsonl"
        with write_errors(path), path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")
            return file.tell()

    def roll_back(self, metrics_bytes: int, policy: State | None) -> int:
        """Take back what was written after the checkpoint that these come from. Return the
        length of the metrics, which is less if the file has lost rows."""
        path = self.path / "metrics.jsonl"
        with write_errors(path), path.open("a+b") as file:
            file.seek(0)
            length = file.truncate(file.read(metrics_bytes).rfind(b"\n") + 1)
        if policy:
            self.save_policy(policy)
        return length

    def save_policy(self, state: State) -> None:
        save_state(state, self.path / "policy.safetensors")

    def load_policy(self) -> State:
        path = self.path / "policy.safetensors"
        if not path.exists():
            raise LopeError(f"{self.path} has no policy yet: it is saved at the first evaluation")
        state, version = load_state(path)
        if "layout" not in state:
            raise LopeError(f"{path} holds no policy")
        return migrate_policy(state, version)

    def save_checkpoint(self, state: State) -> None:
        with write_errors(self.path):
            sync(self.path / "metrics.jsonl")
        Checkpoints(self.path / "checkpoint").save(state)

    def load_checkpoint(self) -> State:
        return migrate_checkpoint(*Checkpoints(self.path / "checkpoint").load(), self.config)

    def recover_checkpoint(self) -> State:
        """The latest one that is whole. The caller holds the lock."""
        return migrate_checkpoint(*Checkpoints(self.path / "checkpoint").recover(), self.config)


def _lacking(config: RunConfig) -> Iterator[str]:
    """What a request may leave out, but a stored run always has."""
    for role in ("robot", "task", "policy", "critic", "sampler", "buffer"):
        if (section := getattr(config, role)) and not isinstance(section.get("name"), str):
            yield f"{role}.name"
    if not (config.env or config.task):
        yield "a task or an env"
    if not (config.policy or config.source):
        yield "a policy"
    if config.robot:
        yield from (f"robot.{key}" for key in ("model", "servos") if key not in config.robot)
        task = config.task or {}
        yield from (f"task.{key}" for key in ("observations", "walls") if key not in task)


def _is_metrics_row(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and row.keys() >= {"step", "seconds"}
        and all(isinstance(value, int | float) for value in row.values())
    )


def encode_model(spec: mujoco.MjSpec, path: Path, comment: str = "") -> None:
    """One archive with the model and all its assets."""
    spec.compiler.savecompiled = False  # Compiled values would be rounded.
    spec.encode(str(path), compile_spec(spec, "the robot"))
    if not zipfile.is_zipfile(path):  # MuJoCo says nothing when its write is cut short.
        raise OSError("it came out incomplete; is the disk full?")
    if comment:
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = comment.encode()


def _save_config(config: RunConfig, folder: Path) -> None:
    values = config.model_dump()
    if config.robot:
        values["robot"]["model"] = "robot.mjz"
    if config.terrain.file:
        values["task"]["terrain"]["file"] = HEIGHT_MAP
    for key in filter(values.get, PARENT_KEYS):
        values[key] = os.path.relpath(values[key], folder)
    ordered = dict(sorted(values.items(), key=lambda item: isinstance(item[1], dict)))
    with replacing(folder / "config.yaml") as aside:
        aside.write_text(to_yaml(ordered))
