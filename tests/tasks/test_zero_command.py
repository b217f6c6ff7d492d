"""A steered robot is at times told to stand, and is then paid for standing."""

import numpy as np
import pytest

import lope
from lope.config.world import make_environments, resolve_world

ZERO = {"forward": [0, 0], "sideways": [0, 0], "turn": [0, 0]}


@pytest.mark.parametrize(
    ("robot", "ranges", "zeros", "pivots"),
    [
        ("ant", {}, 0.1, 0.1),
        ("ant", {"zero_share": 0.3, "pivot_share": 0.5}, 0.3, 0.5),
        ("ant", {"forward": [0.2, 0.4]}, 0, 0),
        ("ant", {"turn": [0.1, 0.2]}, 0, 0.1),
        ("walker", {}, 0.1, 0),
    ],
)
def test_set_shares_of_commands_are_zero_and_turns_on_the_spot(
    registry, robot, ranges, zeros, pivots
):
    world = resolve_world(registry, {"robot": robot, "task": {"name": "track", "commands": ranges}})
    command = make_environments(registry, world, 1000, 0).now.command
    in_place, turning = ~command[:, :2].any(1), command[:, 2] != 0
    assert np.mean(in_place & ~turning) == pytest.approx(zeros, rel=0.25)
    assert np.mean(in_place & turning) == pytest.approx(pivots, rel=0.25)


def scores(root, action, task="track", **settings):
    env = lope.make_env(root / "tests/files/pup.urdf", task, settings={"task": settings})
    env.reset(seed=0)
    steps = [env.step(action(step)) for step in range(60)][30:]
    named = {name: np.mean([step[4][name] for step in steps]) for name in ("footfall", "clearance")}
    return named, np.mean([step[1] for step in steps])


def test_at_zero_standing_scores_in_full_and_beats_marching(root):
    standing, reward = scores(root, lambda step: np.zeros(12), commands=ZERO)
    assert standing == {"footfall": 1, "clearance": 1}
    diagonal = np.kron([1, -1, -1, 1], [0, 0.3, -0.5])
    marching, less = scores(root, lambda step: diagonal * np.sin(step / 3), commands=ZERO)
    assert marching["footfall"] < 0.8 and less < reward


@pytest.mark.parametrize(
    "settings",
    [
        {"task": "walk", "speed": 0},
        {"commands": ZERO | {"jump_height": [0.2, 0.2]}},
        {"commands": ZERO | {"turn": [0.1, 0.1]}},
        {"commands": ZERO, "terms": {"footfall": {"rests": False}}},
    ],
)
def test_steps_are_still_asked_for_on_the_spot(root, settings):
    assert scores(root, lambda step: np.zeros(12), **settings)[0]["footfall"] < 0.7
