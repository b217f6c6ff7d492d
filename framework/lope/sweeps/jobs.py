"""Runs a set of jobs side by side, each after its parent. A failure stops only its descendants."""

import logging
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from lope.config import RunConfig
from lope.errors import LopeError
from lope.launch import check_continuable, create_run
from lope.registry import Registry
from lope.runs.folder import Run
from lope.sweeps.workers import Workers

log = logging.getLogger("lope")

MOST_JOBS_AT_ONCE = 256


class Jobs:
    def __init__(self, registry: Registry, workers: Workers) -> None:
        self.registry, self.workers = registry, workers
        self.runs: dict[Path, Run] = {}
        self.failures: dict[Path, str] = {}
        self.creating = threading.Lock()  # Building a run seeds torch's global generator.

    def run(self, configs: Mapping[Path, RunConfig]) -> None:
        """`configs` has parents before their children. Runs that are finished are left alone."""
        futures: dict[str | None, Future[None]] = {}
        # On Ctrl-C the workers close first, which lets the pool's threads end.
        with ThreadPoolExecutor(MOST_JOBS_AT_ONCE) as pool:
            try:
                for path, config in configs.items():
                    futures[str(path)] = pool.submit(
                        self._attempt, path, config, futures.get(config.init)
                    )
                for future in futures.values():
                    future.result()
            except BaseException:
                with closing(self.workers):
                    pool.shutdown(wait=False, cancel_futures=True)
                raise

    def _attempt(self, path: Path, config: RunConfig, parent: Future[None] | None) -> None:
        try:
            if parent:
                parent.result()
                if Path(str(config.init)) in self.failures:
                    raise LopeError("its parent failed")
            self.runs[path] = self._finish(path, config)
        except Exception as error:  # A plugin can raise anything.
            self.failures[path] = str(error)
            log.warning("%s failed: %s", path, error)

    def _finish(self, path: Path, config: RunConfig) -> Run:
        with self.creating:
            check_continuable(path, config)
            run = (
                Run(path)
                if (path / "config.yaml").exists()
                else create_run(self.registry, config, path)
            )
        if not run.has_reached(config.steps):
            self.workers.train(run, config.steps)
            log.info(
                "%s: return %.4g after %s steps",
                path,
                run.metrics[-1]["eval_return"],
                f"{run.metrics[-1]['step']:,}",
            )
        return Run(path)
