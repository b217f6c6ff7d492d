"""Each robot's ground rises with its skill."""

import numpy as np
import pytest
from terrain_samples import SMALL, plateau, sounded, step

import lope
from lope.testing.checks import first_difference


def follow(envs, share):
    """An episode in which each robot moves at a share of its command, wherever that leads."""
    ended, qvel = np.zeros(envs.count, bool), envs.physics.field("qvel")
    envs.simulate = lambda ids: envs.physics.forward(ids)
    while not ended.all():
        qvel[:] = 0
        qvel[:, :2] = share[:, None] * envs.now.command[:, :2]
        ended |= envs.step(np.zeros((envs.count, envs.body.model.nu)), ~ended).ended
    envs.reset()


@pytest.mark.parametrize(
    "commands",
    [
        {"forward": [0.3, 0.3], "turn": [0.3, 0.3]},
        {"forward": [-0.6, 0.6], "sideways": [0.2, 0.3], "seconds": 0.02},
    ],
    ids=["circle", "out and back"],
)
def test_a_follower_is_promoted_to_higher_ground_however_it_is_told_to_go(make, commands):
    curricula = {"terrain": {"first_level": 0, "step": 0.5}}
    commands = commands | {"zero_share": 0, "pivot_share": 0}
    task = {"commands": commands, "curricula": curricula, "seconds": 0.06, "start_noise": 0}
    envs = make({"kind": "stairs", "height": 0.4} | SMALL, count=2, training=True, **task)
    places = envs.body.size * (np.arange(24) / 3 + 1e-7j)
    for level in (0, 0.5, 1):
        assert envs.now.level("terrain").tolist() == [level, level]
        simulated = sounded(envs.physics.batch.get_model(1), places)
        steps = np.abs(np.diff(simulated)) / envs.body.size
        assert steps.max() == pytest.approx(0.4 * level, abs=1e-3)
        np.testing.assert_allclose(
            envs.now.ground(np.tile(places, (2, 1)))[1], simulated, atol=1e-6
        )
        np.testing.assert_allclose(envs.now.foot_clearance, 0, atol=1e-3)
        follow(envs, np.ones(2))


@pytest.mark.parametrize(("forward", "level"), [(0, 0.5), (0.1, 0.5), (0.22, 0.4), (0.6, 0.4)])
def test_a_robot_that_never_moves_is_never_promoted(make, forward, level):
    curricula = {"terrain": {"first_level": 0.5, "promote_above": 0.3, "demote_below": 0.1}}
    commands = {
        "forward": [forward, forward],
        "sideways": [0, 0],
        "zero_share": 0,
        "pivot_share": 0,
    }
    task = {"commands": commands, "curricula": curricula, "seconds": 0.06, "start_noise": 0}
    envs = make({"kind": "stairs"} | SMALL, count=2, training=True, **task)
    follow(envs, np.zeros(2))
    assert envs.now.level("terrain") == pytest.approx(level)


def test_each_robot_has_its_own_level_in_both_curricula_and_stands_on_its_own_ground(make):
    task = {
        "commands": {"forward": [0.9, 0.9], "sideways": [0, 0]},
        "curricula": {"terrain": {"first_level": 0.5}, "speed_range": {"first_level": 0.5}},
        "seconds": 0.06,
    }
    envs = make(plateau(3), count=3, training=True, **task)
    envs.physics.field("qpos")[2, 3:7] = 0, 1, 0, 0  # On its back.
    follow(envs, np.array([1, 0, 1]))
    del envs.simulate
    outcomes = [step(envs) for _ in range(10)]
    for name in ("level/terrain", "level/speed_range"):
        assert outcomes[-1].figures[name] == pytest.approx([0.6, 0.4, 0.4])
    assert envs.now.contact.all()
    assert envs.now.soles[:, 0, 2] / envs.body.size == pytest.approx([1.8, 1.2, 1.2], abs=0.03)


def test_levels_survive_a_resume(tiny):
    curricula = {"terrain": {"promote_above": -1, "demote_below": -2}}
    terrain = {"kind": "mixed", "size": [70, 20]}
    settings = tiny | {"task": {"terrain": terrain, "curricula": curricula, "seconds": 0.1}}
    settings |= {"buffer.warmup": 10_000, "horizon": 320, "log_every": 64}
    whole = lope.train("walker", "walk", settings=settings | {"steps": 320})
    halves = lope.resume(
        lope.train("walker", "walk", settings=settings | {"steps": 160}), steps=320
    )
    assert (
        first_difference(halves.load_checkpoint()["envs"], whole.load_checkpoint()["envs"]) is None
    )
    levels = [row["level/terrain"] for row in whole.metrics if "level/terrain" in row]
    assert levels[:5] == pytest.approx([0.2, 0.3, 0.4, 0.5, 0.6])
