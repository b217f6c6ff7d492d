"""The stock disturbances."""

from collections.abc import Mapping

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from lope.sim import Body, Event, LocomotionSettings, Measurements, ModelFields

# The model's fields that each factor scales.
SCALED_FIELDS = {
    "mass": ("body_mass", "body_inertia"),
    "friction": ("geom_friction", "pair_friction"),
    "strength": ("actuator_forcerange", "jnt_actfrcrange", "tendon_actfrcrange"),
}

Powers = Mapping[str, Mapping[str, tuple[int, ...]]]
"""For an actuator's gain and bias, by their type, the power of a factor on each parameter."""

FORCE: Powers = {
    "gain": {
        **dict.fromkeys(("fixed", "pid", "so3"), (1,)),
        "affine": (1, 1, 1),
        "muscle": (0, 0, 1, 1),  # Its force, and the scale that stands in for a negative one.
        "dcmotor": (-1, 0, 0, 0, 1, 1, 1),  # Its resistance, and its controller's gains.
    },
    "bias": {"affine": (1, 1, 1), "so3": (1, 1, 1), "muscle": (0, 0, 1, 1)},
}


def _scale_actuators(fields: ModelFields, powers: Powers, factors: np.ndarray) -> None:
    """`factors` has a row per robot, and one column or one for each actuator."""
    for part, types in (("gain", mujoco.mjtGain), ("bias", mujoco.mjtBias)):
        parameters = fields[f"actuator_{part}prm"]
        exponents = np.zeros(parameters.shape[1:])
        for name, row in powers[part].items():
            kind = int(getattr(types, f"mj{part.upper()}_{name.upper()}"))
            exponents[getattr(fields.model, f"actuator_{part}type") == kind, : len(row)] = row
        parameters *= factors[..., None] ** exponents


class Dynamics(Event):
    """Give each episode its own mass, friction and strength."""

    name = "dynamics"
    mass: float = Field(default=0.0, ge=0, lt=1)
    """The share by which the robot may be lighter or heavier."""
    friction: float = Field(default=0.0, ge=0, lt=1)
    """The share by which friction may differ."""
    strength: float = Field(default=0.0, ge=0, lt=1)
    """The share by which the actuators may be weaker or stronger."""

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"dynamics_factors": np.ones(len(SCALED_FIELDS))}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        spreads = np.array([self.mass, self.friction, self.strength])
        draws = now.rng.uniform(-1, 1, (len(rows), len(spreads)))
        now.memory["dynamics_factors"][rows] = 1 + spreads * draws

    def change_model(self, now: Measurements, rows: np.ndarray, fields: ModelFields) -> None:
        factors = now.memory["dynamics_factors"][rows].T
        for factor, (setting, names) in zip(factors, SCALED_FIELDS.items(), strict=True):
            for name in names if getattr(self, setting) else ():
                fields[name] = np.einsum("r,r...->r...", factor, fields[name])
        if self.strength:
            _scale_actuators(fields, FORCE, factors[2, :, None])


class Payload(Event):
    """Load the torso with a mass that is drawn for each episode."""

    name = "payload"
    share: tuple[NonNegativeFloat, NonNegativeFloat] = (0.0, 0.2)
    """The least and the most load, as shares of the robot's mass."""

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"payload": 0.0}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        mass = now.body.weight / now.body.gravity
        least, most = sorted(self.share)
        now.memory["payload"][rows] = mass * now.rng.uniform(least, most, len(rows))

    def change_model(self, now: Measurements, rows: np.ndarray, fields: ModelFields) -> None:
        fields["body_mass"][:, now.body.skeleton.torso] += now.memory["payload"][rows]


class Delay(Event):
    """Let actions arrive late, by a number of steps that is drawn for each episode."""

    name = "delay"
    steps: NonNegativeInt = 1
    """The most control steps."""

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"delay": 0, "queued_actions": np.zeros((self.steps + 1, body.model.nu))}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        now.memory["delay"][rows] = now.rng.integers(self.steps + 1, size=len(rows))
        now.memory["queued_actions"][rows] = 0

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        queue = now.memory["queued_actions"]
        queue[rows] = np.concatenate([now.drive[rows, None], queue[rows, :-1]], 1)
        now.drive[rows] = queue[rows, now.memory["delay"][rows]]


class Push(Event):
    """Now and then change the robot's velocity at once, in a random level direction."""

    name = "push"
    speed: NonNegativeFloat = 0.0
    """The size of the change, in m/s."""
    seconds: PositiveFloat = 3.0
    """The mean time between pushes."""

    def is_even(self) -> bool:
        return True

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        body, skeleton = now.body, now.body.skeleton
        pushed = rows[now.rng.random(len(rows)) < body.step_seconds / self.seconds]
        if len(pushed):
            level_to_dofs = np.linalg.pinv(skeleton.slide_axes(body.standing))[:, :2].T
            direction = now.rng.standard_normal((len(pushed), 2)) @ level_to_dofs
            kick = self.speed * direction / np.linalg.norm(direction, axis=1, keepdims=True)
            now.physics.field("qvel")[pushed[:, None], skeleton.sliding_dofs] += kick
