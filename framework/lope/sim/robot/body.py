"""A robot that is ready to simulate, and its proportions when it stands."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lope.base.errors import LopeError
from lope.sim import scene
from lope.sim.height_field import HeightField
from lope.sim.robot import isolation
from lope.sim.robot.actuators import read_actuators, settle, take_one_control_each, voltage_shares
from lope.sim.robot.attitudes import Poser
from lope.sim.robot.commands import command_ranges
from lope.sim.robot.drive import fit_drive, wants_servos
from lope.sim.robot.gains import Demands
from lope.sim.robot.mirror import Mirror
from lope.sim.robot.roles import Role, find_roles, find_wheels
from lope.sim.robot.settings import Axis, RobotSettings
from lope.sim.robot.skeleton import SLIDE, Skeleton
from lope.sim.robot.sources import compile_spec, named, read_model
from lope.sim.robot.stance import Stance, stand
from lope.sim.robot.upright import find_up, level_gravity, stand_up

MOST_SUBSTEPS = 100_000
EARTH_GRAVITY = 9.81
SMALL_ROBOT_METRES = 0.4


class Body:
    """`settings` holds what was given and what was inferred; with `source` it gives this again."""

    terrain: HeightField | None = None
    """The ground, unless it is a level plane at height 0."""
    laid_over: "Body | None" = None

    def __init__(
        self,
        settings: RobotSettings,
        walls: Sequence[scene.Wall] = (),
        swing_reach: float | None = None,
    ) -> None:
        """A task's `swing_reach` changes the rule, and so ends up in `settings.inferred`."""
        self.source = read_model(settings.model, settings.xacro_args)
        self.spec = spec = self.source.copy()
        _change_joint_ranges(spec, settings)
        self.skeleton, keyframes, up = _upright_robot(spec, settings)
        stance = stand(spec, self.skeleton, keyframes, settings)

        self.size = stance.size
        """L: the standing height of the hips, or a swimmer's length."""
        self.gravity = float(np.linalg.norm(stance.model.opt.gravity)) or EARTH_GRAVITY
        self.unit_speed = math.sqrt(self.gravity * self.size)
        self.unit_time = math.sqrt(self.size / self.gravity)
        self.feet = tuple(stance.model.body(foot).name for foot in stance.feet)
        control_hz = settings.control_hz or (50 if self.size < SMALL_ROBOT_METRES else 40)
        time_step = settings.time_step or spec.option.timestep
        self.step_seconds = 1 / control_hz
        self.substeps = _count_substeps(self.step_seconds, time_step)
        found = {"up": up, "control_hz": control_hz, "time_step": time_step}
        self.settings = settings.model_copy(update=found | self._found_standing(settings, stance))
        self._set_physics(spec)

        skeleton = self.skeleton
        self.roles = find_roles(skeleton, stance.feet, self.settings.wheels or ())
        demands = Demands(skeleton, stance, self.roles, self.gravity, swing_reach)
        take_one_control_each(spec, stance.model)
        self.drives = fit_drive(spec, demands, self.settings)
        by_rule = {each.actuator.name: each.inferred for each in self.drives}
        self.settings = self.settings.model_copy(update={"inferred": by_rule})

        self.wheel_radii = _centre_wheels(skeleton, stance, self.roles)
        """For each foot, 0 unless it is a wheel."""
        self.foot_sensors = isolation.add_sensors(spec, skeleton, stance)
        """Sums the contact sensors' counts to those of each foot."""
        root = stance.model.body(skeleton.root).name
        scene.add_stage(spec, root, self.size, skeleton.swims, walls)
        self.model = compile_spec(spec, settings.model)

        self._measure(stance.data.qpos)
        self.commands = command_ranges(self.model, self.standing, self.drives, demands)
        settle(self.model, self.standing, self.commands[1])
        self.force_limits = np.array(
            [each.torque_limit / each.gear for each in read_actuators(self.model)]
        )
        """The most that each actuator exerts, before its gear."""
        self.voltage_shares = voltage_shares(self.model)
        self._measure_starts()

    def _found_standing(self, settings: RobotSettings, stance: Stance) -> dict[str, object]:
        """The settings that follow from the standing pose, unless they were given."""
        servos, wheels = settings.servos, settings.wheels
        if servos is None:
            servos = wants_servos(stance.model, has_legs=bool(self.feet))
        if wheels is None:
            wheels = find_wheels(self.skeleton, stance.data, stance.feet)
        return {
            "torso": stance.model.body(self.skeleton.torso).name,
            "feet": self.feet,
            "keyframe": stance.keyframe,
            "heading": stance.heading,
            "servos": servos,
            "knee_bend": stance.knee_bend,
            "wheels": tuple(named("joint", name, self.spec.joints).name for name in wheels),
        }

    def _set_physics(self, spec: mujoco.MjSpec) -> None:
        settings, option = self.settings, spec.option
        option.timestep = self.step_seconds / self.substeps
        option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{settings.integrator.upper()}")
        option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{settings.solver.upper()}")
        option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        for needed in ("SENSOR", "CONTACT", "CONSTRAINT", "GRAVITY", "ACTUATION"):
            option.disableflags &= ~int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{needed}"))
        if settings.armature is not None:
            for joint in self.skeleton.simple_joints:
                spec.joint(self.skeleton.model.joint(joint).name).armature = settings.armature
        if settings.contact_time:
            for reference in [g.solref for g in spec.geoms] + [j.solref_limit for j in spec.joints]:
                reference[0] = settings.contact_time

    def _measure(self, qpos: np.ndarray) -> None:
        model, skeleton = self.model, self.skeleton
        self.standing = data = mujoco.MjData(model)
        data.qpos = qpos
        mujoco.mj_forward(model, data)

        self.weight = float(model.body_subtreemass[skeleton.root]) * self.gravity
        self.standing_height = float(data.subtree_com[skeleton.root, 2])
        self.solid_geoms = np.flatnonzero(scene.can_collide(model) & (model.geom_bodyid > 0))
        own = model.geom_bodyid > 0
        outermost = np.linalg.norm(data.geom_xpos[own, :2], axis=1) + model.geom_rbound[own]
        self.radius = float(outermost.max())
        """How far it reaches out from under its centre of mass, at most."""
        self.soles = [model.site(f"{scene.PREFIX}sole/{foot}").id for foot in self.feet]
        under_the_body = np.r_[data.subtree_com[skeleton.root, :2], 0]
        self.standing_feet = data.site_xpos[self.soles] - under_the_body
        self.standing_feet[:, 2] -= self.wheel_radii
        feet = [model.body(foot).id for foot in self.feet]
        self.hips = [skeleton.hip(foot, feet) for foot in feet]
        wheels = [joint for joint, role in self.roles.items() if role == "wheel"]
        first = model.jnt_qposadr[skeleton.joints[0]]
        self.angle_columns = np.setdiff1d(np.arange(first, model.nq), model.jnt_qposadr[wheels])
        """Where the joints are in qpos, but for wheels, whose angle only grows."""
        self.posed_joints = np.setdiff1d(skeleton.simple_joints, wheels).astype(int)
        self.action_names = [model.actuator(index).name for index in range(model.nactuator)]
        self.foot_phases = self._foot_phases()
        self.tags = self._tags()

    def _measure_starts(self) -> None:
        model, joints = self.model, self.skeleton.simple_joints
        self.nudges = np.zeros((model.nv, model.nq))
        """What a radian of noise on each dof adds to qpos. Only hinges and slides take any."""
        scales = np.where(model.jnt_type[joints] == SLIDE, self.size / 2, 1)
        self.nudges[model.jnt_dofadr[joints], model.jnt_qposadr[joints]] = scales
        self.lift = np.zeros(model.nq)
        """What to add to qpos, for each radian of noise, so that no foot starts in the floor."""
        # The base's slides come first, where qpos and qvel have the same indices.
        self.lift[self.skeleton.sliding_dofs] = (
            0.4 * self.size * self.skeleton.slide_axes(self.standing)[2]
        )

    def foot_shapes(self, foot: str) -> list[int]:
        """The geoms whose contact with the ground counts as that foot's."""
        model, sensors = self.model, 1 + self.foot_sensors[:, self.feet.index(foot)].nonzero()[0]
        watched = model.sensor_objid[sensors].tolist()
        if model.sensor_objtype[sensors[0]] == mujoco.mjtObj.mjOBJ_GEOM:
            return watched
        holders = {geom: model.geom_bodyid[geom] for geom in self.solid_geoms.tolist()}
        return [geom for geom, held in holders.items() if watched[0] in self.skeleton.chain(held)]

    def _foot_phases(self) -> np.ndarray:
        """0 or 0.5 for each foot, alternating around the body: a biped steps, a quadruped trots."""
        around = self.standing_feet - self.standing_feet.sum(0) / max(1, len(self.feet))
        order = np.argsort(np.arctan2(around[:, 1], around[:, 0]).round(3), kind="stable")
        return np.argsort(order) % 2 / 2

    def _tags(self) -> frozenset[str]:
        """The kinds of robot that tasks and algorithms can tell apart."""
        tags = {"planar" if self.skeleton.planar else "steerable"}
        if not self.feet:
            return frozenset(tags | {"swimmer"})
        side_by_side = np.ptp(self.standing_feet[:, 0]) < 0.4 * self.size
        kind = {1: "one-legged", 2: "biped" if side_by_side else "many-legged"}.get(
            len(self.feet), "many-legged"
        )
        return frozenset(tags | {"legged", kind})

    @property
    def flat(self) -> "Body":
        """The same robot on level ground."""
        return self.laid_over or self

    @cached_property
    def poser(self) -> Poser:
        return Poser(self.flat.model, self.skeleton)

    def moved(self, qpos: np.ndarray, offset: ArrayLike) -> np.ndarray:
        """A pose, shifted by this vector as far as the base can go that way."""
        moved = qpos.copy()
        # The base's slides come first, where qpos and qvel have the same indices.
        moved[self.skeleton.sliding_dofs] += offset @ self.skeleton.slide_axes(self.standing)
        return moved

    @cached_property
    def mirror(self) -> Mirror:
        """Raises `Lopsided` if its shape has none."""
        feet = [self.model.body(foot).id for foot in self.feet]
        return Mirror(self.model, self.standing, self.skeleton, feet)

    def confirm_mirror(self) -> None:
        self.mirror.confirm(self.controls, self.substeps)
        # An arm stays near its standing pose, and far from the ends of its range.
        joints = [joint for joint in self.posed_joints if self.roles[joint] != "arm"]
        self.mirror.confirm_limits(joints, [self.model.body(foot).id for foot in self.feet])

    def controls(self, actions: np.ndarray) -> np.ndarray:
        """The actuators' commands for actions in [-1, 1]."""
        low, middle, high = self.commands
        return middle + actions * np.where(actions > 0, high - middle, middle - low)


