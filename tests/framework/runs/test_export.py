import json
import re
import runpy
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest

import lope

onnxruntime = pytest.importorskip("onnxruntime")
BRIEF = {"threads": 1, "eval": {"episodes": 1, "every": 10**6}}
REPLAY = {"buffer.warmup": 50}


@pytest.mark.parametrize(
    ("target", "algo", "settings"),
    [
        ("Pendulum-v1", "softq", REPLAY),
        ("Pendulum-v1", "sac", REPLAY),
        ("Pendulum-v1", "td3", REPLAY),
        ("Pendulum-v1", "a2c", {}),
        ("Pendulum-v1", "dqn", REPLAY),
        ("Pendulum-v1", "td", {}),
        ("CartPole-v1", "softq", REPLAY),
        ("CartPole-v1", "a2c", {}),
        ("CartPole-v1", "sarsa", {}),
        ("Blackjack-v1", "q-learning", {}),
    ],
)
def test_onnx_matches_live_inference(target, algo, settings):
    run = lope.train(target, algo=algo, steps=300, settings=BRIEF | settings)
    lope.export(run, "policy.onnx")
    model, policy = onnxruntime.InferenceSession("policy.onnx"), lope.load(run)
    space = lope.make_env(target).observation_space
    space.seed(0)
    for size in (1, 7):
        samples = [space.sample() for _ in range(size)]
        inputs = list(np.transpose(samples)) if target == "Blackjack-v1" else [np.array(samples)]
        (actions,) = model.run(
            None, dict(zip((each.name for each in model.get_inputs()), inputs, strict=True))
        )
        np.testing.assert_allclose(actions, [policy.act(each) for each in samples], atol=1e-5)


def test_an_onboard_policy_takes_only_what_the_robot_senses(tiny):
    run = lope.train("hopper", "walk", settings=tiny | {"observe.policy": "onboard"})
    lope.export(run, "policy.onnx")
    model = onnxruntime.InferenceSession("policy.onnx")
    about = {
        key: json.loads(text) for key, text in model.get_modelmeta().custom_metadata_map.items()
    }
    assert {name.split("/")[0] for name in about["observation_names"]} == {
        "up",
        "spin",
        "angle",
        "rate",
        "clock",
        "action",
    }
    assert (about["control_period"], about["joint_names"]) == (
        0.025,
        ["thigh_joint", "leg_joint", "foot_joint"],
    )
    observation = np.ones((1, len(about["observation_names"])), np.float32)
    np.testing.assert_allclose(
        model.run(None, {"observation": observation})[0], lope.load(run).act(observation), atol=1e-5
    )


def test_the_exported_walker_walks_without_torch_or_lope(root, python):
    lope.export(root / "tests/files/walker-walk", "walker.onnx")
    blocked = "import runpy, sys; sys.modules.update(torch=None, lope=None); runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    output = python("-c", blocked, root / "examples/drive_onnx.py", "walker.onnx")
    forward, sideways, turn, height = map(float, re.findall(r"\d+\.\d+", output))
    assert 1.0 < forward < 1.6 and sideways == turn == 0
    assert height > 0.5


@pytest.mark.parametrize(
    ("robot", "task", "settings"),
    [
        ("ant", "rough", {"task.events": dict.fromkeys(("dynamics", "centre_of_mass", "gains", "delay", "push")), "task.sensor_noise": 0, "task.observations.scan": {}}),
        ("tests/files/robots/ball-hips.xml", "wide-hallway", {}),
        ("tests/files/robots/y-up.urdf", "get-up", {}),
    ],
)  # fmt: skip
def test_the_driver_sees_from_the_metadata_what_training_showed(root, tiny, robot, task, settings):
    robot = root / robot if "/" in robot else robot
    run = lope.train(robot, task, settings=tiny | {"steps": 32} | settings)
    lope.export(run, "policy.onnx")
    driver = runpy.run_path(str(root / "examples/drive_onnx.py"))
    controller = driver["Controller"]("policy.onnx")
    about, env = controller.about, lope.make_env(run).unwrapped
    simulation = driver["Simulation"](mujoco.MjSpec.from_file(about["simulation"]).compile(), about)
    assert all(each["unit"] and each["meaning"] for each in about["observations"])

    observation, _ = env.reset(seed=0)
    simulation.data.qpos, simulation.data.qvel = env.data.qpos, env.data.qvel
    simulation.sense()
    for velocity in ([0.3, 0.1, -0.2], [0, 0, 0], [0, 0, 0], [0.2, 0, 0], [0.2, 0, 0]):
        asked = env.envs.now.command[0]
        controller.command.update(zip(driver["VELOCITIES"], asked, strict=True))
        seen = controller.observe(simulation)
        np.testing.assert_allclose(seen[0], observation[: seen.shape[1]], atol=1e-3)
        simulation.drive(controller.act(seen))
        asked[:] = velocity
        observation, *_ = env.step(controller.action)


