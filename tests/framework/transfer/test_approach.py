"""A child's command starts where its parent's practice ended."""

from pathlib import Path

import numpy as np
import pytest

import lope
from lope.config.resolution import resolve
from lope.config.world import make_environments
from lope.experiments.planning import find_pipeline, resolve_stages
from lope.parts.registry import Registry
from lope.sim import Term


def child_of(registry, parent, task, **settings):
    parent = resolve(registry, [{"robot": "walker", "task": parent}])
    request = {"robot": "walker", "task": task, "init": "parent"}
    return resolve(registry, [request, settings], [parent])


@pytest.mark.parametrize(
    ("parent", "task", "start"),
    [
        ("broad-walk", "run", {"speed": 1.0, "duty": 0.5}),
        ("broad-walk", "jump", {"duty": 0.5}),
        ("broad-walk", "backward", {"speed": 0.1}),
        ("track", "run", {"speed": 0.6}),
        ("repertoire", "run", None),
        ("walk", "run", None),
        ("broad-walk", "track", None),
    ],
)
def test_the_start_is_the_nearest_command_that_the_parent_practised(registry, parent, task, start):
    curricula = child_of(registry, parent, task).task["curricula"]
    assert curricula.get("approach", {}).get("start") == start


def test_the_command_moves_to_the_goal_which_evaluation_always_asks_for(registry):
    settings = {"task.curricula.approach": {"seconds": 0.05}, "task.start_noise": 0}
    world = child_of(registry, "broad-walk", "run", **settings).world
    training, judged = (make_environments(registry, world, 1, 0, training=x) for x in (True, False))
    training.reset(), judged.reset()
    speeds = []
    for _ in range(10):
        speeds.append(training.now.command[0, 0] / training.body.unit_speed)
        training.step(np.zeros((1, 6)), np.ones(1, bool))
    # A robot that stands still lags, and so takes four times as long.
    assert speeds == pytest.approx([*np.linspace(1, 1.5, 9), 1.5])
    assert judged.now.command[0, 0] / judged.body.unit_speed == pytest.approx(1.5)
    assert training.layout == judged.layout


def test_it_can_be_turned_off(registry):
    config = child_of(registry, "broad-walk", "run", **{"task.curricula.approach": None})
    assert config.task["curricula"] == {"approach": None}


def test_a_term_that_reads_the_tasks_speed_gets_that_speed():
    class Eager(Term):
        name = "eager"

        def __call__(self, now, task):
            return 1.0 * (now.velocity[:, 0] > task.speed)

    class Plugin:
        lope_term = lope.hookimpl(lambda self: [Eager])

    config = child_of(Registry([Plugin()]), "broad-walk", "run", **{"task.terms.eager": 1})
    assert config.task["curricula"] == {}


def test_scratch_gets_the_same_curriculum(registry):
    plan = find_pipeline(registry, "walk-run-jump")
    configs = resolve_stages(registry, plan, [], Path("out"), scratch=True)
    child, twin = configs[Path("out/run")], configs[Path("out/run-scratch")]
    assert child.task["curricula"]["approach"]
    assert (twin.task, twin.buffer, twin.learner) == (child.task, child.buffer, child.learner)
