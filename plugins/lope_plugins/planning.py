"""Dynamic programming on a finite model (Sutton and Barto 2018, chapter 4)."""

from abc import abstractmethod

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt

import lope


class PlanningSettings(lope.Settings):
    tolerance: PositiveFloat = 1e-9
    """Planning has converged when a sweep changes no value by more than this."""
    max_sweeps: PositiveInt = 10_000
    """Planning stops here, converged or not."""


class Planning(lope.Planner):
    """Repeats Q <- r + g E[V(s')]; a subclass says what V is."""

    actions = {"discrete"}
    needs = {
        "environment": {"finite-model"},
        "policy": {"acts-through-q"},
        "critic": {"q", "table"},
    }
    defaults = {
        "policy": {"name": "greedy"},
        "critic": {"name": "one-hot"},
        "eval": {"keep": "latest"},
    }
    unsaved = {"model"}
    settings: PlanningSettings

    def __init__(self, settings: PlanningSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        model = setup.envs.finite_model()
        assert model
        self.model = model
        self.q = self.table.double().numpy()
        self.sweeps = 0

    @property
    def table(self) -> torch.Tensor:
        return self.critic.get_parameter("table").detach()

    @abstractmethod
    def values(self) -> np.ndarray: ...

    def sweep(self) -> lope.Metrics:
        before, self.q = self.q, self.model.backup(self.values(), self.setup.discount)
        self.table.copy_(torch.from_numpy(self.q))
        self.sweeps += 1
        change = float(np.abs(self.q - before).max())
        converged = self.has_converged(change)
        self.finished = converged or self.sweeps >= self.settings.max_sweeps
        return {"sweeps": self.sweeps, "largest_change": change, "converged": converged}

    def has_converged(self, change: float) -> bool:
        return change <= self.settings.tolerance


class ValueIteration(Planning):
    """Exact backups of V(s) = max Q(s,.)."""

    name = "value-iteration"

    def values(self) -> np.ndarray:
        return self.q.max(1)


class PolicyIteration(Planning):
    """Evaluates a policy exactly, makes it greedy, and repeats until it no longer changes."""

    name = "policy-iteration"

    def __init__(self, settings: PlanningSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.choice = self.q.argmax(1)

    def values(self) -> np.ndarray:
        return self.q[np.arange(len(self.q)), self.choice]

    def has_converged(self, change: float) -> bool:
        if change > self.settings.tolerance:
            return False
        # Switching only for a real gain keeps equally good actions from taking turns for ever.
        improvable = self.q.max(1) > self.values() + self.settings.tolerance
        self.choice = np.where(improvable, self.q.argmax(1), self.choice)
        return not improvable.any()


class SoftPlanningSettings(PlanningSettings):
    temperature: PositiveFloat = 0.001
    """Alpha, the weight of entropy."""


class SoftQIteration(Planning):
    """Exact backups of V(s) = alpha log sum exp(Q(s,.) / alpha)."""

    name = "soft-q-iteration"
    needs = {**Planning.needs, "policy": {"energy-based"}}
    defaults = {**Planning.defaults, "policy": {"name": "boltzmann"}}
    settings: SoftPlanningSettings

    def __init__(self, settings: SoftPlanningSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.policy.get_buffer("temperature").fill_(settings.temperature)

    def values(self) -> np.ndarray:
        alpha = self.settings.temperature
        return alpha * np.logaddexp.reduce(self.q / alpha, axis=1)


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [ValueIteration, PolicyIteration, SoftQIteration]
