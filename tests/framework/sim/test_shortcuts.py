"""The cheap copy of the physics, and who gets it."""

import copy
from pathlib import Path

import mujoco
import numpy as np
import pytest

import lope
from lope.config.resolution import resolve
from lope.config.world import make_body
from lope.sim.robot.shortcuts import cheap_copy, harmless_shortcuts

CUBE = " ".join(f"{x} {y} {z}" for x in (-0.06, 0.06) for y in (-0.06, 0.06) for z in (-0.2, 0))
BIPED = f"""
<mujoco>
  <option cone="elliptic" timestep="0.001"/>
  <default><joint axis="0 1 0" range="-60 60" frictionloss="0.2" armature="0.02" damping="1"/></default>
  <asset><mesh name="leg" vertex="{CUBE}"/></asset>
  <worldbody>
    <body name="torso" pos="0 0 0.3"><freejoint/><geom size="0.08"/>
      <body name="left" pos="0 0.059 -0.1"><joint name="left"/><geom type="mesh" mesh="leg" condim="6"/></body>
      <body name="right" pos="0 -0.062 -0.1"><joint name="right" frictionloss="5"/><geom type="mesh" mesh="leg"/></body>
      <body name="arm" pos="0 0 0.2"><joint name="arm" frictionloss="5"/><geom size="0.02"/>
        <body name="hand" pos="0 0 -0.1"><joint name="hand" frictionloss="5"/><geom size="0.015"/></body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="left" kp="30" forcerange="-20 20"/><position joint="right" kp="30" forcerange="-20 20"/>
  </actuator>
</mujoco>
"""


@pytest.fixture
def biped():
    Path("biped.xml").write_text(BIPED)
    return lope.make_env("biped.xml", "walk").envs.body


def test_each_shortcut_changes_what_it_says_and_leaves_the_faithful_model(biped):
    cheap = cheap_copy(biped, harmless_shortcuts(biped))
    assert (biped.model.opt.timestep, biped.substeps, cheap.model.opt.timestep, cheap.substeps) == (
        0.001,
        20,
        0.004,
        5,
    )
    assert (biped.model.opt.cone, cheap.model.opt.cone) == (
        mujoco.mjtCone.mjCONE_ELLIPTIC,
        mujoco.mjtCone.mjCONE_PYRAMIDAL,
    )
    assert (biped.model.geom_condim.max(), cheap.model.geom_condim.max()) == (6, 3)
    assert cheap.model.dof_frictionloss[6:].tolist() == [0, 5, 5, 5]

    def touching(body):
        body.model.geom_margin[:] = 0.01
        data = mujoco.MjData(body.model)
        data.qpos = body.standing.qpos
        mujoco.mj_forward(body.model, data)
        return {tuple(sorted(body.model.geom_bodyid[pair.geom])) for pair in data.contact}

    assert touching(biped) == {(0, 2), (0, 3), (2, 3), (1, 5)}
    assert touching(cheap) == {
        (0, 2),
        (0, 3),
        (2, 3),
    }  # The legs still meet; hand and torso do not.


def test_only_a_robot_with_many_joints_gets_the_sweeping_solver(biped):
    whisker = '<body><joint stiffness="1"/><geom size="0.01" contype="0" conaffinity="0"/></body>'
    Path("many.xml").write_text(
        BIPED.replace('<body name="arm"', 25 * whisker + '<body name="arm"')
    )
    many = lope.make_env("many.xml", "walk").envs.body
    assert "solver" in harmless_shortcuts(many).keys() - harmless_shortcuts(biped)
    assert cheap_copy(many, ["solver"]).model.opt.solver == mujoco.mjtSolver.mjSOL_PGS
    assert many.model.opt.solver == mujoco.mjtSolver.mjSOL_NEWTON


def test_a_step_that_the_robot_cannot_bear_is_not_taken():
    Path("stiff.xml").write_text(
        BIPED.replace('damping="1"', 'stiffness="40000"').replace("-60 60", "-170 170")
    )
    assert "time_step" not in harmless_shortcuts(lope.make_env("stiff.xml", "walk").envs.body)


def test_on_terrain_training_keeps_the_friction_that_holds_a_robot_on_a_slope(registry, menagerie):
    def creep(ground):
        config = resolve(registry, [{"robot": "go1", "task": "walk", "task.terrain.kind": ground}])
        body = cheap_copy(make_body(config.world)[0].flat, config.shortcuts)
        body.model.opt.gravity = 9.81 * np.array([np.sin(0.25), 0, -np.cos(0.25)])
        data = copy.copy(body.standing)
        data.ctrl = body.controls(np.zeros(body.model.nu))
        mujoco.mj_step(body.model, data, round(2 / body.model.opt.timestep))
        return abs(data.qvel[0])

    assert creep("slope") < 0.01 and creep("flat") > 0.05


def test_a_robot_that_is_to_get_up_cannot_pass_one_leg_through_another(registry, menagerie):
    walk, get_up = (
        resolve(registry, [{"robot": "go1", "task": task}]).shortcuts for task in ("walk", "get-up")
    )
    assert set(walk) - set(get_up) == {"self_collision"}


def test_only_training_takes_shortcuts(build, walked, cli):
    training = build({"robot": "walker", "task": "walk", "task.seconds": 0.1})
    training.evaluator.score(0)
    assert training.config.shortcuts == walked.config.shortcuts == ("time_step",)
    assert (training.envs.body.substeps, training.evaluator.envs.body.substeps) == (5, 8)
    assert lope.make_env(walked).model.opt.timestep == 0.003125
    assert "time_step" in cli("check", "walker")[1].partition("differs from the faithful model")[2]


def test_the_users_own_time_step_and_shortcuts_win(registry):
    Path("fine.yaml").write_text("extends: walker\ntime_step: 0.001")
    for request in ({"robot": "fine.yaml"}, {"robot.time_step": 0.002}, {"shortcuts": []}):
        assert resolve(registry, [{"robot": "walker", "task": "walk"}, request]).shortcuts == ()
    with pytest.raises(lope.LopeError, match="shortcuts is a setting for Lope's own robots"):
        resolve(registry, [{"env": "Hopper-v5", "shortcuts": ["cones"]}])
