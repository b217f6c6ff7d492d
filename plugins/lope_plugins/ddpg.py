"""Deterministic policy gradients: DDPG (Lillicrap et al. 2016) and TD3 (Fujimoto et al. 2018)."""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt

import lope
from lope.learning import Optimiser, Schedule, Target, decide


class DDPGSettings(lope.Settings):
    critic_rate: Schedule = Schedule(start=1e-3, end=2e-4)
    """The step size for the critic."""
    policy_rate: Schedule = Schedule(start=5e-4, end=1e-4)
    """The step size for the policy."""
    target_rate: float = Field(default=0.02, gt=0, le=1)
    """How far the targets move toward their networks at each policy update."""
    policy_period: PositiveInt = 1
    """Critic updates for each policy update."""
    target_noise: NonNegativeFloat = 0.0
    """The standard deviation of the noise on the target's action."""
    target_noise_clip: NonNegativeFloat = 0.5
    """The largest size of that noise."""


class DDPG(lope.Learner):
    """Ascends Q(s, mu(s)) for a deterministic policy mu."""

    name = "ddpg"
    actions = {"continuous"}
    needs = {"policy": {"differentiable"}, "critic": {"q"}}
    defaults = {
        "envs": 16,
        "steps": 50_000,
        "policy": {"name": "deterministic"},
        "critic": {"name": "network", "layer_norm": True},
        "sampler": {"name": "gaussian", "sigma": 0.2},
        "buffer": {"name": "uniform", "n_step": 3},
    }
    variants = {
        "mujoco": {"steps": 300_000, "critic.scale": 10, "sampler.random_steps": 10_000},
        "robot": {"discount": 0.95, "critic.scale": 1},
    }
    settings: DDPGSettings

    def __init__(self, settings: DDPGSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.target_critic = Target(self.critic, settings.target_rate)
        self.target_policy = Target(self.policy, settings.target_rate)
        self.critic_optimiser = Optimiser(self.critic, settings.critic_rate)
        self.policy_optimiser = Optimiser(self.policy, settings.policy_rate)
        self.updates = 0

    def update(self, batch: lope.Batch) -> lope.Metrics:
        settings = self.settings
        with torch.no_grad():
            action = self.target_policy.network(batch.next_observation, self.noise(len(batch)))
            noise = settings.target_noise * self.normal(*action.shape)
            action += noise.clamp(-settings.target_noise_clip, settings.target_noise_clip)
            next_q = self.target_critic.network.q(batch.next_observation, action.clamp(-1, 1))
            target = batch.reward + batch.discount * next_q.amin(0)
        errors = self.critic.q(batch.observation, batch.action) - target
        metrics = {"critic_loss": self.critic_optimiser.minimise(self.squared_error(batch, errors))}

        if decide(self._count_update):
            q = self.critic.q(
                batch.observation, self.policy(batch.observation, self.noise(len(batch)))
            )
            metrics["policy_loss"] = self.policy_optimiser.minimise(-q.mean())
            self.target_critic.follow()
            self.target_policy.follow()
        return metrics

    def _count_update(self) -> bool:
        """Whether it is the policy's turn."""
        self.updates += 1
        return self.updates % self.settings.policy_period == 0


class TD3(DDPG):
    """DDPG with twin critics, noise on the target's action, and a delayed policy."""

    name = "td3"
    defaults = {
        **DDPG.defaults,
        "critic": {"name": "network", "members": 2, "layer_norm": True},
        "learner": {"policy_period": 2, "target_noise": 0.2, "target_rate": 0.04},
    }
    variants = {
        "mujoco": {"steps": 300_000, "critic.scale": 10, "buffer": {"name": "recent", "n_step": 5}},
        "robot": {"discount": 0.95, "critic.scale": 1, "buffer.n_step": 3},
        "planar biped": {"steps": 80_000, "optimiser": "soap"},
        "planar biped jump": {"steps": 120_000},
        "planar biped broad-walk": {"steps": 200_000},
        "repertoire": {"steps": 1_500_000, "eval.keep": "latest"},
        "planar biped repertoire": {"steps": 600_000},
    }


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [DDPG, TD3]
