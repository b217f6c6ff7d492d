import copy
import json
import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

import lope
from lope.runs.robot_metadata import simulation_of
from lope.sim import Body, RobotSettings
from lope.sim.robot.actuators import read_actuators
from lope.sim.robot.inspection import hold_pose
from lope.sim.robot.shortcuts import cheap_copy, harmless_shortcuts

FILES = Path(__file__).parents[2] / "files"


def body_of(name, *changes, **facts):
    """`changes` are pairs of a pattern in the file and what replaces it."""
    text = (FILES / "robots" / name).read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text)
        assert count
    Path(name).write_text(text)
    return Body(RobotSettings(model=name, **facts))


def in_the_air(body, actions):
    """The state after each of these actions, given to all actuators."""
    data = copy.copy(body.standing)
    data.qpos[2] += 1000
    for action in actions:
        data.ctrl = body.controls(np.full(body.model.nu, action))
        for _ in range(body.substeps):
            mujoco.mj_step(body.model, data)
            yield data


def stalled_torque(body, action=1.0):
    data = copy.copy(body.standing)
    data.qpos[7:] -= 1
    data.ctrl = body.controls(np.full(body.model.nu, action))
    mujoco.mj_forward(body.model, data)
    return data.qfrc_actuator[6]


@pytest.mark.parametrize(
    ("name", "facts", "limit"),
    [
        ("speed-limit.urdf", {}, 4),
        ("plain.urdf", {"speed_limit": 7}, 7),
        ("plain.urdf", {"servos": False}, 20),
        ("pid.xml", {"speed_limit": 3}, 3),
    ],
)
@pytest.mark.parametrize("steps_each", [1, 5])
def test_a_motor_keeps_its_speed_limit_also_in_training(name, facts, limit, steps_each):
    faithful = body_of(name, **facts)
    for body in (faithful, cheap_copy(faithful, harmless_shortcuts(faithful))):
        actions = np.repeat([1, -1] * 4, steps_each)
        fastest = max(np.abs(data.qvel[6:]).max() for data in in_the_air(body, actions))
        assert 0.5 * limit < fastest < 1.1 * limit


@pytest.mark.parametrize(
    ("name", "facts", "torque"),
    [
        ("strong-motors.urdf", {}, 30),
        ("plain.urdf", {}, 8),
        ("joint-force-limit.xml", {}, 2),
        ("joint-force-limit.xml", {"torque_limit": 2.5}, 2.5),
        ("velocity.xml", {"torque_limit": 3}, 3),
    ],
)
def test_a_stalled_joint_exerts_its_torque_limit(name, facts, torque):
    assert stalled_torque(body_of(name, **facts)) == pytest.approx(torque)


@pytest.mark.parametrize(
    ("name", "facts", "commands"),
    [
        ("intvelocity.xml", {"torque_limit": 3}, [-4, 0, 4]),
        ("velocity.xml", {"torque_limit": 3, "damping": 1}, [-6, 0, 6]),
        ("muscles.xml", {"torque_limit": 3}, [0, 0.5, 1]),
        ("muscles-no-range.xml", {}, [0, 0.5, 1]),
        ("ball-hips.xml", {"servos": True, "servo_reach": np.degrees(0.5)}, [-0.5, 0, 0.5]),
    ],
)
def test_commands_keep_their_meaning(name, facts, commands):
    np.testing.assert_allclose(body_of(name, **facts).commands.T[:3], [commands] * 3, atol=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        [],
        [("<pid ", '<pid input="pos" ')],
        [("<pid ", '<pid input="pos vel ff" slewmax="5" ')],
        [(r'<pid (.*?)kp=".*?/>', r'<dcmotor \1input="pos vel" motorconst="1" resistance="1" controller="30 5 .6 5 0 24"/>')],
    ],
)  # fmt: skip
def test_a_controller_takes_one_action_for_its_position_and_starts_settled(changes):
    body = body_of("pid.xml", *changes)
    assert body.model.nu == 8
    assert body.commands[1, :2] == pytest.approx([0.6, -1.2])
    data = copy.copy(body.standing)
    data.ctrl = body.commands[1]
    mujoco.mj_forward(body.model, data)
    assert data.actuator_force == pytest.approx(0, abs=1e-6)
    assert hold_pose(body) is None


def test_an_integrating_servo_stands_takes_a_stiffness_and_gets_a_range():
    body = body_of("intvelocity.xml", stiffness=50)
    assert hold_pose(body) is None
    assert read_actuators(body.model)[0].stiffness == body.model.actuator_gainprm[0, 0] == 50
    assert body_of("intvelocity-no-range.xml").commands[2].min() > 2


