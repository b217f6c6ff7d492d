"""Did starting from a parent pay? Stages beside their twins that were trained from scratch."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lope.parts.pipeline import SCRATCH
from lope.report.statistics import median_interval, resampled_medians
from lope.runs.folder import Run, is_run

Row = dict[str, Any]
# With fewer seeds than this, a bootstrap interval is much too narrow.
ENOUGH_SEEDS = 4
UNITS = {"step": "steps", "seconds": "seconds"}


def evaluations(run: Run) -> list[Row]:
    return [row for row in run.metrics if "eval_return" in row]


def cost_to_target(run: Run, unit: str = "step") -> float:
    """Up to the second evaluation in a row that met the target; infinite if none did."""
    pairs = pairwise(evaluations(run))
    met = (row for before, row in pairs if before.get("target_met") and row.get("target_met"))
    return next(met, {unit: math.inf})[unit]


def ancestors(run: Run) -> dict[str, Run]:
    """The runs that this one descends from, as far as they still exist."""
    found: dict[str, Run] = {}
    waiting = list(run.config.parents)
    while waiting:
        path = os.path.realpath(waiting.pop())
        if path not in found and is_run(Path(path)):
            found[path] = Run(path)
            waiting += found[path].config.parents
    return found


@dataclass
class Pair:
    warm: Run
    cold: Run

    def returns(self) -> tuple[float, float]:
        """Of each one's best policy within the shorter one's steps."""
        curves = [evaluations(run) for run in (self.warm, self.cold)]
        budget = max(
            min(rows[-1]["step"] for rows in curves), *(rows[0]["step"] for rows in curves)
        )
        warm, cold = (
            max(
                (row.get("target_met", False), row["eval_return"])
                for row in rows
                if row["step"] <= budget
            )[1]
            for rows in curves
        )
        return warm, cold


def compare_with_scratch(groups: Mapping[str, Sequence[Run]]) -> dict[str, Row]:
    """Figures for each group of seeds that has twins, and with pretraining for all together.

    They are medians over seeds with 95% bootstrap intervals. A seed that never met the target
    counts as slower than any that did.
    """
    known = {run.path: run for runs in groups.values() for run in runs}
    table: dict[str, Row] = {}
    families: dict[Path, list[Pair]] = defaultdict(list)
    for label, runs in groups.items():
        twins = [known.get(Path(f"{run.path}{SCRATCH}")) for run in runs]
        if pairs := [Pair(run, twin) for run, twin in zip(runs, twins, strict=True) if twin]:
            table[label] = _stage(pairs)
            for pair in filter(lambda pair: pair.cold.config.target is not None, pairs):
                families[pair.warm.path.parent].append(pair)
    # Only where the folders are seeds of one pipeline, and not points of a grid.
    if len(table) > 1 and {len(pairs) for pairs in families.values()} == {len(table)}:
        table["all stages"] = _together(list(families.values()))
    return table


def _stage(pairs: Sequence[Pair]) -> Row:
    warm_return, cold_return = np.transpose([pair.returns() for pair in pairs])
    row: Row = {
        "seeds": len(pairs),
        "parent's return before training": _figure(
            [evaluations(pair.warm)[0]["eval_return"] for pair in pairs]
        ),
        "return at equal steps, from parent": _figure(warm_return),
        "return at equal steps, from scratch": _figure(cold_return),
    }
    if pairs[0].cold.config.target is None:
        gain = resampled_medians(warm_return) - resampled_medians(cold_return, stream=1)
        helped = np.median(warm_return) > np.median(cold_return)
        verdict = "a higher return at equal steps" + _doubt(gain, 0, len(pairs))
        return row | {"verdict": verdict if helped else "transfer did not help"}
    for unit, name in UNITS.items():
        row[f"{name} to target, from parent"] = _figure(
            [cost_to_target(p.warm, unit) for p in pairs]
        )
    row |= _together([[pair] for pair in pairs])
    warm, cold = np.transpose([[cost_to_target(p.warm), cost_to_target(p.cold)] for p in pairs])
    row["seeds that met it"] = (
        f"{np.isfinite(warm).sum()} from parent, {np.isfinite(cold).sum()} from scratch"
    )
    verdict = _verdict(warm, cold)
    if np.median(warm) < np.median(cold) < math.inf:
        verdict += f", {_gain_in_seconds(pairs)}"
    row |= _payback(pairs)
    if np.median(warm) < np.median(cold):
        verdict += f"; with pretraining counted, {row.pop('verdict')}"
    row.pop("verdict", None)
    return row | {"verdict": verdict}


def _gain_in_seconds(pairs: Sequence[Pair]) -> str:
    costs = [[cost_to_target(run, "seconds") for run in (p.warm, p.cold)] for p in pairs]
    warm, cold = np.median(costs, axis=0)
    return f"{cold / warm:.1f} times fewer seconds" if warm < cold else "no fewer seconds"


def _payback(pairs: Sequence[Pair]) -> Row:
    """How many children like this one save what their ancestors cost."""
    row = {}
    for unit, name in UNITS.items():
        warm, cold, pretraining = np.median(
            [
                [cost_to_target(p.warm, unit), cost_to_target(p.cold, unit), _spent(p.warm, unit)]
                for p in pairs
            ],
            axis=0,
        )
        children = math.ceil(pretraining / (cold - warm)) if warm < cold < math.inf else None
        never = "never" if warm >= cold else "unknown, since scratch never met the target"
        row[f"children that repay the pretraining's {name}"] = f"{children or never}"
    return row


def _spent(run: Run, unit: str) -> float:
    """By all of its ancestors."""
    return sum(each.metrics[-1][unit] for each in ancestors(run).values())


def _together(families: Sequence[Sequence[Pair]]) -> Row:
    """Each family is one seed's stages. A parent that they share is counted once."""
    row: Row = {"seeds": len(families)}
    for unit, name in reversed(UNITS.items()):
        warm, cold = [], []
        for pairs in families:
            earlier = {path: run for pair in pairs for path, run in ancestors(pair.warm).items()}
            leaves = [p.warm for p in pairs if os.path.realpath(p.warm.path) not in earlier]
            pretraining = sum(run.metrics[-1][unit] for run in earlier.values())
            failed = any(math.isinf(cost_to_target(pair.warm)) for pair in pairs)
            warm.append(
                math.inf
                if failed
                else pretraining + sum(cost_to_target(run, unit) for run in leaves)
            )
            cold.append(sum(cost_to_target(pair.cold, unit) for pair in pairs))
        row[f"{name} to target, from scratch"] = _figure(cold)
        row[f"{name} to target, with pretraining"] = _figure(warm)
    return row | {"verdict": _verdict(np.array(warm), np.array(cold))}


