"""Files as people have them."""

import re
import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from robot_samples import ROBOTS, SHINS, body_of, edited, stored, write

import lope
from lope.runs.folder import encode_model

TRUNK = '<box size="0.36 0.16 0.06"/>'
TRUNK_SIZE = [0.36, 0.16, 0.06]


def write_box(path, size=TRUNK_SIZE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(size).export(path)


def mass(body):
    return body.weight / body.gravity


def mesh_size(body, link="trunk"):
    geom = body.model.body(link).geomadr[0]
    mesh = body.model.mesh(body.model.geom_dataid[geom])
    vertices = body.model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    return np.ptp(vertices @ body.standing.geom_xmat[geom].reshape(3, 3).T, axis=0)


def motion(body, steps=100, most=0.3):
    """Where its links are after each action has been held at a value of its own."""
    data = mujoco.MjData(body.model)
    data.qpos = body.standing.qpos
    data.ctrl = body.controls(np.linspace(-most, most, body.model.nu))
    mujoco.mj_step(body.model, data, steps)
    return data.xpos


def speed_limits(spec):
    prefix = "lope/speed_limit/"
    return {each.name.removeprefix(prefix): each.data[0] for each in spec.numerics}


@pytest.mark.parametrize(
    ("name", "kilograms", "actions"),
    [
        ("plain.urdf", 3.2, 8),
        ("plain.xml", 3.2, 8),
        ("zero-limits.urdf", 3.2, 8),
        ("no-inertial.urdf", 3.2, 8),
        ("massless-link.urdf", 3.2, 12),
        ("mimic.urdf", 3.2, 4),
        ("tail.xml", 3.25, 9),
        ("y-up.xml", 3.2, 8),
        ("y-up.urdf", 3.2, 8),
        ("ball-joint.urdf", 3.3, 8),
        ("ascii-stl.urdf", 3.2, 8),
        ("dae-mesh.urdf", 3.2, 8),
        ("macros.urdf.xacro", 3.2, 8),
    ],
)
def test_each_is_the_quadruped_stands_and_is_stored_whole(name, kilograms, actions):
    body = body_of(ROBOTS / name)
    assert (mass(body), body.size) == pytest.approx((kilograms, 0.26), abs=1e-3)
    assert (body.feet, body.settings.heading, body.model.nu) == (SHINS, 0, actions)
    assert body.foot_phases.tolist() == [0, 0.5, 0.5, 0]
    assert motion(body, 500)[1, 2] > 0.2
    np.testing.assert_allclose(motion(stored(body)), motion(body), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("y-up.xml", "plain.xml"),
        ("y-up.urdf", "plain.urdf"),
        ("macros.urdf.xacro", "plain.urdf"),
        ("unexpanded.urdf", "plain.urdf"),
        ("upper-case.URDF", "plain.urdf"),
        ("urdf-named-xml.xml", "plain.urdf"),
        ("upper-case.XML", "plain.xml"),
        ("other-suffix.mjcf", "plain.xml"),
    ],
)
def test_the_same_robot_written_otherwise_moves_the_same(name, plain):
    body = lope.make_env(ROBOTS / name, "walk").envs.body
    np.testing.assert_allclose(motion(body), motion(body_of(ROBOTS / plain)), atol=2e-3)


@pytest.mark.parametrize("name", ["dog.urdf.txt", "dog.robot", "./robot_description"])
def test_a_model_is_known_by_its_content(name):
    edited("plain.urdf", to=f"mine/{name}")
    write("mine/dog.yaml", f"model: {name}")
    for robot in (f"mine/{name}", "mine/dog.yaml"):
        assert lope.make_env(robot, "walk").envs.body.feet == SHINS


def test_a_file_with_a_stock_robots_bare_name_does_not_replace_it():
    edited("plain.urdf", to="hopper")
    assert lope.make_env("hopper", "walk").envs.body.feet == ("foot",)


