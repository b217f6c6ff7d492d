import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import lope
from lope.sim import Body, RobotSettings
from lope.sim.robot.actuators import read_actuators
from lope.sim.robot.inspection import hold_pose

LEG = """
<body name="{name}" pos="{x} {y} 0">
  <joint name="{name}_hip" axis="{axis}" range="-1 1"/><geom type="capsule" fromto="0 0 0 0 0 -.2" size=".02"/>
  <body name="{name}_low" pos="0 0 -.2">
    <joint name="{name}_knee" axis="{axis}" range="-2.7 2"/><geom type="capsule" fromto="0 0 0 0 0 -.2" size=".02"/>
  </body>
</body>"""
MOTOR = '<motor name="knee" joint="a_knee" ctrlrange="-3 5"/>'


def write_robot(
    root="<freejoint/>",
    actuators=MOTOR,
    more="",
    sideways=False,
    trunk='type="box" size=".1 .1 .03"',
):
    """A table on four legs, with a raised tail that is no leg."""
    corners = [(0.2, 0.1), (0.2, -0.1), (-0.2, 0.1), (-0.2, -0.1)]
    legs = [
        LEG.format(
            name=name,
            x=y if sideways else x,
            y=x if sideways else y,
            axis="1 0 0" if sideways else "0 1 0",
        )
        for name, (x, y) in zip("abcd", corners, strict=True)
    ]
    Path("robot.xml").write_text(f"""
    <mujoco><compiler angle="radian"/><worldbody>
      <body pos="5 5 1"><freejoint/><geom size=".1"/></body>
      <body name="trunk" pos="3 0 2">{root}<geom {trunk}/>{"".join(legs)}
        <body name="tail"><joint name="wag"/><geom type="capsule" fromto="0 0 0 0 0 .2" size=".01"/></body>
      </body></worldbody><actuator>{actuators}</actuator>{more}</mujoco>""")
    return "robot.xml"


def body_of(model, **facts):
    return Body(RobotSettings(model=str(model), **facts))


def commands(body):
    return body.controls(np.array([[-1.0], [0], [1]]))[:, 0].tolist()


def test_structure_gives_torso_feet_and_size_and_the_scene_is_completed():
    body = body_of(write_robot())
    assert (body.settings.torso, body.feet) == ("trunk", ("a_low", "b_low", "c_low", "d_low"))
    assert body.size == pytest.approx(0.42)
    assert body.foot_phases[0] == body.foot_phases[3] != body.foot_phases[1] == body.foot_phases[2]
    assert body.standing.subtree_com[1, :2] == pytest.approx([0, 0])
    assert (body.model.nlight, body.model.ncam, body.model.nv) == (1, 1, 15)


@pytest.mark.parametrize(
    "root",
    [
        "<freejoint/>",
        '<joint type="slide" axis="0 1 0"/><joint type="slide" axis="0 0 -1"/><joint axis="1 0 0"/>',
    ],
)
def test_a_robot_built_along_y_is_turned_to_face_x(root):
    body = body_of(write_robot(root, sideways=True))
    assert np.ptp(body.standing_feet, axis=0) == pytest.approx([0.4, 0.2, 0], abs=1e-3)
    assert body.standing_feet[:, 2] == pytest.approx(0, abs=1e-3)
    assert ("planar" in body.tags) == (root != "<freejoint/>")


def test_a_standing_keyframe_is_preferred_to_a_fallen_one():
    ball, legs = "5 5 1 1 0 0 0", " 0.4 -0.8" * 4 + " 0"
    keys = f'<keyframe><key name="a" qpos="{ball} 0 0 1 1 1 0 0{legs}"/><key name="b" qpos="{ball} 0 0 1 1 0 0 0{legs}"/></keyframe>'
    body = body_of(write_robot(more=keys))
    assert body.settings.keyframe == "b"
    assert body.standing.joint("c_knee").qpos == -0.8


