"""What touches the ground and the walls, how, and what counts as a foot."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

import lope

ROBOTS = Path(__file__).parents[2] / "files/robots"


def make(name, task="walk", changes=(), **settings):
    """A case's file, with each (pattern, replacement) of `changes` made in it."""
    text = (ROBOTS / name).read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text)
        assert count
    Path(name).write_text(text)
    env = lope.make_env(name, task, settings={"task.start_noise": 0} | settings)
    env.reset(seed=0)
    return env


def hold(env, steps):
    """Whether it fell under zero actions."""
    return any([env.step(np.zeros(env.model.nu))[2] for _ in range(steps)])  # noqa: C419


def measure(env, lowest):
    """`now` in the pose of `env.data`, with the robot's lowest point at this height."""
    model, data, envs = env.model, env.data, env.envs
    mujoco.mj_forward(model, data)
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)[1:]
    depth = min(mujoco.mj_geomDistance(model, data, 0, geom, 9, None) for geom in solid)
    data.qpos[2 if model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE else 1] += lowest - depth
    envs.physics.field("qpos")[0] = data.qpos
    envs.physics.forward(None)
    return envs._measure()


def throw_at_the_wall(env):
    """How far the trunk gets, and the frictions of its contacts with walls."""
    env.data.qvel[1], farthest, frictions = 2, 0, set()
    for _ in range(25):
        env.data.qvel[1] = max(env.data.qvel[1], 1.5)
        hold(env, 1)
        farthest = max(farthest, env.data.qpos[1])
        frictions |= {
            each.friction[0]
            for each in env.data.contact
            if any("wall" in env.model.geom(geom).name for geom in each.geom)
        }
    return farthest, frictions


@pytest.mark.parametrize("name", ["friction-min.xml", "friction-geometric.xml"])
@pytest.mark.parametrize(
    ("friction", "changes"), [(0.8, []), (1.3, [('friction="0.8"', 'friction="1.3" condim="1"')])]
)
def test_the_robots_friction_decides_its_grip_under_any_rule_of_mixing(name, friction, changes):
    env = make(name, "narrow-hallway", changes)
    assert not hold(env, 50)
    assert {(each.friction[0], each.dim) for each in env.data.contact} == {(friction, 3)}
    assert throw_at_the_wall(env)[1] == {friction}


@pytest.mark.parametrize(
    "changes", [[], [(r'geom1="floor" geom2=("\w+")', r'geom1=\1 geom2="floor" friction=".6 .6"')]]
)
def test_what_is_paired_with_the_floor_also_meets_walls(changes):
    farthest, frictions = throw_at_the_wall(make("pairs-only.xml", "narrow-hallway", changes))
    assert 0.5 < farthest < 0.68
    assert frictions == {0.6 if changes else 1}


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("contact-gap.xml", []),
        ("plain.xml", [("<worldbody>", '<worldbody><geom type="plane" size="0 0 1" gap="0.3"/>')]),
        (
            "pairs-only.xml",
            [("<pair ", '<pair gap="0.3" '), ('contype="0"', 'contype="2"')],
        ),
    ],
)
def test_only_a_contact_that_can_push_counts(name, changes):
    env = make(name, changes=changes)
    now = measure(env, lowest=0.018)
    assert now.airborne.all() and not now.contact.any() and not now.other_contact.any()
    now = measure(env, lowest=-0.001)
    assert now.contact.all() and not now.other_contact.any()


@pytest.mark.parametrize("changes", [[], [(r'<geom name="\w+_(foot|shin)"', "<geom")]])
def test_kneeling_is_a_fall_with_no_foot_down(changes):
    env = make("kneeling.xml", changes=changes)
    assert not hold(env, 25) and env.envs.now.contact.all()
    env.data.qpos[3:] = 1, 0, 0, 0, *np.radians([0, -94] * 4)
    now = measure(env, lowest=-0.001)
    assert now.other_contact.all() and not now.contact.any() and not now.airborne.any()


def test_a_shin_that_grazes_the_ground_in_a_hard_landing_is_no_fall():
    now = measure(make("kneeling.xml"), lowest=-0.035)
    assert now.contact.all() and not now.other_contact.any()


@pytest.mark.parametrize("robot", ["walker", "humanoid", "go1"])
def test_a_toe_off_or_a_heel_strike_is_no_fall(request, robot):
    if robot == "go1":
        request.getfixturevalue("menagerie")
    env = lope.make_env(robot, "walk")
    env.reset(seed=0)
    for pitch in np.radians([-30, 30]):
        env.data.qpos = env.envs.body.standing.qpos
        if env.envs.body.skeleton.planar:
            env.data.qpos[2] = pitch
        else:
            env.data.qpos[3:7] = np.cos(pitch / 2), 0, np.sin(pitch / 2), 0
        now = measure(env, lowest=-0.002)
        assert now.contact.any() and not now.other_contact.any()


@pytest.mark.parametrize(
    "changes", [[], [("<freejoint/>", '<freejoint/><camera mode="targetbody" target="prop"/>')]]
)
def test_a_camera_aimed_at_a_prop_goes_with_it(changes):
    envs = make("world-camera.xml", changes=changes), make("plain.xml")
    assert not any(hold(env, 10) for env in envs)
    np.testing.assert_array_equal(*(env.data.qpos for env in envs))


def with_actuators(kind):
    return [(r'<position (name="\w+" joint="\w+")[^>]*>', f"<{kind}/>")]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("joint-force-limit.xml", []),
        ("muscles.xml", []),
        ("muscles.xml", [('force="6" ', "")]),
        ("intvelocity.xml", []),
        ("plain.xml", []),
        ("plain.xml", with_actuators(r'motor \1 ctrlrange="-3 3"')),
        ("plain.xml", with_actuators(r'dcmotor \1 nominal="12 5 20" ctrlrange="-12 12"')),
    ],
)
def test_strength_scales_the_force_alone_and_its_limit(name, changes):
    env = make(name, changes=changes, **{"randomise.strength": 0.5})
    factor = env.envs.memory["dynamics_factors"][0, 2]
    assert abs(factor - 1) > 0.1
    for action in (1, 0.02):
        forces = []
        for model in (env.model, env.batch.get_model(0)):
            data = mujoco.MjData(model)
            data.qpos, data.qvel[6:] = env.data.qpos, 0.5
            data.ctrl = env.envs.body.controls(np.full(model.nu, action))
            data.act = np.linspace(0.1, 0.9, model.na)
            mujoco.mj_forward(model, data)
            forces.append(data.qfrc_actuator[6:])
        assert np.abs(forces[0]).min() > 0
        np.testing.assert_allclose(forces[1], factor * forces[0])