def _upright_robot(
    spec: mujoco.MjSpec, settings: RobotSettings
) -> tuple[Skeleton, Mapping[str, np.ndarray], Axis]:
    """Leave only the robot in `spec`, with z up. Also gives its keyframes and what was up."""
    up_by_gravity = level_gravity(spec)
    keyframes = isolation.isolate_robot(spec, settings.model)
    skeleton = Skeleton(compile_spec(spec, settings.model), settings.torso)
    up = settings.up or up_by_gravity
    if not settings.up and up == "z" and not keyframes:
        up = find_up(skeleton, settings)
    if up != "z":
        stand_up(spec, skeleton, keyframes, up)
        skeleton = Skeleton(compile_spec(spec, settings.model), settings.torso)
    return skeleton, keyframes, up


def _count_substeps(step_seconds: float, time_step: float) -> int:
    if step_seconds / time_step > MOST_SUBSTEPS:
        raise LopeError(
            f"an action would take over {MOST_SUBSTEPS:,} physics steps; "
            "raise robot.control_hz or robot.time_step"
        )
    return math.ceil(round(step_seconds / time_step, 6))


def _centre_wheels(skeleton: Skeleton, stance: Stance, roles: Mapping[int, Role]) -> np.ndarray:
    """A point on a wheel's rim would go round with it, so its sole is marked at its axle."""
    radii = np.zeros(len(stance.feet))
    for joint in (joint for joint, role in roles.items() if role == "wheel"):
        if (wheel := skeleton.model.jnt_bodyid[joint]) in stance.feet:
            foot = stance.feet.index(wheel)
            stance.soles[foot], radii[foot] = (
                skeleton.model.jnt_pos[joint],
                stance.data.xanchor[joint, 2],
            )
    return radii


def _change_joint_ranges(spec: mujoco.MjSpec, settings: RobotSettings) -> None:
    for name, limits in settings.joint_ranges.items():
        joint = named("joint", name, spec.joints)
        as_given = joint.compiler.degree or joint.type == mujoco.mjtJoint.mjJNT_SLIDE
        joint.range, joint.limited = limits if as_given else np.radians(limits), True
