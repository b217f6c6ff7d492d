"""The reward that mjbatch's Go1 example was tuned with, as one term, in SI units.

Its weights and widths are the example's. Its penalty at the joints' limits is left out.
"""

import numpy as np

import lope
from lope.sim import LocomotionSettings, Measurements, Term

BEST_REWARD = 4.0
ACTION_SCALE = 0.5
"""The example's unit of action, 0.5 rad, as a share of the servos' reach."""
POSE_WEIGHTS = np.tile([1, 1, 0.1], 4)  # The knees may bend.
SWING_HEIGHT, HIGHEST_SWING, SWING_TOLERANCE = 0.06, 0.075, 0.035
LIFTED_HEIGHT = 0.002


def squared_norm(vectors: np.ndarray) -> np.ndarray:
    return np.square(vectors).sum(-1)


def trot_score(now: Measurements) -> np.ndarray:
    """Each foot is paid for its height in mid-swing, and for not sliding in mid-stance."""
    is_moving = ~now.told_to_stand[:, None]
    lift = -np.sin(2 * np.pi * now.stride_phases) * is_moving
    height = now.foot_clearance
    miss = height - np.clip(height, SWING_HEIGHT * lift, HIGHEST_SWING)
    swinging = ~now.contact * np.exp(-np.square(miss / SWING_TOLERANCE))
    planted = now.contact * np.exp(-np.square(now.foot_speed) / 0.05)
    swing_share = np.clip(lift + 0.5, 0, 1) * is_moving
    return (swing_share * swinging + (1 - swing_share) * planted).mean(1)


def roughness(now: Measurements) -> np.ndarray:
    before = now.memory.previous_soles
    landed = now.contact & (before[..., 2] > LIFTED_HEIGHT)
    impacts = landed * squared_norm((now.soles - before) / now.body.step_seconds)
    return (
        5 * np.square(np.sin(now.tilt))
        + 0.5 * np.square(now.velocity[:, 2])
        + 0.05 * squared_norm(now.spin[:, :2])
        + 0.01 * squared_norm((now.action - now.previous_action) / ACTION_SCALE)
        + impacts.sum(1)
    )


class PeerReward(Term):
    """Track the command at a trot, near the standing pose."""

    name = "peer"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        earned = (
            np.exp(-np.square(now.velocity_error) / 0.25)
            + 0.5 * np.exp(-np.square(now.spin[:, 2] - now.command[:, 2]) / 0.25)
            + 2 * trot_score(now)
            + 0.5 * np.exp(-np.square(now.joint_offsets) @ POSE_WEIGHTS)
        )
        return np.maximum(earned - roughness(now), 0) / BEST_REWARD


@lope.hookimpl
def lope_term() -> list[type[Term]]:
    return [PeerReward]
