import math
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

import lope
from lope.config.resolution import resolve

WIDTH = 0.15


class Drift(gymnasium.Env):
    """The action moves a point along a line. Two places pay, and moving costs."""

    observation_space = Box(-1, 1, (1,))

    def __init__(self, actions=1):
        self.action_space = Box(-1, 1, (actions,))

    @staticmethod
    def move(place, action):
        reward = np.cos(2 * np.pi * place) * -0.5 - 0.5 * action**2
        return np.clip(0.5 * place + 0.5 * action, -1, 1), reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1)
        return np.float32([self.place]), {}

    def step(self, action):
        self.place, reward = self.move(self.place, action[0])
        return np.float32([self.place]), reward, False, False, {}


gymnasium.register("Drift-v0", Drift, max_episode_steps=4)


class TwoPeaks(lope.Critic):
    name, provides = "peaks", {"continuous-q"}

    def forward(self, observation, action=None):
        peak = 0.5 * torch.eye(action.shape[-1])[0]
        bumps = [-(action - centre).square().sum(-1) / (2 * WIDTH**2) for centre in (peak, -peak)]
        return torch.logaddexp(*bumps)[None, ..., None]


class Flat(lope.Critic):
    name, provides = "flat", {"continuous-q"}

    def forward(self, observation, action=None):
        return 0 * action[None, ..., :1]


class Critics:
    lope_critic = lope.hookimpl(lambda self: [TwoPeaks, Flat])


@pytest.fixture
def fitted(build, registry, plain_softq):
    """A learner whose sampling network, the one for locomotion, was fitted to a fixed Q."""
    network = resolve(registry, [{"robot": "walker", "task": "walk"}]).policy

    def fit(critic, size, updates, states=256):
        settings = {
            "env": "Drift-v0",
            "env_options.actions": size,
            "policy": network | {"candidates": 8},
            "critic": critic,
            "learner.policy_states": states,
            "steps": max(1, updates),
            "seed": 3,
        }
        learner = build(
            settings | {"learner.policy_rate": {"start": 3e-3, "end": 3e-5}}, [Critics()]
        ).learner
        for learner.clock.step in range(updates):
            alpha = 3 ** max(0, 1 - learner.clock.step / (0.3 * updates))
            learner.improve_policy(torch.zeros(states, 1), torch.tensor(alpha))
        with torch.no_grad():
            return learner, learner.policy(torch.zeros(20_000, 1), learner.noise(20_000))

    return fit


@pytest.mark.parametrize(("size", "updates"), [(2, 4000), (6, 10_000)])
def test_samples_cover_two_equal_peaks(fitted, size, updates):
    learner, actions = fitted("peaks", size, updates)
    across = actions[:, 0]
    assert (across > 0).float().mean() == pytest.approx(0.5, abs=0.05)
    assert (across.abs() < 0.2).float().mean() < 0.08
    for peak in (actions[across > 0], actions[across < 0]):
        assert peak.std(0).tolist() == pytest.approx([WIDTH] * size, rel=0.25)
    assert learner.policy.mode(torch.zeros(1, 1))[0, 0].abs() > 0.3


def test_the_centre_is_the_mean_where_zero_noise_is_not(fitted):
    learner, _ = fitted("flat", 12, 0)
    policy, observation = learner.policy, torch.zeros(1, 1)
    policy.settings = policy.settings.model_copy(update={"candidates": 1})
    with torch.no_grad():
        policy.network.output.weight.normal_(0, 0.1)[..., 12:] = 0
        mean = policy.particles(observation, learner.noise(50_000, 1)).mean(0).tanh()
        at_zero = policy(observation, torch.zeros(1, 12))
        assert (policy.mode(observation) - mean).norm() < 0.2 * (at_zero - mean).norm()


def test_a_flat_q_gives_uniform_actions(fitted):
    learner, _ = fitted("flat", 2, 0)
    learner.policy.network.output.bias.detach()[:] = torch.tensor([0.7, -0.7, -1, -1])
    for _ in range(1000):
        learner.improve_policy(torch.zeros(64, 1), torch.tensor(1.0))
    actions = learner.policy(torch.zeros(20_000, 1), learner.noise(20_000)).detach()
    quantiles = torch.linspace(0.05, 0.95, 10)
    assert (actions.quantile(quantiles, 0).T - (2 * quantiles - 1)).abs().max() < 0.08


@pytest.mark.parametrize("uniform_steps", [0, 10**9])
def test_the_value_estimate_approaches_the_integral(fitted, uniform_steps):
    learner, _ = fitted("peaks", 2, 200, states=64)
    errors = []
    for samples in (4, 64, 4096):
        learner.settings = learner.settings.model_copy(
            update={"value_samples": samples, "uniform_proposal_steps": uniform_steps}
        )
        with torch.no_grad():
            values, _ = learner.soft_value(torch.zeros(50, 1), torch.tensor(1.0))
        errors.append((values - math.log(2 * 2 * math.pi * WIDTH**2)).abs().mean())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.05


