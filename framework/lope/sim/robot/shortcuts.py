"""A cheaper copy of a robot's physics, for training only.

Everything that judges or shows a policy uses the faithful model, so one that leans on a
shortcut is seen to fail.
"""

import copy
import math
from collections.abc import Callable, Collection, Iterable
from typing import Literal

import mujoco
import numpy as np

from lope.sim.robot.body import Body
from lope.sim.scene import FLOOR

Shortcut = Literal["time_step", "cones", "self_collision", "joint_friction", "solver"]

LONGEST_STEP_SECONDS = 0.005
LONGEST_STEP = 0.035  # of sqrt(L/g), which is shorter for a small robot
MANY_DOFS, SWEEPS = 30, 10
SLIGHT_FRICTION = 0.02  # of the motor's limit
LIMB_BITS = 30
SCENERY_ONLY = 1 << LIMB_BITS

PROBES, PROBE_TIME, PROBE_ACTION = 4, 0.75, 0.1  # The time is in sqrt(L/g).
HARMLESS_DRIFT = 0.03  # of L


def cheap_copy(body: Body, shortcuts: Iterable[Shortcut]) -> Body:
    cheap = copy.copy(body)
    cheap.model = copy.copy(body.model)
    for name in shortcuts:
        SHORTCUTS[name](cheap)
    return cheap


def harmless_shortcuts(body: Body, barred: Collection[str] = ()) -> dict[Shortcut, str]:
    """Those that change something, and leave a brief trial of the robot as it was. Each comes
    with what it does."""
    chosen: dict[Shortcut, str] = {}
    body, faithful = body.flat, None
    for name, take in SHORTCUTS.items():
        cheap = cheap_copy(body, chosen)
        if name not in barred and (change := take(cheap)):
            faithful = _trial(body) if faithful is None else faithful
            drift = np.linalg.norm(_trial(cheap) - faithful, axis=-1).mean()
            if drift < HARMLESS_DRIFT * body.size:
                chosen[name] = change
    return chosen


def _trial(body: Body) -> np.ndarray:
    """Where each part ends up after a little random motion from standing; NaN if it diverged."""
    rng, places = np.random.default_rng(0), []
    for _ in range(PROBES):
        data = copy.copy(body.standing)
        for _ in range(math.ceil(PROBE_TIME * body.unit_time / body.step_seconds)):
            data.ctrl = body.controls(PROBE_ACTION * rng.uniform(-1, 1, body.model.nu))
            mujoco.mj_step(body.model, data, body.substeps)
        mujoco.mj_kinematics(body.model, data)
        places.append(data.xipos[1:] + (np.nan if data.warning.number.any() else 0))
    return np.array(places)


def _longer_steps(body: Body) -> str | None:
    if "one-legged" in body.tags:  # Its whole gait is hard landings, which long steps soften.
        return None
    longest = min(LONGEST_STEP_SECONDS, LONGEST_STEP * body.unit_time)
    substeps, before = math.ceil(round(body.step_seconds / longest, 6)), body.model.opt.timestep
    if substeps >= body.substeps:
        return None
    body.substeps, body.model.opt.timestep = substeps, body.step_seconds / substeps
    return f"steps of {1000 * body.model.opt.timestep:.3g} ms in place of {1000 * before:.3g}"


def _simple_cones(body: Body) -> str | None:
    model, pyramidal = body.model, mujoco.mjtCone.mjCONE_PYRAMIDAL
    if model.opt.cone == pyramidal and max([*model.geom_condim, *model.pair_dim]) <= 3:
        return None
    model.opt.cone, model.opt.impratio = pyramidal, 1
    model.geom_condim, model.pair_dim = model.geom_condim.clip(max=3), model.pair_dim.clip(max=3)
    return "pyramidal friction cones, with no torsional or rolling friction"


def _less_self_collision(body: Body) -> str | None:
    """Meshes are dear to collide, and most tests are between neighbours that never touch. A
    biped's limbs do pass close, so those still meet each other."""
    model = body.model
    kinds, affinities = model.geom_contype, model.geom_conaffinity
    meets = ((kinds[:, None] & affinities) | (affinities[:, None] & kinds)) != 0
    own = model.geom_bodyid > 0
    spared = own & meets[:, own].any(1)
    if "many-legged" in body.tags:
        limbs, change = np.zeros(model.ngeom, int), "but not the robot"
    else:
        has_meshes = (model.geom_type[spared] == mujoco.mjtGeom.mjGEOM_MESH).any()
        if not (has_meshes and meets[np.ix_(spared, spared)].all()):  # Or its author has chosen.
            return None
        limbs, change = _limb_bits(body)[model.geom_bodyid], "and of the robot only other limbs"
    if not spared.any():
        return None
    kinds[spared] = (limbs | SCENERY_ONLY * meets[:, FLOOR])[spared]
    affinities[spared] = np.where(limbs, np.bitwise_or.reduce(limbs) ^ limbs, 0)[spared]
    affinities[own] &= ~SCENERY_ONLY
    affinities[~own] |= SCENERY_ONLY
    for of_bodies, of_geoms in ((model.body_contype, kinds), (model.body_conaffinity, affinities)):
        of_bodies[:] = 0  # The broad phase goes by each body's union of its geoms' bits.
        np.bitwise_or.at(of_bodies, model.geom_bodyid, of_geoms)
    if body.terrain and not limbs.any():  # The ground's bounds take in every shape anyway.
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    return f"{spared.sum()} shapes that touch the ground and walls, {change}"


def _limb_bits(body: Body) -> np.ndarray:
    """For each body, a bit that stands for its leg or arm; 0 for the trunk."""
    model, limbs = body.model, 0
    bits = np.zeros(model.nbody, int)
    moved = {model.jnt_bodyid[joint] for joint, role in body.roles.items() if role != "waist"}
    for each in range(1, model.nbody):
        bits[each] = bits[model.body_parentid[each]]
        if each in moved and not bits[each]:
            bits[each], limbs = 1 << limbs % LIMB_BITS, limbs + 1
    return bits


def _no_slight_friction(body: Body) -> str | None:
    model, freed = body.model, 0
    for actuator in (drive.actuator for drive in body.drives):
        if actuator.joint is not None:
            dof, slight = model.jnt_dofadr[actuator.joint], SLIGHT_FRICTION * actuator.torque_limit
            if 0 < model.dof_frictionloss[dof] < slight < math.inf:
                model.dof_frictionloss[dof] = 0
                freed += 1
    return (
        f"no dry friction in {freed} joints, where it is under 2% of the motor's limit"
        if freed
        else None
    )


def _sweeping_solver(body: Body) -> str | None:
    """Newton's cost grows with the cube of the dofs. Sweeps are too slow to close a loop."""
    option = body.model.opt
    if (
        body.model.nv <= MANY_DOFS
        or body.model.neq
        or option.solver != mujoco.mjtSolver.mjSOL_NEWTON
    ):
        return None
    option.solver, option.iterations = mujoco.mjtSolver.mjSOL_PGS, SWEEPS
    return f"{SWEEPS} sweeps of projected Gauss-Seidel in place of Newton's method"


# Each changes the body that it is given and says how, or gives None if there is nothing to gain.
SHORTCUTS: dict[Shortcut, Callable[[Body], str | None]] = {
    "time_step": _longer_steps,
    "cones": _simple_cones,
    "self_collision": _less_self_collision,
    "joint_friction": _no_slight_friction,
    "solver": _sweeping_solver,
}
