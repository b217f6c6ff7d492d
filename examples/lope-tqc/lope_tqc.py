"""Truncated quantile critics (Kuznetsov, Shvechikov, Grishin and Vetrov, ICML 2020)."""

import torch
from torch import Tensor

import lope
from lope import learning


class QuantileSettings(learning.NetworkSettings):
    atoms: int = 12
    """The quantiles of the return that each of the two critics predicts."""


class QuantileCritic(lope.Critic):
    """Twin networks that predict quantiles of the return; Q is their mean."""

    name = "quantile"
    provides = {"continuous-q", "quantiles"}
    settings: QuantileSettings

    def __init__(self, settings: QuantileSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        shape = {"outputs": settings.atoms, "extra_inputs": self.action_inputs, "members": 2}
        self.quantiles = learning.Network(settings, setup, **shape, privileged=True)

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        return self.quantiles(observation, action).mean(-1, keepdim=True)


class TQCSettings(lope.Settings):
    dropped: int = 2
    """The highest of the pooled target quantiles that are left out."""
    temperature: learning.TemperatureSettings = learning.TemperatureSettings()


class TQC(lope.Learner):
    """Soft actor-critic that curbs overestimation by dropping the top quantiles."""

    name = "tqc"
    actions = {"continuous"}
    needs = {"policy": {"log-density", "differentiable"}, "critic": {"quantiles"}}
    carries = ("temperature",)
    defaults = {
        "policy": {"name": "squashed-gaussian"},
        "critic": {"name": "quantile", "layer_norm": True},
        "sampler": {"name": "policy"},
        "buffer": {"name": "recent", "n_step": 3},
    }
    variants = {"robot": {"envs": 16, "discount": 0.95, "steps": 200_000}}
    settings: TQCSettings

    def __init__(self, settings: TQCSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.temperature = learning.Temperature(settings.temperature, setup)
        self.target = learning.Target(self.critic, rate=0.02)
        self.critic_optimiser = learning.Optimiser(self.critic, 1e-3)
        self.policy_optimiser = learning.Optimiser(self.policy, 5e-4)

    def act(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        noise = self.noise(len(observation))
        return self.policy.distribution(observation).sample_with_log_probability(noise)

    def update(self, batch: lope.Batch) -> lope.Metrics:
        alpha = self.temperature.value
        with torch.no_grad():
            action, log_pi = self.act(batch.next_observation)
            pooled = self.target.network.quantiles(batch.next_observation, action).mT.flatten(0, 1)
            kept = pooled.sort(0).values[: len(pooled) - self.settings.dropped]
            entropy = -log_pi.mean()
            targets = self.temperature.soft_target(batch, kept - alpha * log_pi, entropy)

        errors = targets[:, None, :, None] - self.critic.quantiles(batch.observation, batch.action)
        levels = (torch.arange(errors.shape[-1]).to(errors) + 0.5) / errors.shape[-1]
        huber = torch.nn.functional.huber_loss(errors, torch.zeros_like(errors), reduction="none")
        loss = ((levels - (errors < 0).float()).abs() * huber).mean()
        self.critic_optimiser.minimise(loss)
        self.target.follow()

        action, log_pi = self.act(batch.observation)
        q = self.critic.q(batch.observation, action)
        self.policy_optimiser.minimise((alpha * log_pi - q).mean())
        self.temperature.tune(entropy)
        return {"critic_loss": loss, "entropy": entropy}


@lope.hookimpl
def lope_critic() -> list[type[lope.Critic]]:
    return [QuantileCritic]


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [TQC]