def test_the_driver_takes_no_shin_for_a_foot(root, tiny):
    run = lope.train(root / "tests/files/pup.urdf", "get-up", settings=tiny | {"steps": 32})
    lope.export(run, "policy.onnx")
    driver = runpy.run_path(str(root / "examples/drive_onnx.py"))
    about, env = driver["Controller"]("policy.onnx").about, lope.make_env(run).unwrapped
    simulation = driver["Simulation"](mujoco.MjSpec.from_file(about["simulation"]).compile(), about)
    contacts = [each for each in about["observations"] if each["group"] == "contact"]
    shins = feet = 0
    for seed in range(10):
        env.reset(seed=seed)
        for _ in range(15):
            env.step(np.ones(env.action_space.shape, np.float32))
            simulation.data.qpos = env.data.qpos
            simulation.sense()
            seen = np.array([simulation.read(each) for each in contacts])
            np.testing.assert_array_equal(seen, env.envs.now.contact[0])
            feet += seen.sum()
            shins += ((simulation.data.sensordata[4:] > 0) & ~seen).sum()
    assert shins and feet


def test_setpoints_are_the_joints_own_whatever_the_gear(root, tiny):
    model = mujoco.MjSpec.from_file(str(root / "tests/files/robots/plain.xml"))
    for actuator in model.actuators:
        actuator.set_to_position(10, kv=0.5)
        actuator.gear[0], actuator.ctrllimited = -2, False
    Path("geared.xml").write_text(model.to_xml())
    settings = tiny | {"steps": 32, "robot.servo_reach": 10, "robot.keep_gains": True}
    lope.export(lope.train("geared.xml", "walk", settings=settings), "policy.onnx")
    about = runpy.run_path(str(root / "examples/drive_onnx.py"))["Controller"]("policy.onnx").about
    simulated = mujoco.MjSpec.from_file(about["simulation"]).compile()
    for each in about["actuators"]:
        standing = about["standing_qpos"][simulated.joint(each["joint"]).qposadr[0]]
        assert each["gear"] == -2
        assert each["setpoints"] == pytest.approx(standing + np.radians([10, 0, -10]))


def test_without_its_extra_export_names_the_command(walked, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(lope.LopeError, match=r'pip install "\.\[onnx\]"'):
        lope.export(walked, "policy.onnx")


def test_a_fixed_command_may_be_left_out_of_the_input(walked, root, python):
    lope.export(walked, "walker.onnx")
    model, policy = onnxruntime.InferenceSession("walker.onnx"), lope.load(walked)
    about = {
        key: json.loads(text) for key, text in model.get_modelmeta().custom_metadata_map.items()
    }
    whole, sensed = lope.make_env(walked).reset(seed=0)[0][None], len(about["observation_names"])
    np.testing.assert_allclose(whole[0, sensed:], list(about["fixed_command"].values()), rtol=1e-6)
    for observation in (whole, whole[:, :sensed]):
        np.testing.assert_allclose(
            model.run(None, {"observation": observation})[0], policy.act(whole), atol=1e-5
        )
    for width in (sensed - 1, sensed + 1):
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            model.run(None, {"observation": whole[:, :width]})
    assert "final height" in python(root / "tests/files/0.1.0/drive_onnx.py", "walker.onnx")