@pytest.mark.parametrize("name", ["plain.urdf", "plain.xml", "macros.urdf.xacro"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_any_encoding_and_untidy_xml(name, encoding):
    text = re.sub(r"<\?.*\?>", "", (ROBOTS / name).read_text()).replace("trunk", "tête")
    declared = "utf-8" if encoding == "utf-8-sig" else encoding
    text = f'\n<?xml version="1.0" encoding="{declared}"?><!-- <robot> -->{text}'
    file = write(f"mes modèles/{name}", "")
    file.write_text(text, encoding, newline="\r\n")
    body = body_of(file)
    assert (body.settings.torso, body.feet) == ("tête", SHINS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("</robot>", ""), "does not compile.*XML"),
        (("robot", "sdf"), "is no robot model"),
        (('velocity="20"', 'velocity="fast"'), "velocity limit of the joint 'fl_hip'.*'fast'"),
        (("<axis", '<mimic joint="fl_hyp"/><axis'), "mimics an unknown .* nearest is 'fl_hip'"),
        (("revolute", "fixed"), "has no actuators: add a revolute joint"),
        ((TRUNK, '<mesh filename="package://dog/gone.dae"/>'), "missing.*gone.dae"),
        ((TRUNK, '<mesh filename="junk.dae"/>'), "mesh .*junk.dae"),
        ((TRUNK, '<mesh filename="junk.stl"/>'), "mesh .*junk.stl"),
        ((TRUNK, '<mesh filename="junk.fbx"/>'), "mesh .*junk.fbx.*save it as STL"),
        (('"0.15 0.1 0"', '"${length} 0.1 0"'), "xacro macros of .*'length' is not defined"),
        (('"0.15 0.1 0"', '"$(arg length) 0.1 0"'), "length; give it in robot.xacro_args"),
    ],
)
def test_a_faulty_urdf_gets_its_cause(changes, message):
    for suffix in ("dae", "stl", "fbx"):
        write(f"junk.{suffix}", "version https://git-lfs")
    with pytest.raises(lope.LopeError, match=message):
        body_of(edited("plain.urdf", changes))


def test_speed_limits_are_kept_for_a_run_and_zero_or_less_is_none():
    limits = '<limit lower="-2" upper="2" effort="8" velocity="20"/>'
    file = edited("plain.urdf", (limits, '<limit lower="2" upper="-2" effort="-1" velocity="-1"/>'))
    body = stored(body_of(file))
    assert speed_limits(body.source) == {f"{leg}_hip": 20 for leg in ("fl", "fr", "rl", "rr")}
    model = body.source.compile()
    knee = model.joint("fl_knee")
    assert (knee.limited, *knee.range, model.jnt_actfrclimited[knee.id]) == (True, -2, 2, False)
    assert speed_limits(body_of(ROBOTS / "zero-limits.urdf").source) == {}


def test_joints_with_zero_limits_move():
    body = body_of(ROBOTS / "zero-limits.urdf")
    assert np.abs(motion(body, most=1)[2:] - body.standing.xpos[2:]).max() > 0.01


def test_a_massless_link_does_not_diverge():
    env = lope.make_env(ROBOTS / "massless-link.urdf", "walk")
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (1500, 12)):
        if any(env.step(action)[2:4]):
            assert np.abs(env.unwrapped.data.qvel).max() < 200
            env.reset()
    assert not env.unwrapped.data.warning.number.any()


def test_a_urdf_with_no_masses_at_all_is_weighed_by_its_shapes():
    text = re.sub("<inertial>.*?</inertial>", "", (ROBOTS / "plain.urdf").read_text())
    volume = np.prod(TRUNK_SIZE) + 4 * (0.03 * 0.03 * 0.12 + 4 / 3 * np.pi * 0.02**3)
    assert mass(body_of(write("bare.urdf", text))) == pytest.approx(1000 * volume)


@pytest.mark.parametrize(
    "inertia", ['ixx="0" iyy="0" izz="0" ixy="0"', 'ixx="1" iyy="1" izz="1" ixy="2"']
)
def test_an_impossible_inertia_becomes_that_of_a_ball(inertia):
    body = body_of(edited("plain.urdf", ('ixx="0.02" iyy="0.02" izz="0.02" ixy="0"', inertia)))
    assert body.model.body("trunk").inertia == pytest.approx(0.4 * 2 * 0.0782**2, rel=0.01)


def test_a_planar_urdf_is_not_driven_through_the_world():
    rails = "".join(
        f'<link name="{parent}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/></joint>'
        for name, kind, parent, child, axis in [
            ("x", "prismatic", "world", "a", "1 0 0"),
            ("z", "prismatic", "a", "b", "0 0 1"),
            ("pitch", "continuous", "b", "trunk", "0 1 0"),
        ]
    )
    body = body_of(edited("plain.urdf", ("</robot>", f"{rails}</robot>")))
    assert (body.model.nu, body.settings.torso, "planar" in body.tags) == (8, "trunk", True)


def fixed_link(name, content="", parent="trunk"):
    return f'<link name="{name}">{content}</link><joint name="{name}_mount" type="fixed"><parent link="{parent}"/><child link="{name}"/></joint>'


