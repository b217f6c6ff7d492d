import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import lope
from lope.experiments.planning import resolve_stages
from lope.report.comparison import compare_with_scratch
from lope.testing.checks import first_difference

PLAN = """
robot: hopper
stages:
  second: {task: slow.yaml, parent: first, settings: {discount: 0.9}}
  first: {task: walk}
"""
QUICK = {"steps": 320, "buffer.warmup": 100, "eval.episodes": 1, "policy.hidden": [8]}


@pytest.fixture
def plan():
    Path("plans").mkdir()
    Path("plans/slow.yaml").write_text("extends: walk\nspeed: 0.2")
    Path("plans/two.yaml").write_text(PLAN)
    return "plans/two.yaml"


def tree(**changes):
    stages = {
        "root": {"task": "point"},
        "left": {"task": "point", "parent": "root"},
        "leaf": {"task": "point", "parent": "left"},
        "right": {"task": "point", "parent": "root"},
    }
    return lope.Pipeline(
        name="tree", stages={key: stage | changes.get(key, {}) for key, stage in stages.items()}
    )


def test_a_pipeline_file_trains_its_stages_and_their_twins(plan, tiny):
    runs = lope.pipeline(plan, out="out", scratch=True, settings=tiny)
    assert list(runs) == ["first", "second", "second-scratch"]
    assert (runs["second"].config.discount, runs["second"].config.task["speed"]) == (0.9, 0.2)
    assert [bool(run.config.init) for run in runs.values()] == [False, True, False]
    assert runs["second-scratch"].metrics[-1]["step"] == 3 * 480
    assert runs["second-scratch"].config.eval == runs["second"].config.eval
    assert "neither met the target" in Path("out/report.html").read_text()
    assert Path("out/curves.png").exists()


def test_a_rerun_trains_only_a_changed_stage_and_its_descendants():
    def again(**changes):
        runs = lope.pipeline(
            tree(**changes),
            out="out",
            settings=QUICK | {"threads": 1, "transfer.frozen.policy": 1},
            plugins=[object()],
            pictures=False,
        )
        return {key: run.metrics for key, run in runs.items()}

    first = again()
    assert again() == first
    changed = again(left={"settings": {"discount": 0.5}})
    assert [key for key in first if changed[key] != first[key]] == ["left", "leaf"]
    assert lope.Run("out/.replaced/1/leaf").metrics == first["leaf"]

    lope.resume("out/left", steps=480, settings={"eval.keep": "latest"})
    run = lope.Run("out/left")
    run.save_config(run.config.model_copy(update={"eval": lope.Run("out/right").config.eval}))
    changed, before = again(left={"settings": {"discount": 0.5}}), changed
    assert [key for key in first if changed[key] != before[key]] == ["left", "leaf"]
    assert not Path("out/.replaced/2/left").exists()

    shutil.rmtree("out/left")
    rebuilt = again(left={"settings": {"discount": 0.5}})
    assert [key for key in first if rebuilt[key] != changed[key]] == ["left", "leaf"]


def test_stages_side_by_side_give_the_runs_of_one_after_another(monkeypatch):
    heard = []

    class Watcher:
        def lope_on_start(self, run): ...
        def lope_on_finish(self, run): ...
        def lope_on_metrics(self, run, row):
            heard.append((run.path.name, row["step"]))

    plan = lope.Pipeline(name="v", stages={"a": {"task": "point"}, "b": {"task": "multigoal"}})
    in_turn = lope.pipeline(plan, settings=QUICK, plugins=[object()], pictures=False)
    for module in ("experiments.pipelines", "experiments.workers"):
        monkeypatch.setattr(f"lope.{module}.usable_cores", lambda: 2)
    monkeypatch.setattr("lope.experiments.pipelines.finish_run", None)
    together = lope.pipeline(plan, settings=QUICK, watcher=Watcher(), pictures=False)
    for key, run in together.items():
        assert first_difference(run.load_policy(), in_turn[key].load_policy()) is None
        assert (key, 320) in heard


def test_a_folder_of_other_things_is_left_alone():
    lope.train("point", out="mine/root", settings=QUICK)
    with pytest.raises(lope.LopeError, match="never overwritten"):
        lope.pipeline(tree(), out="mine")


def test_a_target_stops_a_run_after_two_evaluations_in_a_row():
    run = lope.train("point", settings=QUICK | {"target": 0, "eval.every": 64})
    assert [row["step"] for row in run.metrics if "eval_return" in row] == [64, 128]
    assert run.has_reached(320) and lope.resume(run).metrics[-1]["step"] == 128
    assert lope.resume(run, settings={"target": None}).metrics[-1]["step"] == 320


