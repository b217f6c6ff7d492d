import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import distributions

import lope
from lope.learning import (
    Categorical,
    Clock,
    Gaussian,
    Normaliser,
    Optimiser,
    Schedule,
    SquashedGaussian,
    Target,
    advantages,
    discounted_returns,
)
from lope.learning.networks import Layer


@pytest.fixture
def parts(build):
    return build({"env": "Pendulum-v1", "algo": "sac", "steps": 1000, "precision": "bfloat16"})


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["on", "on", "on", "fall", "limit"]), min_size=1, max_size=40),
    st.floats(0, 1),
)
def test_returns_and_advantages_match_a_naive_loop(endings, decay):
    count = len(endings)
    reward, value, next_value = torch.randn(
        3, count, generator=torch.Generator().manual_seed(count)
    )
    goes_on = [ending == "on" and row + 1 < count for row, ending in enumerate(endings)]
    batch = lope.Batch(
        reward=reward,
        discount=torch.tensor([0.0 if ending == "fall" else 0.9 for ending in endings]),
        following=torch.tensor([row + 1 if goes_on[row] else -1 for row in range(count)]),
    )
    returns, gae = torch.zeros(2, count)
    for row in reversed(range(count)):
        discount = batch.discount[row]
        returns[row] = reward[row] + discount * (
            returns[row + 1] if goes_on[row] else next_value[row]
        )
        error = reward[row] + discount * next_value[row] - value[row]
        gae[row] = error + (discount * decay * gae[row + 1] if goes_on[row] else 0)

    torch.testing.assert_close(discounted_returns(batch, next_value), returns)
    torch.testing.assert_close(advantages(batch, value, next_value, decay), gae)


def test_distributions_match_torchs():
    mean, log_std, noise = 0.5 * torch.randn(3, 50, 4, generator=torch.Generator().manual_seed(0))
    normal = distributions.Normal(mean, log_std.exp())
    squashed = distributions.TransformedDistribution(normal, distributions.TanhTransform())
    for ours, theirs in (
        (Gaussian(mean, log_std), normal),
        (SquashedGaussian(mean, log_std), squashed),
    ):
        action, log_probability = ours.sample_with_log_probability(noise)
        torch.testing.assert_close(
            log_probability, theirs.log_prob(action).sum(-1), atol=1e-3, rtol=0
        )
        torch.testing.assert_close(log_probability, ours.log_probability(action), atol=1e-3, rtol=0)
    torch.testing.assert_close(Gaussian(mean, log_std).entropy(), normal.entropy().sum(-1))


def test_categorical_draws_follow_each_heads_probabilities():
    chances = torch.tensor([[0.7, 0.2, 0.1], [0.0, 0.5, 0.5]])
    noise = torch.randn(20_000, 6, generator=torch.Generator().manual_seed(0))
    drawn = torch.nn.functional.one_hot(Categorical(chances.log()).sample(noise)).float().mean(0)
    torch.testing.assert_close(drawn, chances, atol=0.01, rtol=0)


def test_schedules():
    halfway = Clock(step=50, horizon=100)
    assert Schedule(start=2)(halfway) == 2
    assert Schedule(start=2, end=1)(halfway) == 1.5
    assert Schedule(start=2, end=1, share=0.25)(halfway) == 1
    assert Schedule(start=1, end=1e-4, steps=200, shape="log-linear")(halfway) == pytest.approx(0.1)


def test_the_normaliser_standardises_the_marked_columns_once_refreshed():
    data = np.random.default_rng(0).normal([100, 3, 7], [5, 2, 0], (500, 3)).astype(np.float32)
    normaliser = Normaliser(np.array([True, False, True]))
    normaliser.observe(data[:200])
    normaliser.observe(data[200:])
    assert normaliser.scale.eq(1).all()
    normaliser.refresh()
    scaled = normaliser(torch.from_numpy(data)).numpy()
    np.testing.assert_allclose(
        [scaled[:, 0].mean(), scaled[:, 0].std(), scaled[:, 2].max()], [0, 1, 0], atol=1e-3
    )
    np.testing.assert_array_equal(scaled[:, 1], data[:, 1])


def test_the_optimiser_is_adam_with_clipping(parts):
    critic, twin = parts.agent.critic, Target(parts.agent.critic).network.requires_grad_()
    ours, theirs = Optimiser(critic, 0.01, max_norm=0.5), torch.optim.Adam(twin.parameters(), 0.01)
    observation, action = torch.ones(8, 3), torch.linspace(-1, 1, 8)[:, None]
    for _ in range(3):
        ours.minimise((critic.q(observation, action) - 5).square().mean())
        theirs.zero_grad()
        (twin.q(observation, action) - 5).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.5)
        theirs.step()
    torch.testing.assert_close(
        critic.q(observation, action), twin.q(observation, action), atol=1e-3, rtol=0
    )


def test_a_target_moves_a_share_of_the_way_each_period(parts):
    target = Target(parts.agent.critic, rate=0.25, period=2)
    start = next(target.network.parameters()).clone()
    next(parts.agent.critic.parameters()).detach().add_(1)
    moved = []
    for _ in range(2):
        target.follow()
        moved.append((next(target.network.parameters()) - start).mean().item())
    assert moved == pytest.approx([0, 0.25])


