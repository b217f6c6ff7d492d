"""Returns and advantages over an on-policy batch.

Its extra `following` gives each row's successor in the same episode, or -1 where the episode
or the batch ends. Sums stop there, and bootstrap unless the episode terminated.
"""

import torch
from torch import Tensor

from lope.learning.batch import Batch


def discounted_returns(batch: Batch, next_value: Tensor | None = None) -> Tensor:
    """The return from each row on. `next_value` stands in for what a time limit cut off."""
    reward = batch.reward
    if next_value is not None:
        reward = reward + (batch.following < 0) * batch.discount * next_value
    return _sum_ahead(reward, batch.discount, batch.following)


def advantages(batch: Batch, value: Tensor, next_value: Tensor, trace_decay: float) -> Tensor:
    """Generalised advantage estimation (Schulman et al. 2016); `trace_decay` is its lambda."""
    errors = batch.reward + batch.discount * next_value - value
    return _sum_ahead(errors, batch.discount * trace_decay, batch.following)


def standardise(values: Tensor) -> Tensor:
    return (values - values.mean()) / (values.std(correction=0) + 1e-8)


def _sum_ahead(terms: Tensor, decay: Tensor, following: Tensor) -> Tensor:
    """Solve x = terms + decay * x[following]. Each pass doubles the length of the sums."""
    while (goes_on := following >= 0).any():
        decay = decay * goes_on
        terms, decay = terms + decay * terms[following], decay * decay[following]
        following = torch.where(goes_on, following[following], -1)
    return terms
