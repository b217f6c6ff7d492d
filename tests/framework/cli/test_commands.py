import json
import os
import re
import shlex
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train walkr walk", "unknown robot 'walkr'; the nearest is 'walker'"),
        ("train walker wlak", "unknown task 'wlak'; the nearest is 'walk'"),
        ("train walker walk --algo sofq", "unknown algorithm 'sofq'; the nearest is 'softq'"),
        (
            "train walker walk --set discont=1",
            "unknown setting 'discont'; the nearest is 'discount'",
        ),
        ("train walker walk --set critic_rate=1", "the nearest is 'learner.critic_rate'"),
        ("train walker walk --set buffer.name=prioritised", "the nearest is 'prioritized'"),
        ("train walker walk --set task.terms.sped.weight=1", "the nearest is 'speed'"),
        ("train walker walk --set discount=2", "bad setting 'discount'"),
        ("train walker walk --set task.terms.clearence=null", "the nearest is 'clearance'"),
        ("train walker walk --set observe.policy=onbord", "the nearest is 'onboard'"),
        ("train FrozenLake-v1 --set env_options.map_name=9x9", "cannot make FrozenLake-v1"),
        ("train walker walk --steps 0", "bad setting 'steps'"),
        ("train walker walk --from nowhere", "nowhere is not a run"),
        ("train walker2d-v5", "the nearest is 'Walker2d-v5'"),
        ("train Walker2d-v5 walk", "takes no robot or task"),
        ("train no_such_module:Env-v0", "No module named 'no_such_module'"),
        ("train walker", "lope train walker walk"),
        ("train walker multigoal", "multigoal takes no robot"),
        ("train swimmer jump", "jump needs a robot with legs; swimmer can do: forward, roam"),
        ("train dog.xml walk", "there is no model file dog.xml"),
        ("pipeline walk-run", "the nearest is 'walk-run-jump'"),
        ("check spoftq", "the nearest is 'softq'"),
        ("list pop", "the nearest is 'ppo'"),
        ("new plugin ppo", "is taken"),
        ("new plugin ../up", "cannot name a package"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_is_written(cli, command, message):
    status, output, errors = cli(*command.split())
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors
    assert os.listdir() == []


@pytest.mark.usefixtures("graphics")
def test_training_shows_progress_and_its_suggestions_work(cli):
    options = ["--set", "task.seconds=0.1", "--set", "eval.episodes=1", "--out", "my [b]run"]
    status, output, _ = cli("train", "walker", "walk", "--steps", "1.6e2", *options)
    assert status == 0
    assert re.search(r"160/160  [\d,]+ steps/s  return .* 0:00:00 left", output)
    assert "\x1b" not in output
    assert "It is in my [b]run" in output

    suggested = [
        shlex.split(line)[1:] for line in output.splitlines() if line.startswith("  lope ")
    ]
    results = [cli(*words) for words in suggested]
    assert [status for status, _, _ in results] == [0] * len(suggested)
    assert re.search(r"forward speed +-?\d.\d\d m/s\n(.*\n)+walk target +missed", results[0][1])
    assert Path("my [b]run/play.gif").exists()


def test_eval_prints_one_json_object(cli, walked):
    result = json.loads(cli("eval", walked.path, "--json", "--episodes", 3)[1])
    assert result["episodes"] == 3
    assert {
        "return_mean",
        "return_std",
        "speed",
        "flight_share",
        "jump_height",
        "target_met",
    } <= result.keys()


def test_a_planner_reports_its_sweeps(cli):
    assert re.search(
        r"Converged after \d+ sweeps", cli("train", "FrozenLake-v1", "--algo", "value-iteration")[1]
    )


def test_an_environment_from_the_working_folder(cli):
    Path("my_envs.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', gymnasium.spec('CartPole-v1').entry_point)"
    )
    status, output, _ = cli("train", "my_envs:Mine-v0", "--steps", 16)
    assert status == 0
    assert "--plugin my_envs" in output


def test_list_gives_each_part_its_package_and_settings(cli):
    listed = json.loads(cli("list", "--json")[1])
    assert listed["buffer"]["prioritized"]["package"] == "lope"
    assert listed["algorithm"]["td3"]["settings"]["learner.target_noise"]["default"] == 0.2
    assert all(entry["summary"] for named in listed.values() for entry in named.values())
    assert "buffer.capacity" in cli("list")[1]
    assert "The most observations kept." in cli("list", "recent")[1]


@pytest.mark.usefixtures("graphics")
def test_check_describes_a_robot(cli, root):
    status, output, _ = cli("check", root / "tests/files/pup.urdf", "--picture", "pup.png")
    assert status == 0
    assert re.search(r"feet +front_left_shin, .*\n(.*\n)+stands +yes", output)
    assert Path("pup.png").stat().st_size > 5000
    assert (
        "no: it sinks"
        in cli("check", root / "tests/files/pup.urdf", "--set", "robot.torque_limit=0.1")[1]
    )