def test_what_cad_exporters_and_ros_add_changes_nothing():
    Path("sensor.STL").write_bytes(b"solid".ljust(80))
    shape = "<{0}><geometry>{1}</geometry></{0}>".format
    extras = [
        '<link name="world"/><joint name="bolt" type="fixed"><parent link="world"/><child link="base"/><origin xyz="0 0 1"/></joint>',
        '<link name="base"/><joint name="mount" type="fixed"><parent link="base"/><child link="trunk"/></joint>',
        fixed_link("imu", shape("collision", '<mesh filename="package://dog/sensor.STL"/>')),
        fixed_link("frame", shape("collision", '<box size="0 0 0"/>')),
        fixed_link("logo", shape("visual", '<mesh filename="package://dog/not_shipped.dae"/>')),
        '<mujoco><compiler discardvisual="false"/></mujoco><!------ legs ------>',
        '<transmission name="t"><joint name="fl_hip"/><actuator name="m"/></transmission>',
        '<gazebo><sensor:contact name="${left & over}"/></gazebo>',
    ]
    body = stored(body_of(edited("plain.urdf", ("</robot>", "".join(extras) + "</robot>"))))
    plain = body_of(ROBOTS / "plain.urdf")
    assert (body.feet, body.action_names) == (SHINS, plain.action_names)
    shin = [motion(each)[each.model.body("fl_shin").id] for each in (body, plain)]
    assert shin[0] == pytest.approx(shin[1], abs=1e-3)


# Meshes and packages


@pytest.mark.parametrize("name", ["ascii-stl.urdf", "dae-mesh.urdf"])
def test_the_sample_meshes_have_the_trunks_size(name):
    assert mesh_size(body_of(ROBOTS / name)) == pytest.approx(TRUNK_SIZE)


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb", "off"])
@pytest.mark.parametrize("kind", ["urdf", "mjcf"])
def test_a_mesh_of_any_format_is_scaled_and_stored(kind, suffix):
    write_box(f"dog/meshes/trunk.{suffix}", [360, 160, 30])
    scale = 'scale="0.001 -0.001 0.002"'
    if kind == "urdf":
        mesh = f'<mesh filename="../meshes/trunk.{suffix}" {scale}/>'
        file = edited("plain.urdf", (TRUNK, mesh), to="dog/model/dog.urdf")
    else:
        asset = (
            f'<compiler meshdir="../meshes"/><asset><mesh file="trunk.{suffix}" {scale}/></asset>'
        )
        file = edited(
            "plain.xml",
            ("<worldbody>", f"{asset}<worldbody>"),
            ('type="box" size="0.18 0.08 0.03"', 'type="mesh" mesh="trunk"'),
            to="dog/model/dog.mjcf",
        )
    body = body_of(file)
    encode_model(body.source, Path("robot.mjz"))
    shutil.rmtree("dog")
    for each in (body, body_of("robot.mjz")):
        assert mesh_size(each) == pytest.approx(TRUNK_SIZE)


def test_collada_units_and_the_places_of_its_parts_count():
    twice = '<node id="more"><translate>0.36 0 0</translate><instance_geometry url="#box"/></node>'
    edited(
        "trunk.dae", ('meter="1"', 'meter="0.5"'), ("</visual_scene>", f"{twice}</visual_scene>")
    )
    assert mesh_size(body_of(edited("dae-mesh.urdf"))) == pytest.approx([0.36, 0.08, 0.03])


def test_meshes_are_found_by_package_whatever_the_folder_case_or_slash():
    write("src/dog-main/package.xml", "<package><name>dog</name></package>")
    write_box("src/dog-main/meshes/part.stl")
    write_box("src/legs/meshes/part.stl", [0.03, 0.03, 0.12])
    write_box("src/dog-main/urdf/feet/paw.stl", [0.04] * 3)
    file = edited(
        "plain.urdf",
        (TRUNK, '<mesh filename="package://dog/meshes/part.STL"/>'),
        ('<box size="0.03 0.03 0.12"/>', '<mesh filename="package://legs/meshes/part.stl"/>'),
        ('<sphere radius="0.02"/>', r'<mesh filename="C:\Users\me\feet\paw.stl"/>'),
        to="src/dog-main/urdf/dog.urdf",
    )
    body = stored(body_of(file))
    assert mesh_size(body) == pytest.approx(TRUNK_SIZE)
    assert mesh_size(body, "fl_thigh") == pytest.approx([0.03, 0.03, 0.12])
    assert mesh_size(body, "fl_shin") == pytest.approx([0.04] * 3)


