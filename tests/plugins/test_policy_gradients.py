import numpy as np
import pytest
import torch

import lope
from lope.sim import FiniteModel
from lope.testing import toys
from lope_plugins.policy_gradient import OffPAC

BRIEF = {"threads": 1, "eval": {"every": 10**9, "episodes": 1}}
# Episodes end within three steps, after differing numbers of them.
TREE = {
    0: {0: [(0.5, 1, 3, False), (0.5, 2, 3, False)], 1: [(0.7, 2, 4, False), (0.3, 0, 2, True)]},
    1: {0: [(1, 2, 1, False)], 1: [(1, 1, 5, True)]},
    2: {0: [(1, 2, 2, True)], 1: [(1, 2, 3, True)]},
}
# The gamble is best for a policy that then picks well, and worst for one that picks at random.
GAMBLE = {
    0: {0: [(1, 0, 0.3, True)], 1: [(1, 1, 0, False)]},
    1: {0: [(1, 1, -3, True)], 1: [(1, 1, 1, True)]},
}


def exact_values(policy):
    model, values = FiniteModel.from_table(TREE), torch.zeros(3)
    for _ in range(3):
        q = torch.tensor(model.reward) + (
            torch.tensor(model.probability) * values[model.successor]
        ).sum(-1)
        values = (policy * q).sum(-1)
    return values


def gradients(build, algo, **settings):
    """The exact gradient of the return, and the algorithm's estimates of it."""
    linear = {"env": toys.register("Tree", TREE, 9), "discount": 1, "envs": 16, "policy.hidden": []}
    training = build(BRIEF | linear | {"algo": algo} | settings)
    learner, weights = training.learner, training.agent.policy.network.output.weight
    weights.detach()[0] = torch.tensor([[0.3, -0.2], [0.0, 0.6], [0.4, 0.0]])
    values = exact_values(learner.policy.distribution(torch.eye(3)).log_probabilities[:, 0].exp())
    if algo == "a2c":
        learner.critic.table.detach()[:, 0] = values.detach()
        learner.critic_optimiser.minimise = lambda loss: 0.0
        learner.setup.wanted = {"whole-episodes"}
    estimates = []
    learner.policy_optimiser.minimise = lambda loss: (
        estimates.extend(torch.autograd.grad(-loss, weights)) or 0.0
    )
    for _ in range(400):
        training._round()
    return torch.autograd.grad(values[0], weights)[0], torch.stack(estimates)


def test_mean_gradients_are_exact_and_baselines_lower_the_variance(build):
    cases = {
        "plain": gradients(build, "reinforce", **{"learner.baseline": False}),
        "baseline": gradients(build, "reinforce"),
        "a2c": gradients(build, "a2c", **{"critic.name": "one-hot", "learner.trace_decay": 1}),
    }
    for exact, estimates in cases.values():
        standard_error = estimates.std(0) / len(estimates) ** 0.5
        assert ((estimates.mean(0) - exact).abs() < 3.5 * standard_error).all()
        assert exact.abs().max() > 8 * standard_error.max()
    variance = {name: estimates.var(0).sum() for name, (_, estimates) in cases.items()}
    assert variance["a2c"] < variance["plain"] / 3
    assert variance["baseline"] < variance["plain"] / 2


def chances(run, plugins=()):
    policy = lope.load(run, seed=0, plugins=plugins)
    return policy.act(np.tile([0, 1], 200), deterministic=False).reshape(-1, 2).mean(0)


def test_qac_reaches_the_optimum():
    settings = BRIEF | {"learner.entropy_weight": 0.02}
    table = {**GAMBLE, 1: {0: [(1, 1, 0, True)], 1: [(1, 1, 1, True)]}}
    run = lope.train(toys.register("Mild", table, 9), algo="qac", steps=15_000, settings=settings)
    assert chances(run).min() > 0.95


def test_offpac_learns_the_optimum_from_uniform_behaviour_and_needs_its_weights():
    class Unweighted(OffPAC):
        name = "unweighted"

        def update(self, batch):
            own = self.policy.distribution(batch.observation).log_probability(batch.action)
            return super().update(batch.with_columns(log_probability=own.detach()))

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [Unweighted])

    gamble, settings = toys.register("Gamble", GAMBLE, 9), BRIEF | {"sampler.epsilon": 1}
    weighted, unweighted = (
        lope.train(gamble, algo=algo, steps=20_000, settings=settings, plugins=[Plugin()])
        for algo in ("offpac", "unweighted")
    )
    assert chances(weighted).min() > 0.95
    assert chances(unweighted)[0] < 0.05


@pytest.mark.parametrize(
    ("advantage", "ratio", "moves"),
    [(1, 1.1, True), (1, 1.3, False), (-1, 1.3, True), (-1, 0.7, False)],
)
def test_ppo_stops_pushing_beyond_its_clip(build, advantage, ratio, moves):
    learner = build({"env": "Pendulum-v1", "algo": "ppo"}).learner
    observation, action = torch.ones(1, 3), torch.ones(1, 1)
    before = learner.policy.distribution(observation).log_probability(action).detach()
    columns = {
        "advantage": torch.full((1,), advantage),
        "target": torch.zeros(1),
        "reward": torch.zeros(1),
    }
    learner.step(
        lope.Batch(
            observation=observation,
            action=action,
            log_probability=before - np.log(ratio),
            **columns,
        )
    )
    after = learner.policy.distribution(observation).log_probability(action)
    assert (after - before).sign() == advantage * moves
