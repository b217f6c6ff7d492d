"""The robot's tree of bodies and joints, whatever its pose."""

import mujoco
import numpy as np

from lope.base.errors import LopeError, unknown

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("FREE", "BALL", "SLIDE", "HINGE")
)


def driven_joints(model: mujoco.MjModel) -> set[int]:
    on_joints = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    in_tendons = model.wrap_objid[model.wrap_type == int(mujoco.mjtWrap.mjWRAP_JOINT)]
    return {*model.actuator_trnid[on_joints, 0].tolist(), *in_tendons.tolist()}


class Skeleton:
    """The base is the chain of bodies, from the root down, whose joints only carry the robot
    through the world. The model holds one robot and nothing else that moves."""

    def __init__(self, model: mujoco.MjModel, torso: str | None) -> None:
        self.model, self.root = model, 1
        self.base = self._base()
        names = [model.body(body).name for body in range(1, model.nbody)]
        if torso is not None and torso not in names:
            raise unknown("body", torso, names)
        self.torso = self.base[-1] if torso is None else model.body(torso).id
        carrying = np.isin(model.jnt_bodyid, self.base)
        self.joints = np.flatnonzero(~carrying)
        self.simple_joints = self.joints[np.isin(model.jnt_type[self.joints], (HINGE, SLIDE))]
        self.sliding_dofs = [
            model.jnt_dofadr[joint] + axis
            for joint in np.flatnonzero(carrying)
            for axis in range({FREE: 3, SLIDE: 1}.get(model.jnt_type[joint], 0))
        ]
        if not self.sliding_dofs:
            raise LopeError(
                f"the robot is bolted to the world: put <freejoint/> in the body "
                f"{names[0]!r}, in place of any joint that it has"
            )
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        travels = np.abs(self.slide_axes(data)).max(1) > 0.5
        self.planar = bool(travels[2] and not travels[:2].all())
        self.swims = bool(not travels[2] or not model.opt.gravity.any() or model.opt.density > 500)

    def slide_axes(self, data: mujoco.MjData) -> np.ndarray:
        """The world direction of each of `sliding_dofs`, as columns."""
        return data.cdof[self.sliding_dofs, 3:].T

    def children(self, body: int) -> list[int]:
        return np.flatnonzero(self.model.body_parentid == body).tolist()

    def chain(self, body: int) -> list[int]:
        """The body and its ancestors."""
        return [body, *self.chain(self.model.body_parentid[body])] if body else []

    def limb(self, end: int, ends: list[int]) -> list[int]:
        """The bodies that lead to this end and to no other."""
        shared = {body for other in ends if other != end for body in self.chain(other)}
        return [body for body in self.chain(end) if body not in shared]

    def leg(self, foot: int, feet: list[int]) -> np.ndarray:
        """The joints that move this foot and no other, from the hip down."""
        joints = self.joints[np.isin(self.model.jnt_bodyid[self.joints], self.limb(foot, feet))]
        if not len(joints):
            raise LopeError(f"no joint moves the foot {self.model.body(foot).name!r} by itself")
        return joints

    def hip(self, foot: int, feet: list[int]) -> int:
        return int(self.leg(foot, feet)[0])

    def _base(self) -> list[int]:
        model, base, driven = self.model, [self.root], driven_joints(self.model)
        while len(below := self.children(base[-1])) == 1:
            joints = np.flatnonzero(model.jnt_bodyid == below[0]).tolist()
            complete = FREE in model.jnt_type[np.isin(model.jnt_bodyid, base)]
            if driven.intersection(joints) or (
                joints and (complete or model.body_geomnum[base[-1]])
            ):
                break
            if not joints and model.body_mass[below[0]] < model.body_mass[base[-1]]:
                break
            base += below
        return base
