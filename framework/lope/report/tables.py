"""The report's tables, and the grouping of runs that differ only in their seed."""

import csv
import io
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lope.config.schema import PARENT_KEYS
from lope.report.comparison import compare_with_scratch
from lope.report.statistics import interquartile_mean, with_interval
from lope.runs.folder import Run, is_run
from lope.runs.trained import SavedPolicy

Table = Sequence[Mapping[str, Any]]
Groups = Mapping[str, Sequence[Run]]

GAIT_COLUMNS = ("speed", "flight_share", "jump_height", "cost_of_transport", "falls")


def names_of(runs: Sequence[Run]) -> list[Path]:
    """Each run's path from the folder that holds them all."""
    paths = [Path(os.path.abspath(run.path)) for run in runs]
    top = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(top) for path in paths]


def group_seeds(runs: Sequence[Run]) -> dict[str, list[Run]]:
    members: dict[str, list[tuple[Path, Run]]] = defaultdict(list)
    for name, run in zip(names_of(runs), runs, strict=True):
        members[json.dumps(_settings(run))].append((name, run))
    groups: dict[str, list[Run]] = {}
    for named in members.values():
        config = named[0][1].config
        shared = [
            part for part in named[0][0].parts if all(part in name.parts for name, _ in named)
        ]
        label = "/".join(shared) or f"{config.title} {config.algo}"
        groups[label if label not in groups else f"{label} ({len(groups) + 1})"] = [
            run for _, run in named
        ]
    return groups


def results(groups: Groups) -> Table:
    table = []
    for label, runs in groups.items():
        kept = [SavedPolicy(run).result for run in runs]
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
        for key in (key for key in GAIT_COLUMNS if key in kept[0]):
            row[key.replace("_", " ")] = float(
                interquartile_mean(np.array([each[key] for each in kept]))
            )
        table.append(row)
    return table


def transfer(groups: Groups) -> Table:
    """A row for each figure, and a column for each stage."""
    stages = compare_with_scratch(groups)
    return [
        {"figure": figure} | {label: row.get(figure) for label, row in stages.items()}
        for figure in columns_of(list(stages.values()))
    ]


def differences(groups: Groups) -> Table:
    settings = {label: _settings(runs[0]) for label, runs in groups.items()}
    keys = dict.fromkeys(key for values in settings.values() for key in values)
    rows = [(key, {label: values.get(key) for label, values in settings.items()}) for key in keys]
    return [{"setting": key} | row for key, row in rows if len({*map(str, row.values())}) > 1]


def _settings(run: Run, with_parents: bool = True) -> dict[str, Any]:
    values = run.config.model_dump(mode="json", exclude={"seed": True, "robot": {"model"}})
    for key in filter(values.get, PARENT_KEYS):
        if not with_parents:
            values[key] = None
        elif is_run(Path(values[key])):  # Parents that differ only in their seed count as one.
            parent = Run(values[key])
            alike = json.dumps(_settings(parent, with_parents=False))
            values[key] = f"{parent.config.title} ({zlib.crc32(alike.encode()):08x})"
    return dict(_dotted(values, ""))


def _dotted(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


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
