import copy
import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import WrapperSpec

from lope.config.schema import World
from lope.config.world import make_environments
from lope.parts.registry import Registry
from lope.sim.gymnasium_batched import KINDS, BatchedGymnasium


def make(env_id, count, options=None, **more):
    world = World(env=env_id, env_options=options or {})
    return make_environments(Registry(), world, count, 0, **more)


@pytest.mark.parametrize("env_id", KINDS)
def test_a_batched_id_matches_gymnasium_step_for_step(env_id):
    options, count = {"max_episode_steps": 90}, 3
    envs = make(env_id, count, options, threads=2, background=True)
    stock = [gymnasium.make(env_id, **options) for _ in range(count)]
    assert isinstance(envs, BatchedGymnasium)
    rng, space, endings = np.random.default_rng(1), envs.action_space, set()

    def restart(index):
        seed = int(rng.integers(1000))
        envs.rng = np.random.default_rng(seed)
        envs.reset(np.arange(count) == index)
        expected, _ = stock[index].reset(seed=seed)
        np.testing.assert_array_equal(envs.observation[index], expected.astype(np.float32))

    for index in range(count):
        restart(index)
    for _ in range(400):
        actions = rng.uniform(space.low, space.high, (count, *space.shape)).astype(np.float32)
        stepping = rng.random(count) < 0.9
        outcome = envs.step(actions, stepping)
        for index in np.flatnonzero(stepping):
            observation, reward, *ending, _ = stock[index].step(actions[index])
            np.testing.assert_array_equal(
                outcome.observation[index], observation.astype(np.float32)
            )
            assert outcome.reward[index] == pytest.approx(reward, abs=1e-6)
            assert [outcome.terminated[index], outcome.truncated[index]] == ending
            if any(ending):
                endings.add("fall" if ending[0] else "time")
                restart(index)
    assert ("time" if env_id in ("HalfCheetah-v5", "Swimmer-v5") else "fall") in endings


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Ant-v5", "Humanoid-v5"])
def test_a_batched_id_goes_on_exactly_from_its_saved_state(env_id):
    def play(envs, steps):
        rng, seen = np.random.default_rng(steps), []
        envs.reset(np.array([True, False]))
        for _ in range(steps):
            actions = rng.uniform(-0.4, 0.4, (2, *envs.action_space.shape))
            outcome = envs.step(actions, np.ones(2, bool))
            seen.append([*outcome.observation.ravel(), *outcome.reward])
        return seen

    first, second = make(env_id, 2), make(env_id, 2)
    first.reset()
    play(first, 15)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert play(first, 10) == play(second, 10)


def test_a_diverged_simulation_is_dropped():
    envs = make("Walker2d-v5", 2)
    envs.reset()
    envs.qvel[0, 0] = 1e12
    outcome = envs.step(np.zeros((2, 6)), np.ones(2, bool))
    assert outcome.valid.tolist() == [False, True] and outcome.ended.tolist() == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        {"additional_wrappers": (WrapperSpec("Scale", "gymnasium.wrappers:NormalizeReward", {}),)},
        {"entry_point": "gymnasium.envs.mujoco.walker2d_v4:Walker2dEnv"},
        {"entry_point": "gymnasium.envs.mujoco.hopper_v5:HopperEnv"},
        {"kwargs": {"healthy_reward": 0}},
        {"max_episode_steps": None},
    ],
)
def test_an_id_that_was_registered_anew_is_not_batched(monkeypatch, change):
    spec = dataclasses.replace(gymnasium.spec("Walker2d-v5"), **change)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert not isinstance(make(spec.id, 1), BatchedGymnasium)


def test_an_option_that_changes_the_task_goes_to_gymnasium_itself():
    assert not isinstance(make("Hopper-v5", 1, {"healthy_reward": 0.5}), BatchedGymnasium)
