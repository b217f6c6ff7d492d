"""Where jobs run. A job is a run's folder with a checkpoint, so any worker just resumes it."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from lope.base.errors import LopeError, import_extra
from lope.base.machine import usable_cores
from lope.config.schema import RunConfig
from lope.envs.gymnasium_in import registration_of
from lope.experiments import worker
from lope.experiments.worker import Files, Job, read_files, train_remotely, write_files
from lope.runs.folder import Run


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
    specs = [registration_of(config.env) for config in configs if ":" not in (config.env or "")]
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
        self.running: set[subprocess.Popen[bytes]] = set()
        self.closed = False

    def train(self, run: Run, steps: int) -> None:
        wanted = min(run.config.threads, self.cores)
        job = pickle.dumps((sys.path, run.path, Job.of(run, steps, self.plugins)))
        with self.change:
            self.change.wait_for(lambda: self.closed or self.free >= wanted)
            if self.closed:
                raise LopeError("it was stopped")
            self.free -= wanted
            # In a session of its own, Ctrl-C reaches it once, through `close`.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            self.running.add(process)
        errors = _attend(process, job)
        with self.change:
            self.running.remove(process)
            self.free += wanted
            self.change.notify_all()
        if process.returncode:
            killed = process.returncode < 0 or not errors  # Its last words are then no reason.
            raise LopeError(
                f"its process ended with status {process.returncode}" if killed else errors[-1]
            )

    def close(self) -> None:
        with self.change:
            self.closed = True
            for process in self.running:
                process.terminate()
            self.change.notify_all()


def _attend(process: subprocess.Popen[bytes], job: bytes) -> list[str]:
    """Hand the job over, and keep the worker's input open until it ends; return its errors."""
    assert process.stdin and process.stderr
    errors = b""
    with suppress(BrokenPipeError), process:  # It may be stopped before it has read the job.
        process.stdin.write(job)
        process.stdin.flush()
        errors = process.stderr.read()
    process.wait()
    return errors.decode(errors="replace").strip().splitlines()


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
        self.task = self.ray.remote(max_calls=1, max_retries=5)(train_remotely)

    def train(self, run: Run, steps: int) -> None:
        # Ray hides the GPUs from a task that asks for none.
        gpus = int(run.config.device == "cuda")
        task = self.task.options(num_cpus=run.config.threads, num_gpus=gpus)
        job = Job.of(run, steps, self.plugins)
        with run.lock():
            try:
                files = self.ray.get(task.remote(read_files(run.path), self.sources, job))
            except self.ray.exceptions.RayError as error:
                raise LopeError(str(getattr(error, "cause", error))) from None
            write_files(files, run.path)

    def close(self) -> None:
        self.ray.shutdown()