@pytest.mark.parametrize("name", ["zero-limits.urdf", "continuous-hips.urdf", "pid-position.xml"])
def test_it_stands_on_servos_that_move_its_joints(name):
    body = body_of(name)
    assert {each.actuator.kind for each in body.drives} == {"servo"}
    assert hold_pose(body) is None
    *_, data = in_the_air(body, [1] * 25)
    assert data.qpos[7:] == pytest.approx(body.commands[2], abs=0.1)


def test_a_wheel_turns_on_and_on_and_its_angle_is_not_observed():
    body = body_of("wheels.urdf")
    speeds = [data.joint("fl_axle").qvel[0] for data in in_the_air(body, [1] * 150)]
    assert sum(speeds) * body.model.opt.timestep > 10 * 2 * np.pi
    assert max(speeds) < 30.5
    env = lope.make_env("wheels.urdf", "forward")
    names = env.unwrapped.envs.layout.observation_names
    assert {"angle/fl_hip", "rate/fl_axle"} <= {*names} and "angle/fl_axle" not in names
    env.reset(seed=0)
    for _ in range(100):
        env.step(np.array([0, 0.4] * 4, np.float32))
        assert env.unwrapped.envs.now.foot_clearance == pytest.approx(0, abs=0.02)
    assert env.unwrapped.data.qpos[0] > 0.8


def test_gains_are_kept_where_fit_and_replaced_where_a_small_action_saturates():
    def stiffnesses(*changes, **facts):
        body = body_of("actuator-order.xml", *changes, **facts)
        return [each.stiffness for each in read_actuators(body.model)]

    one, most = ('kp="20"', 'kp="500"'), (r'kp="2\d"', 'kp="500"')
    assert stiffnesses() == [20, 22, 24, 26, 28, 30, 32, 34]
    assert stiffnesses(one) == [6, 22, 24, 26, 28, 30, 32, 34]
    assert stiffnesses(most) == pytest.approx(1.2 * np.arange(5, 13))
    assert stiffnesses(one, keep_gains=True)[0] == 500
    assert stiffnesses(most, stiffness={"m0": 400})[:2] == [400, 7.2]


def test_stored_settings_give_the_same_drive_whatever_the_rules_become(monkeypatch):
    first = body_of("plain.urdf")
    monkeypatch.setattr("lope.sim.robot.gains.STIFFNESS_PER_TORQUE", 3)
    monkeypatch.setattr("lope.sim.robot.gains.REACH", {"leg": 5})
    assert Body(first.settings).drives == first.drives != body_of("plain.urdf").drives


def test_roles_set_the_reach_and_straight_knees_are_bent():
    body = Body(RobotSettings(model="gymnasium:humanoid.xml"))
    drives = {each.actuator.name: each for each in body.drives}
    names = ("abdomen_y", "left_hip_y", "left_knee", "left_elbow")
    assert [drives[name].role for name in names] == ["waist", "leg", "leg", "arm"]
    swing, spread, arm = (drives[name].values["servo_reach"] for name in ("left_hip_y", "left_hip_x", "left_elbow"))  # fmt: skip
    assert swing > spread > arm
    hip, knee = (body.standing.joint(name) for name in ("left_hip_y", "left_knee"))
    assert np.degrees(knee.qpos[0]) == pytest.approx(-32, abs=2)
    assert knee.xanchor[0] > hip.xanchor[0] + 0.05
    chosen = Body(RobotSettings(model="gymnasium:humanoid.xml", pose={"left_knee": -5}))
    assert chosen.settings.knee_bend == 0


def test_check_gives_each_value_with_its_source(cli):
    def check(name, *words):
        status, output, _ = cli("check", str(FILES / "robots" / name), *words)
        assert status == 0
        return output

    output = check("speed-limit.urdf", "--set", "robot.damping=0.5")
    assert re.search(r"stiffness 9.6 N m/rad \(inferred\), damping 0.5 N m s/rad \(set\)", output)
    assert "torque limit 8 N m (model), speed limit 4 rad/s (model)" in output
    assert re.search(r"stands +yes.*\nmirror +yes", output)
    assert re.search(r"stands +no: .*torque limit of 0.44 N m", check("too-weak.xml"))
    assert "joint damping 2 N m s/rad (model)" in check("joint-damping.xml")


def test_a_setting_replaces_the_joints_damping_and_go1_has_only_its_servos(menagerie):
    assert set(body_of("joint-damping.xml", joint_damping=0.2).model.dof_damping[6:]) == {0.2}
    model = lope.make_env("go1", "walk").unwrapped.model
    assert set(model.dof_damping[6:] - model.actuator_biasprm[:, 2]) == {0.5}


def test_one_actuators_setting_leaves_the_others_their_descriptions():
    env = lope.make_env("walker", "walk", settings={"robot.stiffness.leg_joint": 90})
    assert env.unwrapped.model.actuator_gainprm[:3, 0].tolist() == [150, 90, 150]


