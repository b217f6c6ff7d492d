"""Uneven ground: what is built, and what is measured and scanned on it."""

import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
from terrain_samples import (
    BIPED,
    DOG,
    FILES,
    PUP,
    RAMP,
    SMALL,
    mapped,
    plateau,
    put,
    scan,
    sounded,
    step,
)

import lope
from lope.config.resolution import resolve
from lope.config.world import make_body
from lope.runs.folder import encode_model
from lope.sim.robot.shortcuts import SHORTCUTS
from lope.sim.terrain import patches
from lope.sim.terrain.seating import standing_on_the_ground
from lope.sim.terrain.settings import TerrainSettings


def section(envs, length=8):
    """The heights in L from the middle along x, at each point of the grid."""
    body = envs.body
    places = np.arange(0, length * body.size, body.terrain.spacing[0]) + 1e-7j
    return sounded(body.model, places) / body.size


@pytest.mark.parametrize("kind", ["rough", "slope", "stairs", "blocks", "mixed"])
def test_the_measured_ground_is_the_simulated_one_and_training_has_another(make, kind):
    envs, training = (make({"kind": kind, "size": [50, 36]}, training=each) for each in (0, 1))
    places = envs.body.size * np.random.default_rng(0).uniform(-1, 1, (200, 2)) @ [25, 18j]
    heights = envs.now.ground(places[None])[0]
    np.testing.assert_allclose(heights, sounded(envs.body.model, places), atol=1e-6)
    assert np.ptp(heights) > 0.1 * envs.body.size
    assert np.std(heights - training.now.ground(places[None])[0]) > 0.02 * envs.body.size
    assert 2 * envs.body.model.hfield_size[0, :2] / envs.body.size == pytest.approx([50, 36])


@pytest.mark.parametrize(("cell", "tread"), [(None, 1), (0.125, 1), (0.5, 1.5)])
def test_steps_slopes_blocks_and_bumps_have_the_height_that_was_asked_for(make, cell, tread):
    def ground(kind):
        return make({"kind": kind, "height": 0.31, "cell": cell, "tread": tread} | SMALL)

    rises = np.abs(np.diff(section(ground("stairs"))))
    assert set(rises.round(4)) == {0, 0.31} and 3 <= np.count_nonzero(rises > 0.1) <= 6
    gradients = np.abs(np.diff(section(ground("slope")))) / (cell or 1 / 3)
    assert gradients.max() == pytest.approx(0.31 / tread, rel=1e-3)
    for envs in map(ground, ("blocks", "rough")):
        assert envs.body.model.hfield_size[0, 2] / envs.body.size == pytest.approx(0.31)


def test_stairs_go_both_ways_and_a_seed_chooses_the_ground(make):
    ends = [
        np.diff(section(make({"kind": "stairs", "seed": seed} | SMALL))).sum() for seed in range(6)
    ]
    assert min(ends) < 0 < max(ends)


@pytest.mark.parametrize("training", [False, True])
def test_only_training_starts_off_the_platforms(make, training):
    terrain = {"kind": "slope", "train_anywhere": True, "size": [40, 40]}
    envs = make(terrain, count=40, training=training)
    places, ground = envs.now.position[:, :2] @ [1, 1j], envs.body.terrain
    slopes = np.abs(ground.at(places + 0.01) - ground.at(places + 0.01j)) / 0.01
    assert ((slopes > 0.1).mean() > 0.5) if training else not slopes.any()
    assert ground.covers(places, margin=9 * envs.body.size).all()


@pytest.mark.parametrize("robot", [DOG, "walker", "ant"])
@pytest.mark.parametrize("source", ["generated", "file"])
def test_every_start_is_seated_on_the_ground(make, robot, source):
    bumps = mapped(0.4 * np.random.default_rng(0).random((30, 30)))
    envs = make(bumps if source == "file" else {"kind": "mixed", "height": 0.5}, robot, count=20)
    body, starts = envs.body, set()
    for _ in range(5):
        envs.reset()
        starts |= set((envs.now.position[:, 0] / (4 * body.size)).round())
        assert (envs.now.foot_clearance.min(1) < 0.15 * body.size).all()
        for data in map(envs.physics.data, range(envs.count)):
            mujoco.mj_forward(body.model, data)
            assert data.contact.dist.min(initial=0) > -0.005
    assert (len(starts) > 1) == (source == "generated")
    highest = envs.now.position[:, 2] + 0.005
    for _ in range(6):
        step(envs)
        assert (envs.now.position[:, 2] < highest).all()


