"""One recipe for MuJoCo environments that come with their own reward. It goes by what it can see:
the control rate, the numbers of inputs and actions, and whether episodes end early."""

import math
from typing import Any

import numpy as np

from lope.sim import Environments

UPDATES = 30_000
SMALL_BODY_INPUTS, FEW_ACTIONS, MANY_ACTIONS = 32, 3, 12
TRIAL_STEPS = 500


def control_recipe(envs: Environments) -> dict[str, Any]:
    """Bodies are alike in seconds and not in steps, so spans of time follow the control rate."""
    step_seconds, can_fall = envs.step_seconds, _ends_early(envs)
    is_small = sum(group.size for group in envs.layout.groups) <= SMALL_BODY_INPUTS
    # A small body steps cheaply, and the physics has the second core to itself.
    steps_per_update = (32 if can_fall else 50) if is_small else 16
    actions = len(envs.layout.action_low)
    may_stand = can_fall and actions <= FEW_ACTIONS  # It has few ways to be shaken out of that.
    drift_seconds = 0.075 if may_stand else 0.03
    drift = math.exp(-step_seconds / drift_seconds) if is_small or may_stand else 0.0
    recipe: dict[str, Any] = {
        "steps": UPDATES * steps_per_update,
        "envs": 2 * steps_per_update,
        "discount": round(float(np.clip(1 - step_seconds / 1.2, 0.985, 0.993)), 3),
        "optimiser": "soap",
        "critic.members": 1,
        # Noise that changes at every fast step averages out, and a hopper learns to stand still.
        "sampler": {"name": "drifting", "memory": round(drift, 2)},
        "buffer.batch_size": 256,
        "buffer.updates_per_step": 1 / steps_per_update,
        "buffer.n_step": int(np.clip(round(0.05 / step_seconds), 2, 6)),
        "learner.temperature.rate": 3e-3,
        "learner.value_samples": 2,
        "learner.proposal_particles": 2,
    }
    if actions >= MANY_ACTIONS:
        # Joints that hardly matter take up the entropy that the others would explore with.
        recipe["learner.temperature.target_entropy"] = -0.2
    if may_stand:
        recipe |= {"learner.temperature.initial": 0.3, "learner.temperature.target_entropy": 0}
    if can_fall and is_small:  # A large one keeps gathering speed, and has to learn the late part.
        recipe["restart_after"] = {"start": max(60, round(3 / step_seconds)), "end": 1000}
    if can_fall:
        return recipe
    # Nothing else ends the episode of a body that is stuck on its back.
    return recipe | {
        "restart_after": {"start": max(40, round(2 / step_seconds)), "end": 400},
        "buffer.recency": 8,
        "learner.extra_entropy": {"start": 0.9, "end": 0, "share": 0.35},
        # A policy that outruns its critic settles on the first lunge that pays.
        "learner.policy_rate": 3e-4,
        "learner.target_rate": 0.1,
    }


def _ends_early(envs: Environments) -> bool:
    """Whether random actions end an episode before its time."""
    everyone = np.ones(envs.count, bool)
    envs.action_space.seed(0)
    envs.reset()
    for _ in range(TRIAL_STEPS):
        outcome = envs.step(np.array([envs.action_space.sample() for _ in everyone]), everyone)
        if outcome.terminated.any():
            return True
        if outcome.ended.any():
            envs.reset(outcome.ended)
    return False
