"""From a set of episodes to their figures, and whether they meet the task's target."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from lope.sim.task.episode import Episode
from lope.sim.task.pieces import Check
from lope.sim.task.settings import LocomotionSettings

LEAST_SHARE_MET = Fraction(8, 10)
MOST_SHARE_FALLEN = Fraction(1, 10)
GOAL_RADIUS = 2.0  # leg lengths
TRACKING_FIGURES = (
    "tracking_error",
    "speed_error",
    "turn_error",
    "standing_drift",
    "standing_step_rate",
)


def summarise(
    episodes: Sequence[Episode], task: LocomotionSettings, steered: bool
) -> dict[str, Any]:
    """Falls are counted, and the other figures come from the episodes that ended without one
    (from all of them, if none did). Gaps and top speeds are their worst, the rest their mean."""
    standing = [episode for episode in episodes if not episode.fell]
    measured = [episode.figures for episode in standing or episodes]
    figures: dict[str, Any] = {"falls": len(episodes) - len(standing)}
    for name in dict.fromkeys(name for each in measured for name in each):
        if steered or name not in TRACKING_FIGURES:
            combine = np.max if name.startswith(("longest", "top")) else np.mean
            figures[name] = float(combine([each[name] for each in measured if name in each]))
    if task.route:
        ends = np.array([each.trace["position"][-1, :2] / each.body.size for each in episodes])
        arrived = np.linalg.norm(ends - task.route[-1], axis=1) < GOAL_RADIUS
        figures["goal_share"] = float(arrived.mean())
    return figures


def verdict(
    episodes: Sequence[Episode], task: LocomotionSettings, checks: Sequence[Check]
) -> dict[str, Any]:
    """Each episode is held to every goal. `missed` has those that stand in the target's way."""
    misses = [
        [goal for check in checks for goal, met in check(episode, task).items() if not met]
        for episode in episodes
        if not episode.fell
    ]
    falls, met = len(episodes) - len(misses), misses.count([])
    missed = ["at most one fall in ten"] if falls > MOST_SHARE_FALLEN * len(episodes) else []
    if met < LEAST_SHARE_MET * len(episodes):
        missed += [
            goal for goal, _ in Counter(goal for each in misses for goal in each).most_common()
        ]
    return {"episodes_met": met, "target_met": not missed, "missed": missed}
