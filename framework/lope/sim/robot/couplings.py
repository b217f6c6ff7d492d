"""Keeping a state true to the model's equality constraints: mimic joints and closed loops."""

from collections.abc import Iterable, Sequence

import mujoco
import numpy as np

from lope.sim.robot.skeleton import Skeleton, driven_joints

# How readily a joint gives way, where an undriven one has 1:
DRIVEN, HELD = 1e-2, 1e-4
TOLERANCE, MOST_STEPS, LONGEST_STEP = 1e-10, 30, 0.3  # in radians or metres
# A loop that is nearly planar has a direction in which its joints have next to no lever.
SHORTEST_LEVER = 1e-3  # metres


def tied_bodies(model: mujoco.MjModel) -> list[tuple[int, int]]:
    """The pairs of bodies that a <connect> or <weld> holds together."""
    pairs = []
    for index in np.flatnonzero(model.eq_active0 & (model.eq_type <= int(mujoco.mjtEq.mjEQ_WELD))):
        tied = [model.eq_obj1id[index], model.eq_obj2id[index]]
        by_sites = model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE
        first, second = model.site_bodyid[tied] if by_sites else tied
        pairs.append((int(first), int(second)))
    return pairs


def with_linkages(skeleton: Skeleton, bodies: Iterable[int]) -> set[int]:
    """These bodies, and the cranks and rods that close loops with them."""
    pairs = [each for pair in tied_bodies(skeleton.model) for each in (pair, pair[::-1])]
    linked = set(bodies)
    while more := {
        body
        for rod, other in pairs
        if other in linked
        for body in {*skeleton.chain(rod)} - {*skeleton.chain(other)} - linked
    }:
        linked |= more
    return linked


class Couplings:
    """Undriven joints follow the driven ones, and those follow the `held` ones."""

    def __init__(self, skeleton: Skeleton, held: Sequence[int] = ()) -> None:
        self.model = model = skeleton.model
        self.data = mujoco.MjData(model)
        mobility = np.zeros(model.njnt)
        mobility[skeleton.joints] = 1
        mobility[sorted(driven_joints(model))] *= DRIVEN
        mobility[list(held)] = HELD
        self.mobility = mobility[model.dof_jntid]

    def restore(self, qpos: np.ndarray, qvel: np.ndarray | None = None) -> None:
        """Change one state as little as it takes, by Newton's method."""
        if not self.model.neq:
            return
        for _ in range(MOST_STEPS):
            errors, jacobian = self._violation(qpos)
            if np.abs(errors).max(initial=0) < TOLERANCE:
                break
            step = self._least_change(jacobian, -errors)
            share = LONGEST_STEP / np.abs(step).max(initial=LONGEST_STEP)
            mujoco.mj_integratePos(self.model, qpos, step, share)
        if qvel is not None:
            qvel += self._least_change(jacobian, -jacobian @ qvel)

    def _least_change(self, jacobian: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return self.mobility * np.linalg.lstsq(jacobian * self.mobility, wanted)[0]

    def _violation(self, qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The errors and their Jacobian, in the directions that the joints can correct."""
        model, data = self.model, self.data
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        mujoco.mj_makeConstraint(model, data)
        jacobian = np.zeros((data.ne, model.nv))  # The equalities' rows come first.
        for row, unit in zip(jacobian, np.eye(data.ne, data.nefc), strict=True):
            mujoco.mj_mulJacTVec(model, data, row, unit)
        directions, levers, _ = np.linalg.svd(jacobian, full_matrices=False)
        correctable = directions[:, levers > SHORTEST_LEVER].T
        return correctable @ data.efc_pos[: data.ne], correctable @ jacobian
