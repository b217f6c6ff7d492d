"""Runs a set of jobs side by side, each after its parent. A failure stops only its descendants."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from lope.base.errors import Interrupted, LopeError
from lope.config.schema import RunConfig
from lope.experiments.workers import Workers
from lope.parts.registry import Registry
from lope.runs.folder import Run, is_run
from lope.training.launch import check_continuable, create_run
from lope.training.process import handling_signals

log = logging.getLogger("lope")

MOST_JOBS_AT_ONCE = 256
SECONDS_BETWEEN_LOOKS = 1


class Watcher(Protocol):
    """The observer hooks that can also follow a run in another process, through its metrics."""

    def lope_on_start(self, run: Run) -> None: ...
    def lope_on_metrics(self, run: Run, row: Mapping[str, Any]) -> None: ...
    def lope_on_finish(self, run: Run) -> None: ...


class Jobs:
    def __init__(
        self, registry: Registry, workers: Workers, watcher: Watcher | None = None
    ) -> None:
        self.registry, self.workers, self.watcher = registry, workers, watcher
        self.runs: dict[Path, Run] = {}
        self.failures: dict[Path, str] = {}
        self.stopping = False
        self.creating = threading.Lock()  # Building a run seeds torch's global generator.

    def run(
        self, configs: Mapping[Path, RunConfig], in_spare_time: Callable[[Run], None] | None = None
    ) -> None:
        """`configs` has parents before their children. Runs that are finished are left alone.

        `in_spare_time` is called for finished runs while the last one still trains."""
        futures: dict[Path, Future[None]] = {}
        # On Ctrl-C the workers close first, which lets the pool's threads end.
        with ThreadPoolExecutor(MOST_JOBS_AT_ONCE) as pool:
            try:
                for path, config in configs.items():
                    parents = {
                        each: futures[each] for each in map(Path, config.parents) if each in futures
                    }
                    futures[path] = pool.submit(self._attempt, path, config, parents)
                for future in as_completed(futures.values()):
                    future.result()
                    if in_spare_time and sum(not each.done() for each in futures.values()) == 1:
                        for run in list(self.runs.values()):
                            in_spare_time(run)
            except BaseException:
                self.stopping = True
                with closing(self.workers):
                    pool.shutdown(wait=False, cancel_futures=True)
                raise

    def _attempt(self, path: Path, config: RunConfig, parents: Mapping[Path, Future[None]]) -> None:
        try:
            for parent, future in parents.items():
                future.result()
                if parent in self.failures:
                    raise LopeError("its parent failed")
            self.runs[path] = self._finish(path, config)
        except Exception as error:  # A plugin can raise anything.
            self.failures[path] = str(error)
            if not self.stopping:
                log.warning("%s failed: %s", path, error)

    def _finish(self, path: Path, config: RunConfig) -> Run:
        with self.creating:
            check_continuable(path, config)
            run = Run(path) if is_run(path) else create_run(self.registry, config, path)
        if not run.has_reached(config.steps):
            with _watching(run, self.watcher) if self.watcher else nullcontext():
                self.workers.train(run, config.steps)
            last = run.metrics[-1]
            log.info(
                "%s: return %.4g after %s steps", path, last["eval_return"], f"{last['step']:,}"
            )
        return Run(path)


@contextmanager
def _watching(run: Run, watcher: Watcher) -> Iterator[None]:
    done = threading.Event()

    def relay() -> None:
        rows, started, ended = run.metrics, False, False
        while not ended:
            ended = done.wait(SECONDS_BETWEEN_LOOKS)
            heard, rows = len(rows), run.metrics
            for row in rows[heard:]:
                if not started:  # Until its first row, it may be waiting for a core.
                    watcher.lope_on_start(run)
                    started = True
                watcher.lope_on_metrics(run, row)
        if started:
            watcher.lope_on_finish(run)

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """SIGTERM acts like Ctrl-C, so that the jobs are stopped and saved too."""
    try:
        with handling_signals(signal.default_int_handler):
            yield
    except KeyboardInterrupt:
        raise Interrupted("stopped; repeat the command to go on") from None
