from pathlib import Path

import numpy as np
import pytest

import lope
from lope.skills.comparison import compare_with_scratch
from lope.testing.checks import first_difference

PLAN = """
robot: hopper
stages:
  first: {task: walk}
  second: {task: slow.yaml, parent: first, settings: {discount: 0.9}}
"""


@pytest.fixture
def plan():
    Path("plans").mkdir()
    Path("plans/slow.yaml").write_text("extends: walk\nspeed: 0.2")
    Path("plans/two.yaml").write_text(PLAN)
    return "plans/two.yaml"


def test_a_warm_start_carries_networks_normaliser_and_temperature(walked, tiny):
    run = lope.train("walker", "run", init=walked, settings=tiny | {"steps": 1})
    parent, child = walked.load_policy(), run.load_checkpoint()
    for role in ("policy", "critic"):
        assert first_difference(parent["agent"][role], child["agent"][role]) is None
    assert (
        first_difference(parent["agent"]["critic"], child["learner"]["target"]["network"]) is None
    )
    assert child["agent"]["normaliser"]["count"] == parent["agent"]["normaliser"]["count"] + 16
    assert child["learner"]["temperature"] == parent["carried"]["temperature"]
    assert Path(run.config.init).resolve() == walked.path.resolve()


def test_a_warm_start_takes_no_random_actions():
    parent = lope.train("Pendulum-v1", algo="td3", steps=1, settings={"eval.episodes": 1})
    child = lope.train(
        "Pendulum-v1", init=parent, steps=16, settings={"sampler.sigma": 0, "eval.episodes": 1}
    )
    stored = child.load_checkpoint()["buffer"]["columns"]
    expected = lope.load(parent).act(stored["observation"][:16])
    np.testing.assert_allclose(2 * stored["action"][:16], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("robot", "settings", "reason"),
    [
        ("hopper", {}, "the policy does not fit"),
        (
            "walker",
            {"policy.hidden": [8]},
            r"its policy.hidden is \[128, 128\], and this run's is \[8\]",
        ),
        ("walker", {"algo": "ppo"}, "needs a policy with a log-density"),
    ],
)
def test_what_cannot_be_carried_is_refused(walked, robot, settings, reason):
    with pytest.raises(lope.LopeError, match=reason):
        lope.train(robot, "run", init=walked, settings=settings)
    assert not Path("runs").exists()


def test_a_pipeline_file_trains_its_stages_and_keeps_them_on_a_rerun(plan, tiny):
    runs = lope.pipeline(plan, out="out", scratch=True, settings=tiny)
    assert list(runs) == ["first", "second", "second-scratch"]
    assert (runs["second"].config.discount, runs["second"].config.task["speed"]) == (0.9, 0.2)
    assert [bool(run.config.init) for run in runs.values()] == [False, True, False]
    assert compare_with_scratch(runs)[0]["verdict"] == "neither met the target"
    assert Path("out/curves.png").exists()

    metrics = runs["second"].metrics
    assert lope.pipeline(plan, out="out", settings=tiny)["second"].metrics == metrics
    with pytest.raises(lope.LopeError, match="already exists with another seed"):
        lope.pipeline(plan, out="out", seed=5, settings=tiny)


def test_a_failed_video_does_not_fail_the_pipeline(plan, tiny, monkeypatch, caplog):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setattr("lope.sim.rendering.import_module", lambda name: __import__("no_gl_here"))
    assert lope.pipeline(plan, settings=tiny)["second"].has_reached(480)
    assert "there are no videos: cannot draw" in caplog.text
    assert "apt-get install" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("discount", "discont", "line 5: unknown setting 'discont'"),
        ("slow.yaml", "jmup", "unknown task 'jmup'; the nearest is 'jump'"),
        ("slow.yaml", "track", "the policy does not fit"),
        ("parent: first", "parent: frist", "the nearest is 'first'"),
        ("task: walk", "task: walk, parent: second", "no cycle"),
        ("second", "../second", "should match pattern"),
    ],
)
def test_a_whole_pipeline_is_checked_before_it_trains(plan, old, new, reason):
    Path(plan).write_text(PLAN.replace(old, new))
    with pytest.raises(lope.LopeError, match=reason):
        lope.pipeline(plan)
    assert not Path("runs").exists()


def test_a_warm_start_keeps_the_parents_drive_but_not_a_temperature_that_was_set(tiny):
    parent = lope.train(
        "hopper", "walk", settings=tiny | {"robot": {"servos": True, "control_hz": 100}}
    )
    child = lope.train(
        "hopper",
        "run",
        init=parent,
        settings=tiny | {"steps": 1, "learner.temperature.initial": 0.5},
    )
    assert (child.config.robot["servos"], child.config.robot["control_hz"]) == (True, 100)
    assert child.load_checkpoint()["learner"]["temperature"]["tuned"] == 0.5


def test_a_warm_epsilon_greedy_run_acts_like_its_parent():
    parent = lope.train("CartPole-v1", algo="dqn", steps=1, settings={"eval.episodes": 1})
    child = lope.train(
        "CartPole-v1", init=parent, steps=16, settings={"envs": 200, "eval.episodes": 1}
    )
    stored = child.load_checkpoint()["buffer"]["columns"]
    assert (
        np.mean(stored["action"][:200, 0] == lope.load(parent).act(stored["observation"][:200]))
        > 0.95
    )