@pytest.mark.parametrize("task", ["walk", "jump"])
def test_raising_the_ground_changes_nothing(make, task):
    low, high = make({}, PUP, name=task), make(plateau(4), PUP, name=task)
    assert high.now.position[0, 2] - low.now.position[0, 2] == pytest.approx(4 * low.body.size)
    for envs in (low, high):
        envs.physics.field("qvel")[:, 2] = 1.5
    for _ in range(12):
        outcomes = step(low), step(high)
        for name in ("observation", "reward", "terminated"):
            np.testing.assert_allclose(*(getattr(each, name) for each in outcomes), atol=1e-4)
        np.testing.assert_allclose(low.now.rise, high.now.rise, atol=1e-6)
    assert low.now.rise[0] > 0.05
    put(high, high.body.moved(high.body.standing.qpos, [0, 0, 3.4 * high.body.size]))
    assert high.pieces.endings[1].name == "low" and high.pieces.endings[1](high.now, high.task)


def test_running_off_a_ledge_is_no_jump(make):
    envs = make(mapped(np.tile(3.0 * (np.arange(41) <= 22), (41, 1))), start_noise=0)
    envs.physics.field("qvel")[:, 0], rises = 4, []
    for _ in range(10):
        step(envs)
        rises.append(envs.now.rise[0])
    assert envs.now.height[0] > 2 * envs.body.size and max(rises) < 0.1 * envs.body.size


def test_box_feet_stand_on_a_fine_map_as_on_a_plane(make):
    plane, field = (make(each, BIPED, start_noise=0) for each in ({}, plateau(1, points=1000)))
    for _ in range(12):
        step(plane), step(field)
    assert field.now.contact.all() and field.now.height == pytest.approx(
        plane.now.height, abs=0.002
    )
    np.testing.assert_allclose(field.now.velocity, plane.now.velocity, atol=0.02)


@pytest.mark.parametrize("robot", [DOG, str(FILES / "robots/pairs-only.xml"), "ant"])
@pytest.mark.parametrize("shortcuts", [(), tuple(SHORTCUTS)])
def test_feet_on_a_step_are_down_and_the_trunk_on_it_is_a_fall(make, robot, shortcuts):
    envs = make(mapped(np.pad(np.ones((15, 15)), 13)), robot, shortcuts=shortcuts, start_noise=0)
    assert not any(step(envs).terminated[0] for _ in range(20)) and envs.now.contact.all()
    on_its_back = envs.body.standing.qpos.copy()
    on_its_back[2:7] = envs.body.size + 0.02, 0, 1, 0, 0
    assert put(envs, on_its_back).other_contact.all()


@pytest.mark.parametrize("terrain", [{}, {"kind": "stairs"} | SMALL])
def test_a_foot_just_under_the_surface_has_next_to_no_clearance(make, terrain):
    envs = make(terrain, start_noise=0)
    now = put(envs, envs.body.moved(envs.physics.field("qpos")[0], [0, 0, -0.002]))
    np.testing.assert_allclose(now.foot_clearance, -0.002, atol=3e-4)


def test_the_edge_ends_an_episode_with_no_fall_and_scans_as_the_deepest_drop(make):
    heights = np.full((41, 41), 9.0)
    heights[:, :3] = 0
    envs = make(mapped(heights), start_noise=0)
    start, size = envs.physics.field("qpos")[0].copy(), envs.body.size
    put(envs, envs.body.moved(start, [8.5 * size, 0, 0]))
    assert not step(envs).ended.any()
    past_the_edge = scan(envs)["x+2.4y+0"]
    put(envs, envs.body.moved(start, [-8.3 * size, 0, 0]))
    assert past_the_edge == scan(envs)["x-1.2y+0"] == -3 * size
    put(envs, envs.body.moved(start, [0, 12 * size, -10 * size]))
    outcome = step(envs)
    assert (outcome.truncated[0], outcome.terminated[0], outcome.valid[0]) == (True, False, True)


def test_the_scan_reads_high_ground_and_turns_with_the_heading_alone(make):
    envs = make(mapped(np.tile(2.5 * (np.arange(41) >= 24), (41, 1))), start_noise=0)
    qpos, level = envs.physics.field("qpos")[0].copy(), scan(envs)
    assert level["x+2.4y+0"] == pytest.approx(2.5 * envs.body.size, abs=1e-3)
    assert level["x-1.2y+0"] == pytest.approx(0, abs=1e-3)
    qpos[3:7] = np.cos(np.radians(10)), 0, np.sin(np.radians(10)), 0
    qpos[7:] = np.linspace(-1.5, 1.5, 8)
    put(envs, qpos)
    assert scan(envs) == pytest.approx(level)
    qpos[:2], qpos[3:7] = (envs.body.size, 0), (0.5**0.5, 0, 0, 0.5**0.5)
    put(envs, qpos)
    turned = scan(envs)
    assert turned["x+0y-1.2"] == pytest.approx(level["x+2.4y+0"])
    assert turned["x+0y+1.2"] == turned["x+2.4y+0"] == level["x-1.2y+0"]


