"""Confirming by simulation that a task treats left and right alike."""

from dataclasses import replace

import numpy as np

from lope.sim.robot.mirror import Lopsided, Mirror
from lope.sim.task.locomotion import Locomotion
from lope.sim.task.pieces import ModelFields

TWINS, STEPS, ACTION = 12, 10, 0.5
LARGEST_SCORE_ERROR = 0.02
LARGEST_COLUMN_ERROR = 0.1  # of the column's spread


def confirm_symmetry(envs: Locomotion) -> None:
    """Raise `Lopsided` unless the second half of these robots, put into the mirror image of the
    first half's states and given mirrored actions, score the same and observe the image.

    It uses up `envs`, which must be free of sensor noise.
    """
    envs.body.confirm_mirror()
    symmetry, mirror = envs.symmetry(), envs.body.mirror
    _check_places(envs)
    _drop_even_events(envs)
    rng, everyone = np.random.default_rng(0), np.ones(envs.count, bool)
    envs.reset()
    _share_memory(envs, mirror)
    observations, scores = [], []
    for _ in range(STEPS):
        _mirror_states(envs, mirror)
        actions = ACTION * rng.uniform(-1, 1, (envs.count // 2, envs.body.model.nu))
        outcome = envs.step(np.r_[actions, symmetry.action(actions)], everyone)
        observations.append(outcome.observation)
        scores.append(np.stack([*outcome.terms.values(), outcome.terminated], 1))

    own, twins = np.split(np.array(scores), 2, axis=1)
    names = [f"the term {name!r}" for name in outcome.terms] + ["an ending"]
    if (errors := np.abs(own - twins).mean((0, 1))).max() > LARGEST_SCORE_ERROR:
        raise Lopsided(f"{names[errors.argmax()]} tells left from right")
    history = envs.observer.readings.shape[1]  # Earlier readings are from before the twinning.
    own, twins = np.split(np.array(observations)[min(history, STEPS) - 1 :], 2, axis=1)
    errors = np.abs(symmetry.observation(own) - twins).mean((0, 1)) / (twins.std((0, 1)) + 1e-3)
    if errors.max() > LARGEST_COLUMN_ERROR:
        raise Lopsided(f"{envs.observer.names[errors.argmax()]} tells left from right")


def _drop_even_events(envs: Locomotion) -> None:
    """With what they have already drawn into each robot's model."""
    drawn, plain = (ModelFields(envs.body.model, envs.count) for _ in range(2))
    for event in envs.pieces.events:
        event.change_model(envs.now, envs.everyone, drawn)
    envs.physics.set_model(envs.everyone, {name: plain[name] for name in drawn})
    events = [event for event in envs.pieces.events if not event.is_even()]
    envs.pieces = replace(envs.pieces, events=events)


def _check_places(envs: Locomotion) -> None:
    """A short trial at the start would never get to the walls or the goal."""
    walls = {frozenset({(x0, y0), (x1, y1)}) for x0, y0, x1, y1 in envs.task.walls}
    images = {frozenset((x, -y) for x, y in ends) for ends in walls}
    if walls != images or any(y for _, y in envs.task.route):
        raise Lopsided("the task's walls or route lie to one side")


def _share_memory(envs: Locomotion, mirror: Mirror) -> None:
    """Give each twin its original's draws. A command that favours a side is not mirrored."""
    memory, half = envs.memory, envs.count // 2
    memory.phase[:] = envs.rng.random(envs.count)
    for rows in vars(memory).values():
        rows[half:] = rows[:half]
    shifts = [mirror.clock_shift(phases) for phases in memory.foot_phases[half:]]
    memory.phase[half:] = (memory.phase[half:] + shifts) % 1
    if all(command.is_even() for command in envs.pieces.command):
        memory.command[half:, 1:] *= -1
    envs.load_state_dict(envs.state_dict())


def _mirror_states(envs: Locomotion, mirror: Mirror) -> None:
    """Anew at each step, so that slight differences between the sides do not grow."""
    field, half = envs.physics.field, envs.count // 2
    qpos, qvel = field("qpos"), field("qvel")
    for row in range(half):
        qpos[half + row], qvel[half + row] = mirror.state(qpos[row], qvel[row])
    field("act")[half:] = mirror.activations(field("act")[:half])
    envs.load_state_dict(envs.state_dict())