def write_xacro_package():
    text = (ROBOTS / "macros.urdf.xacro").read_text()
    macro = re.search("<xacro:macro.*</xacro:macro>", text, re.DOTALL)[0]
    wrap = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'.format
    write("src/legs/leg.xacro", wrap(macro))
    write("src/dog/urdf/parts/args.xacro", wrap('<xacro:arg name="mass" default="2"/>'))
    write_box("src/dog/meshes/trunk.ply")
    includes = '<xacro:include filename="$(find legs)/leg.xacro"/><xacro:include filename="parts/args.xacro"/>'
    return edited(
        "macros.urdf.xacro",
        (macro, "<gazebo><plugin>$(find absent)/control.yaml</plugin></gazebo>"),
        ('<link name="trunk">', f'{includes}<link name="trunk">'),
        ('<mass value="2"/>', '<mass value="$(arg mass)"/>'),
        (TRUNK, '<mesh filename="file://$(find dog)/meshes/trunk.ply"/>'),
        to="src/dog/urdf/dog.urdf.xacro",
    )


def test_xacro_with_includes_packages_and_arguments(tiny):
    file = write_xacro_package()
    assert mass(body_of(file)) == pytest.approx(3.2)
    with pytest.raises(lope.LopeError, match="argument 'mas'; the nearest is 'mass'"):
        body_of(file, xacro_args={"mas": 3})
    run = lope.train(file, "walk", settings=tiny | {"robot.xacro_args.mass": 3}, steps=16)
    shutil.rmtree("src/legs")
    with pytest.raises(lope.LopeError, match=r"legs/leg\.xacro.*ROS_PACKAGE_PATH"):
        body_of(file)
    shutil.rmtree("src")
    body = lope.make_env(run).envs.body
    assert (run.config.robot["name"], mass(body)) == ("dog", pytest.approx(4.2))
    assert mesh_size(body) == pytest.approx(TRUNK_SIZE)


def test_a_run_cannot_name_xacro_as_its_model(walked):
    shutil.copytree(walked.path, "gift")
    edited("macros.urdf.xacro", to="gift/robot.xacro")
    config = Path("gift/config.yaml")
    config.write_text(config.read_text().replace("robot.mjz", "robot.xacro"))
    for use in (lambda: lope.evaluate("gift"), lambda: lope.train(config=config)):
        with pytest.raises(lope.LopeError, match=r"a run's own is robot\.mjz"):
            use()


# Names with dots


@pytest.mark.parametrize(
    "words",
    [
        [ROBOTS / "dotted-names.urdf", "--set", "robot.pose.fl.hip=20"],
        [ROBOTS / "dotted-names.urdf", "--set", "robot.pose={fl.hip: 20}"],
        ["dog.yaml"],
    ],
)
def test_a_joint_with_a_dot_in_its_name_can_be_posed(cli, words, monkeypatch):
    monkeypatch.setattr("lope.cli.robot_check.Camera.shoot", lambda *_: np.zeros((2, 2), np.uint8))
    write("dog.yaml", f"model: {ROBOTS / 'dotted-names.urdf'}\npose: {{fl.hip: 20}}")
    status, output, _ = cli("check", *words)
    assert not status and re.search(r"fl\.hip .*0\.349", output)


def test_dotted_names_in_every_setting_reach_a_stored_run(tiny):
    edited("plain.urdf", ("fl_hip", "hip"), ("fr_hip", "hip.001"), ("rl_hip", "7"))
    write("dog.yaml", "model: plain.urdf\npose: {hip.001: 10, hip: 5, 7: 15}\ndamping.hip.001: 0.3")
    settings = {
        "robot.joint_ranges.hip.001": [-45, 45],
        "robot.stiffness": {"hip.001": 21},
        "robot": {"torque_limit": {"hip.001": 6}},
    }
    body = lope.make_env(
        lope.train("dog.yaml", "walk", settings=tiny | settings, steps=16)
    ).envs.body
    angles = [body.standing.joint(name).qpos[0] for name in ("hip", "hip.001", "7")]
    assert np.degrees(angles) == pytest.approx([5, 10, 15])
    assert np.degrees(body.model.joint("hip.001").range) == pytest.approx([-45, 45])
    drive = body.drives[body.action_names.index("hip.001")]
    given = [drive.values[name] for name in ("stiffness", "damping", "torque_limit")]
    assert given == [21, 0.3, 6]
