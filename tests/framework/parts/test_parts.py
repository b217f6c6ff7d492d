from pathlib import Path

import numpy as np
import pytest
import torch

import lope
from lope_plugins.sac import SAC

OUTSIDE_PARTS = """
import torch

import lope
from lope_plugins.buffers.replay import Replay

used = set()


class Linear(lope.Policy):
    name, provides = "mine", {"differentiable"}

    def __init__(self, settings, setup):
        super().__init__(settings, setup)
        self.layer = torch.nn.Linear(self.spaces.observation_size, self.spaces.action_size)

    def forward(self, observation, noise):
        used.add("policy")
        return self.layer(observation).tanh()


class Bilinear(lope.Critic):
    name, provides = "mine", {"continuous-q"}

    def __init__(self, settings, setup):
        super().__init__(settings, setup)
        self.layer = torch.nn.Bilinear(self.spaces.observation_size, self.action_inputs, 1)

    def forward(self, observation, action=None):
        used.add("critic")
        return self.layer(observation, action)[None]


class Contrary(lope.Sampler):
    name = "mine"

    def choose(self, observation):
        used.add("sampler")
        return {"action": -self.policy.mode(observation), "mood": torch.ones(len(observation))}


class Newest(Replay):
    name = "mine"

    def draw(self, count):
        used.add("buffer")
        return self.size - 1 - self.rng.integers(64, size=count)


lope_policy = lope.hookimpl(lambda: [Linear])
lope_critic = lope.hookimpl(lambda: [Bilinear])
lope_sampler = lope.hookimpl(lambda: [Contrary])
lope_buffer = lope.hookimpl(lambda: [Newest])
"""


@pytest.mark.parametrize("role", ["policy", "critic", "sampler", "buffer"])
def test_an_outside_part_drops_into_a_built_in_algorithm(role):
    Path("parts.py").write_text(OUTSIDE_PARTS)
    settings = {f"{role}.name": "mine", "buffer.warmup": 100, "eval": {"episodes": 1, "every": 999}}
    run = lope.train("Pendulum-v1", algo="ddpg", steps=200, settings=settings, plugins=["parts.py"])
    lope.resume(run, steps=300, plugins=["parts.py"])

    assert lope.parts.registry._import_file(Path("parts.py").resolve()).used == {role}
    assert "critic_loss" in run.metrics[-2]
    assert ("mood" in run.load_checkpoint()["buffer"]["columns"]) == (role == "sampler")
    with pytest.raises(lope.LopeError, match=f"uses the {role} 'mine'.*add --plugin parts.py"):
        lope.resume(run)


@pytest.mark.parametrize(
    ("target", "settings", "reason"),
    [
        ("Pendulum-v1", {"algo": "ppo", "buffer.name": "uniform"}, "on-policy data.*fit: rollout"),
        ("Pendulum-v1", {"algo": "sac", "policy.name": "svgd"}, "a log-density.*'svgd' lacks"),
        ("Pendulum-v1", {"algo": "a2c", "sampler.name": "ou"}, "drawn from the policy itself"),
        ("Pendulum-v1", {"algo": "td3", "critic.name": "tiles"}, "Q over continuous actions"),
        ("Pendulum-v1", {"algo": "ppo", "policy.name": "softmax"}, "set levels=3"),
        ("CartPole-v1", {"algo": "value-iteration"}, "a finite transition model"),
        ("CartPole-v1", {"algo": "sarsa", "critic.name": "one-hot"}, "only discrete observations"),
        ("CartPole-v1", {"algo": "sac"}, "cannot work with discrete actions; these fit: .*dqn"),
        ("FrozenLake-v1", {"algo": "value-iteration", "buffer": "uniform"}, "takes no buffer"),
        ("Humanoid-v5", {"buffer.capacity": 10**10}, r"needs \d+.\d GB.*at most \d+ would fit"),
    ],
)
def test_an_impossible_run_is_refused_before_training(target, settings, reason):
    with pytest.raises(lope.LopeError, match=reason):
        lope.train(target, settings=settings)
    assert not Path("runs").exists()


def test_state_is_found_in_attributes_and_restored_in_place():
    class Thing(lope.Stateful):
        def __init__(self):
            self.network = torch.nn.Linear(2, 1)
            self.optimisers = [torch.optim.Adam(self.network.parameters())]
            self.rng, self.seen, self.activation = np.random.default_rng(), {}, torch.relu

        def work(self):
            self.optimisers[0].zero_grad()
            self.network(torch.tensor(self.rng.random(2)).float()).square().sum().backward()
            self.optimisers[0].step()
            self.seen[len(self.seen), "key"] = np.float32(self.rng.random())

    original, twin = Thing(), Thing()
    original.work()
    lope.runs.storage.save_state(original.state_dict(), Path("state"))
    twin.load_state_dict(lope.runs.storage.load_state(Path("state"))[0])
    original.work()
    twin.work()
    assert torch.equal(twin.network.weight, original.network.weight)
    assert twin.seen == original.seen


def test_state_that_cannot_be_saved_is_named():
    thing = lope.Stateful()
    thing.handle = object()
    with pytest.raises(lope.LopeError, match=r"cannot save Stateful\.handle"):
        thing.state_dict()


def test_an_attribute_that_a_learner_adds_as_it_runs_is_resumed():
    class Lazy(SAC):
        name = "lazy"

        def update(self, batch):
            self.seen = getattr(self, "seen", 0) + 1
            return {"seen": self.seen}

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [Lazy])

    settings = {"buffer.warmup": 0, "eval.episodes": 1, "log_every": 16}
    run = lope.train("Counter-v0", algo="lazy", steps=48, settings=settings, plugins=[Plugin()])
    for steps in (64, 80):
        run = lope.resume(run, steps=steps, plugins=[Plugin()])
    assert [row["seen"] for row in run.metrics if "seen" in row] == [1.5, 3.5, 5.5, 7.5]
