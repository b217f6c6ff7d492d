"""The physical figures of one episode; no reward enters here."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lope.envs.environments import Trace
from lope.sim.robot.body import Body

READINGS = (
    *("position", "height", "velocity", "spin", "tilt", "power"),
    *("contact", "other_contact", "foot_lead", "command", "velocity_error"),
    *("load", "joint_speeds", "action"),
)
UPRIGHT_TILT = math.radians(25)
JUMP_RISE = 0.15  # of the leg's length
LEAD_MARGIN = 0.05  # of the leg's length: feet closer than this are side by side
SHORTEST_SWING = 0.3  # of sqrt(L/g); a foot that is up for less has bounced, not stepped
AT_THE_LIMIT = 0.99  # of a motor's torque
STOPPING_SECONDS = 1.0  # allowed for coming to rest after a command of zero


class Episode:
    """`trace` has the `READINGS` of each step, and `figures` what they amount to, in SI units."""

    def __init__(self, trace: Trace, body: Body) -> None:
        self.trace, self.body = trace, body
        self.steps = len(trace["tilt"])
        self.fell = bool(trace["failed"][-1])
        self.told_to_move = np.abs(trace["command"]).max(1) > 0
        self.figures = self._travel() | self._tracking()
        if "load" in trace:
            self.figures |= self._motors()
        if body.feet:
            self.airborne = ~trace["contact"].any(1) & ~trace["other_contact"]
            self.shortest_swing = SHORTEST_SWING * body.unit_time / body.step_seconds
            self.landings = [_landings(each, self.shortest_swing) for each in trace["contact"].T]
            self.figures |= self._gait() | self._standing()
        if "biped" in body.tags:
            self.figures |= self._alternation()

    def jumps(self, least_rise: float) -> dict[int, float]:
        """The rise of the centre of mass in each flight where it is enough, by take-off step.

        Tiptoeing has no flight, and tucking the legs does not lift the centre of mass. Nor does
        ground that falls away.
        """
        height = self.trace["position"][:, 2]
        rises = {
            int(start): height[start:stop].max() - height[start]
            for start, stop in _spells(self.airborne)
        }
        return {start: rise for start, rise in rises.items() if rise >= least_rise}

    def longest_wait(
        self, moments: Sequence[int] | np.ndarray, during: np.ndarray | None = None
    ) -> float:
        """The most seconds with none of these steps, within any stretch that `during` marks."""
        stretches = [(0, self.steps)] if during is None else _spells(during)
        waits = [
            later - earlier
            for start, stop in stretches
            for earlier, later in pairwise([start, *(m for m in moments if start < m < stop), stop])
        ]
        return float(max(waits, default=0) * self.body.step_seconds)

    def _travel(self) -> dict[str, float]:
        velocity, power = self.trace["velocity"][:, :2], self.trace["power"].mean()
        path_speed = np.linalg.norm(velocity, axis=1).mean()
        return {
            "episode_seconds": self.steps * self.body.step_seconds,
            "speed": velocity[:, 0].mean(),
            "ground_speed": float(np.linalg.norm(velocity.mean(0))),
            "path_speed": path_speed,
            "cost_of_transport": power / (self.body.weight * max(path_speed, 1e-3)),
        }

    def _tracking(self) -> dict[str, float]:
        trace, moving = self.trace, self.told_to_move
        figures = {"tracking_error": trace["velocity_error"].mean()}
        if moving.any():
            figures["speed_error"] = trace["velocity_error"][moving].mean()
            figures["turn_error"] = np.abs(trace["spin"] - trace["command"])[moving, 2].mean()
        return figures

    def _motors(self) -> dict[str, float]:
        trace, seconds = self.trace, self.body.step_seconds
        changes = np.abs(np.diff(trace["action"], axis=0))
        return {
            "torque_limit_share": _mean(trace["load"] >= AT_THE_LIMIT),
            "joint_speed": _mean(trace["joint_speeds"]),
            "top_joint_speed": trace["joint_speeds"].max(initial=0),
            "action_rate": _mean(changes) / seconds,
        }

    def _standing(self) -> dict[str, float]:
        """Over the time under a command of zero, once the robot has had time to stop."""
        stopping = round(STOPPING_SECONDS / self.body.step_seconds)
        rests = [(start + stopping, stop - 1) for start, stop in _spells(~self.told_to_move)]
        rests = [(first, last) for first, last in rests if first < last]
        if not rests:
            return {}
        places, landings = self.trace["position"][:, :2], np.concatenate(self.landings)
        drift = sum(np.linalg.norm(places[last] - places[first]) for first, last in rests)
        steps = sum(((first < landings) & (landings <= last)).sum() for first, last in rests)
        seconds = sum(last - first for first, last in rests) * self.body.step_seconds
        return {"standing_drift": float(drift / seconds), "standing_step_rate": steps / seconds}

    def _gait(self) -> dict[str, float]:
        jumps = self.jumps(JUMP_RISE * self.body.size)
        return {
            "upright_share": _mean(self.trace["tilt"] <= UPRIGHT_TILT),
            "other_contact_share": _mean(self.trace["other_contact"]),
            "flight_share": _mean(self.airborne),
            "longest_step_gap": max(map(self.longest_wait, self.landings)),
            "jumps": len(jumps),
            "jump_height": float(np.mean(list(jumps.values()))) if jumps else 0.0,
            "longest_jump_gap": self.longest_wait(list(jumps)),
        }

    def _alternation(self) -> dict[str, float]:
        lead = self.trace["foot_lead"][:, 0] - self.trace["foot_lead"][:, 1]
        clear_lead = np.abs(lead) > LEAD_MARGIN * self.body.size
        leader = np.sign(lead * self.figures["speed"]) * clear_lead
        moments = np.concatenate(self.landings)
        order = np.argsort(moments, kind="stable")
        foot = np.repeat([1, -1], [len(each) for each in self.landings])[order]
        apart = np.diff(moments[order]) >= self.shortest_swing
        return {
            "lead_alternation": _mean(leader[moments[order]] == foot),
            "landing_alternation": _mean((np.diff(foot) != 0) & apart),
        }


def _spells(flags: np.ndarray) -> np.ndarray:
    """The (start, stop) of each unbroken run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _landings(contact: np.ndarray, shortest_swing: float) -> np.ndarray:
    start, stop = _spells(~contact).T
    return stop[(stop - start >= shortest_swing) & (stop < len(contact))]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else 0.0
