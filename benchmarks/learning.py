"""Train with default settings on held-out seeds, and score each result on fresh episodes.

    python benchmarks/learning.py 'gymnasium/*'    # train what is missing, then print the table
    python benchmarks/learning.py --table '*'      # only print

A case is named SUITE/TARGET/ALGORITHM/SEED. Each result goes to results/learning.jsonl as it
comes, so the command can be stopped and started again. Every run uses one thread, so each core
can take one of these commands, and its `seconds` leave out any compile. The suite `walks` is the
exception: it times the whole `lope train` command on all cores, so run it on a quiet machine.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from records import case_parser, run_cases

import lope

RUNS = Path("runs/benchmarks")
GAITS = ("walk", "run", "jump")
# A case adds hundreds to these where the lower ones have informed its defaults.
SEEDS = (101, 102, 103)
PAPER_STEPS = 40_000  # Four of its epochs.
SAMPLED = {"eval.deterministic": False}
SHOWN = (
    *("steps", "seconds", "command_seconds", "first_met_seconds", "return_mean"),
    *("episodes_met", "target_met", "missed", "falls", "goal_shares", "route_shares"),
    *("speed", "path_speed", "flight_share", "jump_height", "cost_of_transport"),
    *("speed_error", "turn_error"),
)


@dataclass
class Case:
    suite: str
    target: str
    algo: str
    seed: int
    episodes: int = 20
    eval_settings: dict[str, Any] = field(default_factory=dict)
    steps: int | None = None

    @property
    def name(self) -> str:
        return f"{self.suite}/{Path(self.target).name.replace(' ', '-')}/{self.algo}/{self.seed}"


def cases(models: list[Path]) -> Iterator[Case]:
    discrete = ["dqn", "ppo", "sarsa", "q-learning", "reinforce", "qac", "a2c", "offpac"]
    for seed in SEEDS:
        yield Case("gaits", "walker walk", "dqn", seed)
        for robot in ("go1", "ant", "unitree_h1", "booster_t1", "unitree_g1"):
            yield Case("walks", f"{robot} walk", "softq", seed + 700)
        for robot in ("go1", "ant", "unitree_h1"):
            yield from (robot_case(f"{robot} {task}", seed) for task in ("run", "jump"))
        for robot in ("cheetah", "hopper"):
            yield from (robot_case(f"{robot} {task}", seed) for task in GAITS)
        for target in ("go1 track", "humanoid stand", "humanoid walk", "swimmer forward"):
            yield robot_case(target, seed)
        for model in models:
            yield Case("imported", f"{model} walk", "softq", seed + 700)
        for algo in ("softq", "sac"):
            from_origin = SAMPLED | {"task.start_spread": 0}
            yield Case("modes", "multigoal", algo, seed + 310, 400, from_origin)
            yield Case("modes", "detour", algo, seed + 310, 400, SAMPLED)
        for algo in ("softq-paper", "softq"):
            yield Case("paper", "swimmer roam", algo, seed + 300, steps=PAPER_STEPS)
        for algo in ("sac", "td3", "ppo"):
            yield Case("gymnasium", "Walker2d-v5", algo, seed)
        yield Case("gymnasium", "HalfCheetah-v5", "ddpg", seed)
        for target in ("CartPole-v1", "Acrobot-v1"):
            yield Case("classic", target, "softq", seed + 210, episodes=100)
            yield from (
                Case("classic", target, algo, seed + 100, episodes=100) for algo in discrete
            )
        for algo in ("sarsa", "q-learning"):
            yield Case("classic", "Pendulum-v1", algo, seed + 100, episodes=100)
        yield Case("classic", "InvertedPendulum-v5", "offpac", seed + 100)
        yield Case("classic", "InvertedPendulum-v5", "a2c", seed + 100)


def robot_case(target: str, seed: int) -> Case:
    tuned_on = 100 if target in ("hopper run", "go1 track") else 0
    return Case("robots", target, "softq", seed + 700 + tuned_on)


def measure(case: Case) -> dict[str, Any]:
    out, started = RUNS / case.name, time.perf_counter()
    shutil.rmtree(out, ignore_errors=True)  # What an interrupted attempt left.
    words = [*case.target.rsplit(" ", 1), "--algo", case.algo, "--seed", str(case.seed)]
    words += [] if case.suite == "walks" else ["--threads", "1"]
    words += ["--steps", str(case.steps)] if case.steps else []
    command = [sys.executable, "-m", "lope", "train", *words, "--out", str(out)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    whole, metrics = time.perf_counter() - started, lope.Run(out).metrics
    row = {"steps": metrics[-1]["step"], "seconds": metrics[-1]["seconds"]}
    if case.suite == "walks":
        met = (each["seconds"] for each in metrics if each.get("target_met"))
        row |= {"command_seconds": whole, "first_met_seconds": next(met, None)}
    return row | lope.evaluate(out, episodes=case.episodes, settings=case.eval_settings)


if __name__ == "__main__":
    parser = case_parser(__doc__)
    parser.add_argument(
        "--models", nargs="+", type=Path, default=[], help="for the suite `imported`"
    )
    options = parser.parse_args()
    by_name = {case.name: case for case in cases(options.models)}
    run_cases("learning", by_name, lambda name: measure(by_name[name]), options, SHOWN)