def test_an_export_says_what_each_action_drives(tiny):
    onnx = pytest.importorskip("onnx")
    run = lope.train(FILES / "robots/actuator-order.xml", "walk", settings=tiny | {"steps": 32})
    lope.export(run, "policy.onnx")
    metadata = {
        each.key: json.loads(each.value) for each in onnx.load("policy.onnx").metadata_props
    }
    keys = ("name", "joint", "stiffness", "damping", "joint_damping", "torque_limit", "speed_limit")
    first, *_, last = ([each[key] for key in keys] for each in metadata["actuators"])
    assert first == ["m0", "rr_knee", 20, 0.4, 0.1, 5, None]
    assert last == ["m7", "fl_hip", 34, 0.75, 0.1, 12, None]
    assert "flap" not in [each["joint"] for each in metadata["actuators"]]


def test_an_exported_simulation_has_one_contact_sensor_for_each_foot():
    body = body_of("kneeling.xml")
    assert body.model.nsensordata > simulation_of(body).compile().nsensordata == 3 + 1 + 4


def motors(attributes):
    return ("<position", "<motor"), ('kp="30" kv="0.6"', attributes)


@pytest.mark.parametrize("effort", [1e3, 1e5])
def test_a_placeholder_effort_leaves_joints_and_wheels_quick(effort):
    change = (r'effort="\d+"', f'effort="{effort}"')
    legs, wheels = (body_of(name, change) for name in ("plain.urdf", "wheels.urdf"))
    assert 15 < max(abs(data.qvel[7]) for data in in_the_air(legs, [1, 1, -1, -1, -1])) < 22
    assert legs.drives[0].actuator.torque_limit == effort
    assert wheels.model.joint("fl_axle").armature < 0.01


@pytest.mark.parametrize("facts", [{}, {"speed_limit": 9}, {"speed_limit": 9, "servos": False}])
@pytest.mark.parametrize(
    "attributes", ['forcerange="-3 8"', 'gear="4" ctrlrange="-.75 2"', 'gear="-8" ctrlrange="-1 .375"']
)  # fmt: skip
def test_a_motor_that_is_weaker_one_way_stays_so(attributes, facts):
    gains = {"stiffness": 100} if facts.get("servos", True) else {}
    body = body_of("plain.xml", *motors(attributes), **facts, **gains)
    torques = []
    for action in (-1, 1):
        data = copy.copy(body.standing)
        data.ctrl = body.controls(np.full(8, action))
        mujoco.mj_forward(body.model, data)
        torques.append(data.qfrc_actuator[6])
    assert sorted(torques) == pytest.approx([-3, 8])


def test_a_speed_limit_leaves_a_servo_its_range_of_commands():
    geared = ('kp="30" kv="0.6"', 'kp="7.5" gear="2" ctrlrange="-.4 .6"')
    assert body_of("plain.xml", geared, speed_limit=9).commands[:, 0] == pytest.approx(
        [-0.2, 0, 0.3]
    )
    assert body_of("velocity.xml", speed_limit=10).commands[:, 0] == pytest.approx([-6, 0, 6])


def test_a_slides_gain_is_judged_by_the_robots_size():
    slides = (r'<joint name="(\w+_knee)"', r'\g<0> type="slide" axis="0 0 1" range="-.03 .05"')
    for given, kept in ((2000, True), (20000, False)):
        gains = ('_knee" kp="30"', f'_knee" forcerange="-100 100" kp="{given}"')
        assert (body_of("plain.xml", slides, gains).drives[1].actuator.stiffness == given) == kept


def test_a_vast_range_is_none_to_a_wheel_and_a_stiffness_for_all_passes_it_over():
    vast = ('"continuous"', '"revolute"'), ("<limit effort", '<limit lower="-1e16" upper="1e16" effort')  # fmt: skip
    body = body_of("wheels.urdf", *vast, stiffness={"*": 20, "fl_hip": 10})
    assert len(body.settings.wheels) == 4
    assert [each.actuator.stiffness for each in body.drives[:3]] == [10, 0, 20]
    for key in ("stiffness", "servo_reach"):
        with pytest.raises(lope.LopeError, match=f"'fl_axle' .* takes no {key}; leave it out"):
            body_of("wheels.urdf", **{key: {"fl_axle": 5}})


def test_keep_gains_brings_back_those_that_a_stored_run_replaced():
    stored = body_of("actuator-order.xml", ('kp="20"', 'kp="500"')).settings
    assert Body(stored).drives[0].actuator.stiffness == 6
    assert Body(stored.model_copy(update={"keep_gains": True})).drives[0].actuator.stiffness == 500


def test_a_wheel_below_a_hip_is_no_knee():
    hind_legs = (r'.*"r[lr]_.*\n', "")
    body = body_of("wheels.urdf", hind_legs, heading=0)
    assert len(body.settings.wheels) == 2 and body.settings.knee_bend == 0