def test_bfloat16_products_stay_close_to_float32(parts):
    observation, action = (
        torch.linspace(-2, 2, 300).view(100, 3),
        torch.linspace(-1, 1, 100)[:, None],
    )
    reduced, exact = (
        parts.agent.critic.q(observation, action),
        parts.agent.critic.q(observation[:20], action[:20]),
    )
    assert 0 < (reduced[:, :20] - exact).abs().max() < 0.02


@pytest.mark.parametrize(
    ("mode", "expected"), [("fixed", 0.1), ("annealed", 0.01), ("tuned", 0.1 * math.exp(-1e-3))]
)
def test_temperature_modes(build, mode, expected):
    temperature = {"mode": mode, "initial": 0.1, "rate": 1e-3}
    training = build({"env": "Pendulum-v1", "steps": 100, "learner.temperature": temperature})
    training.clock.step = 50
    training.learner.temperature.tune(entropy=0.6)
    assert training.learner.temperature.value.item() == pytest.approx(expected)


def test_soap_is_adam_along_the_eigenvectors_of_its_gradients():
    layer = Layer(1, 2, 1)
    layer.weight.detach().zero_()
    optimiser = Optimiser(layer, 0.1, kind="soap")
    along, across = torch.tensor([3.0, 4.0]) / 5, torch.tensor([-4.0, 3.0]) / 5

    def step(gradient):
        before = layer.weight.flatten().clone()
        optimiser.minimise(layer.weight.flatten() @ gradient)
        return (layer.weight.flatten() - before).detach()

    # With no basis yet it is Adam. Then the basis turns to `across` and `along`.
    torch.testing.assert_close(step(5 * along), torch.tensor([-0.1, -0.1]))
    # The momentum turns with it, to 0 and 0.5. The squares, 0.09 and 0.16, mix as variances do.
    turned = np.array([0.64 * 0.09 + 0.36 * 0.16, 0.36 * 0.09 + 0.64 * 0.16])
    means = np.array([0.1 * 2, 0.9 * 0.5 + 0.1 * 1]) / (1 - 0.9**2)
    squares = (0.99 * turned + 0.01 * np.array([2, 1]) ** 2) / (1 - 0.99**2)
    to_across, to_along = -0.1 * means / np.sqrt(squares)
    torch.testing.assert_close(step(2 * across + along), to_across * across + to_along * along)


def test_soap_takes_no_leap_when_its_basis_turns_through_dead_inputs():
    layer, rng = Layer(1, 16, 4), torch.Generator().manual_seed(0)
    optimiser, longest = Optimiser(layer, 0.01, kind="soap"), 0.0
    for step in range(100):
        alive = torch.arange(16) < (3 if step % 8 else 1 + step // 8)
        gradient = torch.randn(16, 4, generator=rng) * alive[:, None]
        before = layer.weight.detach().clone()
        optimiser.minimise((layer.weight * gradient).sum())
        longest = max(longest, (layer.weight.detach() - before).abs().max().item())
    assert longest < 0.1


def test_a_targets_buffers_follow_too():
    network = torch.nn.BatchNorm1d(1)
    target = Target(network, rate=0.5)
    network(torch.tensor([[99.0], [101.0]]))
    target.follow()
    assert (target.network.running_mean.item(), target.network.num_batches_tracked) == (5, 1)


def test_a_column_that_never_changed_reads_zero():
    normaliser = Normaliser(np.ones(2, bool))
    normaliser.observe(np.float32([[1.1, 1e6 + step % 2] for step in range(5000)]))
    normaliser.refresh()
    assert normaliser(torch.tensor([[1.11, 1e6 + 1]])).tolist() == [[0, 1]]


def test_rounding_and_rare_events_are_not_amplified():
    rng, normaliser = np.random.default_rng(0), Normaliser(np.ones(4, bool))
    jitter = rng.normal([0, 9.81], [1e-16, 5e-7], (20_000, 2))
    events = [7, 0] + [-4, 1] * (rng.random((20_000, 2)) < [0.001, 0.25])
    normaliser.observe(np.float32(np.c_[jitter, events]))
    normaliser.refresh()
    (read,) = normaliser(torch.tensor([[0.01, 9.82, 3, 1]])).tolist()
    assert read == pytest.approx([0, 0, -1, 1], abs=0.03)


@pytest.mark.parametrize("source", [-1, 1])
def test_a_column_that_is_new_or_was_constant_gathers_its_own_statistics(source):
    rng, (parent, child) = (
        np.random.default_rng(0),
        (Normaliser(np.ones(2, bool)) for _ in range(2)),
    )
    parent.observe(rng.normal([0, 7], [1, 0], (100_000, 2)))
    parent.refresh()
    child.adopt(parent, np.array([0, source]))
    assert child(torch.ones(1, 2))[0, 1] == 0  # As it will if it turns out constant.
    rows = rng.normal([3, 0.5], [1, 0.05], (1000, 2))
    child.observe(rows)
    child.refresh()
    seen = child(torch.from_numpy(rows).float())
    assert [*seen.mean(0), seen[:, 1].std()] == pytest.approx([2.85, 0, 1], abs=0.1)
