"""The parts and settings that `softq` runs with, and their changes by kind of environment."""

from typing import Any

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
    },
    "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
    # The stride clock makes rewards dense, and a short horizon then learns cleaner gaits.
    "robot": {
        "discount": 0.95,
        "critic.scale": 1,
        "buffer.n_step": 3,
        "learner.temperature.initial": 0.03,
    },
    "one-legged": {"steps": 400_000, "discount": 0.97},
    "one-legged walk": {"steps": 200_000},
    "planar many-legged": {"steps": 160_000},
    "one-legged run": {"eval.episodes": 20},
    "biped": {"steps": 270_000, "eval.episodes": 20},
    "biped jump": {"discount": 0.97},
    "steerable biped": {"steps": 500_000, "discount": 0.97},
    "stand": {"steps": 200_000},
    "swimmer": {"steps": 100_000, "discount": 0.97},
    # All four goals stay open only while Q is right in all four directions. So the data
    # start wide, and the soft value does not depend on where the policy now goes.
    "multigoal": {
        "steps": 100_000,
        "eval": {"deterministic": False, "episodes": 100, "keep": "latest"},
        "critic": {"members": 1, "layer_norm": False, "scale": 10},
        "sampler": {"name": "ou", "sigma": 0.3, "random_steps": 30_000},
        "buffer.n_step": 1,
        "learner": {
            "temperature": {"mode": "fixed", "initial": 10},
            "uniform_proposal_steps": 1_000_000,
            "value_samples": 16,
            "critic_rate.end": 5e-5,
            "policy_rate.end": 5e-5,
        },
    },
}
