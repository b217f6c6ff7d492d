"""The settings published with soft Q-learning."""

import lope
from lope_plugins.softq.learner import SoftQ

EPOCH = 10_000


class PaperSoftQ(SoftQ):
    """Soft Q-learning with the published settings; far slower than `softq`."""

    name = "softq-paper"
    actions = {"continuous"}
    adapted = staticmethod(lope.Learner.adapted)
    defaults = {
        "envs": 1,
        "steps": 200 * EPOCH,
        "normalise": False,
        "eval": {"every": EPOCH},
        "policy": {"name": "svgd", "hidden": [200, 200]},
        "critic": {"name": "network", "hidden": [200, 200]},
        "sampler": {"name": "ou", "theta": 0.15, "sigma": 0.3, "random_steps": 0},
        "buffer": {
            "name": "uniform",
            "capacity": 1_000_000,
            "warmup": 10_000,
            "batch_size": 64,
            "updates_per_step": 1,
        },
        "learner": {
            "temperature": {"mode": "fixed", "initial": 0.1, "anneal_steps": 200 * EPOCH},
            "critic_rate": {"start": 1e-3, "end": None},
            "policy_rate": {"start": 1e-4, "end": None},
            "target_rate": 1.0,
            "target_period": 1000,
            "value_samples": 50,
            "proposal_particles": 32,
            "uniform_proposal_steps": 2 * EPOCH,
            "particles": 32,
            "bandwidth": "paper",
            "policy_period": 1,
        },
    }
    variants = {
        "multigoal": {
            "steps": 5 * EPOCH,
            "eval": {"deterministic": False, "keep": "latest"},
            "learner.temperature.initial": 10,
        },
        "warm": {"learner.temperature": {"mode": "annealed", "anneal_steps": 20 * EPOCH}},
    }
