"""What a job's own process does, on this machine or on a cluster's node."""

import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cloudpickle
import gymnasium

from lope.base.errors import Interrupted, LopeError
from lope.base.files import replacing
from lope.base.garbage import collect_seldom
from lope.envs.gymnasium_in import registration_of
from lope.parts.registry import Registry
from lope.runs.folder import Run
from lope.runs.inputs import creator_of
from lope.training.launch import is_registered_as_before, resume

Files = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    steps: int
    plugins: Sequence[str]
    registration: bytes | None
    """The caller's own for the Gymnasium id, pickled, since a worker may have another or none."""

    @classmethod
    def of(cls, run: Run, steps: int, plugins: Sequence[str]) -> Self:
        registration = None
        if spec := registration_of(run.config.env):
            if str(spec.entry_point).startswith("__main__:"):
                spec = replace(spec, entry_point=creator_of(spec))
            with suppress(pickle.PicklingError, TypeError):  # If it is needed, `resume` says so.
                registration = cloudpickle.dumps(spec)
        return cls(steps, plugins, registration)

    def finish(self, path: Path) -> None:
        Registry(self.plugins)  # They may register the id themselves.
        if self.registration and not is_registered_as_before(Run(path)):
            spec = pickle.loads(self.registration)
            gymnasium.registry[spec.id] = spec
        resume(path, steps=self.steps, plugins=self.plugins)


def train_remotely(run: Files, sources: Files, job: Job) -> Files:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files(sources, Path())
        write_files(run, Path("run"))
        job.finish(Path("run"))
        return read_files(Path("run"))


def read_files(folder: Path) -> Files:
    visible = (path for path in folder.rglob("*") if not path.name.startswith("."))
    paths = (path for path in visible if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    # Blocks come before the checkpoints that need them, and last the metrics that say "finished".
    for name in sorted(files, key=lambda name: (name == "metrics.jsonl", name)):
        with replacing(folder / name) as aside:
            aside.write_bytes(files[name])


def _stop_with_the_parent() -> None:
    """However the parent ends, its end of the pipe closes."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _main() -> None:
    collect_seldom()
    import_path, path, job = pickle.load(sys.stdin.buffer)
    sys.path += import_path
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    try:
        job.finish(path)
    except (LopeError, Interrupted) as error:
        sys.exit(" ".join(str(error).splitlines()))


if __name__ == "__main__":
    _main()
