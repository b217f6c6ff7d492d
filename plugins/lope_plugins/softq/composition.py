"""Composing soft Q-functions (Haarnoja et al. 2018, "Composable deep reinforcement learning").

The mean of two tasks' soft Q-functions bounds from above that of their mean reward, and is close
to it where their policies can agree. So a sampler of exp(mean Q / alpha) does both tasks at once.
"""

import logging
import statistics

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt

import lope
from lope.learning import Clock, Optimiser, Schedule
from lope_plugins.softq.estimators import stein_loss

log = logging.getLogger("lope")

UPDATES_PER_SWEEP = 100
STATES_PER_PARENT = 50_000


class CompositionSettings(lope.Settings):
    temperature: PositiveFloat | None = None
    """Alpha; by default the geometric mean of the two runs' own."""
    sweeps: PositiveInt = 20
    """Hundreds of SVGD updates."""
    policy_rate: Schedule = Schedule(start=1e-3, end=1e-4)
    """The step size."""
    particles: PositiveInt = 4
    """The size of each of SVGD's two draws."""
    policy_states: PositiveInt = 128
    """States in each update."""


class Composition(lope.Planner):
    """Fits a sampling network to the mean soft Q of two runs, with no environment step."""

    name = "compose"
    actions = {"continuous"}
    needs = {"policy": {"energy-based"}, "critic": {"average"}}
    defaults = {"policy": {"name": "svgd"}}
    settings: CompositionSettings

    def __init__(self, settings: CompositionSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.progress = Clock(horizon=settings.sweeps)
        self.optimiser = Optimiser(self.policy, settings.policy_rate, clock=self.progress)
        self.states, self.alpha = torch.zeros(0), 1.0
        if setup.parents:  # Otherwise a checkpoint is about to restore these.
            self.states = torch.cat([self.visited(parent) for parent in setup.parents])
            own = [float(parent.carried["temperature"]["tuned"]) for parent in setup.parents]
            self.alpha = settings.temperature or statistics.geometric_mean(own)
            log.info("composing at temperature %.3g; the runs have %.3g and %.3g", self.alpha, *own)

    def visited(self, parent: lope.Parent) -> torch.Tensor:
        """A sample of the states in a run's replay buffer."""
        stored = parent.run.load_checkpoint()["buffer"].get("columns", {}).get("observation")
        if not isinstance(stored, np.ndarray):
            raise lope.LopeError(
                f"{parent.run.path} has no stock replay buffer to take states from"
            )
        return torch.from_numpy(stored[self.rng.integers(len(stored), size=STATES_PER_PARENT)])

    def sweep(self) -> lope.Metrics:
        settings = self.settings
        for _ in range(UPDATES_PER_SWEEP):
            rows = self.rng.integers(len(self.states), size=settings.policy_states)
            noise = self.noise(2, settings.particles, len(rows))
            loss = stein_loss(self.policy, self.critic, self.states[rows], noise, self.alpha)
            self.optimiser.minimise(loss)
        self.progress.step += 1
        self.finished = self.progress.step >= settings.sweeps
        return {"sweeps": self.progress.step, "temperature": self.alpha}
