"""Gaits judged from the physics alone; no reward enters here."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lope.sim.body import Body
from lope.sim.environments import Trace
from lope.sim.task import Gait, LocomotionSettings

READINGS = (
    "position",
    "velocity",
    "tilt",
    "contact",
    "other_contact",
    "foot_lead",
    "power",
    "velocity_error",
    "spin",
    "command",
)
UPRIGHT_TILT = math.radians(25)
JUMP_RISE = 0.15  # of the leg's length
LEAD_MARGIN = 0.05  # of the leg's length: feet closer than this are side by side
GOAL_RADIUS = 2.0  # leg lengths
SHORTEST_SWING = 0.3  # of sqrt(L/g); a foot that is up for less has bounced, not stepped


def judge_gait(task: LocomotionSettings, episodes: Sequence[Trace], body: Body) -> dict[str, Any]:
    """The figures of a set of episodes, and for a gait whether they meet its target.

    Falls are counted, and the other figures come from the episodes that ended without one
    (from all of them, if none did). Gaps are the worst of those episodes, the rest their mean.
    """
    standing = [episode for episode in episodes if not episode["failed"][-1]]
    measured = [_measure(episode, body) for episode in standing or episodes]
    figures: dict[str, Any] = {"falls": len(episodes) - len(standing)}
    for name in measured[0]:
        combine = np.max if name.startswith("longest") else np.mean
        figures[name] = float(combine([each[name] for each in measured]))
    if task.route:
        ends = np.array([episode["position"][-1, :2] for episode in episodes]) / body.size
        figures["goal_share"] = _share(np.linalg.norm(ends - task.route[-1], axis=1) < GOAL_RADIUS)
    if not task.commands:
        del figures["tracking_error"], figures["turn_error"]
    if (gait := task.gait) is None:
        return figures
    missed = [goal for goal, met in _goals(gait, figures, len(episodes), body).items() if not met]
    return figures | {"gait": gait, "target_met": not missed, "missed": missed}


def _goals(gait: Gait, figures: dict[str, float], episodes: int, body: Body) -> dict[str, bool]:
    speed, flight, u = figures["speed"], figures["flight_share"], body.unit_speed
    feet = len(body.feet)
    goals = {
        "episodes of at least 10 s": figures["episode_seconds"] >= 10 - 1e-6,
        "at most one fall in ten": figures["falls"] <= episodes / 10,
        "upright 95% of the time": figures["upright_share"] >= 0.95,
        "only feet touch the ground": figures["other_contact_share"] == 0,
    }
    if gait == "stand":
        return goals | {f"slower than {0.05 * u:.2f} m/s": figures["ground_speed"] < 0.05 * u}
    if gait == "track":
        return goals | {
            f"within {0.12 * u:.2f} m/s of the command": figures.get("tracking_error", u)
            <= 0.12 * u
        }
    if gait in ("walk", "backward"):
        speed *= 1 if gait == "walk" else -1
        return goals | {
            f"a speed of {0.3 * u:.2f} to {0.5 * u:.2f} m/s": 0.3 * u <= speed <= 0.5 * u,
            "off the ground under 10% of the time": feet == 1 or flight < 0.1,
            "every foot steps at least every 1.5 s": figures["longest_step_gap"] <= 1.5,
            "the feet take the lead in turn": figures.get("lead_alternation", 1) >= 0.9,
        }
    if gait == "run":
        return goals | {
            f"a speed of at least {1.1 * u:.2f} m/s": speed >= 1.1 * u,
            "off the ground over 15% of the time": feet == 1 or flight > 0.15,
            "the feet land in turn": figures.get("landing_alternation", 1) >= 0.9,
        }
    rise = JUMP_RISE * body.size
    return goals | {
        f"a jump of {rise:.2f} m at least every 2 s": figures["longest_jump_gap"] <= 2,
        f"slower than {0.5 * u:.2f} m/s": figures["ground_speed"] < 0.5 * u,
    }


def _measure(episode: Trace, body: Body) -> dict[str, float]:
    dt, steps = body.step_seconds, len(episode["tilt"])
    path_speed = np.linalg.norm(episode["velocity"][:, :2], axis=1).mean()
    travel = episode["velocity"][:, :2].mean(0)
    figures = {
        "episode_seconds": steps * dt,
        "speed": travel[0],
        "ground_speed": np.linalg.norm(travel),
        "tracking_error": episode["velocity_error"].mean(),
        "turn_error": np.abs(episode["spin"][:, 2] - episode["command"][:, 2]).mean(),
        "cost_of_transport": episode["power"].mean() / (body.weight * max(path_speed, 1e-3)),
    }
    if not body.feet:
        return figures
    airborne = ~episode["contact"].any(1) & ~episode["other_contact"]
    shortest_swing = SHORTEST_SWING * body.unit_time / dt
    landings = [_landings(contact, shortest_swing) for contact in episode["contact"].T]
    jumps = _jumps(airborne, episode["position"][:, 2], JUMP_RISE * body.size)
    figures |= {
        "upright_share": np.mean(episode["tilt"] <= UPRIGHT_TILT),
        "other_contact_share": episode["other_contact"].mean(),
        "flight_share": airborne.mean(),
        "longest_step_gap": max(_longest_gap(moments, steps) for moments in landings) * dt,
        "jumps": len(jumps),
        "jump_height": np.mean(list(jumps.values())) if jumps else 0.0,
        "longest_jump_gap": _longest_gap(list(jumps), steps) * dt,
    }
    if "biped" in body.tags:
        lead = episode["foot_lead"][:, 0] - episode["foot_lead"][:, 1]
        leader = np.sign(lead * travel[0]) * (np.abs(lead) > LEAD_MARGIN * body.size)
        moments = np.concatenate(landings)
        order = np.argsort(moments, kind="stable")
        foot = np.repeat([1, -1], [len(each) for each in landings])[order]
        apart = np.diff(moments[order]) >= shortest_swing
        figures["lead_alternation"] = _share(leader[moments[order]] == foot)
        figures["landing_alternation"] = _share((np.diff(foot) != 0) & apart)
    return figures


def _spells(flags: np.ndarray) -> np.ndarray:
    """The (start, stop) of each unbroken run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _landings(contact: np.ndarray, shortest_swing: float) -> np.ndarray:
    start, stop = _spells(~contact).T
    return stop[(stop - start >= shortest_swing) & (stop < len(contact))]


def _jumps(airborne: np.ndarray, height: np.ndarray, least: float) -> dict[int, float]:
    """The rise of the centre of mass in each flight where it is enough, by take-off step.

    Tiptoeing has no flight, and tucking the legs does not lift the centre of mass.
    """
    rises = {
        int(start): height[start:stop].max() - height[start] for start, stop in _spells(airborne)
    }
    return {start: rise for start, rise in rises.items() if rise >= least}


def _longest_gap(moments: Sequence[int] | np.ndarray, steps: int) -> int:
    return int(max(later - earlier for earlier, later in pairwise([0, *moments, steps])))


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else 0.0
