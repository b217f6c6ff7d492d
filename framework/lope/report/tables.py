"""The report's tables, and the grouping of runs that differ only in their seed."""

import csv
import io
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lope.base.settings import dotted
from lope.config.schema import COPIED_FILES, PARENT_KEYS
from lope.report.comparison import ancestors, compare_with_scratch
from lope.report.statistics import interquartile_mean, with_interval
from lope.runs.folder import INCIDENTAL, Run, is_run
from lope.runs.inputs import PARENTS
from lope.runs.trained import SavedPolicy

Table = Sequence[Mapping[str, Any]]
Groups = Mapping[str, Sequence[Run]]

GAIT_COLUMNS = {
    "speed": "speed, m/s",
    "speed_error": "speed error, m/s",
    "turn_error": "turn error, rad/s",
    "flight_share": "share of time in flight",
    "jump_height": "jump height, m",
    "cost_of_transport": "cost of transport, J/(N m)",
    "torque_limit_share": "share of time at the torque limit",
    "top_joint_speed": "top joint speed, rad/s",
    "action_rate": "action change per second",
    "falls": "episodes that fell",
}


def names_of(runs: Sequence[Run]) -> list[Path]:
    """Each run's path from the folder that holds them all."""
    paths = [Path(os.path.abspath(run.path)) for run in runs]
    top = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(top) for path in paths]


def group_seeds(runs: Sequence[Run]) -> dict[str, list[Run]]:
    names = dict(zip(runs, names_of(runs), strict=True))
    groups: dict[str, list[Run]] = {}
    for members in _comparable(runs):
        first, config = members[0], members[0].config
        shared = [
            part for part in names[first].parts if all(part in names[run].parts for run in members)
        ]
        label = "/".join(shared) or f"{config.title} {config.algo}"
        label += "" if first.has_reached(config.steps) else " (unfinished)"
        groups[label if label not in groups else f"{label} ({len(groups) + 1})"] = members
    return groups


def _comparable(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """Sets of runs that differ only in their seeds and their machines. A seed counts once."""
    for alike in _split(runs, _settings):
        distinct = [same[0] for same in _split(alike, lambda run: [_seeds(run), _machine(run)])]
        if len(_split(distinct, _seeds)) == len(distinct):
            yield distinct
        else:  # One seed was run in two ways, so those are what is being compared.
            yield from _split(distinct, _machine)


def _split(runs: Sequence[Run], by: Callable[[Run], Any]) -> list[list[Run]]:
    parts = defaultdict(list)
    for run in runs:
        parts[json.dumps(by(run), sort_keys=True)].append(run)
    return list(parts.values())


def _seeds(run: Run) -> list[int]:
    return [each.config.seed for each in (run, *ancestors(run).values())]


def _machine(run: Run) -> dict[str, Any]:
    return run.config.model_dump(include=set(INCIDENTAL))


def kept_results(groups: Groups) -> dict[str, Table]:
    """For each run, the evaluation of the policy that it kept."""
    return {label: [SavedPolicy(run).result for run in runs] for label, runs in groups.items()}


def results(groups: Groups, evaluations: Mapping[str, Table]) -> Table:
    table = []
    for label, runs in groups.items():
        kept = evaluations[label]
        middle, low, high = map(
            float, with_interval(np.array([each["return_mean"] for each in kept]))
        )
        row: dict[str, Any] = {
            "runs": label,
            "task": runs[0].config.title,
            "algorithm": runs[0].config.algo,
            "seeds": len(runs),
        }
        row["from"] = _settings(runs[0])["init"] or "scratch"
        for column, key in (("steps", "step"), ("seconds", "seconds")):
            row[column] = round(np.mean([run.metrics[-1][key] for run in runs]))
        row |= {"return": middle} | ({"95% low": low, "95% high": high} if len(runs) > 1 else {})
        if "target_met" in kept[0]:
            row["target met"] = f"{sum(each['target_met'] for each in kept)} of {len(kept)}"
        table.append(row)
    return table


def gaits(evaluations: Mapping[str, Table]) -> Table:
    table = []
    for label, kept in evaluations.items():
        figures = {
            heading: float(interquartile_mean(np.array([each[key] for each in kept])))
            for key, heading in GAIT_COLUMNS.items()
            if all(key in each for each in kept)
        }
        if figures:
            table.append({"runs": label} | figures)
    return table


def transfer(groups: Groups) -> Table:
    """A row for each figure, and a column for each stage."""
    stages = compare_with_scratch(groups)
    return [
        {"figure": figure} | {label: row.get(figure) for label, row in stages.items()}
        for figure in columns_of(list(stages.values()))
    ]


def differences(groups: Groups) -> Table:
    settings = {label: _settings(runs[0]) | _machine(runs[0]) for label, runs in groups.items()}
    keys = dict.fromkeys(key for values in settings.values() for key in values)
    rows = [(key, {label: values.get(key) for label, values in settings.items()}) for key in keys]
    return [{"setting": key} | row for key, row in rows if len({*map(str, row.values())}) > 1]


def _settings(run: Run) -> dict[str, Any]:
    """All that must agree between the seeds of one experiment, their whole ancestry included."""
    values = _own_settings(run)
    for key in PARENT_KEYS:
        values[key] = path = getattr(run.config, key)
        if path and is_run(Path(path)):
            parent = Run(path)
            line = [_own_settings(each) for each in (parent, *ancestors(parent).values())]
            checksum = zlib.crc32(json.dumps(line, sort_keys=True).encode())
            values[key] = f"{parent.config.title} ({checksum:08x})"
    return values


def _own_settings(run: Run) -> dict[str, Any]:
    free: Any = dict.fromkeys(["seed", *INCIDENTAL, *PARENT_KEYS], True)
    values = dotted(run.config.model_dump(mode="json", exclude=free | COPIED_FILES))
    values |= {what: checksum for what, checksum in run.inputs.items() if what != PARENTS}
    if not run.has_reached(run.config.steps):
        values["stopped at"] = run.metrics[-1]["step"] if run.metrics else 0
    return values


def columns_of(table: Table) -> list[str]:
    return list(dict.fromkeys(column for row in table for column in row))


def as_csv(table: Table) -> str:
    def plain(cell: Any) -> Any:
        """A spreadsheet would take such text for a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    text, columns = io.StringIO(), columns_of(table)
    rows: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in table)]
    csv.writer(text).writerows(map(plain, row) for row in rows)
    return text.getvalue()
