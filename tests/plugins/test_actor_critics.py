"""One update of SAC and of TD3, worked out by hand on networks that are plain lines."""

import math

import pytest
import torch

import lope

# s = 1, a = 0.5, r = 2 and s' = 2, with the discount 0.9.
BATCH = lope.Batch(
    observation=torch.tensor([[1.0]]),
    action=torch.tensor([[0.5]]),
    reward=torch.tensor([2.0]),
    next_observation=torch.tensor([[2.0]]),
    discount=torch.tensor([0.9]),
)
RATE = 0.01


def set_lines(part, *members):
    """Each member is a row of weights for each input, and then a row of biases."""
    layer, values = part.network.output, torch.tensor(members)
    layer.weight.detach().copy_(values[:, :-1])
    layer.bias.detach().copy_(values[:, -1:])


def lines(part):
    return torch.cat([part.network.output.weight, part.network.output.bias], 1).flatten().tolist()


@pytest.fixture
def learner(build):
    """Its critics are Q1 = s + a and Q2 = 3 - a, their targets 2s + a and 4 + 2a, and all noise 1."""

    def make(algo, policy, **settings):
        linear = {"hidden": [], "layer_norm": False}
        rates = {"critic_rate": RATE, "policy_rate": RATE, "target_rate": 0.1}
        made = build(
            {
                "env": "Counter-v0",
                "algo": algo,
                "normalise": False,
                "policy": linear,
                "critic": linear,
                "learner": rates | settings,
            }
        ).learner
        made.normal = lambda *shape: torch.ones(shape)
        set_lines(made.policy, policy)
        set_lines(made.critic, [[1.0], [1.0], [0.0]], [[0.0], [-1.0], [3.0]])
        target = made.target if algo == "sac" else made.target_critic
        set_lines(target.network, [[2.0], [1.0], [0.0]], [[0.0], [2.0], [4.0]])
        return made

    return make


def test_sac(learner):
    # The mean is 0.1 s and the width 0.5, so at s' the draw is tanh(0.2 + 0.5).
    temperature = {"initial": 0.2, "target_entropy": -0.5, "rate": 0.1}
    sac = learner(
        "sac", [[0.1, 0.0], [0.0, math.log(0.5)]], temperature=temperature, policy_period=1
    )
    metrics = sac.update(BATCH)

    action = math.tanh(0.7)
    log_pi = -0.5 - math.log(0.5) - 0.5 * math.log(2 * math.pi) - math.log(1 - action**2)
    soft_value = min(4 + action, 4 + 2 * action) - 0.2 * log_pi
    target = 2 + 0.9 * (soft_value + 0.2 * 0.5)  # Entropy is paid beyond its target.
    assert metrics["entropy"].item() == pytest.approx(-log_pi, rel=1e-5)
    assert metrics["critic_loss"].item() == pytest.approx(
        ((1.5 - target) ** 2 + (2.5 - target) ** 2) / 4
    )
    # Adam's first step is the rate, against the gradient's sign. Both critics were too low.
    assert lines(sac.critic) == pytest.approx([1.01, 1.01, 0.01, 0.01, -0.99, 3.01])
    assert lines(sac.target.network)[:3] == pytest.approx([1.901, 1.001, 0.001])
    assert sac.temperature.value.item() == pytest.approx(0.2 * math.exp(0.1 * (-0.5 + log_pi)))
    # The lower critic rises with a. With u = 0.6, the objective's slope in the mean is
    # Q'(1 - tanh(u)^2) - 2 alpha tanh(u), and in the log-width 0.5 times that, plus alpha.
    slope = 1.01 * (1 - math.tanh(0.6) ** 2) - 0.4 * math.tanh(0.6)
    first_moments = -10 * sac.policy_optimiser.means[2:]
    assert first_moments.tolist() == pytest.approx([slope, 0.5 * slope + 0.2], rel=1e-5)


def test_td3(learner):
    td3 = learner("td3", [[0.25], [0.0]], target_noise=0.8, target_noise_clip=0.3)
    set_lines(td3.target_policy.network, [[-0.5], [0.0]])
    first = td3.update(BATCH)

    action = math.tanh(-1) + 0.3  # The target policy's, with the noise clipped.
    target = 2 + 0.9 * min(4 + action, 4 + 2 * action)
    assert first["critic_loss"].item() == pytest.approx(
        ((1.5 - target) ** 2 + (2.5 - target) ** 2) / 4
    )
    # The policy and the targets wait for every second update.
    assert "policy_loss" not in first and lines(td3.policy) == [0.25, 0]
    assert lines(td3.target_critic.network) == [2, 1, 0, 0, 2, 4]

    second, action = td3.update(BATCH), math.tanh(0.25)
    w1, a1, b1, w2, a2, b2 = lines(td3.critic)
    assert second["policy_loss"].item() == pytest.approx(
        -(w1 + b1 + w2 + b2 + (a1 + a2) * action) / 2
    )
    assert lines(td3.policy) == pytest.approx([0.26, 0.01])
    assert lines(td3.target_policy.network) == pytest.approx([-0.424, 0.001])
