"""Did starting from a parent pay? A stage beside its twin that was trained from scratch."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from lope.runs.folder import Run

SCRATCH = "-scratch"


def cost_to_target(run: Run) -> dict[str, Any] | None:
    """The row at which the gait's target was met for the second evaluation in a row."""
    pairs = pairwise(row for row in run.metrics if "eval_return" in row)
    return next(
        (row for before, row in pairs if before.get("target_met") and row.get("target_met")), None
    )


def compare_with_scratch(runs: Mapping[str, Run]) -> list[dict[str, Any]]:
    """A table row for each stage among `runs` that has a twin."""
    table = []
    for name, warm in runs.items():
        if cold := runs.get(name + SCRATCH):
            reached = [cost_to_target(run) for run in (warm, cold)]
            row: dict[str, Any] = {"stage": name}
            for start, run, cost in zip(("parent", "scratch"), (warm, cold), reached, strict=True):
                row[f"steps to target from {start}"] = cost and cost["step"]
                row[f"seconds to target from {start}"] = cost and cost["seconds"]
                row[f"last return from {start}"] = run.metrics[-1].get("eval_return")
            table.append(row | {"verdict": _verdict(*reached)})
    return table


def _verdict(warm: Mapping[str, Any] | None, cold: Mapping[str, Any] | None) -> str:
    if not warm:
        return "transfer did not help" if cold else "neither met the target"
    if not cold:
        return "only the transfer met the target"
    if warm["step"] >= cold["step"]:
        return "transfer did not help"
    return f"{cold['step'] / warm['step']:.1f} times fewer steps, not counting the parent's"
