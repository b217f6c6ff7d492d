"""Where the roaming ants of benchmarks/transfer.py go, as figures and as a picture."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import lope
from lope.config.world import make_environments
from lope.report.comparison import evaluations
from lope.runs.evaluation import Evaluator, trace_episodes

PICTURE = Path(__file__).parents[1] / "docs/images/mazes.png"
ANTS, SECTORS, LEAST_METRES = 120, 8, 3
TASKS = ("wide-hallway", "narrow-hallway", "u-maze")


def roaming_paths(run: lope.Run | Path) -> list[np.ndarray]:
    """Under the policy's own draws and no pushes, with places written x + iy."""
    evaluator = Evaluator.of(run, {"randomise.push_speed": 0}, ())
    with closing(make_environments(evaluator.registry, evaluator.config.world, ANTS, 0)) as envs:
        traces = trace_episodes(envs, evaluator.policy, deterministic=False)
    return [trace["position"][:, :2] @ [1, 1j] for trace in traces]


def direction_shares(run: lope.Run | Path) -> list[float]:
    """The share of the ants that end well away from the start in each eighth of the circle."""
    ends = np.array([path[-1] for path in roaming_paths(run)])
    counts, _ = np.histogram(np.angle(ends[abs(ends) > LEAST_METRES]), SECTORS, (-np.pi, np.pi))
    return (counts / ANTS).tolist()


def draw_mazes(seeds: Sequence[Path]) -> None:
    """`seeds` are the folders of `roam-mazes`, with its twins from scratch."""
    figure = Figure(figsize=(11, 6.4), layout="constrained")
    above, below = figure.subfigures(2)
    for panel, seed in zip(above.subplots(1, len(seeds), squeeze=False)[0], seeds, strict=True):
        for path in roaming_paths(seed / "roam"):
            panel.plot(path.real, path.imag, linewidth=0.6)
        panel.set(title=f"roam, seed {seed.name}", xlabel="x, m", ylabel="y, m", aspect="equal")
        panel.set(xlim=(-16, 16), ylim=(-16, 16))
    for panel, task in zip(below.subplots(1, len(TASKS)), TASKS, strict=True):
        for colour, (suffix, label) in enumerate({"": "from roam", "-scratch": "scratch"}.items()):
            for seed in seeds:
                rows = evaluations(lope.Run(seed / f"{task}{suffix}"))
                curve = np.array([(row["step"] / 1000, row["eval_return"]) for row in rows])
                panel.plot(*curve.T, f"C{colour}", label=label if seed == seeds[0] else None)
        panel.set(title=task, xlabel="thousand steps", ylabel="return")
    panel.legend()
    figure.savefig(PICTURE, dpi=80)
