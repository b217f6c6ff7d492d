"""Learning curves, a panel for each run."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from lope.runs.folder import Run
from lope.runs.storage import replacing


def plot_curves(runs: Mapping[str, Run], file: Path) -> None:
    figure = Figure(figsize=(4 * len(runs), 3.2), layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for panel, (name, run) in zip(panels, runs.items(), strict=True):
        _draw(panel, run)
        origin = f"from {Path(run.config.init).name}" if run.config.init else "from scratch"
        panel.set_title(f"{name}, {origin}", parse_math=False)
    panels[0].set_ylabel("return")
    panels[0].legend(frameon=False)
    with replacing(file) as aside:
        figure.savefig(aside, dpi=110)


def _draw(panel: Axes, run: Run) -> None:
    rows = run.metrics

    def series(key: str, condition: str | None = None) -> tuple[list[int], list[float]]:
        chosen = [row for row in rows if key in row and (not condition or row.get(condition))]
        return [row["step"] for row in chosen], [row[key] for row in chosen]

    panel.plot(*series("episode_return"), color="0.7", linewidth=1, label="training")
    panel.plot(*series("eval_return"), color="C0", marker=".", label="evaluation")
    panel.plot(*series("eval_return", "target_met"), "o", color="C2", label="gait target met")
    panel.set_xlabel("steps")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.spines[["top", "right"]].set_visible(False)