def test_uniform_samples_keep_a_peak_that_the_policy_has_left(fitted):
    learner, _ = fitted("peaks", 2, 0)
    output = learner.policy.network.output
    output.weight.detach().zero_()
    output.bias.detach()[:] = torch.tensor([0.55, 0, -2, -2])  # Narrow, on one of the two.

    def peaks_counted(uniform_samples):
        update = {"value_samples": 64, "uniform_samples": uniform_samples}
        learner.settings = learner.settings.model_copy(update=update)
        with torch.no_grad():
            values, _ = learner.soft_value(torch.zeros(200, 1), torch.tensor(1.0))
        return values.exp().median() / (2 * math.pi * WIDTH**2)

    assert peaks_counted(0) < 1.1
    assert peaks_counted(512) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(("reward", "capped"), [(-0.2, True), (-100.0, False)])
def test_entropy_earns_at_most_half_of_a_steps_reward(fitted, reward, capped):
    learner, _ = fitted("flat", 2, 0)
    update = {"cap_entropy": True, "uniform_samples": 512}
    learner.settings = learner.settings.model_copy(update=update)
    batch = SimpleNamespace(next_observation=torch.zeros(9, 1), reward=torch.full((9,), reward))
    with torch.no_grad():
        values, _ = learner.value_after(batch, torch.tensor(1.0), target_entropy=-1.0)
    expected = -1.0 + 0.1 if capped else math.log(4)
    assert values.tolist() == pytest.approx([expected] * 9, abs=0.02)


@pytest.mark.parametrize("n_step", [1, 3])
def test_learned_q_matches_soft_q_iteration_on_a_grid(n_step):
    alpha, discount, grid = 0.5, 0.7, np.linspace(-1, 1, 201)
    following, reward = Drift.move(grid[:, None], grid)
    q = np.zeros_like(reward)
    for _ in range(100):
        q = reward + discount * np.interp(
            following, grid, alpha * np.log(np.trapezoid(np.exp(q / alpha), grid))
        )

    learner = {
        "temperature": {"mode": "fixed", "initial": alpha},
        "value_samples": 16,
        "critic_rate": {"start": 3e-3, "end": 1e-4},
    }
    settings = {
        "discount": discount,
        "learner": learner,
        "sampler": "policy",  # An n-step return is that of the actions taken.
        "buffer": {"n_step": n_step, "warmup": 500},
        "eval.every": 10**9,
    }
    critic = lope.load(
        lope.train("Drift-v0", steps=16_000, threads=1, settings=settings)
    ).agent.critic
    places, actions = (
        each.reshape(-1, 1).float()
        for each in torch.meshgrid([torch.tensor(grid)] * 2, indexing="ij")
    )
    error = critic.q(places, actions).mean(0).detach().numpy() - q.ravel()
    assert np.abs(error).mean() < 0.05 * np.ptp(q)


def test_the_paper_preset_has_the_published_settings(registry):
    config = resolve(registry, [{"robot": "walker", "task": "walk", "algo": "softq-paper"}])
    assert config.policy["hidden"] == config.critic["hidden"] == [200, 200]
    assert (config.learner["critic_rate"], config.learner["policy_rate"], config.discount) == (
        1e-3,
        1e-4,
        0.99,
    )
    assert [config.learner[key] for key in ("particles", "value_samples", "target_period")] == [
        32,
        50,
        1000,
    ]
    assert [
        config.buffer[key] for key in ("batch_size", "warmup", "updates_per_step", "n_step")
    ] == [64, 10_000, 1, 1]
    assert (config.sampler["name"], config.sampler["theta"], config.sampler["sigma"]) == (
        "ou",
        0.15,
        0.3,
    )


def test_huber_caps_the_pull_of_a_large_error(build):
    learner = build({"env": "Drift-v0"}).learner
    errors = torch.tensor([0.5, -0.5, 1.0, -10.0], requires_grad=True)
    batch = lope.Batch(reward=torch.zeros(4))
    (pulls,) = torch.autograd.grad(learner.squared_error(batch, errors, huber=1.5), errors)
    assert (4 * pulls).tolist() == pytest.approx([0.5, -0.5, 1, -4.5])


def test_a_critic_with_action_slopes_fits_a_product_of_state_and_action(build):
    """With no hidden layer, which leaves a plain critic no way to."""
    misses = []
    for slopes in (False, True):
        critic = {"hidden": [], "members": 1, "scale": 1, "action_slopes": slopes}
        critic = build({"env": "Drift-v0", "normalise": False, "critic": critic}).learner.critic
        place, action = torch.rand(2, 256, 1, generator=torch.Generator().manual_seed(0)) * 2 - 1
        optimiser = torch.optim.SGD(critic.parameters(), lr=0.3)
        for _ in range(150):
            miss = (critic.q(place, action)[0] - (place * action)[:, 0]).square().mean()
            optimiser.zero_grad()
            miss.backward()
            optimiser.step()
        misses.append(miss.item())
    assert misses[0] > 0.08 and misses[1] < 1e-3