def test_a_failed_video_does_not_fail_the_pipeline(plan, tiny, monkeypatch, caplog):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setattr("lope.sim.camera.import_module", lambda name: __import__("no_gl_here"))
    assert lope.pipeline(plan, settings=tiny)["second"].has_reached(480)
    assert "there are no videos: cannot draw" in caplog.text
    assert "apt-get install" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("discount", "discont", "stage 'second': .*line 4: unknown setting 'discont'"),
        ("slow.yaml", "jmup", "unknown task 'jmup'; the nearest is 'jump'"),
        ("slow.yaml", "walk, robot: cheetah", "only one of the two has the actuator"),
        ("slow.yaml", "forward, target: gait", "has no gait to judge"),
        ("parent: first", "parent: frist", "the nearest is 'first'"),
        ("task: walk", "task: walk, parent: second", "in a cycle: "),
        ("second", "../second", "should match pattern"),
        ("parent: first", "parent: first, compose: [first, first]", "takes no parent"),
    ],
)
def test_a_whole_pipeline_is_checked_before_it_trains(plan, old, new, reason):
    Path(plan).write_text(PLAN.replace(old, new))
    with pytest.raises(lope.LopeError, match=reason):
        lope.pipeline(plan)
    assert not Path("runs").exists()


def test_composition_beats_both_parents_with_no_environment_step(plain_softq):
    plan = lope.Pipeline(
        name="cross",
        stages={
            "x": {"task": "point", "steps": 6000, "settings": {"task.y": None}},
            "y": {"task": "point", "steps": 6000, "settings": {"task.x": None}},
            "both": {"task": "point", "compose": ["x", "y"], "settings": {"learner.sweeps": 3}},
        },
    )
    runs = lope.pipeline(
        plan, out="out", plugins=[object()], pictures=False, settings={"threads": 1}
    )
    both = {"task": {"x": 2, "y": 2}, "eval.episodes": 100}
    score = {key: lope.evaluate(run, settings=both)["return_mean"] for key, run in runs.items()}
    assert score["both"] > max(score["x"], score["y"]) + 2
    assert {row["step"] for row in runs["both"].metrics} == {0}

    lope.train(
        "point",
        init="out/x",
        out="cut",
        seconds=1e-3,
        settings={"compose_with": "out/y", "learner.sweeps": 2},
    )
    assert not lope.Run("cut").has_reached(1) and lope.resume("cut").has_reached(1)

    states = np.float32([[0, 0], [-3, 4]])
    policies = {key: lope.load(run) for key, run in runs.items()}
    shutil.rmtree("out/x")  # A composed run stands alone.
    observation, action = map(torch.from_numpy, (states, policies["both"].act(states)))
    own = [policies[key].agent.critic.q(observation, action).amin(0).detach() for key in "xy"]
    np.testing.assert_allclose(lope.load("out/both").value(states), np.mean(own, 0), rtol=1e-4)


def write_run(template, path, met_from, init=None):
    """A copy of a run, with evaluations every 10 steps up to 100 that meet the target from some step."""
    shutil.copytree(template.path, path)
    run = lope.Run(path)
    run.save_config(run.config.model_copy(update={"init": init, "target": "gait"}))
    rows = [
        {"step": step, "seconds": step / 2, "eval_return": step, "target_met": step >= met_from}
        for step in range(0, 101, 10)
    ]
    Path(path, "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return lope.Run(path)


def test_the_comparison_takes_medians_counts_failures_and_says_when_transfer_did_not_help(walked):
    met_from = {
        "run": (0, 10, 10),
        "run-scratch": (70, 90, 999),
        "jump": (50, 999, 999),
        "jump-scratch": (60, 60, 60),
    }
    groups = {"walk": [write_run(walked, f"{seed}/walk", 0) for seed in range(3)]}
    for name, starts in met_from.items():
        groups[name] = [
            write_run(
                walked, f"{seed}/{name}", start, None if "scratch" in name else f"{seed}/walk"
            )
            for seed, start in enumerate(starts)
        ]
    table = compare_with_scratch(groups)
    assert table["run"]["steps to target, from parent"] == "20 (10 to 20)"
    assert table["run"]["steps to target, from scratch"] == "100 (80 to never)"
    assert table["run"]["seconds to target, with pretraining"] == "60 (55 to 60)"
    assert table["run"]["verdict"] == (
        "5.0 (4.0 to inf) times fewer steps on only 3 seeds, 5.0 times fewer seconds; "
        "with pretraining counted, transfer did not help"
    )
    # The walk took 100 steps, and each run saves 80.
    assert table["run"]["children that repay the pretraining's steps"] == "2"
    assert table["jump"]["children that repay the pretraining's seconds"] == "never"
    assert table["jump"]["verdict"] == "transfer did not help"
    assert table["all stages"]["steps to target, with pretraining"] == "never (170 to never)"


def test_a_twin_trains_on_the_physics_and_back_end_of_its_stage(registry, monkeypatch):
    monkeypatch.setenv("CXX", "sh")
    configs = resolve_stages(registry, registry.get("pipeline", "walk-run-jump"), [], Path(), True)
    assert len(configs) == 5
    assert {(each.shortcuts, each.backend) for each in configs.values()} == {
        (("time_step",), "compiled")
    }
