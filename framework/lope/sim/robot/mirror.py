"""A robot's left-right mirror, inferred from its standing pose and confirmed by simulation."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.envs.reflection import Reflection
from lope.sim.robot.actuators import read_actuators, torque_range
from lope.sim.robot.skeleton import BALL, Skeleton
from lope.sim.scene import can_collide

ACROSS = np.array([1, -1, 1])
"""What the mirror does to a position or a velocity. To a spin it does the opposite."""

TRIALS, START_NOISE = 12, 0.1
LARGEST_ERROR = 0.05  # of a joint's motion
UNEVEN = 0.1  # the share by which a limit may differ between the sides


class Lopsided(LopeError):
    """There is no mirror; the message says why."""


class Mirror:
    """Reflections for a robot's columns, in the model's order."""

    def __init__(
        self,
        model: mujoco.MjModel,
        standing: mujoco.MjData,
        skeleton: Skeleton,
        feet: Sequence[int],
    ) -> None:
        self.model, self.standing = model, standing
        self.partners = _pair_bodies(model, standing)
        """Each jointed body's counterpart on the other side."""
        if {self.partners.get(foot, foot) for foot in feet} != set(feet):
            raise Lopsided("its feet do not come in pairs")
        self.feet = Reflection.of(
            [list(feet).index(self.partners.get(each, each)) for each in feet]
        )
        self.motion = _motion_map(model, standing, self.partners)
        """The matrix from a change of pose, or `qvel`, to that of the mirror image."""
        first = model.jnt_dofadr[skeleton.joints[0]]
        self.rates = _nearest_reflection(self.motion[first:, first:], "joints")
        self.motion[first:, first:] = self.rates(np.eye(model.nv - first)).T
        self.angles = self._angles(skeleton, first)
        self.actions = _nearest_reflection(self._alike_actuators(), "actuators")
        self.activations = self._activations()
        if (self.actions(np.arange(1, model.nu + 1)) == np.arange(1, model.nu + 1)).all():
            raise Lopsided("it has no left and right")

    def state(self, qpos: np.ndarray, qvel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        change, mirrored = np.zeros(self.model.nv), self.standing.qpos.copy()
        mujoco.mj_differentiatePos(self.model, change, 1, self.standing.qpos, qpos)
        mujoco.mj_integratePos(self.model, mirrored, self.motion @ change, 1)
        return mirrored, self.motion @ qvel

    def clock_shift(self, foot_phases: np.ndarray) -> float:
        """Legs that take turns trade places half a stride later, as a swimmer's bends do."""
        lags = self.feet(foot_phases) - foot_phases
        return 0.5 if not lags.size or np.isclose(abs(lags.flat[0]), 0.5) else 0.0

    def confirm(self, controls: Callable[[np.ndarray], np.ndarray], substeps: int) -> None:
        """From mirrored states, mirrored actions must lead to mirrored motion."""
        model, rng = self.model, np.random.default_rng(0)
        errors, motions = [], []
        for action in rng.uniform(-1, 1, (TRIALS, model.nu)):
            data, image = copy.copy(self.standing), copy.copy(self.standing)
            data.qvel = START_NOISE * rng.uniform(-1, 1, model.nv)
            image.qpos, image.qvel = self.state(data.qpos, data.qvel)
            data.ctrl, image.ctrl = controls(action), controls(self.actions(action))
            for each in (data, image):
                mujoco.mj_step(model, each, substeps)
            errors.append(np.abs(self.motion @ data.qvel - image.qvel))
            motions.append(np.abs(image.qvel))
        # A joint that hardly moves is held to the standard of the others.
        usual = np.mean(motions, 0)
        shares = np.median(errors, 0) / (usual + 0.2 * usual.mean())
        if not shares.max() < LARGEST_ERROR:
            joint = model.joint(model.dof_jntid[shares.argmax()]).name
            raise Lopsided(f"its two sides move differently, most of all at {joint}")

    def confirm_limits(self, joints: Iterable[int], feet: Sequence[int]) -> None:
        """A brief trial from standing meets no limits, so those of the two sides are compared:
        the actuators', the ranges of these hinges and slides, and the friction of these feet."""
        model, actuators = self.model, read_actuators(self.model)
        for index, own in enumerate(actuators):
            source, sign = self.actions.sources[index], self.actions.signs[index]
            other, image = actuators[source], np.sort(sign * torque_range(model, source))
            for torques in zip(torque_range(model, index), image, strict=True):
                _compare("torque limit", own.name, other.name, *torques)
            _compare("speed limit", own.name, other.name, own.speed_limit, other.speed_limit)
        for joint in joints:
            image = self.motion[:, model.jnt_dofadr[joint]]
            dof = np.abs(image).argmax()
            partner = model.dof_jntid[dof]
            room, its_room = self._room(joint), np.sort(image[dof] * self._room(partner))
            if not np.allclose(room, its_room, rtol=0, atol=UNEVEN * np.ptp(room)):
                names = model.joint(joint).name, model.joint(partner).name
                raise Lopsided(f"{names[0]} and {names[1]} differ in their range")
        for foot, source in zip(feet, self.feet.sources, strict=True):
            names = model.body(foot).name, model.body(feet[source]).name
            _compare("friction", *names, self._friction(foot), self._friction(feet[source]))

    def _room(self, joint: int) -> np.ndarray:
        """How far it can go from standing, either way, up to half a turn."""
        model = self.model
        room = model.jnt_range[joint] - self.standing.qpos[model.jnt_qposadr[joint]]
        return room.clip(-np.pi, np.pi) if model.jnt_limited[joint] else np.array([-np.pi, np.pi])

    def _friction(self, foot: int) -> float:
        model = self.model
        shapes = can_collide(model) & (model.body_weldid[model.geom_bodyid] == foot)
        return float(model.geom_friction[shapes, 0].max(initial=0))

    def _angles(self, skeleton: Skeleton, first_dof: int) -> Reflection:
        """A ball joint's quaternion has a first number that no mirror changes."""
        model, joints = self.model, skeleton.joints
        first = model.jnt_qposadr[joints[0]]
        owners = model.dof_jntid[first_dof:]
        is_ball = model.jnt_type[owners] == BALL
        within = np.arange(first_dof, model.nv) - model.jnt_dofadr[owners]
        columns = model.jnt_qposadr[owners] + within + is_ball - first
        sources, signs = np.arange(model.nq - first), np.ones(model.nq - first)
        sources[columns], signs[columns] = columns[self.rates.sources], self.rates.signs
        scalars = model.jnt_qposadr[owners] - first
        sources[scalars[is_ball]] = scalars[self.rates.sources][is_ball]
        return Reflection.of(sources, signs).about(self.standing.qpos[first:])

    def _alike_actuators(self) -> np.ndarray:
        """The cosine between what each actuator pushes on and the image of what each other does."""
        model, data = self.model, self.standing
        pushes = np.zeros((model.nu, model.nv))
        rows = (data.moment_rownnz, data.moment_rowadr, data.moment_colind)
        mujoco.mju_sparse2dense(pushes, data.actuator_moment, *rows)
        pushes /= np.linalg.norm(pushes, axis=1, keepdims=True) + 1e-12
        pushes[model.actuator_gainprm[:, 0] < 0] *= -1
        cosines = pushes @ self.motion @ pushes.T
        return cosines * np.where(cosines > 0, 1, 0.99)  # Of two opposed muscles, the like one.

    def _activations(self) -> Reflection:
        model, actions = self.model, self.actions
        if (model.actuator_actnum != model.actuator_actnum[actions.sources]).any():
            raise Lopsided("its actuators do not come in pairs")
        states = [
            (model.actuator_actadr[source] + state, sign)
            for source, sign in zip(actions.sources, actions.signs, strict=True)
            for state in range(model.actuator_actnum[source])
        ]
        sources, signs = np.reshape(states, (-1, 2)).T
        return Reflection.of(sources, signs).about(self.standing.act)


def _compare(what: str, name: str, other_name: str, value: float, other: float) -> None:
    if not math.isclose(value, other, rel_tol=UNEVEN):
        raise Lopsided(f"{name} and {other_name} differ in their {what}")


def _pair_bodies(model: mujoco.MjModel, data: mujoco.MjData) -> dict[int, int]:
    """Down the tree, each limb goes with the one whose mass lies nearest to its mirror image."""
    jointed = np.unique(model.jnt_bodyid).tolist()
    below: dict[int, list[int]] = {body: [] for body in (0, *jointed)}
    for body in jointed:
        below[model.body_weldid[model.body_parentid[body]]].append(body)

    def distance(body: int, other: int) -> float:
        apart = np.linalg.norm(ACROSS * data.subtree_com[body] - data.subtree_com[other])
        # A planar robot's two legs may lie in one plane, where each is also its own image.
        return float(apart) + 1e-6 * (body == other)

    partners, waiting = {0: 0}, [0]
    while waiting:
        parent = waiting.pop()
        for body in below[parent]:
            others = below[partners[parent]]
            if len(others) != len(below[parent]):
                raise Lopsided(f"{model.body(body).name} has no counterpart on the other side")
            partners[body] = min(others, key=lambda other: distance(body, other))
            waiting.append(body)
    for body, other in partners.items():
        if partners[other] != body or model.body_dofnum[body] != model.body_dofnum[other]:
            raise Lopsided(f"{model.body(body).name} has no counterpart on the other side")
    return partners


def _motion_map(model: mujoco.MjModel, data: mujoco.MjData, partners: dict[int, int]) -> np.ndarray:
    """Each dof's motion is mirrored, and expressed in the dofs of its body's partner."""
    images = data.cdof * np.r_[-ACROSS, ACROSS]
    motion = np.zeros((model.nv, model.nv))
    for body, other in partners.items():
        own, others = (np.flatnonzero(model.dof_bodyid == each) for each in (body, other))
        # Where a hinge sits matters less than where it points: real robots are a little uneven.
        turns = np.abs(images[own, :3]).any()
        weights = np.array([1, 1, 1, *[1e-3 if turns and len(own) < 6 else 1] * 3])
        axes, wanted = (weights * data.cdof[others]).T, (weights * images[own]).T
        motion[np.ix_(others, own)] = np.linalg.lstsq(axes, wanted)[0]
    return motion


def _nearest_reflection(matrix: np.ndarray, what: str) -> Reflection:
    rows, sources = np.arange(len(matrix)), np.abs(matrix).argmax(1)
    strengths = matrix[rows, sources]
    if np.abs(strengths).min() < 0.9 or (sources[sources] != rows).any():
        raise Lopsided(f"its {what} do not come in pairs")
    return Reflection.of(sources, np.sign(strengths))
