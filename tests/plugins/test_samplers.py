import numpy as np
import pytest
import torch


def test_ou_noise_drifts_and_restarts_with_the_episode(build):
    sampler = build(
        {
            "env": "Pendulum-v1",
            "algo": "ddpg",
            "envs": 200,
            "sampler": {"name": "ou", "random_steps": 0, "sigma": 0.05},
        }
    ).sampler
    drifts = []
    for _ in range(60):
        sampler.choose(torch.zeros(200, 3))
        drifts.append(sampler.drift[:, 0].clone().numpy())
    assert np.std(drifts[30:]) == pytest.approx(0.05 / np.sqrt(1 - 0.85**2), rel=0.1)
    assert np.corrcoef(np.ravel(drifts[30:-1]), np.ravel(drifts[31:]))[0, 1] == pytest.approx(
        0.85, abs=0.03
    )
    sampler.restart(np.arange(200) < 5)
    assert (sampler.drift[:, 0] == 0).tolist() == [True] * 5 + [False] * 195


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        ({"name": "epsilon-greedy", "epsilon": 0.2}, [0.05, 0.05, 0.05, 0.85]),
        ({"name": "boltzmann", "temperature": 0.5}, np.array([1, 4, 9, 16]) / 30),
    ],
)
def test_discrete_samplers_draw_what_they_report(build, sampler, expected):
    training = build({"env": "FrozenLake-v1", "algo": "sarsa", "sampler": sampler})
    training.agent.critic.table.detach()[0] = torch.tensor([1.0, 2, 3, 4]).log()
    training.agent.setup.wanted = {"log_probability"}
    with torch.no_grad():
        choice = training.sampler.choose(torch.eye(16)[:1].expand(20_000, -1))
    action = choice["action"][:, 0].numpy()
    assert np.bincount(action) / 20_000 == pytest.approx(expected, abs=0.01)
    np.testing.assert_allclose(
        choice["log_probability"].exp(), np.take(expected, action), atol=1e-6
    )


def test_levels_give_a_robot_one_head_for_each_actuator(build):
    training = build({"robot": "walker", "task": "walk", "algo": "dqn", "levels": 5})
    observation, action = torch.zeros(1, 29), torch.tensor([[0, 1, 2, 3, 4, 2]])
    heads = training.agent.critic.action_values(observation)
    assert heads.shape == (1, 1, 6, 5)
    torch.testing.assert_close(
        training.agent.critic.q(observation, action)[0, 0], heads[0, 0, range(6), action[0]].mean()
    )
    assert training.sampler.spaces.to_env(action.numpy()).tolist() == [[-1, -0.5, 0, 0.5, 1, 0]]
