"""Train with default settings on held-out seeds, and score each result on fresh episodes.

    python benchmarks/learning.py 'gymnasium/*'    # train what is missing, then print the table
    python benchmarks/learning.py --table '*'      # only print

A case is named SUITE/TARGET/ALGORITHM/SEED. Each result goes to results/learning.jsonl as it
comes, so the command can be stopped and started again. Every run uses one thread, so each core
can take one of these commands, and its `seconds` leave out any compile. The suite `walks` is the
exception: it times the whole `lope train` command on all cores, so run it on a quiet machine.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import lope

RESULTS = Path(__file__).parent / "results" / "learning.jsonl"
RUNS = Path("runs/benchmarks")
GAITS = ("walk", "run", "jump")
# A case adds hundreds to these where the lower ones have informed its defaults.
SEEDS = (101, 102, 103)


@dataclass
class Case:
    suite: str
    target: str
    algo: str
    seed: int
    episodes: int = 20
    eval_settings: dict[str, Any] = field(default_factory=dict)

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
        yield Case("multigoal", "multigoal", "softq", seed + 100, 400, {"task.start_spread": 0})
        for algo in ("sac", "td3", "ppo"):
            yield Case("gymnasium", "Walker2d-v5", algo, seed)
        yield Case("gymnasium", "HalfCheetah-v5", "ddpg", seed)
        for target in ("CartPole-v1", "Acrobot-v1"):
            yield Case("classic", target, "softq", seed + 200, episodes=100)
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
    command = [sys.executable, "-m", "lope", "train", *words, "--out", str(out)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    whole, metrics = time.perf_counter() - started, lope.Run(out).metrics
    row = {"case": case.name, "steps": metrics[-1]["step"], "seconds": metrics[-1]["seconds"]}
    if case.suite == "walks":
        met = (each["seconds"] for each in metrics if each.get("target_met"))
        row |= {"command_seconds": whole, "first_met_seconds": next(met, None)}
    return row | lope.evaluate(out, episodes=case.episodes, settings=case.eval_settings)


def recorded() -> dict[str, dict[str, Any]]:
    rows = map(json.loads, RESULTS.read_text().splitlines()) if RESULTS.exists() else []
    return {row["case"]: row for row in rows}


def print_table(rows: list[dict[str, Any]]) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[row["case"].rpartition("/")[0]].append(row)
    for name, seeds in groups.items():
        seconds = statistics.median(row["seconds"] for row in seeds)
        print(f"{name}: {seeds[0]['steps']:,} steps, {seconds:.0f} s")
        for key in (
            "return_mean",
            "command_seconds",
            "first_met_seconds",
            "episodes_met",
            "target_met",
            "speed",
            "flight_share",
            "jump_height",
            "cost_of_transport",
            "falls",
            "speed_error",
            "turn_error",
            "missed",
            "goal_shares",
        ):
            if key in seeds[0]:
                print(f"  {key:18}", *(row[key] for row in seeds))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="+", help="shell-style patterns of case names")
    parser.add_argument(
        "--models", nargs="+", type=Path, default=[], help="for the suite `imported`"
    )
    parser.add_argument("--table", action="store_true", help="train nothing")
    options = parser.parse_args()
    chosen = [
        case
        for case in cases(options.models)
        if any(fnmatch(case.name, each) for each in options.patterns)
    ]
    for case in chosen:
        if not options.table and case.name not in recorded():
            row = json.loads(
                json.dumps(measure(case)), parse_float=lambda text: round(float(text), 3)
            )
            with RESULTS.open("a") as file:
                print(json.dumps(row), file=file)
    results = recorded()
    print_table([results[case.name] for case in chosen if case.name in results])


if __name__ == "__main__":
    main()
