"""One recipe for MuJoCo environments that come with their own reward. It goes by what it can see:
the control rate, the numbers of inputs and actions, the size of the rewards, and whether episodes
end early."""

import math
from typing import Any, NamedTuple

import numpy as np

from lope.sim import Environments

UPDATES = 30_000
SMALL_BODY_INPUTS, FEW_ACTIONS = 32, 3
TRIAL_STEPS = 500
# A unit is a power of this, so that a small change to a reward changes no setting.
REWARD_BASE = 5
LEAST_REWARD_UNIT = 0.04  # Random actions may earn next to nothing of a reward that grows to 1.

# With a lone critic or a quick policy, a large body finds a gait and loses it again.
AGAINST_FALLING_BACK: dict[str, Any] = {
    "critic.members": 2,
    "learner.policy_rate": {"start": 5e-4, "end": 1e-4},
    "learner.temperature.target_entropy": -0.8,
}


class Trial(NamedTuple):
    """What random actions show of an environment."""

    can_fall: bool
    reward_unit: float


def control_recipe(envs: Environments) -> dict[str, Any]:
    """Bodies are alike in seconds and not in steps, so spans of time follow the control rate."""
    step_seconds, (can_fall, reward_unit) = envs.step_seconds, _try_random_actions(envs)
    is_small = sum(group.size for group in envs.layout.groups) <= SMALL_BODY_INPUTS
    # A small body steps cheaply, and the physics has the second core to itself.
    steps_per_update = (32 if can_fall else 50) if is_small else 16
    recipe: dict[str, Any] = {
        "steps": UPDATES * steps_per_update,
        "envs": 2 * steps_per_update,
        "discount": round(float(np.clip(1 - step_seconds / 1.2, 0.985, 0.993)), 3),
        "optimiser": "soap",
        "critic.members": 1,
        "critic.scale": 10 * reward_unit,
        "sampler": _drifting(0.03, step_seconds),
        "buffer": {
            "batch_size": 256,
            "updates_per_step": 1 / steps_per_update,
            "n_step": int(np.clip(round(0.075 / step_seconds), 2 if can_fall else 3, 6)),
        },
        "learner.temperature.initial": 0.1 * reward_unit,
        "learner.temperature.rate": 3e-3,
        "learner.value_samples": 2,
        "learner.proposal_particles": 2,
    }
    if not can_fall:
        return recipe | _against_getting_stuck(step_seconds)
    if is_small:  # A large one keeps gathering speed, and has to learn the late part.
        recipe["restart_after"] = {"start": max(60, round(3 / step_seconds)), "end": 1000}
    else:
        recipe |= AGAINST_FALLING_BACK
    if len(envs.layout.action_low) <= FEW_ACTIONS:
        recipe |= _against_standing(step_seconds, reward_unit)
    return recipe


def _against_getting_stuck(step_seconds: float) -> dict[str, Any]:
    """Nothing else ends the episode of a body that cannot fall, once it lies on its back."""
    return {
        "restart_after": {"start": max(40, round(2 / step_seconds)), "end": 400},
        "buffer.recency": 8,
        "critic.hidden": [128, 128, 128],
        "learner.temperature.target_entropy": -1.2,
        "learner.extra_entropy": {"start": 1.6, "end": 0, "share": 0.4},
        # A policy that outruns its critic settles on the first lunge that pays.
        "learner.policy_rate": {"start": 3e-4, "end": 1e-4},
        "learner.target_rate": 0.1,
    }


def _against_standing(step_seconds: float, reward_unit: float) -> dict[str, Any]:
    """A body with few joints has few ways to be shaken out of standing still."""
    return {
        "sampler": _drifting(0.075, step_seconds),
        "learner.temperature.initial": 0.3 * reward_unit,
        "learner.temperature.target_entropy": -0.7,
        "learner.extra_entropy": {"start": 0.8, "end": 0, "share": 0.3},
    }


def _drifting(seconds: float, step_seconds: float) -> dict[str, Any]:
    """Noise that changed at every fast step would average out before it moved the body."""
    return {"name": "drifting", "memory": round(math.exp(-step_seconds / seconds), 2)}


def _try_random_actions(envs: Environments) -> Trial:
    everyone = np.ones(envs.count, bool)
    envs.action_space.seed(0)
    envs.reset()
    can_fall, rewards = False, []
    for _ in range(TRIAL_STEPS):
        outcome = envs.step(np.array([envs.action_space.sample() for _ in everyone]), everyone)
        can_fall |= bool(outcome.terminated.any())
        rewards += outcome.reward[outcome.valid].tolist()
        if outcome.ended.any():
            envs.reset(outcome.ended)
    return Trial(can_fall, _unit_of(rewards))


def _unit_of(rewards: list[float]) -> float:
    """Steps that pay nothing are left out, so that a sparse reward counts at its own size."""
    upper_quartile = np.quantile(np.abs([each for each in rewards if each] or [1]), 0.75)
    power = round(math.log(upper_quartile, REWARD_BASE))
    return float(max(REWARD_BASE**power, LEAST_REWARD_UNIT))
