import mujoco
import numpy as np
import pytest
import torch

import lope
from lope.config.world import make_environments, resolve_world


@pytest.fixture
def make(registry):
    def environments(robot="hopper", task="walk", count=4, threads=1, **settings):
        world = resolve_world(registry, {"robot": robot, "task": task, **settings})
        envs = make_environments(registry, world, count, 0, threads=threads)
        envs.reset()
        return envs

    return environments


def step(envs, action=0.0):
    return envs.step(np.full((envs.count, envs.body.model.nu), action), np.ones(envs.count, bool))


def test_the_batch_matches_plain_mujoco_at_any_thread_count(make):
    for threads in (1, 2):
        envs = make(threads=threads)
        model, data = envs.body.model, envs.physics.batch.get_data(2)
        for _ in range(5):
            step(envs, 0.1)
            data.ctrl = 0.1
            mujoco.mj_step(model, data, envs.body.substeps)
        mujoco.mj_forward(model, data)
        mujoco.mj_subtreeVel(model, data)
        np.testing.assert_array_equal(envs.physics.batch.qpos[2], data.qpos)
        np.testing.assert_allclose(envs.now.velocity[2], data.subtree_linvel[1])
        touching = {model.geom_bodyid[contact.geom2] for contact in data.contact}
        assert envs.now.contact[2].tolist() == [
            model.body(foot).id in touching for foot in envs.body.feet
        ]


def test_each_reset_starts_anew_and_forgets(make):
    envs, starts = (
        make("ant", "track", randomise={"action_delay": 2}, observe={"history": 3}),
        set(),
    )
    for _ in range(5):
        step(envs, 0.5)
        others, command = envs.observation[1:].copy(), envs.memory.command[0].copy()
        envs.reset(np.arange(4) == 0)
        starts.add(envs.observation[0].tobytes())
        assert not any(
            np.any(each[0])
            for each in (envs.memory.action, envs.memory.phase, envs.memory["queued_actions"])
        )
        assert np.all(envs.observer.readings[0] == envs.observer.readings[0, 0])
        assert np.all(envs.memory.command[0] != command)
        np.testing.assert_array_equal(envs.observation[1:], others)
    assert len(starts) == 5


def test_divergence_is_caught_in_two_episodes_running(build, tmp_path):
    training = build({"robot": "walker", "task": "walk", "envs": 3})
    for caught in (1, 2):
        training.envs.physics.batch.qvel[1, 4] = 1e12
        training._round()
        assert (training.window.dropped_steps, training.buffer.transitions) == (caught, 2 * caught)
        assert training.envs.elapsed.tolist() == [caught, 0, caught]
    assert list(tmp_path.iterdir()) == []


def test_a_robot_envs_data_is_live():
    env = lope.make_env("walker", "walk").unwrapped
    env.reset(seed=0)
    env.data.qvel[0] = 3
    env.step(np.zeros(6))
    assert env.data.time == pytest.approx(env.dt)
    assert env.data.qpos[0] - env.envs.body.standing.qpos[0] == pytest.approx(3 * env.dt, rel=0.05)


def test_the_cost_of_transport_rests_on_the_motors_work(make):
    envs = make(count=1)
    before = envs.physics.batch.qpos[0, 3:].copy()
    step(envs, 0.2)
    assert envs.now.power[0] * envs.step_seconds == pytest.approx(
        40 * np.abs(envs.physics.batch.qpos[0, 3:] - before).sum()
    )


@pytest.mark.parametrize(
    ("factor", "field"),
    [("mass", "body_mass"), ("friction", "geom_friction"), ("strength", "actuator_gainprm")],
)
def test_each_episode_draws_its_own_dynamics(make, factor, field):
    envs = make(count=64, randomise={factor: 0.3})
    shares = np.array(
        [getattr(envs.physics.batch.get_model(sim), field).sum() for sim in range(64)]
    )
    shares /= getattr(envs.body.model, field).sum()
    assert 0.7 <= shares.min() < 0.8 < 1.2 < shares.max() <= 1.3


def test_actions_arrive_late_by_each_episodes_delay(make):
    envs = make(count=32, randomise={"action_delay": 2})
    for action in (0.1, 0.2, 0.3):
        step(envs, action)
    assert set(envs.memory["delay"]) == {0, 1, 2}
    np.testing.assert_allclose(envs.physics.batch.ctrl[:, 0], 0.3 - 0.1 * envs.memory["delay"])


@pytest.mark.parametrize("robot", ["walker", "ant"])
def test_a_push_changes_the_velocity_by_its_speed(make, robot):
    envs = make(
        robot,
        randomise={"push_speed": 2, "push_seconds": 1e-9},
        task={"name": "walk", "start_noise": 0},
    )
    envs.pieces.events[0].on_step(envs.now, envs.task, np.arange(4))
    envs.physics.batch.forward()
    np.testing.assert_allclose(np.linalg.norm(envs.now.velocity[:, :2], axis=1), 2)


def test_onboard_sensing_has_history_noise_and_a_better_informed_critic(make, build):
    settings = {"observe": {"policy": "onboard", "history": 2}, "randomise": {"sensor_noise": 1}}
    envs = make("ant", count=64, **settings)
    names = list(envs.layout.observation_names)
    before, after = envs.observation, step(envs).observation
    np.testing.assert_array_equal(
        after[:, names.index("past1/up/z")], before[:, names.index("up/z")]
    )
    assert np.std(
        after[:, names.index("angle/hip_1")] - envs.physics.batch.qpos[:, 7]
    ) == pytest.approx(0.01, rel=0.3)
    assert {name.split("/")[1] for name in names[-envs.layout.critic_only :]} == {
        "height",
        "velocity",
        "contact",
    }

    agent = build({"robot": "ant", "task": "walk", **settings}).agent
    seen, action = torch.from_numpy(after[:4]), torch.zeros(4, 8)
    blinded = torch.cat([seen[:, :-8], torch.ones(4, 8) * 9], 1)
    assert torch.equal(agent.policy.mode(seen), agent.policy.mode(blinded))
    assert not torch.equal(agent.critic.q(seen, action), agent.critic.q(blinded, action))
    policy = lope.runs.trained.TrainedPolicy(agent)
    np.testing.assert_array_equal(policy.act(after[0, :-8]), policy.act(after[0]))
