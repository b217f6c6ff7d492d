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
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import filelock
import mujoco

from lope.base.errors import LopeError
from lope.base.files import replacing, sync, write_errors
from lope.base.paths import anchor_paths
from lope.base.settings import validate
from lope.base.state import State
from lope.base.yaml_files import read_yaml, to_yaml
from lope.config.schema import PARENT_KEYS, RunConfig
from lope.config.task_pieces import pieces_used
from lope.parts.recipe import Recipe
from lope.parts.registry import Plugins, Registry
from lope.runs.checkpoints import Checkpoints
from lope.runs.migrations import migrate_checkpoint, migrate_config, migrate_policy
from lope.runs.storage import load_state, save_state
from lope.sim.robot.sources import compile_spec

RunPath = str | os.PathLike[str]

LOCK = ".lock"
REPLACED = ".replaced"
"""Where a pipeline keeps the runs that it has trained anew."""
FIRST_FILES = {LOCK, "versions.json", "robot.mjz", "checkpoint", "config.yaml"}
# All else is written aside and renamed, which replaces a link and does not follow it.
WRITTEN_IN_PLACE = (LOCK, "metrics.jsonl", "checkpoint", "checkpoint/blocks", "tensorboard")
INCIDENTAL = ("threads", "device", "backend", "precision", "log_every", "checkpoint_seconds")
RECORDED_PACKAGES = ("lope", "torch", "mujoco", "gymnasium", "numpy")


def free_path(title: str) -> Path:
    """A folder under `runs/` that does not exist yet."""
    name = re.sub(r"[^\w.]+", "-", title)
    paths = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())


def is_run(path: Path) -> bool:
    return (path / "config.yaml").is_file()


def check_free(path: Path) -> None:
    """Refuse a folder that holds anything but the start of a run that never came to be."""
    with write_errors(path):
        entries = list(path.iterdir()) if path.is_dir() else []
    names = {each.name.removeprefix(".partial-") for each in entries}
    stillborn = LOCK in names and names <= FIRST_FILES and not is_run(path)
    if path.is_file() or (names and not stillborn):
        raise LopeError(f"{path} already exists and is never overwritten; choose another --out")


def check_trusted(env: object, origin: Path) -> None:
    """A module that only a stored run names is never imported."""
    module, named, _ = str(env or "").partition(":")
    if named and module not in (*sys.modules, "lope.gym"):
        raise LopeError(
            f"{origin} uses an environment from the module {module!r}; "
            f"if you trust it, add --plugin {shlex.quote(module)}"
        )


class Run(os.PathLike[str]):
    """A handle on a run's folder. It serves wherever a path does."""

    def __init__(self, path: RunPath) -> None:
        self.path = Path(path)
        file = self.path / "config.yaml"
        if not file.is_file():
            inner = sorted(str(each.parent) for each in self.path.glob("*/config.yaml"))
            hint = f"it holds the runs {', '.join(inner[:5])}" if inner else "it has no config.yaml"
            raise LopeError(f"{self.path} is not a run: {hint}")
        stored = read_yaml(file)
        self.config = validate(RunConfig, anchor_paths(migrate_config(stored, file), self.path))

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
            for role, name in _names_used(config)
        }
        versions = {name: version(name) for name in RECORDED_PACKAGES}
        record = {
            "python": platform.python_version(),
            **versions,
            "plugins": sources,
            "parents": parents,
        }
        check_free(path)
        with _lock(path):
            check_free(path)  # Another process may have been quicker.
            with replacing(path / "versions.json") as aside:
                aside.write_text(json.dumps(record, indent=2))
            if robot:
                with replacing(path / "robot.mjz") as aside:
                    encode_model(robot, aside)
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
        return _lock(self.path)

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
        for role, name in _names_used(self.config, with_agent, with_environment, with_training):
            if name not in registry.offers[role]:
                record = self.path / "versions.json"
                sources = json.loads(record.read_text())["plugins"] if record.exists() else {}
                source = shlex.quote(sources.get(f"{role} {name}", "FILE"))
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
        # What follows the last line break is empty, or a row that is still being written.
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        try:
            return [json.loads(line) for line in lines]
        except ValueError as error:
            raise LopeError(f"{path} has a damaged row: {error}") from None

    def has_reached(self, steps: int) -> bool:
        """Whether training got that far, or to its target or last sweep, and was then evaluated."""
        last = (self.metrics or [{}])[-1]
        return "eval_return" in last and (last["step"] >= steps or "finished_early" in last)

    def parent_marks(self) -> list[str]:
        """The `mark` of each policy that it started from."""
        record = self.path / "versions.json"
        return json.loads(record.read_text()).get("parents", []) if record.exists() else []

    def difference(self, config: RunConfig) -> str | None:
        """A setting that makes `config` another run than this one, at whatever length."""
        ignored: Any = dict.fromkeys(["steps", *INCIDENTAL, *PARENT_KEYS], True)
        own, other = (
            each.model_dump(mode="json", exclude=ignored | {"robot": {"model"}})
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

    def roll_back(self, metrics_bytes: int, policy: State | None) -> None:
        """Take back what was written after the checkpoint that these come from."""
        path = self.path / "metrics.jsonl"
        with write_errors(path), path.open("ab") as file:
            file.truncate(min(metrics_bytes, file.tell()))
        if policy:
            self.save_policy(policy)

    def save_policy(self, state: State) -> None:
        save_state(state, self.path / "policy.safetensors")

    def load_policy(self) -> State:
        path = self.path / "policy.safetensors"
        if not path.exists():
            raise LopeError(f"{self.path} has no policy yet: it is saved at the first evaluation")
        return migrate_policy(*load_state(path))

    def save_checkpoint(self, state: State) -> None:
        with write_errors(self.path):
            sync(self.path / "metrics.jsonl")
        Checkpoints(self.path / "checkpoint").save(state)

    def load_checkpoint(self) -> State:
        return migrate_checkpoint(*Checkpoints(self.path / "checkpoint").load(), self.config)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """Whatever writes to a run holds its lock."""
    lock = filelock.FileLock(folder / LOCK, blocking=False)
    with write_errors(folder):
        if links := _links_in(folder):
            raise LopeError(
                f"{links[0]} is a link, which Lope does not write through; put a copy in its place"
            )
        try:
            lock.acquire()
        except filelock.Timeout:
            raise LopeError(f"another process is training {folder}") from None
    try:
        yield
    finally:
        lock.release()


def _links_in(folder: Path) -> list[Path]:
    written = [folder / name for name in WRITTEN_IN_PLACE]
    return [path for path in written if path.is_symlink()]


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
    for key in filter(values.get, PARENT_KEYS):
        values[key] = os.path.relpath(values[key], folder)
    ordered = dict(sorted(values.items(), key=lambda item: isinstance(item[1], dict)))
    with replacing(folder / "config.yaml") as aside:
        aside.write_text(to_yaml(ordered))


def _names_used(
    config: RunConfig,
    with_agent: bool = True,
    with_environment: bool = True,
    with_training: bool = True,
) -> Iterator[tuple[str, str]]:
    if with_training:
        yield "algorithm", config.algo
        yield from _named(config, "sampler", "buffer")
    if with_agent:
        for recipe in filter(None, (config, config.source, *config.components)):
            yield from _named(recipe, "policy", "critic")
    if with_environment and config.task:
        # A robot's task is a list of pieces; any other brings code of its own.
        yield from pieces_used(config) if config.robot else [("task", config.task["name"])]


def _named(recipe: Recipe, *roles: str) -> Iterator[tuple[str, str]]:
    return ((role, section["name"]) for role in roles if (section := getattr(recipe, role)))
