import gymnasium
import numpy as np
import pytest
import torch

import lope
from lope.sim import FiniteModel
from lope.testing import toys

DISCOUNT = 0.9
LAKE = gymnasium.make("FrozenLake-v1").unwrapped.P
BRIEF = {"threads": 1, "discount": DISCOUNT, "eval": {"every": 10**9, "episodes": 1}}
MAZE = {
    0: {0: [(0.7, 1, 1, False), (0.3, 2, 0, False)], 1: [(1, 2, 0.5, False)]},
    1: {0: [(1, 0, -1, False)], 1: [(0.5, 2, 2, False), (0.5, 1, 0, True)]},
    2: {0: [(1, 2, 1, True)], 1: [(0.6, 0, 0, False), (0.4, 2, -2, True)]},
}


def exact_values(table, policy):
    """Solve the linear equations of a policy's values."""
    flow, reward = np.zeros((len(table),) * 2), np.zeros(len(table))
    for state, action in np.ndindex(policy.shape):
        for chance, successor, gain, ends in table[state][action]:
            reward[state] += policy[state, action] * chance * gain
            flow[state, successor] += policy[state, action] * chance * (not ends)
    return np.linalg.solve(np.eye(len(table)) - DISCOUNT * flow, reward)


def plan(algo, env="FrozenLake-v1", **learner):
    run = lope.train(env, algo=algo, settings=BRIEF | {"learner": learner})
    return run, run.load_checkpoint()["learner"]["q"]


@pytest.mark.parametrize("algo", ["value-iteration", "policy-iteration"])
def test_planning_finds_a_policy_that_nothing_improves(algo):
    run, q = plan(algo)
    values = exact_values(LAKE, np.eye(4)[lope.load(run).act(np.arange(16))])
    np.testing.assert_allclose(q.max(1), values, atol=1e-7)
    np.testing.assert_allclose(
        FiniteModel.from_table(LAKE).backup(values, DISCOUNT).max(1), values, atol=1e-7
    )
    assert run.metrics[-2]["converged"]


def test_planning_says_when_it_has_not_converged():
    last = plan("value-iteration", max_sweeps=3)[0].metrics[-2]
    assert (last["sweeps"], last["converged"], last["step"]) == (3, 0, 0)


def test_soft_q_iteration_reaches_its_fixed_point_and_tends_to_value_iteration():
    hard, gaps = plan("value-iteration")[1], []
    for alpha in (0.1, 0.01, 1e-5):
        q = plan("soft-q-iteration", temperature=alpha)[1]
        soft_values = alpha * torch.logsumexp(torch.from_numpy(q) / alpha, 1).numpy()
        np.testing.assert_allclose(
            FiniteModel.from_table(LAKE).backup(soft_values, DISCOUNT), q, atol=1e-8
        )
        gaps.append(np.abs(q - hard).max())
    assert gaps[0] > gaps[1] > 1e-3 > gaps[2]


@pytest.mark.parametrize("algo", ["mc", "td"])
@pytest.mark.parametrize("given", [False, True])
def test_prediction_converges_to_the_exact_values(algo, given):
    maze = toys.register("Maze", MAZE, time_limit=6)
    parent = plan("value-iteration", maze)[0] if given else None
    policy = np.eye(2)[lope.load(parent).act(np.arange(3))] if given else np.full((3, 2), 0.5)
    run = lope.train(maze, algo=algo, init=parent, steps=40_000, settings=BRIEF)
    np.testing.assert_allclose(
        lope.load(run).value(np.arange(3)), exact_values(MAZE, policy), atol=0.08
    )


