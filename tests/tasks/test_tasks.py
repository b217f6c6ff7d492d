from pathlib import Path

import numpy as np
import pytest

import lope
from lope.sim import Term
from lope_tasks.detour import Detour


class Low(Term):
    name = "low"
    below: float = 1.0

    def __call__(self, now, task):
        return 1.0 * (now.position[:, 2] < self.below)


class Plugin:
    lope_term = lope.hookimpl(lambda self: [Low])


def test_a_task_file_extends_another_and_names_a_plugins_term(tiny):
    Path("tasks").mkdir()
    Path("tasks/base.yaml").write_text(
        "extends: walk\nterms: {stride: null, energy: 2, foot_slip: 1, action_rate: 1}"
    )
    Path("tasks/mine.yaml").write_text(
        "extends: base.yaml\nperiod: 2.5\nterms:\n  speed: 9\n  low: {below: 5}"
    )
    run = lope.train("hopper", "tasks/mine.yaml", settings=tiny, plugins=[Plugin()])
    terms = run.config.task["terms"]
    assert (run.config.task["period"], terms["speed"], terms["stride"]) == (
        2.5,
        {"weight": 9, "margin": 0.4},
        None,
    )
    logged = {key.removeprefix("reward/") for key in run.metrics[0] if key.startswith("reward/")}
    assert (
        logged == {name for name, term in terms.items() if term} >= {"energy", "low", "foot_slip"}
    )
    assert run.metrics[0]["reward/low"] == 1


def test_tasks_that_extend_each_other_are_refused():
    Path("a.yaml").write_text("extends: b.yaml")
    Path("b.yaml").write_text("extends: ./a.yaml")
    with pytest.raises(lope.LopeError, match=r"cycle: .*a\.yaml -> .*b\.yaml -> .*a\.yaml"):
        lope.make_env("walker", "a.yaml")


def test_the_reward_is_the_weighted_mean_of_its_terms():
    env = lope.make_env("walker", "run")
    env.reset(seed=0)
    _, reward, _, _, scores = env.step(np.full(6, 0.5))
    weights = {term.name: term.weight for term in env.envs.pieces.terms}
    assert scores["effort"] == 0.75
    assert reward == pytest.approx(
        np.average([scores[name] for name in weights], weights=[*weights.values()])
    )


@pytest.mark.parametrize("task", ["walk", "run", "jump"])
def test_standing_earns_something_but_well_under_the_gait(root, task):
    env = lope.make_env(root / "tests/files/pup.urdf", task)
    env.reset(seed=0)
    assert 0.1 < np.mean([env.step(np.zeros(12))[1] for _ in range(100)]) < 0.7


def test_speeds_scale_with_the_robot(root):
    for robot in ("walker", root / "tests/files/pup.urdf"):
        env = lope.make_env(robot, "walk")
        env.reset()
        assert env.envs.memory.command[0, 0] == pytest.approx(
            0.4 * np.sqrt(9.81 * env.envs.body.size)
        )


def test_a_wall_stops_the_robot_and_is_no_fall():
    env = lope.make_env("ant", "narrow-hallway")
    env.reset(seed=0)
    for _ in range(100):
        env.data.qvel[1] = 0.5
        assert not env.step(np.zeros(8))[2]
    assert 0.2 < env.data.qpos[1] < 0.8


@pytest.mark.parametrize(
    ("place", "way"),
    [((2, 0), (1, 0)), ((12, 0), (0, 1)), ((12, 8), (-1, 0)), ((3, 8), (-1, 0)), ((0, 8), (0, 0))],
)
def test_the_maze_leads_around_its_wall(place, way):
    env = lope.make_env("ant", "u-maze")
    env.reset(seed=0)
    body = env.envs.body
    env.data.qpos[:2] = np.multiply(place, body.size)
    goal = env.step(np.zeros(8))[4]["goal"]
    assert env.envs.memory.command[0, :2] / (0.6 * body.unit_speed) == pytest.approx(way, abs=0.05)
    assert (goal > 0.9) == (place == (0, 8))


def test_detour_blocks_the_straight_way_and_tells_its_routes_apart():
    def path(*legs):
        env.reset()
        steps = [env.step(np.float32(move)) for move, count in legs for _ in range(count)]
        return {"position": np.array([step[0] for step in steps])}, steps[-1][2]

    env = lope.make_env("detour")
    straight, arrived = path(((0, 1), 20))
    assert straight["position"][-1].tolist() == [0, -1.5]
    assert not arrived
    left, arrived = path(((-1, 1), 4), ((0, 1), 6), ((1, 1), 3))
    assert arrived
    right, _ = path(((1, 1), 4), ((0, 1), 6), ((-1, 1), 3))
    judged = Detour(lope.Settings(), 1, 0).judge([left, right, right, straight])
    assert judged == {"route_shares": [0.25, 0.5]}


def test_multigoal_follows_its_definition():
    env = lope.make_env("multigoal", settings={"task.start_spread": 0})
    assert env.reset()[0].tolist() == [0, 0]
    steps = [env.step(np.float32([0, -move])) for move in (1, 1, 1, 1, 0.5)]
    assert [reward for _, reward, *_ in steps] == [-46, -39, -34, -31, 10 - 7.5 - 0.25]
    assert [step[2] for step in steps] == [False] * 4 + [True]
    env.reset()
    steps = [env.step(np.float32([1, 1])) for _ in range(30)]
    assert steps[-1][0].tolist() == [7, 7]
    assert [step[3] for step in steps] == [False] * 29 + [True]
