"""The report's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter

from lope.base.outputs import mark, writing_output
from lope.parts.pipeline import SCRATCH
from lope.report.statistics import aligned, interquartile_mean, with_interval
from lope.runs.folder import Run

FOOTFALL_SECONDS = 4
RETURN_AXIS = "return, reward per episode"
# A task can have more terms, and a sweep more groups, than there are colours.
LINES = cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=list(TABLEAU_COLORS))


def learning_curves(groups: Mapping[str, Sequence[Run]], along: str) -> Figure:
    figure, panel = _panel("steps" if along == "step" else along, RETURN_AXIS)
    for runs in groups.values():
        points, values = aligned(runs, along, "eval_return")
        middle, low, high = with_interval(values)
        (line,) = panel.plot(points, middle, marker=".")
        panel.fill_between(points, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    _legend(panel, list(groups))
    return figure


def reward_terms(runs: Sequence[Run]) -> Figure | None:
    keys = dict.fromkeys(key for row in runs[0].metrics for key in row if key.startswith("reward/"))
    if not keys:
        return None
    figure, panel = _panel("steps", "score per step, 0 to 1")
    for key in keys:
        points, values = aligned(runs, "step", key)
        panel.plot(points, interquartile_mean(values), linewidth=1.2)
    _legend(panel, [key.removeprefix("reward/") for key in keys])
    return figure


def footfalls(contact: np.ndarray, feet: Sequence[str], step_seconds: float) -> Figure:
    """A bar wherever a foot is on the ground, over the end of an episode."""
    figure, panel = _panel("seconds", "", height=0.9 + 0.35 * len(feet))
    times = step_seconds * np.arange(len(contact))
    shown = times >= times[-1] - FOOTFALL_SECONDS
    for row, down in enumerate(contact[shown].T):
        panel.broken_barh(
            [(time, step_seconds) for time in times[shown][down]], (row - 0.35, 0.7), color="C0"
        )
    panel.set_yticks(range(len(feet)), feet, parse_math=False)
    return figure


def plot_stages(runs: Mapping[str, Run], file: Path) -> None:
    """A pipeline's learning curves as one picture, with a panel for each stage."""
    stages = {name: run for name, run in runs.items() if not name.endswith(SCRATCH)} or runs
    figure = Figure(figsize=(4 * len(stages), 3.2), layout="constrained")
    panels = figure.subplots(1, len(stages), sharey=True, squeeze=False)[0]
    for panel, (name, run) in zip(panels, stages.items(), strict=True):
        if twin := runs.get(name + SCRATCH):
            panel.plot(*aligned([twin], "step", "eval_return"), "C1.-", label="from scratch")
        met = [(row["step"], row["eval_return"]) for row in run.metrics if row.get("target_met")]
        panel.plot(
            *aligned([run], "step", "episode_return"), color="0.7", linewidth=1, label="training"
        )
        panel.plot(*aligned([run], "step", "eval_return"), marker=".", label="evaluation")
        panel.plot(*np.reshape(met, (-1, 2)).T, "o", color="C2", label="gait target met")
        origin = Path(run.config.init).name if run.config.init else "scratch"
        panel.set_title(f"{name}, from {origin}", parse_math=False)
        _dress(panel, "steps")
    panels[0].set_ylabel(RETURN_AXIS)
    panels[-1].legend(frameon=False)
    with writing_output(file, "picture") as aside:
        figure.savefig(aside, dpi=110, metadata={"Comment": mark("picture")})


def _panel(across: str, up: str, height: float = 3.4) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, height), layout="constrained")
    panel = figure.add_subplot(ylabel=up)
    panel.set_prop_cycle(LINES)
    _dress(panel, across)
    return figure, panel


def _dress(panel: Axes, across: str) -> None:
    panel.set_xlabel(across)
    if across == "steps":
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.spines[["top", "right"]].set_visible(False)


def _legend(panel: Axes, labels: list[str]) -> None:
    legend = panel.legend(
        panel.lines,
        labels,
        frameon=False,
        fontsize="small",
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
