"""Runs that release 0.1.0 stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lope
from lope.sim.robot.actuators import read_actuators
from lope.testing.checks import first_difference

FILES = Path(__file__).parents[2] / "files"
RELEASED = FILES / "0.1.0"
RECORDED = {
    row.pop("run"): row
    for row in map(json.loads, (RELEASED / "recorded.jsonl").read_text().splitlines())
}
PLUGINS = [RELEASED / "lope_tqc.py"]
every_run = pytest.mark.parametrize("name", RECORDED)


def copy_of(name):
    return lope.Run(shutil.copytree(RELEASED / name, name))


@every_run
def test_it_gives_the_actions_that_it_gave(name):
    policy, recorded = lope.load(RELEASED / name, plugins=PLUGINS), RECORDED[name]
    actions = [policy.act(observation) for observation in recorded["observations"]]
    np.testing.assert_allclose(actions, recorded["actions"], atol=1e-5)


@every_run
def test_its_world_keeps_its_observations_drive_and_rewards(name):
    env, recorded = lope.make_env(RELEASED / name), RECORDED[name]
    observations, rewards = [env.reset(seed=0)[0]], []
    for action in recorded["actions"]:
        observation, reward, *_ = env.step(np.asarray(action, env.action_space.dtype))
        observations.append(observation)
        rewards.append(reward)
    np.testing.assert_allclose(observations[:-1], recorded["observations"], atol=1e-4)
    np.testing.assert_allclose(rewards, recorded["rewards"], atol=1e-5)


@every_run
def test_it_evaluates_and_is_left_untouched(name):
    run = copy_of(name)
    files = {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}
    stored = run.load_policy()["result"]
    result = lope.evaluate(run, episodes=20, plugins=PLUGINS)
    per_step = [each["return_mean"] / each["length_mean"] for each in (result, stored)]
    assert per_step[0] == pytest.approx(per_step[1], rel=0.3)
    assert files == {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", [name for name in RECORDED if name != "composed"])
def test_it_resumes_with_all_that_it_had(name):
    run = copy_of(name)
    metrics, before = run.metrics, run.load_checkpoint()
    run = lope.resume(run, steps=200, plugins=PLUGINS)
    after = run.load_checkpoint()
    assert run.metrics[: len(metrics)] == metrics and run.metrics[-1]["step"] == 200
    assert set(after["agent"]["normaliser"]["count"] - before["agent"]["normaliser"]["count"]) == {
        40
    }
    if "columns" in before["buffer"]:
        kept = before["buffer"]["columns"]["observation"]
        np.testing.assert_array_equal(after["buffer"]["columns"]["observation"][: len(kept)], kept)
    assert "format: 2" in (run.path / "config.yaml").read_text()

    # The checkpoint before the latest is still in format 1.
    (run.path / "checkpoint/latest.safetensors").unlink()
    again = lope.resume(run, steps=200, plugins=PLUGINS)
    assert first_difference(again.load_checkpoint(), after) is None


def test_a_composed_run_resumes_from_either_checkpoint():
    run = copy_of("composed")
    returned = run.metrics[-1]["eval_return"]
    assert lope.resume(run).metrics[-1]["eval_return"] == pytest.approx(returned, rel=1e-3)
    run = lope.Run(shutil.copytree(RELEASED / "composed", "again"))
    (run.path / "checkpoint/latest.safetensors").unlink()
    last = lope.resume(run).metrics[-1]
    assert last["finished_early"] and last["eval_return"] == pytest.approx(returned, rel=0.05)


@every_run
def test_it_exports(name):
    onnxruntime = pytest.importorskip("onnxruntime")
    lope.export(RELEASED / name, "old.onnx", plugins=PLUGINS)
    model, recorded = onnxruntime.InferenceSession("old.onnx"), RECORDED[name]
    observations = np.float32(recorded["observations"])[:, : model.get_inputs()[0].shape[1]]
    (actions,) = model.run(None, {"observation": observations})
    np.testing.assert_allclose(actions, recorded["actions"], atol=1e-5)


@every_run
def test_it_serves_as_a_parent(name):
    parent, recorded = copy_of(name), RECORDED[name]
    config, brief = parent.config, {"steps": 1, "envs": 2, "eval.episodes": 1}
    target = [config.env] if config.env else [config.robot["name"], config.task["name"]]
    if config.robot:
        brief["task.seconds"] = 0.1
    if config.algo == "ppo":
        brief["buffer.length"] = 2
    child = lope.train(*target, init=parent, settings=brief, plugins=PLUGINS)
    (child.path / "checkpoint/latest.safetensors").unlink()
    started, old = lope.load(child, plugins=PLUGINS), lope.load(parent, plugins=PLUGINS)
    started.agent.load_state_dict(child.load_checkpoint()["agent"])

    observations = np.float32(recorded["observations"])
    if config.robot:  # The child also observes the command, which starts with no say.
        columns = dict(zip(old.spaces.layout.observation_names, observations.T, strict=True))
        names = started.spaces.layout.observation_names
        observations = np.transpose([columns.get(each, np.full(5, 3.0)) for each in names])
    if name == "composed":  # Its critics stay behind, and they chose among its draws.
        started.generator.manual_seed(0), old.generator.manual_seed(0)
        drawn = old.act(recorded["observations"], deterministic=False)
        np.testing.assert_allclose(started.act(observations, deterministic=False), drawn, atol=1e-5)
    else:
        np.testing.assert_allclose(started.act(observations), recorded["actions"], atol=1e-5)


def test_it_is_judged_on_other_tasks_repeated_from_its_config_and_evaluated_by_td():
    run = copy_of("softq")
    assert lope.evaluate(run, task="jump")["gait"] == "jump"
    repeated = lope.train(config=run.path / "config.yaml", steps=8)
    assert (
        repeated.load_policy()["layout"]["observation_names"]
        == run.load_policy()["layout"]["observation_names"]
    )
    brief = {"steps": 16, "task.seconds": 0.1}
    assert lope.train("walker", "run", algo="td", init=run, settings=brief).config.source


def test_the_oldest_run_opens_whole():
    run = lope.Run(shutil.copytree(FILES / "format-1", "run"))
    recorded = np.loadtxt(FILES / "format-1-action.txt")
    np.testing.assert_allclose(lope.load(run).act(np.linspace(-1, 1, 15)), recorded, atol=1e-5)
    assert lope.evaluate(run)["length_mean"] > 1
    assert [row["step"] for row in lope.resume(run, steps=128).metrics] == [32, 64, 96, 128]


def test_a_run_from_a_urdf_keeps_its_drive_resumes_and_passes_it_on():
    def assert_drive_of_release(run):
        body = lope.make_env(run.path).unwrapped.envs.body
        for servo in read_actuators(body.model):
            values = (servo.stiffness, servo.damping, servo.torque_limit)
            assert values == pytest.approx((8.16192, 0.132875375, 8.16192))
        np.testing.assert_allclose(body.commands.T, [np.radians([-60, 0, 60])] * 8, atol=1e-9)
        return body

    run = lope.Run(shutil.copytree(FILES / "format-1-urdf", "run"))
    assert assert_drive_of_release(run).model.dof_armature[6:] == pytest.approx(0.0005315015)
    assert lope.resume(run, steps=36).metrics[-1]["step"] == 36
    assert_drive_of_release(lope.Run("run"))
    brief = {"steps": 1, "envs": 2, "eval.episodes": 1, "task.seconds": 0.1}
    assert_drive_of_release(lope.train("run/dog.urdf", "run", init=run, settings=brief))
