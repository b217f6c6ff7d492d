"""What networks and optimisers need to know of the run that they are built for."""

from collections.abc import Callable
from typing import Protocol

import torch

from lope.envs.spaces import Spaces
from lope.learning.cell import RecurrentCell
from lope.learning.normaliser import Normaliser
from lope.learning.schedules import Clock


class Context(Protocol):
    """`lope.Setup` is one."""

    spaces: Spaces
    normaliser: Normaliser
    clock: Clock
    dtype: torch.dtype
    device: torch.device
    new_cell: Callable[[], RecurrentCell] | None

    @property
    def policy_dtype(self) -> torch.dtype: ...
