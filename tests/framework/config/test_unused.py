"""Input takes effect, or it is refused."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

import lope
from lope.config.resolution import resolve
from lope.testing.checks import first_difference

FILES = {
    "roots.yaml": "stages: {a: {task: point, algo: sac}, b: {task: multigoal, algo: td3}}",
    "grid.yaml": "settings: {task: point}\ngrid: {policy: [{hidden: [8]}], learner.critic_rate: [0.1]}",
    "search.yaml": "settings: {task: point}\nsearch: {space: {envs: [1, 2]}}",
    "twins.yaml": "pipeline: roots.yaml\nscratch: true",
}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("train Acrobot-v1 --algo dqn --set levels=4", "'levels' would not be used"),
        ("train point --algo dqn --set levels=0", "bad setting 'levels'"),
        ("train point --algo sac --set estimates=state-value", "'estimates' would not be used"),
        ("train point --algo a2c --set estimates=q", "'estimates' would not be used"),
        ("train point --set source.policy.name=uniform", "'source' would not be used"),
        ("train point --set least_steps=500", "no target to stop at"),
        ("train point --algo reinforce --set critic.name=network", "reinforce needs none"),
        ("train FrozenLake-v1 --algo td --set optimiser=soap", "learner.optimiser is sgd"),
        ("train FrozenLake-v1 --algo value-iteration --set optimiser=soap", "this run has none"),
        ("train FrozenLake-v1 --algo value-iteration --set restart_after=5", "plays no episodes"),
        ("train walker run --from run --set transfer.experience=10", "not in transfer.carry"),
        ("pipeline roots.yaml --set transfer.distil_steps=5", "not be used by any stage"),
        ("pipeline roots.yaml --scratch", "nothing to compare"),
        ("pipeline roots.yaml --algo ppo", "every stage names its own"),
        ("sweep twins.yaml", "nothing to compare"),
        ("sweep grid.yaml --set policy.hidden=[4]", "grid.yaml varies 'policy'"),
        ("sweep grid.yaml --set learner.critic_rate.end=0", "varies 'learner.critic_rate'"),
        ("sweep search.yaml --set envs=4", "search.yaml varies 'envs'"),
        ("sweep search.yaml --set eval.every=4", "each of its `rungs`"),
        ("resume run --set least_steps=9", "no target to stop at"),
        ("play run --video a.gif --set eval.episodes=2", "it is for lope eval"),
        ("check sac --set algo=ppo", "the checks choose it"),
        ("train Hopper-v5 --set env_options.max_episode_steps=on", "takes a number"),
        ("eval run --set eval.keep=latest", "it is for training"),
        ("report run --set randomise.mas=0.1", "unknown setting 'randomise.mas'"),
        ("export run --onnx m.onnx --set eval.episodes=3", "do not apply to an export"),
        ("check sac --picture sac.png", "--picture is for a robot"),
        ("eval run --task ''", "the argument after '--task' is empty"),
        ("sweep grid.yaml --ray ''", "the argument after '--ray' is empty"),
        ("train point --out=", "the value of --out is empty"),
        ("train '' run --config run/config.yaml", "the argument after 'train' is empty"),
    ],
)
def test_what_would_be_ignored_is_refused_before_any_work(walked, cli, words, reason):
    shutil.copytree(walked, "run")
    for name, text in FILES.items():
        Path(name).write_text(text)
    before = sorted(Path().rglob("*"))
    status, _, errors = cli(*(word.strip("'") for word in words.split()))
    assert status == 1 and reason in errors and errors.count("\n") == 1
    assert sorted(Path().rglob("*")) == before


def test_soap_takes_effect_in_value_learning():
    settings = {
        "critic.name": "network",
        "learner": {"optimiser": "adam", "rate": 1e-3},
        "eval.episodes": 1,
    }
    adam, soap = (
        lope.train(
            "Counter-v0", algo="q-learning", steps=320, settings=settings | {"optimiser": each}
        )
        for each in ("adam", "soap")
    )
    assert first_difference(adam.load_checkpoint()["agent"], soap.load_checkpoint()["agent"])


def test_a_bare_model_is_evaluated_with_the_drive_of_the_run(root):
    model = shutil.copy(root / "tests/files/robots/plain.urdf", "dog.urdf")
    drive = {"damping": 0.1, "servo_reach": 5, "control_hz": 20, "torque_limit": 3}
    brief = {"robot": drive, "task.seconds": 0.5, "eval.episodes": 1}
    run = lope.train(model, "stand", steps=1, settings=brief)
    copy = shutil.copy(model, "another.urdf")
    assert lope.evaluate(run, robot=copy) == lope.evaluate(run)
    assert lope.evaluate(run, robot=copy, settings={"robot.servo_reach": 60}) != lope.evaluate(run)


class Dials(gymnasium.Env):
    observation_space = Box(-1, 1, (1,))
    action_space = Box(np.array([-1, -3, 2]), np.array([1, 1, 2]), dtype=np.int8)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}


@pytest.mark.parametrize("algo", ["td3", "dqn"])
def test_every_value_of_an_integer_box_can_be_reached(build, monkeypatch, algo):
    spec = gymnasium.envs.registration.EnvSpec("Dials-v0", Dials)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    spaces = build({"env": spec.id, "algo": algo}).agent.setup.spaces
    wishes = np.arange(spaces.levels) if spaces.levels else np.linspace(-1, 1, 600)
    actions = np.tile(wishes[:, None], 3)
    commands = spaces.to_env(actions)
    assert [np.unique(each).tolist() for each in commands.T] == [
        [-1, 0, 1],
        [-3, -2, -1, 0, 1],
        [2],
    ]
    assert np.ptp(np.unique(commands[:, 1], return_counts=True)[1]) <= 1
    exported = spaces.commands(torch.from_numpy(actions), torch)
    np.testing.assert_array_equal(exported, commands)


@pytest.mark.parametrize("algo", ["ppo", "offpac"])
def test_in_bfloat16_a_ratio_is_one_before_any_update(build, algo):
    training = build({"env": "Pendulum-v1", "algo": algo, "precision": "bfloat16"})
    steps = [training.sampler.collect()[0] for _ in range(16)]
    observation, action, then = (
        torch.from_numpy(np.concatenate([step[name] for step in steps]))
        for name in ("observation", "action", "log_probability")
    )
    now = training.agent.policy.distribution(observation).log_probability(action)
    assert len(now) >= 64 and (now - then).abs().max() < 2e-6
    assert training.agent.critic.network.dtype == torch.bfloat16


def test_a_policy_that_acts_through_q_gets_a_critic_that_sees_no_more_than_it(registry):
    request = {
        "robot": "hopper",
        "task": "walk",
        "algo": "dqn",
        "observe.policy": "onboard",
        "shortcuts": [],
    }
    assert resolve(registry, [request]).observe.critic == ()
    with pytest.raises(lope.LopeError, match="no critic-only observations"):
        resolve(registry, [request, {"observe.critic": ["height"]}])