def _verdict(warm: np.ndarray, cold: np.ndarray) -> str:
    ours, theirs = np.median(warm), np.median(cold)
    if math.isinf(theirs):
        who = "neither" if math.isinf(ours) else "only the transfer"
        return f"{who} met the target" + " in most seeds" * (len(warm) > 1)
    if ours >= theirs:
        return "transfer did not help"
    with np.errstate(invalid="ignore"):  # Where neither met the target, nothing is gained.
        ratios = np.nan_to_num(
            resampled_medians(cold, stream=1) / resampled_medians(warm), nan=1, posinf=math.inf
        )
    spread = " ({:.1f} to {:.1f})".format(*median_interval(ratios)) if len(warm) > 1 else ""
    return f"{theirs / ours:.1f}{spread} times fewer steps{_doubt(ratios, 1, len(warm))}"


def _doubt(resampled: np.ndarray, no_effect: float, seeds: int) -> str:
    few = "" if seeds >= ENOUGH_SEEDS else f" on only {seeds} seed{'s' * (seeds > 1)}"
    clear = median_interval(resampled)[0] > no_effect
    return few if clear else f"{few}, within the spread of the seeds"


def _figure(values: Iterable[float]) -> str:
    def text(value: float) -> str:
        return (
            "never"
            if math.isinf(value)
            else f"{value:,.0f}"
            if abs(value) >= 100
            else f"{value:.3g}"
        )

    seeds = np.array(list(values), float)
    low, high = median_interval(resampled_medians(seeds))
    middle = text(float(np.median(seeds)))
    return f"{middle} ({text(low)} to {text(high)})" if len(seeds) > 1 else middle
