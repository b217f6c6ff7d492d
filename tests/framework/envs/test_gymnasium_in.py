"""A slow environment of the user's own, stepped in other processes."""

import copy
import sys
from pathlib import Path

import gymnasium
import pytest

import lope
from lope.testing.checks import first_difference

SLOW = """
import random
import time

import gymnasium
from gymnasium.envs.classic_control import PendulumEnv

BONUS = 0


class Slow(PendulumEnv):
    def __init__(self, breaks_at=None):
        super().__init__()
        self.breaks_at, self.steps = breaks_at, 0

    def step(self, action):
        time.sleep(0.0005)
        self.steps += 1
        if self.steps == self.breaks_at:
            raise ValueError("a cable came loose")
        observation, reward, *rest = super().step(action)
        return observation, reward + BONUS, *rest


class Sharing(Slow):
    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        return super().step(action * random.random())


gymnasium.register("Sharing-v0", Sharing, max_episode_steps=7)
gymnasium.register("Slow-v0", Slow, max_episode_steps=7)
"""
SETTINGS = {"env": "slow:Slow-v0", "envs": 5, "steps": 10**5, "buffer.warmup": 20, "threads": 2}


@pytest.fixture(autouse=True)
def _slow_module():
    Path("slow.py").write_text(SLOW)
    yield
    sys.modules.pop("slow", None)
    for env_id in ("Slow-v0", "Sharing-v0"):
        gymnasium.registry.pop(env_id, None)


def test_processes_give_the_same_training_and_restore_it(build):
    alone, spread, restored = (build(SETTINGS | {"threads": threads}) for threads in (1, 2, 2))
    assert [len(each.envs.shards) for each in (alone, spread)] == [1, 2]
    for _ in range(10):
        alone._round(), spread._round()
    restored.load_state_dict(copy.deepcopy(alone.state_dict()))
    for training in (alone, spread, restored):
        training._round()
        training.close()
    for other in (spread, restored):
        assert first_difference(alone.state_dict(), other.state_dict()) is None
        assert [shard.process.returncode for shard in other.envs.shards] == [0, 0]


def test_it_stays_here_if_that_is_quicker_or_would_differ(build):
    class Observer:
        lope_on_start = lope.hookimpl(lambda self: None)

    assert len(build(SETTINGS | {"steps": 100}).envs.shards) == 1
    assert len(build(SETTINGS | {"env": "CartPole-v1"}).envs.shards) == 1
    assert len(build(SETTINGS, [Observer()]).envs.shards) == 1
    assert len(build(SETTINGS | {"env": "slow:Sharing-v0"}).envs.shards) == 1
    sys.modules["slow"].BONUS = 1  # Another process would import the module afresh.
    assert len(build(SETTINGS).envs.shards) == 1


def test_an_error_in_another_process_is_named():
    with pytest.raises(lope.LopeError, match="process failed: ValueError: a cable came loose"):
        lope.train(settings=SETTINGS | {"env_options.breaks_at": 30})
