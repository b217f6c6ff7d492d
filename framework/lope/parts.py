"""What all parts share: a name, typed settings, traits, and the set-up they are built in."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import torch

from lope.learning.normaliser import Normaliser
from lope.learning.schedules import Clock
from lope.seeding import stream_seed
from lope.settings import Settings
from lope.state import Stateful

if TYPE_CHECKING:
    from lope.interfaces import Buffer, Critic, Policy
    from lope.runs.trained import SavedPolicy
    from lope.sim import Environments, Spaces

CPU = torch.device("cpu")


@dataclass
class Setup:
    """What a part is built from. Parts are built in the order of the last four fields, then
    the sampler and the learner; each may use those before it."""

    spaces: Spaces
    normaliser: Normaliser
    state_value: bool
    """Whether the critic estimates V(s). Otherwise it estimates Q(s, a)."""
    seed: int = 0
    discount: float = 1.0
    dtype: torch.dtype = torch.float32
    """The precision of the networks' large products."""
    device: torch.device = CPU
    """Where the networks and the batches are."""
    optimiser: Literal["adam", "soap"] = "adam"
    clock: Clock = field(default_factory=Clock)
    warm: bool = False
    """Whether the policy comes from another run."""
    wanted: Set[str] = frozenset()
    """The traits that the learner needs of the sampler."""
    parents: Sequence[SavedPolicy] = ()
    """The runs that it starts from. A resumed run has none: its checkpoint holds all it took."""
    critic: Critic = field(init=False)
    policy: Policy = field(init=False)
    envs: Environments = field(init=False)
    buffer: Buffer = field(init=False)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # A target network is a copy of a part, not of the whole run.


class Part:
    """A named factory. The annotation of `settings` in a subclass gives its settings' type."""

    role: ClassVar[str]
    name: ClassVar[str]
    actions: ClassVar[Set[str]] = {"continuous", "discrete"}
    """The kinds of action that it can work with."""
    devices: ClassVar[Set[str]] = {"cpu", "cuda"}
    """Where it can train."""
    provides: ClassVar[Set[str]] = set()
    """Its traits."""
    needs: ClassVar[Mapping[str, Set[str]]] = {}
    """The traits that it needs of the other parts and of the "environment", by role."""

    settings: Settings

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__()
        self.settings = settings
        self.setup = setup
        self.spaces = setup.spaces

    @classmethod
    def settings_type(cls) -> type[Settings]:
        owner = next(kind for kind in cls.__mro__ if "settings" in inspect.get_annotations(kind))
        kind: type[Settings] = inspect.get_annotations(owner, eval_str=True)["settings"]
        return kind


class ActivePart(Part, Stateful):
    """A part that changes as it runs. It owns its random generators."""

    unsaved = {"setup", "spaces"}

    def __init__(self, settings: Any, setup: Setup) -> None:
        super().__init__(settings, setup)
        seed = stream_seed(setup.seed, self.role)
        self.rng = np.random.default_rng(seed)
        self.generator = torch.Generator().manual_seed(seed)

    @property
    def policy(self) -> Policy:
        return self.setup.policy

    @property
    def critic(self) -> Critic:
        return self.setup.critic

    @property
    def clock(self) -> Clock:
        return self.setup.clock

    def noise(self, *shape: int) -> torch.Tensor:
        """Standard normal noise for the policy, for a batch of this shape."""
        return self.normal(*shape, self.policy.noise_size)

    def normal(self, *shape: int) -> torch.Tensor:
        """Standard normal numbers on the run's device. They are the same on any device."""
        return torch.randn(shape, generator=self.generator).to(self.setup.device)
