import numpy as np
import pytest
import torch

import lope
import lope.testing
from lope.parts.registry import Registry
from lope_plugins.dqn import DQN
from lope_plugins.policies import Greedy, Softmax
from lope_plugins.policy_gradient import A2C

# The published preset is the same learner at 30 times the cost of a step.
FASTER = {
    "softq-paper": {
        "envs": 8,
        "buffer.updates_per_step": 0.125,
        "learner": {
            "target_period": 20,
            "particles": 8,
            "value_samples": 8,
            "proposal_particles": 4,
            "policy_rate.start": 1e-3,
        },
    }
}


@pytest.mark.parametrize("algorithm", sorted(Registry().offers["algorithm"].keys() - {"compose"}))
def test_every_built_in_algorithm_passes(algorithm):
    lope.testing.check(algorithm, settings=FASTER.get(algorithm))


class Contrary(DQN):
    def update(self, batch):
        return super().update(batch.with_columns(reward=-batch.reward))


class Unseeded(DQN):
    def update(self, batch):
        return super().update(batch[np.random.default_rng().integers(len(batch), size=32)])


class TakesLimitsForFalls(DQN):
    def update(self, batch):
        return super().update(batch.with_columns(discount=batch.discount * ~batch.truncated))


class IgnoresFalls(DQN):
    def update(self, batch):
        return super().update(batch.with_columns(discount=torch.full_like(batch.discount, 0.97)))


class Forgetful(DQN):
    unsaved = {"optimiser"}


class Moody(Greedy):
    name, mood = "moody", 0

    def forward(self, observation, noise):
        return (super().forward(observation, noise) + self.mood) % 2


class HidesItsPolicy(DQN):
    defaults = {**DQN.defaults, "policy": {"name": "moody"}}

    def update(self, batch):
        self.policy.mood = 1
        return super().update(batch)


class Smoothing(Softmax):
    """While it gathers experience, it sees a running mean of the observations."""

    name, recent = "smoothing", None

    def distribution(self, observation):
        if self.training and not torch.is_grad_enabled():
            if self.recent is not None and self.recent.shape == observation.shape:
                observation = (observation + self.recent) / 2
            self.recent = observation
        return super().distribution(observation)


class Remembers(A2C):
    defaults, variants = {**A2C.defaults, "policy": {"name": "smoothing"}}, {}
    actions = {"discrete"}


@pytest.mark.parametrize(
    ("learner", "check", "message"),
    [
        (Contrary, "learning", "reached a return of 0.00"),
        (Unseeded, "seeding", "two runs from one seed differ in"),
        (TakesLimitsForFalls, "time-limits", "where a time limit ends episodes"),
        (IgnoresFalls, "time-limits", "learned a value of"),
        (HidesItsPolicy, "loading", "the loaded policy or critic differs"),
        (Remembers, "loading", "would not carry such a memory"),
        (Forgetful, "resuming", "a resumed run differs"),
    ],
)
def test_a_plugin_broken_on_purpose_fails(learner, check, message, monkeypatch):
    monkeypatch.setattr(learner, "name", "broken")
    monkeypatch.setattr(lope.testing.checks, "BUDGETS", (1000, 2000, 4000))

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [learner])
        lope_policy = lope.hookimpl(lambda self: [Moody, Smoothing])

    lope.testing.check("dqn", only=[check])
    with pytest.raises(AssertionError, match=f"{check}: .*{message}"):
        lope.testing.check("broken", only=[check], plugins=[Plugin()])