def test_the_foot_scan_reads_the_ground_around_each_sole(make):
    envs = make(mapped(4 * RAMP), start_noise=0)  # It rises by 1 in 5 along x.
    read, rise = scan(envs, "foot_scan"), 0.35 * envs.body.size / 5
    for foot, clearance in zip(envs.body.feet, envs.now.foot_clearance[0], strict=True):
        around = [read[f"{foot}/{point}"] for point in ("x+0y+0", "x+0.7y+0", "x+0y-0.35")]
        assert around == pytest.approx(np.array([0, 2 * rise, 0]) - clearance, abs=1e-6)
    assert len(scan(make("slope", "walker"), "foot_scan")) == 2 * 5


def test_ride_pays_a_torso_for_following_the_slope(make):
    envs = make(mapped(4 * RAMP), start_noise=0, terms={"ride": {"width": 0.05}})
    (ride,) = (term for term in envs.reward.terms if term.name == "ride")
    level = envs.body.moved(envs.body.standing.qpos, [0, 0, 2 * envs.body.size])
    along = np.r_[level[:3], np.cos(0.1), 0, -np.sin(0.1), 0, level[7:]]
    assert 1.5 * ride(put(envs, level), envs.task) < ride(put(envs, along), envs.task)
    flat = make("flat")
    assert ride(put(flat, flat.body.standing.qpos), flat.task) > 0.99


@pytest.mark.parametrize(
    ("robot", "terrain", "reason"),
    [
        (DOG, {"file": "none.png", "size": [9, 9]}, "there is no height map none.png"),
        (DOG, {"file": "none.png"}, "a file needs its size"),
        (DOG, "stars", "task.terrain.kind"),
        (DOG, {"kind": "rough", "size": [3, 30]}, "leaves this robot no room"),
        (DOG, {"kind": "rough", "size": [3000, 30]}, "cells across"),
        (DOG, {"kind": "stairs", "cell": 0.8}, "at least two cells"),
        (BIPED, {"kind": "stairs", "cell": 0.02}, "feet would sink"),
        ("swimmer", "rough", "needs a robot with legs"),
    ],
)
def test_ground_that_cannot_be_built_is_refused(make, robot, terrain, reason):
    with pytest.raises(lope.LopeError, match=reason):
        make(terrain, robot, name="forward")


def test_terrain_is_named_by_a_word_and_removed_by_null():
    layers = {"task.terrain": "blocks", "task.terrain.height": 0.4, "task.seconds": 1}
    terrain = lope.make_env(DOG, "walk", settings=layers).envs.task.terrain
    assert (terrain.kind, terrain.height) == ("blocks", 0.4)
    assert lope.make_env(DOG, "rough", settings={"task.terrain": None}).envs.body.terrain is None


def test_a_terrain_setting_with_no_effect_is_refused(build):
    for terrain in ({"height": 0.3}, mapped(RAMP, seed=3)):
        with pytest.raises(lope.LopeError, match=r"'task\.terrain\.(height|seed)' would not be"):
            build({"robot": "walker", "task": {"name": "walk", "terrain": terrain}})


@pytest.mark.parametrize("name", ["scan", "foot_scan"])
def test_a_scans_mirror_is_the_scan_of_the_mirrored_ground(make, name):
    along = np.linspace(-1, 1, 41)
    heights = np.add.outer(2 * np.maximum(along, 0), np.maximum(along, 0))
    own, image = (make(mapped(each, 12), start_noise=0) for each in (heights, heights[::-1]))
    (group,) = (each for each in own.pieces.observations if each.name == name)
    seen, wanted = (group(envs.now, envs.task) for envs in (own, image))
    assert group.mirror(own.now)(seen) == pytest.approx(wanted, abs=1e-3)
    assert seen != pytest.approx(wanted, abs=1e-3)


def test_walls_stand_on_the_highest_ground_and_keep_the_start_in_place(make):
    envs = make({"kind": "stairs", "height": 1}, count=4, name="narrow-hallway")
    wall = envs.body.model.geom(1)
    assert wall.pos[2] + wall.size[2] == pytest.approx(envs.body.terrain.top + 2 * envs.body.size)
    assert np.abs(envs.now.position[:, :2]).max() < 0.05


