"""One suite for every stock robot at every task that it can do."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import lope
from lope.parts.registry import Registry

FEET = {"hopper": 1, "walker": 2, "cheetah": 2, "ant": 4, "humanoid": 2, "swimmer": 0, "go1": 4}
TASKS = [name for name, offer in Registry().offers["task"].items() if not offer.item.environment]
SIDEWAYS = {"wide-hallway", "narrow-hallway", "u-maze", "along-x", "along-y", "along-both"}


def can_do(robot, task):
    if robot == "swimmer":
        return task in ("forward", "roam")
    return task not in SIDEWAYS or robot in ("ant", "humanoid", "go1")


def play(env, seed):
    env.action_space.seed(seed)
    observations, rewards = [env.reset(seed=seed)[0]], []
    for _ in range(40):
        observation, reward, fell, _, terms = env.step(0.6 * env.action_space.sample())
        assert not terms.pop("diverged")
        observations.append(env.reset()[0] if fell else observation)
        rewards += [reward, *terms.values()]
    return np.array([*observations, env.reset()[0]]), np.array(rewards)


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("robot", FEET)
def test_conformance(robot, task, request):
    if robot == "go1":
        request.getfixturevalue("menagerie")
    if not can_do(robot, task):
        with pytest.raises(lope.LopeError, match=f"{task} needs a robot with .*; {robot} can do: "):
            lope.make_env(robot, task)
        return
    # A command of zero would hide the clock for all of this short trial.
    moving = {"task.commands.zero_share": 0} if task in ("track", "joystick", "rough") else {}
    env = lope.make_env(robot, task, settings=moving)
    assert len(env.envs.body.feet) == FEET[robot]
    check_env(env, skip_render_check=True)

    observations, rewards = play(env, 1)
    np.testing.assert_array_equal(observations, play(env, 1)[0])
    assert np.isfinite(observations).all()
    # A delay is one of two for a whole episode, and a lying robot's foot may never come down.
    steady = ("command/", "delay/", *(["contact/"] if task == "get-up" else []))
    sensed = [
        not any(part in name for part in steady) for name in env.envs.layout.observation_names
    ]
    assert np.ptp(observations[:, sensed], axis=0).min() > 0
    assert 0 <= rewards.min() <= rewards.max() <= 1 + 1e-9
    for seed in range(10):
        env.reset(seed=seed)
        assert not any(env.step(np.zeros(env.action_space.shape))[2] for _ in range(3))


def test_the_walkers_hips_bend_forward():
    model = lope.make_env("walker", "walk").unwrapped.model
    assert np.degrees(model.joint("thigh_left_joint").range) == pytest.approx([-30, 120])


def test_a_robot_observes_the_same_in_each_gait_and_tasks_only_append():
    names = {task: lope.make_env("ant", task).envs.layout.observation_names for task in TASKS}
    assert names["walk"] == names["run"] == names["jump"] == names["track"]
    assert names["u-maze"] == (*names["walk"], "place/x", "place/y")


def test_stable_baselines3_trains_on_a_lope_environment():
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO(
        "MlpPolicy", gymnasium.make("lope.gym:lope/walker-walk-v0"), n_steps=128, n_epochs=1, seed=0
    ).learn(256)
    assert len(model.ep_info_buffer) > 1


def test_without_its_extra_a_menagerie_robot_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_menagerie", None)
    with pytest.raises(lope.LopeError, match=r'pip install "\.\[menagerie\]"'):
        lope.make_env("unitree_go2", "walk")
