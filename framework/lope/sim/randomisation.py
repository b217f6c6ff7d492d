"""Domain randomisation and pushes."""

import numpy as np
from mujoco.batch import Batch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from lope.settings import Settings
from lope.sim.body import Body
from lope.state import State, Stateful

# The model's fields that each factor scales.
SCALED_FIELDS = {
    "mass": ("body_mass", "body_inertia"),
    "friction": ("geom_friction", "pair_friction"),
    "strength": ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange"),
}


class RandomisationSettings(Settings):
    """Each episode draws its own mass, friction, strength and delay."""

    mass: float = Field(default=0.0, ge=0, lt=1)
    """The share by which the robot may be lighter or heavier."""
    friction: float = Field(default=0.0, ge=0, lt=1)
    """The share by which friction may differ."""
    strength: float = Field(default=0.0, ge=0, lt=1)
    """The share by which the actuators may be weaker or stronger."""
    sensor_noise: NonNegativeFloat = 0.0
    """Noise on the policy's observations; 1 is that of typical sensors."""
    action_delay: NonNegativeInt = 0
    """The most control steps by which actions arrive late."""
    push_speed: NonNegativeFloat = 0.0
    """The sudden change of velocity that a push makes, in m/s, in a random level direction."""
    push_seconds: PositiveFloat = 3.0
    """The mean time between pushes."""


class Randomiser(Stateful):
    unsaved = {"body", "batch", "spreads", "push_map"}

    def __init__(self, settings: RandomisationSettings, body: Body, batch: Batch) -> None:
        self.settings, self.body, self.batch = settings, body, batch
        self.spreads = np.array([getattr(settings, factor) for factor in SCALED_FIELDS])
        self.push_map = np.linalg.pinv(body.skeleton.slide_axes(body.standing))[:, :2].T
        self.factors = np.ones((batch.nsim, len(SCALED_FIELDS)))
        self.delay = np.zeros(batch.nsim, int)
        self.queue = np.zeros((batch.nsim, settings.action_delay + 1, body.model.nu))

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        if self.spreads.any():
            self.factors[rows] = 1 + self.spreads * rng.uniform(-1, 1, self.factors[rows].shape)
            self._scale_model(rows)
        if self.settings.action_delay:
            self.delay[rows] = rng.integers(self.settings.action_delay + 1, size=len(rows))
            self.queue[rows] = 0

    def delayed(self, actions: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """The actions that reach the actuators now."""
        if not self.settings.action_delay:
            return actions
        self.queue[rows] = np.concatenate([actions[rows, None], self.queue[rows, :-1]], 1)
        return self.queue[np.arange(len(actions)), self.delay]

    def push(self, mask: np.ndarray, rng: np.random.Generator) -> None:
        if not self.settings.push_speed:
            return
        chance = self.body.step_seconds / self.settings.push_seconds
        rows = np.flatnonzero(mask & (rng.random(len(mask)) < chance))
        direction = rng.standard_normal((len(rows), 2)) @ self.push_map
        kick = (
            self.settings.push_speed * direction / np.linalg.norm(direction, axis=1, keepdims=True)
        )
        self.batch.qvel[rows[:, None], self.body.skeleton.sliding_dofs] += kick

    def _scale_model(self, rows: np.ndarray) -> None:
        for column in np.flatnonzero(self.spreads):
            for name in list(SCALED_FIELDS.values())[column]:
                if (nominal := getattr(self.body.model, name)).size:
                    self.batch.expand(name)[rows] = np.multiply.outer(
                        self.factors[rows, column], nominal
                    )
        self.batch.set_const(rows)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        if self.spreads.any():
            self._scale_model(np.arange(self.batch.nsim))
