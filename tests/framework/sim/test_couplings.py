"""Tails, mimic joints and closed loops."""

import mujoco
import numpy as np
import pytest
from robot_samples import ROBOTS, SHINS, body_of, edited, stored

import lope


def test_a_tail_built_of_two_links_bears_on_nothing():
    tip = '<body pos="-0.1 0 -0.1"><joint name="curl"/><geom type="capsule" size="0.01" fromto="0 0 0 -0.2 0 -0.12" mass="0.1"/></body>'
    body = body_of(
        edited("tail.xml", ('-0.2 0 -0.2" mass="0.05"/>', f'-0.1 0 -0.1" mass="0.2"/>{tip}'))
    )
    assert (body.feet, body.size) == (SHINS, pytest.approx(0.26))


def test_a_raised_leg_is_still_a_leg():
    assert body_of(ROBOTS / "tail.xml", pose={"fl_knee": 50}).feet == SHINS


def hips_and_knees(data):
    return data.qpos[7::2], data.qpos[8::2]


@pytest.mark.parametrize(("multiplier", "offset"), [(-1.5, 0), (-1, 0.3)])
def test_a_mimic_joint_follows_from_the_first_state_on(multiplier, offset):
    file = edited("mimic.urdf", ('"-1.5" offset="0"', f'"{multiplier}" offset="{offset}"'))
    env = lope.make_env(file, "walk", settings={"task.start_noise": 0.1})
    data, actions = env.unwrapped.data, np.random.default_rng(0).uniform(-1, 1, (60, 4))
    for episode in (np.ones((10, 4)), actions):
        env.reset(seed=0)
        hips, knees = hips_and_knees(data)
        assert np.ptp(hips) > 0.01
        assert knees == pytest.approx(offset + multiplier * hips, abs=1e-6)
        assert data.qvel[7::2] == pytest.approx(multiplier * data.qvel[6::2], abs=1e-6)
        for action in episode:
            env.step(action)
            hips, knees = hips_and_knees(data)
            assert knees == pytest.approx(offset + multiplier * hips, abs=0.03)
        assert episode is actions or hips.min() > 0.3


@pytest.mark.parametrize(("joint", "degrees"), [("hip", 20), ("knee", -30)])
def test_a_pose_takes_the_coupled_joint_along(joint, degrees):
    pose = {f"{leg}_{joint}": degrees for leg in ("fl", "fr", "rl", "rr")}
    hips, knees = np.degrees(hips_and_knees(body_of(ROBOTS / "mimic.urdf", pose=pose).standing))
    assert (hips, knees) == (pytest.approx(20, abs=0.01), pytest.approx(-30, abs=0.01))


def test_a_joint_that_mimics_a_fixed_one_stays_at_its_offset():
    frozen = ('"fl_hip" type="revolute"', '"fl_hip" type="fixed"'), ('offset="0"', 'offset="0.2"')
    body = stored(body_of(edited("mimic.urdf", *frozen)))
    assert (body.model.nu, body.standing.joint("fl_knee").qpos) == (3, pytest.approx(0.2))


def loop_gap(data):
    return np.abs(data.efc_pos[: data.ne]).max()


@pytest.mark.parametrize(
    "changes",
    [
        [],
        [('0 0 0 -0.08 0 -0.12" mass="0.04"/>', '0 0 0 -0.08 0 -0.12" mass="0.04"/><geom size="0.02" pos="-0.08 0 -0.12" mass="0.01"/>')],
        [('_elbow"/>', '_elbow" axis="0.001 1 0"/>')],
    ],
    ids=["sample", "both links touch", "axes askew"],
)  # fmt: skip
def test_a_five_bar_leg_is_one_leg_and_starts_closed(changes):
    pose = {f"{leg}_hip": 10 for leg in ("fl", "fr", "rl", "rr")}
    settings = {"robot.pose": pose, "task.start_noise": 0.1}
    env = lope.make_env(edited("closed-loop.xml", *changes), "walk", settings=settings)
    body = env.envs.body
    assert (body.feet, body.foot_phases.tolist()) == (SHINS, [0, 0.5, 0.5, 0])
    assert np.degrees(body.standing.joint("fl_hip").qpos) == pytest.approx(10, abs=0.1)
    assert loop_gap(body.standing) < 1e-3
    for seed in range(5):
        env.reset(seed=seed)
        mujoco.mj_forward(env.unwrapped.model, env.unwrapped.data)
        assert loop_gap(env.unwrapped.data) < 1e-3
    assert not any(env.step(np.zeros(8))[2] for _ in range(20))
    assert env.envs.now.contact.all()


def test_both_cranks_of_a_five_bar_leg_are_leg_even_with_y_up():
    body = body_of(edited("closed-loop.xml", ('pos="0 0 0.24"', 'euler="-90 0 0"')))
    assert (body.settings.up, body.feet) == ("y", SHINS)
    assert {drive.role for drive in body.drives} == {"leg"}
