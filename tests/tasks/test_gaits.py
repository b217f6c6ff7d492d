"""Tasks with several gaits, and the scripts and keys that ask for them."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import lope
from lope.config.resolution import resolve
from lope.config.task_pieces import drawn_gaits
from lope.config.world import make_environments
from lope.runs import keyboard
from lope.runs.evaluation import Evaluator, trace_episodes
from lope.sim import GAIT


def environments(registry, robot, task, count=64, training=True, **settings):
    config = resolve(registry, [{"robot": robot, "task": task, "symmetry": False}, settings])
    envs = make_environments(registry, config.world, count, 0, training=training)
    envs.reset()
    return envs


def step(envs, action=0.0):
    actions = np.full((envs.count, envs.body.model.nu), action)
    return envs.step(actions, np.ones(envs.count, bool))


def test_each_robot_gets_a_command_from_its_own_gait(registry):
    envs = environments(registry, "ant", "repertoire")
    now, gaits = envs.now, list(envs.task.gaits.values())
    assert set(now.memory[GAIT]) == set(range(len(gaits)))
    for row, place in enumerate(now.memory[GAIT]):
        gait = gaits[place]
        assert gait.speed[0] <= now.command[row, 0] / envs.body.unit_speed <= gait.speed[1]
        assert gait.duty[0] <= now.duty[row] <= gait.duty[1]
        assert now.foot_phases[row].any() != gait.feet_together


def test_commands_change_within_an_episode(registry):
    envs = environments(registry, "ant", "repertoire", 16)
    first = envs.now.memory[GAIT].copy()
    for _ in range(round(2.5 / envs.step_seconds) - 1):
        step(envs)
    assert (envs.now.memory[GAIT] == first).all()
    step(envs)
    assert (envs.now.memory[GAIT] != first).any()


def test_a_gait_is_scored_like_the_task_that_it_extends(registry):
    Path("two.yaml").write_text(
        "start_noise: 0\ngaits: {one: {extends: run}, other: {extends: jump}}"
    )
    mixed = environments(registry, "walker", "two.yaml", 8)
    rewards, places = step(mixed, 0.3).reward, mixed.now.memory[GAIT]
    for place, task in enumerate(("run", "jump")):
        alone = environments(registry, "walker", task, 1, **{"task.start_noise": 0})
        assert (places == place).any()
        assert rewards[places == place] == pytest.approx(step(alone, 0.3).reward[0])


def test_the_broad_walk_practises_in_training_and_is_judged_on_the_walk(registry):
    training = environments(registry, "walker", "broad-walk")
    assert len(np.unique(training.now.period)) > 10
    judged, plain = (
        environments(registry, "walker", task, 4, training=False) for task in ("broad-walk", "walk")
    )
    assert (judged.observation == plain.observation).all()
    assert (step(judged).reward == step(plain).reward).all()


@pytest.mark.parametrize("robot", ["walker", "ant"])
def test_the_broad_walk_never_asks_for_flight(registry, robot):
    for gait in environments(registry, robot, "broad-walk", 1).task.gaits.values():
        assert min(gait.duty) >= 0.5
        assert gait.terms["grounded"]["weight"] > 0
        assert not gait.terms.get("apex")


@pytest.mark.parametrize("robot", ["walker", "ant"])
@pytest.mark.parametrize("task", ["broad-walk", "repertoire"])
def test_a_mix_of_gaits_keeps_its_mirror(registry, robot, task):
    assert resolve(registry, [{"robot": robot, "task": task}]).symmetry


def test_the_mirror_shifts_the_clock_only_for_feet_that_take_turns(registry):
    envs = environments(registry, "walker", "repertoire")
    observation = step(envs).observation
    column = envs.observer.names.index("clock/cos")
    signs = envs.symmetry().observation(observation)[:, column] / observation[:, column]
    assert (signs == np.where(envs.now.foot_phases.any(1), -1, 1)).all()
    assert set(signs) == {-1, 1}


SCRIPT = """
- {task: walk, seconds: 0.1}
- {task: run, seconds: 0.05, speed: 1}
- {task: walk, seconds: 0.075}
"""


def test_a_script_asks_for_its_gaits_in_order(walked):
    Path("script.yaml").write_text(SCRIPT)
    evaluator = Evaluator.of(walked, {}, (), script="script.yaml")
    with closing(make_environments(evaluator.registry, evaluator.config.world, 1, 0)) as envs:
        (trace,) = trace_episodes(envs, evaluator.policy, deterministic=True)
    # A reading has the command that the next step is under.
    speeds = trace["command"][:-1, 0] / envs.body.unit_speed
    assert speeds == pytest.approx([0.4] * 3 + [1] * 2 + [0.4] * 3)


def test_eval_and_video_take_a_script(walked, cli, graphics):
    Path("script.yaml").write_text(SCRIPT)
    _, output, _ = cli("eval", walked.path, "--script", "script.yaml", "--json", "--episodes", 2)
    assert json.loads(output)["length_mean"] == 9
    assert cli("play", walked.path, "--script", "script.yaml", "--video", "a.gif")[0] == 0
    assert Path("a.gif").stat().st_size


def test_a_script_finds_task_files_beside_it(walked):
    Path("folder").mkdir()
    Path("folder/slow.yaml").write_text("extends: walk\nspeed: 0.1")
    Path("folder/script.yaml").write_text("- {task: slow.yaml, seconds: 1}")
    task = Evaluator.of(walked, {}, (), script="folder/script.yaml").config.task
    assert task["gaits"]["1"]["speed"] == [0.1, 0.1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "lists no gait"),
        ("task: walk", "must hold a list"),
        ("- walk", "entry 1 needs a task and seconds"),
        ("- {task: walk, seconds: 1}\n- {task: run}", "entry 2 needs a task and seconds"),
        ("- {task: walk, seconds: -1}", "entry 1.seconds"),
        ("- {task: walk, seconds: 1, sped: 1}", "the nearest is 'entry 1.speed'"),
        ("- {task: wlak, seconds: 1}", "unknown task 'wlak'"),
        ("- {task: multigoal, seconds: 1}", "takes no robot"),
    ],
)
def test_a_bad_script_is_refused(walked, text, complaint):
    Path("script.yaml").write_text(text)
    with pytest.raises(lope.LopeError, match=complaint):
        lope.evaluate(walked, script="script.yaml")


def test_keys_steer_within_the_gaits_ranges(registry):
    envs = environments(registry, "ant", "repertoire", 1, training=False)
    pilot = keyboard.hand_over(envs, drawn_gaits(registry, envs.task, training=False))

    def after(*keys):
        for key in keys:
            pilot.press(key)
        step(envs)
        units = envs.body.unit_speed, envs.body.unit_speed, 1 / envs.body.unit_time
        return envs.now.command[0] / units

    assert after(keyboard.UP).tolist() == [0, 0, 0]
    assert after(keyboard.ENTER, keyboard.UP, keyboard.LEFT) == pytest.approx([0.07, 0, 0.03])
    assert after(*[keyboard.UP] * 30, keyboard.RIGHT) == pytest.approx([0.7, 0, 0])
    assert pilot.caption(envs.body)[1].startswith("walk\n")
    assert after(keyboard.SPACE).tolist() == [0, 0, 0]
