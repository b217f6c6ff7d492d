"""The two estimators of soft Q-learning. Particles are (count, states, action size)."""

import math
from typing import Literal, cast

import torch
from torch import Tensor

import lope
from lope.learning import SquashedGaussian, log_tanh_slope
from lope_plugins.softq.sampling_network import SamplingNetwork

Bandwidth = Literal["squared-median", "paper"]


def soft_value(q: Tensor, log_proposal: Tensor, temperature: Tensor) -> Tensor:
    """V = alpha log mean(exp(Q / alpha) / proposal), over the first dimension."""
    return temperature * (torch.logsumexp(q / temperature - log_proposal, 0) - math.log(len(q)))


def expected_q(q: Tensor, log_proposal: Tensor, temperature: Tensor) -> Tensor:
    """The mean Q under exp(Q / alpha), which is the soft value less its entropy's worth."""
    return ((q / temperature - log_proposal).softmax(0) * q).sum(0)


def fitted_proposal(particles: Tensor) -> SquashedGaussian:
    """A Gaussian over each state's particles, whose density is exact.

    A few particles give a poor width, so each state's is averaged with the batch's.
    """
    mean = particles.mean(0)
    variance = (particles - mean).square().mean(0)
    return SquashedGaussian(mean, 0.5 * torch.log((variance + variance.mean(0)) / 2 + 1e-8))


def mixed_with_uniform(
    proposal: SquashedGaussian, drawn: Tensor, log_proposal: Tensor, even: Tensor
) -> tuple[Tensor, Tensor]:
    """Both sets of actions, and the log-density of the mixture that they make together."""
    actions = torch.cat([drawn, even])
    log_fitted = torch.cat([log_proposal, proposal.log_probability(even)])
    log_uniform = math.log(len(even) / len(actions)) - even.shape[-1] * math.log(2)
    log_fitted = log_fitted + math.log(len(drawn) / len(actions))
    return actions, torch.logaddexp(log_fitted, torch.full_like(log_fitted, log_uniform))


def stein_direction(fixed: Tensor, score: Tensor, moved: Tensor, bandwidth: Bandwidth) -> Tensor:
    """For each particle j of `moved`: mean over i of k(i, j) score(i) + grad_i k(i, j).

    `score` is the gradient of the target's log-density at `fixed`, a separate draw.
    """
    # With the states last, every operation runs along one long contiguous dimension.
    fixed, score, moved = (each.mT.contiguous() for each in (fixed, score, moved))
    offsets = fixed[:, None] - moved
    squared = offsets.square().sum(2, keepdim=True)
    ranked = squared.flatten(0, 2).sort(0).values
    median = ranked[(len(ranked) - 1) // 2]
    spread = median if bandwidth == "squared-median" else median.sqrt() / 2
    width = (spread / math.log(len(fixed) + 1)).clamp_(min=1e-6)
    kernel = torch.exp(-squared / width)
    return (kernel * (score[:, None] - offsets * (2 / width))).mean(0).mT


def stein_loss(
    policy: lope.Policy,
    critic: lope.Critic,
    observation: Tensor,
    noise: Tensor,
    alpha: Tensor | float,
    bandwidth: Bandwidth = "squared-median",
) -> Tensor:
    """A loss whose gradient is that of amortised SVGD toward exp(Q / alpha), all of it before
    the tanh. `noise` holds that of the two draws."""
    particles = cast(SamplingNetwork, policy).particles
    with torch.no_grad():
        fixed = particles(observation, noise[0])
    moved = particles(observation, noise[1])

    fixed.requires_grad_()
    log_density = critic.q(observation, fixed.tanh()).amin(0) / alpha + log_tanh_slope(fixed)
    (score,) = torch.autograd.grad(log_density.sum(), fixed)
    direction = stein_direction(fixed.detach(), score, moved.detach(), bandwidth)
    return -alpha * (direction * moved).mean()
