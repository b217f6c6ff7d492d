import inspect
import re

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
    only = ["learning", "seeding", "time-limits", "loading", "resuming"]
    lope.testing.check(algorithm, only=only, settings=FASTER.get(algorithm))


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


class Plain(DQN):
    name = "plain"


class Blank(lope.Cell):
    name = "blank"

    def forward(self, inputs, memory):
        return inputs


class StepsTwice(Plain):
    def update(self, batch):
        super().update(batch)
        return super().update(batch)


class ReadsBack(Plain):
    def update(self, batch):
        scale = batch.reward.max().item()  # The culprit.
        return super().update(batch) | {"scale": scale}


class Counts(Plain):
    def update(self, batch):
        metrics = super().update(batch)
        self.latest = self.target.calls  # The culprit.
        return metrics


class DrawsWithNumPy(Plain):
    def update(self, batch):
        noise = np.random.rand()  # The culprit.
        return super().update(batch) | {"noise": noise}


class ReadsACount(Plain):
    def update(self, batch):
        count = self.setup.buffer.transitions  # The culprit.
        return super().update(batch) | {"count": count}


class ReadsLength(Greedy):
    name = "odd"

    def mode(self, observation):
        return self.forward(observation, None).view(len(observation), 1)


class TwoFaced(Greedy):
    name = "odd"

    def mode(self, observation):
        return (super().mode(observation) + torch.compiler.is_exporting()) % 2


def result_of(check, learner=Plain, policy=TwoFaced, **settings):
    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [learner])
        lope_policy = lope.hookimpl(lambda self: [policy])
        lope_memory = lope.hookimpl(lambda self: [Blank])

    (result,) = lope.testing.run_checks(
        "plain", only=[check], settings=settings, plugins=[Plugin()]
    )
    return f"{result.verdict}: {result.detail}"


@pytest.mark.parametrize("learner", [ReadsBack, Counts, DrawsWithNumPy, ReadsACount])
def test_the_line_that_prevents_a_capture_is_named(learner):
    lines, start = inspect.getsourcelines(learner)
    culprit = start + next(at for at, line in enumerate(lines) if "The culprit" in line)
    assert re.match(
        rf"warning: .*\(test_checks.py, line {culprit}\)", result_of("capturing", learner)
    )


@pytest.mark.parametrize(
    ("check", "changes", "verdict"),
    [
        ("memory", {"learner": StepsTwice}, r"warning: .*self.recall\(batch\)"),
        ("memory", {"policy.memory": "blank"}, r"FAILED: .*recalls a cue in [3-6]\d%"),
        ("memory", {"critic": "one-hot"}, "skipped: .*'one-hot' is not"),
        ("exporting", {"policy": ReadsLength, "policy.name": "odd"}, "warning: cannot export"),
        ("exporting", {"policy.name": "odd"}, "FAILED: the ONNX model acts otherwise"),
    ],
)
def test_what_lacks_memory_or_export_is_told_why(check, changes, verdict, monkeypatch):
    monkeypatch.setattr(lope.testing.checks, "BUDGETS", (600,))
    assert re.match(verdict, result_of(check, **changes))
