"""The results of docs/joystick.md, on seeds not tuned on. It needs the `bench` and `dev` extras.

    python benchmarks/hardware.py 'joystick/go1/*'   # train what is missing, then print the table
    python benchmarks/hardware.py --table '*'        # only print

A case is named EXPERIMENT/VARIANT/SEED. Its runs stay in runs/benchmarks/hardware and its figures
go to results/hardware.jsonl. Seconds leave out any compile, and the tests. They need a quiet
machine; `grazing`, `child`, `scratch`, `student` and `get-up` are not timed, and can run in pairs.
They reuse the runs of the timed cases, so run those first. After a change, delete runs and figures.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hardware_peer import TASK as PEER_TASK
from hardware_peer import progress
from hardware_tests import Act, crossings, driven_errors, peer_errors, stairs
from records import Row, case_parser, run_cases

import lope
from lope.config.schema import World
from lope.parts.registry import Registry
from lope.runs.environment import changed_world

RUNS = Path("runs/benchmarks/hardware").absolute()
GO1_EXPERIMENTS = ("joystick", "rough", "grazing", "child", "scratch", "student")
SEEDS = {f"{experiment}/go1": range(1551, 1554) for experiment in GO1_EXPERIMENTS}
SEEDS |= {"get-up/go1": range(1541, 1544)}
SEEDS |= dict.fromkeys(("joystick/unitree_h1", "peer/softq", "peer/ppo"), range(1521, 1524))
EPISODES = 100
CROSSINGS, WATCHED_CROSSINGS = 50, 20
STEEP_CELL = 0.1  # of L, the finest that Lope takes
PEER_STEPS = 4_900_000  # mjbatch's own example passes here, on its own reward.
WATCHED = {"eval.every": 50_000, "eval.episodes": 1}

Test = Callable[[World, Act], Row]


def trained(experiment: str, robot: str, task: str, seed: int, **options: Any) -> lope.Run:
    out = RUNS / experiment / robot / str(seed)
    if out.exists():
        return lope.resume(out)
    return lope.train(robot, task, seed=seed, out=out, **options)


def joystick_run(robot: str, seed: int) -> lope.Run:
    return trained("joystick", robot, "joystick", seed)


def rough_run(robot: str, seed: int) -> lope.Run:
    return trained("rough", robot, "rough", seed, init=joystick_run(robot, seed))


def cost(run: lope.Run) -> Row:
    return {unit: run.metrics[-1][unit] for unit in ("step", "seconds")}


def figures(run: lope.Run, *names: str, **options: Any) -> Row:
    result = lope.evaluate(run, episodes=EPISODES, **options)
    return {name: result[name] for name in names}


class Passed(Exception):
    """Ends a run that has nothing more to show."""


class Watch:
    """A plugin that tests the policy after each of a run's evaluations, until it passes."""

    def __init__(self, test: Test, passes: Callable[[Row], bool]) -> None:
        self.test, self.passes = test, passes
        self.latest: Row = {"passed": False}
        self.testing_seconds = 0.0

    @lope.hookimpl
    def lope_on_metrics(self, run: lope.Run, row: Row) -> None:
        if "eval_return" not in row:
            return
        started = time.perf_counter()
        result = self.test(run.config.world, lope.load(run).act)
        spent = {"step": row["step"], "seconds": row["seconds"] - self.testing_seconds}
        self.latest = spent | result | {"passed": self.passes(result)}
        self.testing_seconds += time.perf_counter() - started
        if self.latest["passed"]:
            raise Passed


def until_passed(task: str | Path, watch: Watch, seed: int, **options: Any) -> Row:
    with suppress(Passed), tempfile.TemporaryDirectory() as out:
        lope.train("go1", task, seed=seed, out=out, plugins=[watch], settings=WATCHED, **options)
    return watch.latest


def tracks(row: Row) -> bool:
    return row["speed_error"] <= 0.25 and row["turn_error"] <= 0.25


def until_crossed(seed: int, **options: Any) -> Row:
    enough = round(0.9 * WATCHED_CROSSINGS)
    test = partial(crossings, seed=seed, count=WATCHED_CROSSINGS, enough=enough)
    watch = Watch(test, lambda row: min(row.values()) >= enough)
    return until_passed("rough", watch, seed, threads=1, **options)


def peer(algo: str, seed: int) -> Row:
    if algo == "softq":
        return until_passed(PEER_TASK, Watch(peer_errors, tracks), seed)
    rows = []
    for row in progress(seed):
        print(row, flush=True)
        rows.append(row)
        if tracks(row):
            break
    midway = next((row for row in rows if row["step"] >= PEER_STEPS), None)
    return rows[-1] | {"passed": tracks(rows[-1]), "at the example's steps": midway}


def joystick(robot: str, seed: int) -> Row:
    run = joystick_run(robot, seed)
    at_zero = {"task.commands": {"zero_share": 1, "pivot_share": 0}, "randomise.push_speed": 0}
    return (
        cost(run)
        | figures(run, "falls", "speed_error", "turn_error", "torque_limit_share")
        | figures(run, "standing_drift", "standing_step_rate", settings=at_zero)
        | (driven_errors(run) if robot == "go1" else {})
    )


def all_crossings(world: World, act: Act, seed: int) -> Row:
    steep = stairs(world, act, seed, WATCHED_CROSSINGS, cell=STEEP_CELL, size=[80, 80])
    return crossings(world, act, seed, CROSSINGS) | {"with steep risers": steep}


def rough(robot: str, seed: int) -> Row:
    run = rough_run(robot, seed)
    return cost(run) | all_crossings(run.config.world, lope.load(run).act, seed)


def grazing(robot: str, seed: int) -> Row:
    """The same crossings, where the robot may go on after a shin or its belly has touched."""
    run = rough_run(robot, seed)
    world = changed_world(Registry(), run.config.world, {}, {"task.endings.body_contact": None})
    return all_crossings(world, lope.load(run).act, seed)


def child(robot: str, seed: int) -> Row:
    return until_crossed(seed, init=joystick_run(robot, seed))


def scratch(robot: str, seed: int) -> Row:
    return until_crossed(seed)


def student(robot: str, seed: int) -> Row:
    teacher = rough_run(robot, seed)
    options = {"init": teacher, "threads": 1, "settings": {"transfer.teacher": True}}
    run = trained("student", robot, "rough", seed, **options)
    returns = [figures(each, "return_mean")["return_mean"] for each in (run, teacher)]
    return {"step": run.config.steps, "share of return": returns[0] / returns[1]}


def get_up(robot: str, seed: int) -> Row:
    run = trained("get-up", robot, "get-up", seed, threads=1)
    names = ("episodes_met", "top_joint_speed")
    return {"step": run.config.steps} | {
        start: figures(run, *names, settings={"task.starts.fallen.belly_share": share})
        for start, share in (("back and sides", 0), ("belly", 1))
    }


def measure(case: str) -> Row:
    experiments = (peer, joystick, rough, grazing, child, scratch, student, get_up)
    name, variant, seed = case.replace("get-up", "get_up").split("/")
    return {each.__name__: each for each in experiments}[name](variant, int(seed))


if __name__ == "__main__":
    cases = (f"{name}/{seed}" for name, seeds in SEEDS.items() for seed in seeds)
    run_cases("hardware", cases, measure, case_parser(__doc__).parse_args())