def test_a_run_keeps_its_map_and_exports_it(tiny):
    Path("tasks").mkdir()
    np.save("tasks/hill.npy", RAMP)
    Path("tasks/hill.yaml").write_text(
        "extends: walk\nterrain: {file: hill.npy, size: [20, 10], height: 2}"
    )
    run = lope.train("walker", "tasks/hill.yaml", settings=tiny | {"steps": 32})
    shutil.rmtree("tasks")
    run = lope.resume(shutil.move(run.path, "moved"), steps=64)
    env = lope.make_env(run)
    body = make_body(run.config)[0]  # What the export writes out.
    encode_model(body.spec, Path("hill.mjz"))
    for model in (env.model, mujoco.MjSpec.from_file("hill.mjz").compile()):
        assert sounded(model, [0j, 5 * body.size]) / body.size == pytest.approx([1, 1.5], abs=1e-4)
    lifted = standing_on_the_ground(body) - body.standing.qpos
    assert lifted.max() == pytest.approx(body.size, rel=0.05)


@pytest.mark.usefixtures("graphics")
def test_a_picture_shows_the_ground_around_the_robot(make):
    heights = np.zeros((200, 200))
    heights[:, 152:] = 2
    envs = make(mapped(heights, size=60))
    level = envs.render().astype(int)
    put(envs, envs.body.moved(envs.physics.field("qpos")[0], [-5 * envs.body.size, 0, 0]))
    elsewhere = envs.render()
    put(envs, envs.body.moved(envs.physics.field("qpos")[0], [19 * envs.body.size, 0, 0]))
    by_the_wall = envs.render()
    envs.close()
    assert np.abs(by_the_wall - level).mean() > 5 * np.abs(elsewhere - level).mean()


def test_a_flat_run_is_judged_on_terrain_and_is_a_parent_that_learns_to_see_it(walked, tiny):
    Path("hills.yaml").write_text(
        "extends: walk\nseconds: 0.5\nterrain: slope\nobservations: {scan: {}}"
    )
    assert lope.evaluate(walked, task="hills.yaml", episodes=1)["length_mean"] > 1
    child = lope.train("walker", "hills.yaml", init=walked, settings=tiny | {"steps": 16})
    started, parent = lope.load(child), lope.load(walked)
    observation = lope.make_env(child).reset(seed=0)[0]
    is_scan = np.char.startswith(started.spaces.layout.observation_names, "scan/")
    observation[is_scan] = np.linspace(-1, 1, 7)
    np.testing.assert_allclose(
        started.act(observation), parent.act(observation[~is_scan]), atol=1e-3
    )
    with pytest.raises(lope.LopeError, match="only from flat ground to flat ground"):
        lope.train("walker", "hills.yaml", init=walked, settings={"transfer.carry": ["experience"]})


@pytest.mark.parametrize(
    ("mix", "share"), [({}, 0.25), ({"stairs": 7}, 0.7), ({"stairs": 0}, 0), ({"rough": 0}, 1 / 3)]
)
def test_a_few_patches_hold_the_kinds_in_the_proportions_of_the_mix(monkeypatch, mix, share):
    for kind in patches.SHAPES:
        marker = float(kind == "stairs")
        monkeypatch.setitem(
            patches.SHAPES, kind, lambda patch, marker=marker: marker * (patch.climb > 0)
        )
    settings = TerrainSettings(kind="mixed", mix=mix, height=1)
    for seed in range(10):
        heights, _ = patches.generate(settings, 0.5, np.array([79, 79]), seed)
        middles = heights[15::32, 15::32]
        assert middles.shape == (5, 5)
        assert middles.mean() == pytest.approx(share, abs=0.1 if share else 0)


@pytest.mark.parametrize(
    ("mix", "cause"),
    [
        (dict.fromkeys(patches.SHAPES, 0), "mix leaves nothing"),
        ({"stair": 1}, "mix.stair': .*'stairs'"),
        ({"stairs": -1}, "task.terrain.mix.stairs"),
    ],
)
def test_a_mix_that_makes_no_ground_is_refused(make, mix, cause):
    with pytest.raises(lope.LopeError, match=cause):
        make({"kind": "mixed", "mix": mix})


@pytest.mark.parametrize("kind", ["flat", "stairs"])
def test_a_runs_config_may_hold_what_its_task_set_for_another_ground(registry, kind):
    request = {"robot": "walker", "task": "rough", "task.terrain.kind": kind}
    stored = resolve(registry, [request]).model_dump(mode="json")
    assert resolve(registry, [stored]).terrain.mix == {"stairs": 12, "slope": 3}
    for layer in (request, stored):
        with pytest.raises(lope.LopeError, match=r"'task\.terrain\.mix' would not be used"):
            resolve(registry, [layer, {"task.terrain.mix.slope": 2}])