@pytest.mark.parametrize("algo", ["mc", "td", "sarsa", "q-learning"])
def test_one_hot_sgd_is_the_tabular_form_update_for_update(build, algo):
    maze = toys.register("Maze", MAZE, time_limit=6)
    training = build(BRIEF | {"env": maze, "algo": algo, "envs": 1, "learner.rate": 0.3})
    table, update, promised = (
        np.zeros(training.agent.critic.table.shape),
        training.learner.update,
        [],
    )

    def update_both(batch):
        state, following = batch.observation.argmax(1), batch.next_observation.argmax(1)
        row, column = state[0], 0 if algo in ("mc", "td") else batch.action[0, 0]
        ahead = table[following[-1]].max()
        if algo == "sarsa":
            assert promised[-1:] in ([], [None], [column])
            promised.append(None if batch.terminated | batch.truncated else batch.next_action[0, 0])
            ahead = table[following[0], batch.next_action[0, 0]]
        targets = []
        for reward, discount in zip(
            batch.reward.tolist()[::-1], batch.discount.tolist()[::-1], strict=True
        ):
            targets.insert(0, ahead := reward + discount * ahead)
        if algo == "mc":  # An episode is one batch, whose updates are averaged.
            np.add.at(table[:, 0], state, 0.3 * (targets - table[state, 0]) / len(batch))
        else:
            table[row, column] += 0.3 * (targets[0] - table[row, column])
        metrics = update(batch)
        np.testing.assert_allclose(training.agent.critic.table.detach(), table, atol=1e-5)
        return metrics

    training.updates.captured = update_both
    for _ in range(200):
        training._round()
    assert np.all(table != 0)


def test_on_the_cliff_sarsa_keeps_its_distance_and_q_learning_does_not():
    top_row, earned, length = {}, {}, {}
    for algo in ("sarsa", "q-learning"):
        settings = BRIEF | {"discount": 1, "sampler.epsilon": 0.1}
        run = lope.train("CliffWalking-v1", algo=algo, steps=16_000, settings=settings)
        env, policy = gymnasium.make("CliffWalking-v1", 100), lope.load(run)
        path, ended = [env.reset()[0]], False
        while not ended:
            state, _, arrived, cut, _ = env.step(policy.act(path[-1]))
            path, ended = [*path, state], arrived or cut
        assert arrived
        top_row[algo], length[algo] = min(path) // 12, len(path) - 1
        earned[algo] = np.mean(
            [row["episode_return"] for row in run.metrics[-50:] if "episode_return" in row]
        )
    assert length["q-learning"] == 13
    assert top_row["sarsa"] < top_row["q-learning"]
    assert earned["sarsa"] > earned["q-learning"] + 10


@pytest.mark.parametrize("critic", ["tiles", "fourier", "network"])
def test_each_critic_fits_a_smooth_function(build, critic):
    training = build(
        {
            "env": "MountainCar-v0",
            "algo": "td",
            "critic.name": critic,
            "learner.rate": 0.01 if critic == "network" else 0.1,
            "precision": "float32",
        }
    )
    unit = torch.rand(512, 2, generator=torch.Generator().manual_seed(0))
    observation = torch.tensor([-1.2, -0.07]) + unit * torch.tensor([1.8, 0.14])
    training.agent.normaliser.observe(observation.numpy())
    training.agent.normaliser.refresh()
    wanted = torch.sin(4 * unit[:, 0]) * unit[:, 1]
    batch = lope.Batch(
        observation=observation,
        next_observation=observation,
        reward=wanted,
        discount=torch.zeros(512),
    )
    for _ in range(300):
        training.learner.update(batch[:400])
    assert (training.agent.critic.value(observation) - wanted)[400:].abs().mean() < 0.05


@pytest.mark.parametrize("double", [True, False])
def test_dqn_targets(build, double):
    maze = toys.register("Maze", MAZE, time_limit=6)
    learner = build(
        {"env": maze, "algo": "dqn", "critic.name": "one-hot", "learner.double": double}
    ).learner
    learner.critic.table.detach()[1] = torch.tensor([1.0, 0.0])
    learner.target.network.table[1] = torch.tensor([2.0, 6.0])
    batch = lope.Batch(
        observation=torch.eye(3)[:1],
        action=torch.zeros(1, 1).long(),
        reward=torch.ones(1),
        next_observation=torch.eye(3)[1:2],
        discount=torch.full((1,), 0.5),
    )
    assert learner.update(batch)["critic_loss"] == 0.5 * (2 if double else 4) ** 2
