"""The progress display: an observer plugin like any other."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

import lope

SECONDS_BETWEEN_LINES = 10


class ProgressDisplay:
    """A live bar on a terminal, and plain lines when piped."""

    @lope.hookimpl
    def lope_on_start(self, run: lope.Run) -> None:
        print(f"Training {run.config.title} with {run.config.algo} in {run.path}", flush=True)
        self.latest: dict[str, Any] = {}
        self.printed_at = 0.0
        console = Console()
        self.bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self.task = self.bar.add_task("starting", total=run.config.steps)
        self.bar.start()

    @lope.hookimpl
    def lope_on_metrics(self, run: lope.Run, row: Mapping[str, Any]) -> None:
        self.latest |= row
        status = _status(self.latest, run.config.steps)
        self.bar.update(self.task, completed=row["step"], description=status)
        due = "eval_return" in row or row["seconds"] - self.printed_at >= SECONDS_BETWEEN_LINES
        if self.bar.disable and due:
            print(status, flush=True)
            self.printed_at = row["seconds"]

    @lope.hookimpl
    def lope_on_finish(self) -> None:
        if not self.bar.disable:
            self.bar.stop()


def _status(latest: Mapping[str, Any], steps: int) -> str:
    if not latest["step"]:
        return f"{latest.get('sweeps', 0):.0f} sweeps"
    rate = latest["step"] / latest["seconds"]
    pieces = [f"{latest['step']:,}/{steps:,}", f"{rate:,.0f} steps/s"]
    for label, key in (("return", "episode_return"), ("eval", "eval_return")):
        if key in latest:
            pieces.append(f"{label} {latest[key]:,.{0 if abs(latest[key]) >= 100 else 2}f}")
    left = timedelta(seconds=round(max(0, steps - latest["step"]) / rate))
    return "  ".join([*pieces, f"{left} left"])
