"""The progress display: an observer plugin like any other."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

import lope

SECONDS_BETWEEN_LINES = 10


class ProgressDisplay:
    """A live bar for each run on a terminal, and plain lines when piped."""

    def __init__(self, named: bool = False) -> None:
        """With `named`, each line says which run it is about."""
        self.named, self.lock = named, threading.Lock()
        self.latest: dict[Path, dict[str, Any]] = {}
        self.tasks: dict[Path, TaskID] = {}
        console = Console()
        self.bars = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )

    @lope.hookimpl
    def lope_on_start(self, run: lope.Run) -> None:
        with self.lock:
            _say(f"Training {run.config.title} with {run.config.algo} in {run.path}")
            self.latest[run.path] = {"printed_at": 0.0}
            self.tasks[run.path] = self.bars.add_task("starting", total=run.config.steps)
            self.bars.start()

    @lope.hookimpl
    def lope_on_metrics(self, run: lope.Run, row: Mapping[str, Any]) -> None:
        latest = self.latest[run.path]
        latest |= row
        status = f"{run.path.name}  " * self.named + _status(latest, run.config.steps)
        self.bars.update(self.tasks[run.path], completed=row["step"], description=status)
        due = "eval_return" in row or row["seconds"] - latest["printed_at"] >= SECONDS_BETWEEN_LINES
        if self.bars.disable and due:
            with self.lock:
                _say(status)
            latest["printed_at"] = row["seconds"]

    @lope.hookimpl
    def lope_on_finish(self, run: lope.Run) -> None:
        with self.lock:
            del self.latest[run.path]
            if not self.latest and not self.bars.disable:
                self.bars.stop()
                for task in self.bars.task_ids:
                    self.bars.remove_task(task)


def _say(line: str) -> None:
    with suppress(OSError):  # A reader that has gone, as with its terminal, must not end the run.
        print(line, flush=True)


def _status(latest: Mapping[str, Any], steps: int) -> str:
    if "sweeps" in latest:
        return f"{latest['sweeps']:.0f} sweeps"
    if not latest["step"]:
        return f"before training, eval {latest.get('eval_return', 0):,.2f}"
    rate = latest["step"] / latest["seconds"]
    pieces = [f"{latest['step']:,}/{steps:,}", f"{rate:,.0f} steps/s"]
    for label, key in (("return", "episode_return"), ("eval", "eval_return")):
        if key in latest:
            pieces.append(f"{label} {latest[key]:,.{0 if abs(latest[key]) >= 100 else 2}f}")
    left = timedelta(seconds=round(max(0, steps - latest["step"]) / rate))
    return "  ".join([*pieces, f"{left} left"])
