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
STIFFNESS: Powers = {
    "gain": {"fixed": (1,), "dcmotor": (0, 0, 0, 0, 1)},
    "bias": {"affine": (1, 1)},
}
DAMPING: Powers = {"gain": {"dcmotor": (0, 0, 0, 0, 0, 0, 1)}, "bias": {"affine": (0, 0, 1)}}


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
        return {"dynamics_factors": np.ones(len(SCALED_FIELDS)), "strength": 1.0}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        spreads = np.array([self.mass, self.friction, self.strength])
        draws = now.rng.uniform(-1, 1, (len(rows), len(spreads)))
        now.memory["dynamics_factors"][rows] = factors = 1 + spreads * draws
        now.memory["strength"][rows] = factors[:, 2]  # Which `now.load` goes by.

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


class CentreOfMass(Event):
    """Shift the torso's centre of mass by a distance that is drawn for each episode."""

    name = "centre_of_mass"
    shift: NonNegativeFloat = 0.08
    """The most along each of its axes."""

    def is_even(self) -> bool:
        return True

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"mass_shift": np.zeros(3)}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        most = self.shift * now.body.size
        now.memory["mass_shift"][rows] = now.rng.uniform(-most, most, (len(rows), 3))

    def change_model(self, now: Measurements, rows: np.ndarray, fields: ModelFields) -> None:
        fields["body_ipos"][:, now.body.skeleton.torso] += now.memory["mass_shift"][rows]


class Gains(Event):
    """Give each position servo its own stiffness and damping in each episode."""

    name = "gains"
    share: float = Field(default=0.1, ge=0, lt=1)
    """The share by which each may differ."""

    def is_even(self) -> bool:
        return True

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"gain_factors": np.ones((2, body.model.nu))}

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        spreads = [self.share * (each.actuator.stiffness > 0) for each in now.body.drives]
        draws = now.rng.uniform(-1, 1, (len(rows), 2, len(spreads)))
        now.memory["gain_factors"][rows] = 1 + draws * spreads

    def change_model(self, now: Measurements, rows: np.ndarray, fields: ModelFields) -> None:
        factors = now.memory["gain_factors"][rows]
        _scale_actuators(fields, STIFFNESS, factors[:, 0])
        _scale_actuators(fields, DAMPING, factors[:, 1])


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
    speed: NonNegativeFloat | None = None
    """The size of the change, in m/s. It replaces `relative_speed`."""
    relative_speed: NonNegativeFloat = 0.0
    """That size in sqrt(gL), for a task that suits robots of any size."""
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
            speed = self.relative_speed * body.unit_speed if self.speed is None else self.speed
            kick = speed * direction / np.linalg.norm(direction, axis=1, keepdims=True)
            now.physics.field("qvel")[pushed[:, None], skeleton.sliding_dofs] += kick
