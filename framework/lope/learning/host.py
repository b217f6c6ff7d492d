"""The three ways in which an update reaches Python, and stays tensors in, tensors out.

The runtime may record an update once and replay its tensor operations. A replay runs none of
the update's Python, but for the functions that are handed to these three.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

HostValue = float | np.ndarray | Tensor


class Recorder(Protocol):
    def from_host(self, compute: Callable[[], HostValue], device: torch.device) -> Tensor: ...
    def decide(self, question: Callable[[], bool]) -> bool: ...
    def after_update(self, step: Callable[..., None], tensors: tuple[Tensor, ...]) -> None: ...


recorder: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


def from_host(compute: Callable[[], HostValue], device: torch.device) -> Tensor:
    """A value that Python works out for each update, such as a schedule's or a random draw.
    It may depend on no tensor of the update."""
    if active := recorder.get():
        return active.from_host(compute, device)
    return torch.as_tensor(compute()).to(device)


def decide(question: Callable[[], bool]) -> bool:
    """A branch that Python decides for each update, such as every second one."""
    active = recorder.get()
    return active.decide(question) if active else question()


def after_update(step: Callable[..., None], *tensors: Tensor) -> None:
    """Call `step(*tensors)`, now or once the update is over. It may read their values."""
    if active := recorder.get():
        active.after_update(step, tensors)
    else:
        step(*tensors)