@pytest.mark.parametrize(
    ("actuator", "facts", "expected"),
    [
        (MOTOR, {"servos": False}, [-3, 0, 5]),
        ('<motor joint="a_knee" forcerange="-8 8"/>', {"servos": False}, [-8, 0, 8]),
        ('<motor joint="a_knee" gear="2"/>', {"servos": False, "torque_limit": 8}, [-4, 0, 4]),
        (
            '<position joint="a_knee" ctrlrange="-2.7 -0.9"/>',
            {"pose": {"a_knee": np.degrees(-1.9)}, "feet": ["b_low"], "servo_reach": 60},
            [-2.7, -1.9, -0.9],
        ),
        ('<position joint="a_hip"/>', {"servo_reach": 90}, [-1, 0, 1]),
        ('<position tendon="t" ctrlrange="-.2 .3"/>', {}, [-0.2, 0, 0.3]),
        (MOTOR, {"servos": True, "servo_reach": np.degrees(0.5)}, [-0.5, 0, 0.5]),
    ],
)
def test_what_arrives_for_minus_one_zero_and_one(actuator, facts, expected):
    tendon = '<tendon><fixed name="t"><joint joint="a_knee" coef="1"/></fixed></tendon>'
    assert commands(
        body_of(write_robot(actuators=actuator, more=tendon), **facts)
    ) == pytest.approx(expected)


def test_a_yaml_file_overrides_guesses_and_sets_gains(root):
    Path("my robots").mkdir()
    shutil.copy(root / "tests/files/pup.urdf", "my robots/pup.urdf")
    Path("my robots/chiot é.yaml").write_text(
        "model: pup.urdf\ntorso: base\nstiffness: 2e1\ndamping: {front_left_hip: 0.7}\ntorque_limit: 30\n"
    )
    model = lope.make_env("my robots/chiot é.yaml", "walk").unwrapped.model
    hip = read_actuators(model)[model.actuator("front_left_hip").id]
    assert (hip.stiffness, hip.damping, hip.torque_limit) == (20, 0.7, 30)
    assert not model.jnt_actfrclimited.any()


def test_a_urdf_gets_a_base_servos_and_a_pose_that_stands(root):
    body = body_of(root / "tests/files/pup.urdf")
    assert (body.model.nu, body.model.nv, body.settings.torso) == (12, 18, "trunk")
    assert body.standing.joint("rear_left_knee").qpos == pytest.approx(-1.5)
    assert body.standing.joint("rear_left_hip").qpos == pytest.approx(0.75, abs=0.06)
    assert body.model.actuator_forcerange[:, 1].max() == 12
    assert hold_pose(body) is None


def write_mesh(path):
    corners = 0.1 * np.array([[1, 1, 0.2], [1, -1, -0.2], [-1, 1, -0.2], [-1, -1, 0.2]])
    faces = [(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)]
    facets = [struct.pack("<12fH", 0, 0, 0, *corners[list(face)].ravel(), 0) for face in faces]
    Path(path).parent.mkdir(parents=True)
    Path(path).write_bytes(bytes(80) + struct.pack("<I", 4) + b"".join(facets))


def write_with_include():
    write_mesh("dog/parts/meshes/trunk.stl")
    Path("dog/parts/assets.xml").write_text(
        '<mujoco><asset><mesh file="meshes/trunk.stl"/></asset></mujoco>'
    )
    return Path(
        write_robot(more='<include file="parts/assets.xml"/>', trunk='type="mesh" mesh="trunk"')
    ).rename("dog/dog.xml")


def write_ros_package(root):
    write_mesh("dog/meshes/trunk.stl")
    Path("dog/urdf").mkdir()
    text = (root / "tests/files/pup.urdf").read_text()
    Path("dog/urdf/dog.urdf").write_text(
        text.replace(
            '<box size="0.38 0.14 0.09"/>',
            '<mesh filename="package://dog_description/meshes/trunk.stl"/>',
        )
    )
    return Path("dog/urdf/dog.urdf")


