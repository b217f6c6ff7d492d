"""Soft actor-critic (Haarnoja et al. 2018)."""

from torch import Tensor

import lope
from lope_plugins.softq.learner import SoftLearner


class SAC(SoftLearner):
    """Ascends Q minus alpha log pi through a squashed Gaussian, with twin critics."""

    name = "sac"
    actions = {"continuous"}
    needs = {"policy": {"log-density", "differentiable"}, "critic": {"q"}}
    defaults = {
        "envs": 16,
        "steps": 50_000,
        "policy": {"name": "squashed-gaussian"},
        "critic": {"name": "network", "members": 2, "layer_norm": True},
        "sampler": {"name": "policy"},
        "buffer": {"name": "uniform", "n_step": 3},
    }
    variants = {
        "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
        "robot": {
            "discount": 0.95,
            "critic.scale": 1,
            "buffer.n_step": 3,
            "learner.temperature.initial": 0.03,
        },
        "planar biped": {"steps": 80_000, "optimiser": "soap"},
        "planar biped jump": {"steps": 120_000},
        "planar biped broad-walk": {"steps": 200_000},
        "repertoire": {"steps": 1_500_000, "eval.keep": "latest"},
        "planar biped repertoire": {"steps": 600_000},
    }

    def soft_value(self, observation: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
        q, log_probability = self.try_policy(self.target.network, observation)
        return q - alpha * log_probability, -log_probability.mean()

    def improve_policy(self, observation: Tensor, alpha: Tensor) -> None:
        q, log_probability = self.try_policy(self.critic, observation)
        self.policy_optimiser.minimise(-(q - alpha * log_probability).mean())

    def try_policy(self, critic: lope.Critic, observation: Tensor) -> tuple[Tensor, Tensor]:
        """Q(s,a) and log pi(a|s) for one draw of a in each state."""
        noise, distribution = self.noise(len(observation)), self.policy.distribution(observation)
        action, log_probability = distribution.sample_with_log_probability(noise)
        return critic.q(observation, action).amin(0), log_probability


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [SAC]
