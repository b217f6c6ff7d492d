"""Where jobs run. A job is a run's folder with a checkpoint, so any worker just resumes it."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Protocol

import gymnasium

from lope.base.errors import LopeError, import_extra
from lope.base.files import replacing
from lope.base.machine import usable_cores
from lope.config.schema import RunConfig
from lope.runs.folder import Run
from lope.training.launch import resume

Files = dict[str, bytes]


class Workers(Protocol):
    def train(self, run: Run, steps: int) -> None:
        """Bring the run to `steps`, waiting for a free place first."""

    def close(self) -> None:
        """Start nothing more, and stop what is running."""


def with_env_modules(plugins: Sequence[str], configs: Iterable[RunConfig]) -> list[str]:
    """A worker imports no module that only a run names, so those are passed as plugins."""
    modules = {
        config.env.partition(":")[0]
        for config in configs
        if ":" in (config.env or "") and config.env
    }
    return [*plugins, *sorted(modules - {*plugins})]


def portable_plugins(plugins: Sequence[object], configs: Collection[RunConfig]) -> list[str] | None:
    """What another process must load for these runs; None if some of it exists only in this one."""
    specs = [gymnasium.registry.get(config.env or "") for config in configs]
    names = [os.fspath(each) for each in plugins if isinstance(each, str | os.PathLike)]
    if len(names) < len(plugins) or any(
        spec and not str(spec.entry_point).startswith("gymnasium.") for spec in specs
    ):
        return None
    return with_env_modules(names, configs)


class LocalWorkers:
    """A fresh interpreter for each job: forking after threads have started would hang."""

    def __init__(self, plugins: Sequence[str]) -> None:
        self.plugins = plugins
        self.cores = self.free = usable_cores()
        self.change = threading.Condition()
        self.running: set[subprocess.Popen[str]] = set()
        self.closed = False

    def train(self, run: Run, steps: int) -> None:
        wanted = min(run.config.threads, self.cores)
        command = [sys.executable, "-P", "-m", "lope", "resume", f"--steps={steps}"]
        command += [*(f"--plugin={each}" for each in self.plugins), "--", str(run.path)]
        with self.change:
            self.change.wait_for(lambda: self.closed or self.free >= wanted)
            if self.closed:
                raise LopeError("it was stopped")
            self.free -= wanted
            # In a session of its own, Ctrl-C reaches it once, through `close`.
            process = subprocess.Popen(
                command,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            self.running.add(process)
        errors = process.communicate()[1].strip().splitlines()
        with self.change:
            self.running.remove(process)
            self.free += wanted
            self.change.notify_all()
        if process.returncode:
            raise LopeError(
                errors[-1].removeprefix("error: ")
                if errors
                else f"its process ended with status {process.returncode}"
            )

    def close(self) -> None:
        with self.change:
            self.closed = True
            for process in self.running:
                process.terminate()
            self.change.notify_all()


class RayWorkers:
    """Sends each run's folder and the plugin files to a cluster, and takes the folder back."""

    def __init__(self, address: str, plugins: Sequence[str]) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        self.ray = import_extra("ray", "ray")
        self.plugins: list[str] = []
        self.sources: Files = {}
        for index, plugin in enumerate(plugins):
            is_file = plugin.endswith(".py")
            file = Path(plugin if is_file else f"{plugin}.py")
            name = f"plugin{index}/{file.name}" if is_file else file.name
            self.plugins.append(name if is_file else plugin)
            if file.is_file():  # Any other module is installed, and must be on the cluster too.
                self.sources[name] = file.read_bytes()
        try:
            self.ray.init(address, log_to_driver=False, logging_level="error")
        except (ConnectionError, ValueError) as error:
            raise LopeError(f"cannot reach Ray at {address}: {error}") from None
        self.task = self.ray.remote(max_calls=1, max_retries=5)(_train_remotely)

    def train(self, run: Run, steps: int) -> None:
        task = self.task.options(num_cpus=run.config.threads)
        with run.lock():
            try:
                files = self.ray.get(
                    task.remote(_read(run.path), self.sources, self.plugins, steps)
                )
            except self.ray.exceptions.RayError as error:
                raise LopeError(str(getattr(error, "cause", error))) from None
            _write(files, run.path)

    def close(self) -> None:
        self.ray.shutdown()


def _train_remotely(run: Files, sources: Files, plugins: list[str], steps: int) -> Files:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write(sources, Path())
        _write(run, Path("run"))
        return _read(resume("run", steps=steps, plugins=plugins).path)


def _read(folder: Path) -> Files:
    visible = (path for path in folder.rglob("*") if not path.name.startswith("."))
    paths = (path for path in visible if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    # Blocks come before the checkpoints that need them, and last the metrics that say "finished".
    for name in sorted(files, key=lambda name: (name == "metrics.jsonl", name)):
        with replacing(folder / name) as aside:
            aside.write_bytes(files[name])