@pytest.mark.parametrize("kind", ["mjcf", "urdf"])
def test_a_run_keeps_its_own_copy_of_the_model(tiny, root, kind):
    model = write_with_include() if kind == "mjcf" else write_ros_package(root)
    original = body_of(model).model
    run = lope.train(model, "walk", settings=tiny)
    shutil.rmtree("dog")
    moved = lope.Run(shutil.move(run.path, "elsewhere"))
    assert lope.evaluate(moved)["episodes"] == 2
    stored = Body(
        RobotSettings(**{key: value for key, value in moved.config.robot.items() if key != "name"})
    ).model
    for field in (
        "body_mass",
        "body_inertia",
        "mesh_vert",
        "jnt_range",
        "actuator_biasprm",
        "geom_conaffinity",
    ):
        np.testing.assert_array_equal(getattr(stored, field), getattr(original, field))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"root": ""}, "bolted to the world: put <freejoint/> in the body 'trunk'"),
        ({"actuators": ""}, "has no actuators: add a <motor>"),
        (
            {"actuators": '<position name="loose" joint="wag" kp="0"/>'},
            "'loose' has no finite range: give it a ctrlrange",
        ),
        ({"trunk": 'type="blob"'}, "does not compile.*blob"),
        (
            {"more": '<asset><mesh file="gone.stl"/></asset>'},
            "needs a file that is missing.*gone.stl",
        ),
    ],
)
def test_a_model_that_cannot_work_gets_its_cause_and_fix(changes, message):
    with pytest.raises(lope.LopeError, match=message):
        lope.train(write_robot(**changes), "walk")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "feet", "kind"), [("walker", 2, "planar"), ("quadruped", 4, "steerable")]
)
def test_dm_control_models_import(root, name, feet, kind, tiny):
    model = root.parent / "shared/robots/dm_control" / f"{name}.xml"
    if not model.exists():
        pytest.skip("needs the dm_control models beside the checkout")
    body = body_of(model)
    assert (len(body.feet), kind in body.tags) == (feet, True)
    assert hold_pose(body) is None if feet == 4 else "unless it balances" in hold_pose(body)
    assert lope.evaluate(lope.train(model, "walk", settings=tiny))["length_mean"] > 1


def change(old, new):
    text = Path(write_robot()).read_text()
    assert old in text
    Path("robot.xml").write_text(text.replace(old, new, 1))
    return "robot.xml"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<worldbody>", '<option><flag sensor="disable"/></option><worldbody>'),
        ("<worldbody>", '<default><geom euler="0 1.57 0"/></default><worldbody>'),
        ("<worldbody>", '<worldbody><geom type="plane" size="1 1 1" contype="0" conaffinity="0"/>'),
        ("<worldbody>", '<worldbody><geom type="plane" size="1 1 1" euler="0 .17 0"/>'),
        ("<worldbody>", '<worldbody><frame pos="0 0 -1"><geom type="plane" size="1 1 1"/></frame>'),
        ('name="wag"', 'name="joint1"'),
        ('fromto="0 0 0 0 0 .2"', 'fromto="0 0 0 0 0 -.33"'),
    ],
    ids=[
        "no sensors",
        "turned geoms",
        "painted floor",
        "slope",
        "sunken floor",
        "taken name",
        "low tail",
    ],
)
def test_an_odd_model_still_lands_on_four_feet(old, new):
    env = lope.make_env(change(old, new), "stand", settings={"task.start_noise": 0})
    env.reset(seed=0)
    for _ in range(3):
        env.step(np.zeros(1))
    assert env.envs.now.contact.tolist() == [[True] * 4]
    assert env.envs.body.size == pytest.approx(0.42)


def test_a_robot_welded_to_the_world_is_bolted():
    with pytest.raises(lope.LopeError, match="bolted to the world by a <weld>"):
        body_of(write_robot(more='<equality><weld body1="trunk"/></equality>'))


def test_files_named_like_stock_ones_stay_themselves_in_a_run(tiny):
    Path(write_robot()).rename("walker.xml")
    Path("walk.yaml").write_text("terms: {speed: 1}")
    run = lope.train("walker.xml", "walk.yaml", settings=tiny)
    assert lope.evaluate(run) == lope.evaluate(run, settings={"randomise.push_speed": 0})
    again = lope.train(config=run.path / "config.yaml", steps=1).config
    assert again.task == run.config.task
    assert again.robot["checksum"] == run.config.robot["checksum"]


def test_a_robot_file_extends_a_stock_robot():
    Path("weak.yaml").write_text("extends: hopper\ntorque_limit: 100\ncontrol_hz: 10")
    body = lope.make_env("weak.yaml", "walk").envs.body
    assert (commands(body), body.model.opt.timestep) == ([-0.5, 0, 0.5], 0.003125)
