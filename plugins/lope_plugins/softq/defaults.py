"""The parts and settings that `softq` runs with, and their changes by kind of environment."""

from collections.abc import Mapping, Set
from typing import Any

from lope.sim import Environments
from lope_plugins.softq.control import control_recipe

FEW_DRAWS = {"value_samples": 2, "proposal_particles": 2}

DEFAULTS: dict[str, Any] = {
    "envs": 16,
    "steps": 50_000,
    "policy": {"name": "svgd"},
    "critic": {"name": "network", "members": 2, "layer_norm": True},
    "sampler": {"name": "policy"},
    "buffer": {"name": "uniform", "n_step": 3},
}

VARIANTS: dict[str, dict[str, Any]] = {
    "discrete": {
        "eval.episodes": 20,
        "steps": 80_000,
        "policy": {"name": "boltzmann"},
        "learner.policy_period": 1,
        # Only the temperature explores here, and tuning warms a cold start too late.
        "learner.temperature.initial": 1.0,
    },
    # With less entropy, or the caution of twin critics, the first way that half works can stick.
    "discrete few-inputs": {
        "critic": {"members": 1, "scale": 10},
        "learner.temperature": {"target_share": 0.75, "rate": 0.01},
    },
    "discrete tabular": {
        "critic": DEFAULTS["critic"] | {"scale": 1},
        "learner.temperature": {"initial": 0.1, "target_share": 0.5, "rate": 1e-3},
    },
    # A second way stays open only while Q is right along it to within alpha. A small state space
    # can be covered, so here the policy starts wide and roams, and no return sums old actions.
    "continuous few-inputs": {
        "steps": 100_000,
        "eval.keep": "latest",
        "optimiser": "soap",
        "critic": {"members": 1, "scale": 10},
        "sampler": {"name": "drifting", "memory": 0.9},
        "buffer.n_step": 1,
        "learner": {
            "temperature": {"initial": 3, "rate": 0.01},
            "extra_entropy": {"start": 1.3, "end": 0.35},
            "critic_rate": {"start": 1e-3, "end": 2e-5, "shape": "log-linear"},
            "policy_rate": {"start": 5e-4, "end": 5e-5, "shape": "log-linear"},
            "particles": 8,
            "uniform_samples": 12,
            "cap_entropy": True,
        },
    },
    "continuous few-inputs warm": {"learner.extra_entropy.start": 0.35},
    "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
    # With many joints Q cannot rank a few draws, and their mean is both smoother and better.
    "continuous mujoco": {"policy.candidates": 1},
    # The stride clock makes rewards dense, and a short horizon then learns cleaner gaits.
    "robot": {
        "envs": 32,
        "discount": 0.95,
        "optimiser": "soap",
        "critic.scale": 1,
        "buffer": {"n_step": 3, "warmup": 500},
        "learner": FEW_DRAWS | {"temperature.initial": 0.03, "target_rate": 0.1},
    },
    "many-legged gait": {"steps": 150_000},
    "many-legged walk": {"steps": 120_000},
    "many-legged track": {"steps": 400_000},
    "one-legged": {"steps": 250_000, "discount": 0.97},
    "one-legged walk": {"steps": 150_000},
    "one-legged run": {
        "eval.episodes": 20,
        # With less exploration it can settle on one leap and a fall.
        "learner.temperature": {"initial": 0.3, "target_entropy": 0},
    },
    "biped": {"eval.episodes": 20},
    "biped jump": {"discount": 0.97},
    "planar biped": {"steps": 80_000},
    "planar biped walk": {"steps": 60_000},
    "planar biped jump": {"steps": 110_000},
    # Its arms hardly matter, so they take up entropy that its legs would otherwise explore with.
    "steerable biped": {"steps": 500_000, "learner.temperature.target_entropy": -0.2},
    "steerable biped run": {"steps": 700_000},
    "steerable biped jump": {"steps": 400_000},
    "stand": {"steps": 200_000},
    "steerable biped stand": {
        "steps": 400_000,
        "discount": 0.98,
        "learner.temperature.target_entropy": -0.5,
    },
    # The best of a few episodes would be the one that drew the easiest gaits.
    "repertoire": {"steps": 900_000, "eval.keep": "latest"},
    "many-legged repertoire": {
        "steps": 700_000,
        "envs": 64,
        "discount": 0.93,
        "learner": {"temperature.target_entropy": -1, "extra_entropy": {"start": 0.6, "end": 0}},
    },
    "planar biped repertoire": {"steps": 400_000},
    "steerable biped repertoire": {"steps": 2_500_000},
    "broad-walk": {"steps": 300_000},
    "many-legged broad-walk": {"steps": 200_000},
    "planar biped broad-walk": {"steps": 120_000},
    "steerable biped broad-walk": {"steps": 600_000},
    "broad-parent planar biped run": {"steps": 30_000},
    "broad-parent planar biped jump": {"steps": 60_000},
    # A short horizon follows commands best, but it hardly fears a fall, so that gets a cost.
    # The best of a few episodes would be the one that drew the easiest commands.
    "joystick": {
        "steps": 1_100_000,
        "envs": 128,
        "policy.activation": "silu",
        "critic": {"members": 1, "activation": "silu", "action_slopes": True},
        "buffer": {"updates_per_step": 1 / 16, "batch_size": 256},
        "discount": 0.95,
        "learner": {"target_rate": 0.02, "huber": 4, "extra_entropy": {"start": 0.4, "end": 0}},
        "fall_cost": {"start": 0, "end": 6},
        "eval": {"keep": "latest", "every": 100_000},
    },
    # A policy leans on its own noise, so it has to end with little.
    "many-legged joystick": {
        "steps": 640_000,
        "discount": 0.91,
        "learner": {"huber": 3, "temperature.target_entropy": -0.85, "extra_entropy.start": 0.6},
    },
    "many-legged joystick warm": {"learner.extra_entropy.start": 0.4},
    # Each robot's ground rises only when its episode ends.
    "rough": {"restart_after": 150},
    "many-legged rough": {"restart_after": 100},
    # It has a gait already, which large steps only shake. What is left is not to graze a stair.
    "broad-parent many-legged rough": {
        "steps": 750_000,
        "fall_cost": 15,
        "learner": {
            "huber": 5,
            "extra_entropy": {"start": 0.2, "share": 0.25},
            "policy_rate": {"start": 7e-4, "end": 1e-4, "share": 0.25},
            "critic_rate": {"start": 1e-3, "end": 2e-4, "share": 0.25},
        },
    },
    "steerable biped joystick": {
        "steps": 1_400_000,
        "discount": 0.93,
        "learner.temperature.target_entropy": -0.6,
    },
    "get-up": {"steps": 400_000, "discount": 0.98, "eval.episodes": 20},
    "swimmer": {"steps": 100_000, "discount": 0.97},
}


def adapted(preset: Mapping[str, Any], tags: Set[str], envs: Environments) -> Mapping[str, Any]:
    if {"continuous", "robot"} <= tags:
        return _for_machine(preset, tags)
    if {"continuous", "mujoco"} <= tags and "few-inputs" not in tags:
        recipe = control_recipe(envs)
        return {**recipe, **_for_machine(recipe, tags)}
    return {}


def _for_machine(preset: Mapping[str, Any], tags: Set[str]) -> Mapping[str, Any]:
    """Where steps are cheap, a body gets more of them for each update, and as many updates."""
    if not tags & {"many-cores", "gpu"}:
        return {}
    factor = 4 if "gpu" in tags else 2
    changes = {
        "steps": factor * preset["steps"],
        "envs": 2 * factor * preset["envs"],
        "buffer.updates_per_step": preset["buffer"].get("updates_per_step", 1 / 8) / factor,
    }
    if "gpu" in tags:  # Its time goes into launching kernels, whatever their size.
        changes |= {"buffer.batch_size": 1024, "learner.policy_states": 256}
        changes |= {"policy.hidden": [256, 256], "critic.hidden": [256, 256]}
    return changes
