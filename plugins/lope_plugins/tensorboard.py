"""Logs to TensorBoard, in each run's folder. Turn it on with `--plugin lope_plugins.tensorboard`.

To add another tracker, copy this file and change the three hooks.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lope

SummaryWriter = lope.import_extra("torch.utils.tensorboard", "tensorboard").SummaryWriter

writers: dict[Path, Any] = {}


@lope.hookimpl
def lope_on_start(run: lope.Run) -> None:
    # A resumed run has gone back to its checkpoint, so the curves are written anew.
    writers[run.path] = SummaryWriter(run.path / "tensorboard", purge_step=0)
    for row in run.metrics:
        lope_on_metrics(run, row)


@lope.hookimpl
def lope_on_metrics(run: lope.Run, row: Mapping[str, Any]) -> None:
    for name in row.keys() - {"step"}:
        writers[run.path].add_scalar(name, float(row[name]), row["step"])


@lope.hookimpl
def lope_on_finish(run: lope.Run) -> None:
    writers.pop(run.path).close()
