import logging
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import lope
from lope.sim import Body, Event, Observation, RobotSettings

ROBOTS = Path(__file__).parents[2] / "files/robots"
ONBOARD = {"policy": "onboard", "history": 2, "critic": ["velocity", "contact", "height"]}


def changed(name, pattern, replacement):
    text, count = re.subn(pattern, replacement, (ROBOTS / name).read_text(), count=1)
    assert count
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("robot", "task"),
    [
        ("walker", "walk"),
        ("walker", "jump"),
        ("ant", "track"),
        ("ant", "wide-hallway"),
        ("humanoid", "run"),
        ("swimmer", "forward"),
        *((ROBOTS / name, "walk") for name in ("ball-hips.xml", "pid.xml", "wheels.urdf")),
    ],
)
def test_the_mirror_is_on_by_default_and_undoes_itself(build, robot, task):
    training = build({"robot": str(robot), "task": task, "observe": ONBOARD, "envs": 2})
    assert training.config.symmetry
    symmetry, rng = training.envs.symmetry(), np.random.default_rng(0)
    for reflection in (symmetry.observation, symmetry.action):
        values = rng.normal(size=len(reflection.sources))
        assert reflection(reflection(values)) == pytest.approx(values)
        assert reflection(values) != pytest.approx(values)


def test_the_mirror_swaps_sides_and_phases_as_one_would_by_hand(build):
    envs = build({"robot": "humanoid", "task": "track", "envs": 2}).envs
    names, image = envs.layout.observation_names, envs.symmetry().observation
    found = {
        name: (names[source], sign)
        for name, source, sign in zip(names, image.sources, image.signs, strict=True)
    }
    assert found["angle/left_knee"] == ("angle/right_knee", 1)
    assert found["contact/left_shin"] == ("contact/right_shin", 1)
    flipped = {name for name in names if found[name] == (name, -1)}
    assert flipped == {
        *("up/y", "velocity/y", "spin/x", "spin/z", "heading/sin", "clock/cos", "clock/sin"),
        *(f"{group}/abdomen_{axis}" for group in ("angle", "rate") for axis in "xz"),
        *("command/sideways", "command/turn"),
    }


def test_the_scan_is_mirrored_across_the_heading(build):
    task = {"name": "walk", "terrain": "rough", "observations.scan": {}}
    training = build({"robot": "ant", "task": task, "envs": 2})
    names, image = training.envs.layout.observation_names, training.envs.symmetry().observation
    assert training.config.symmetry
    assert names[image.sources[names.index("scan/x+0.6y+1.2")]] == "scan/x+0.6y-1.2"


def test_mirrored_actions_give_the_mirrored_episode():
    envs = [lope.make_env("ant", "walk", settings={"task.start_noise": 0}) for _ in range(2)]
    symmetry, rng = envs[0].unwrapped.envs.symmetry(), np.random.default_rng(0)
    for env in envs:
        env.reset(seed=0)
    envs[1].unwrapped.envs.memory.phase[:] = 0.5
    for action in rng.uniform(-1, 1, (8, 8)).astype(np.float32):
        observation, reward, *_ = envs[0].step(action)
        image, its_reward, *_ = envs[1].step(symmetry.action(action))
        assert symmetry.observation(observation) == pytest.approx(image, abs=1e-3)
        assert reward == pytest.approx(its_reward, abs=1e-4)


class Wind(Event):
    name = "wind"

    def on_step(self, now, task, rows):
        now.physics.field("qvel")[rows, 1] += 0.2


class Compass(Observation):
    name = "compass"

    def columns(self, body):
        return ["angle"]

    def __call__(self, now, task):
        return np.angle(now.heading)[:, None]


class Plugin:
    @lope.hookimpl
    def lope_event(self):
        return [Wind]

    @lope.hookimpl
    def lope_observation(self):
        return [Compass]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"robot": "hopper"}, "it has no left and right"),
        ({"robot.torque_limit": {"hip_1": 60}}, "its two sides move differently"),
        ({"robot.servo_reach": {"hip_1": 10}}, "its two sides move differently"),
        ({"task": "along-y"}, "the term 'along_y' tells left from right"),
        ({"task": "u-maze"}, "walls or route lie to one side"),
        ({"task": {"name": "track", "commands.sideways": [0, 0.3]}}, "tells left from right"),
        ({"task.events.wind": {}}, "tells left from right"),
        ({"task.observations.compass": {}}, "the observation 'compass' has no mirror"),
        ({"algo": "a2c"}, "a2c learns only from what its policy itself did"),
    ],
)
def test_what_is_lopsided_goes_without_and_the_log_says_why(build, caplog, settings, reason):
    settings = {"robot.name": "ant", "task.name": "walk", "envs": 2} | settings
    with caplog.at_level(logging.INFO, "lope"):
        assert not build(settings, [Plugin()]).config.symmetry
    assert reason in caplog.text
    with pytest.raises(lope.LopeError, match=f"symmetry=true is not possible.*{reason}"):
        build(settings | {"symmetry": True}, [Plugin()])


def test_a_heavier_leg_is_lopsided(build):
    heavy = changed("plain.urdf", r'(name="fl_shin">.*?mass value=")[\d.]+', r"\g<1>0.4")
    assert build({"robot": str(ROBOTS / "plain.urdf"), "task": "walk"}).config.symmetry
    assert not build({"robot": heavy, "task": "walk"}).config.symmetry


@pytest.mark.parametrize("algo", ["softq", "dqn", "ppo"])
def test_half_of_a_batch_is_mirrored(build, algo):
    settings = {"robot": "ant", "task": "walk", "algo": algo, "envs": 4}
    training = build(settings)
    assert not build(settings | {"symmetry": False}).updates.mirroring
    columns, _ = training.sampler.collect()
    batch, symmetry = lope.Batch(**columns), training.envs.symmetry()
    mixed = training.updates.mirroring(batch)
    for name in ("observation", "next_observation"):
        assert torch.equal(getattr(mixed, name)[::2], getattr(batch, name)[::2])
        image = symmetry.observation(columns[name][1::2])
        assert getattr(mixed, name)[1::2].numpy() == pytest.approx(image, abs=1e-6)
    own, image = (
        training.agent.setup.spaces.to_env(each.action.numpy()) for each in (batch, mixed)
    )
    assert image[1::2] == pytest.approx(symmetry.action(own[1::2]), abs=1e-6)
    assert torch.equal(mixed.reward, batch.reward)


@pytest.mark.parametrize(
    ("change", "facts", "what"),
    [
        (('name="fl_knee"', 'name="fl_knee" range="-60 100"'), {}, "range"),
        (('name="fl_foot"', 'name="fl_foot" friction="0.5"'), {}, "friction"),
        (("plain", "plain"), {"torque_limit": {"*": 90, "fl_hip": 40}, "keep_gains": True}, "torque"),
        (("plain", "plain"), {"speed_limit": {"*": 90, "fl_hip": 60}}, "speed limit"),
    ],
)  # fmt: skip
def test_a_limit_that_a_brief_trial_never_meets_is_compared_too(change, facts, what):
    body = Body(RobotSettings(model=changed("plain.xml", *change), **facts))
    with pytest.raises(lope.LopeError, match=f"fl_.* and fr_.* differ in their {what}"):
        body.confirm_mirror()


def test_ranges_are_compared_about_each_joints_own_axis():
    sides = r'(<joint name="fl_knee")(.*?<joint name="fr_knee")'
    ranges = r'\1 axis="0 -1 0" range="-50 100"\2 range="-100 50"'
    Body(RobotSettings(model=changed("plain.xml", "(?s)" + sides, ranges))).confirm_mirror()
