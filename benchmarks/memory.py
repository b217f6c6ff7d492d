"""Train with and without memory on two tasks that need it, on held-out seeds.

    python benchmarks/memory.py '*'            # train what is missing, then print the table
    python benchmarks/memory.py --table '*'    # only print

A case is named TASK/ALGORITHM/MEMORY/SEED. Each result goes to results/memory.jsonl as it comes.
The kept policy plays the same fresh episodes three times: in `lope.evaluate`, through `act` after
`lope.load`, and from ONNX. Only the steps differ from the defaults, and every run uses one thread.
"""

import argparse
import json
import shutil
import statistics
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import lope
from lope.base.seeding import stream_seed
from lope.config.world import make_environments

RESULTS = Path(__file__).parent / "results" / "memory.jsonl"
RUNS = Path("runs/benchmarks/memory")
TASKS, MEMORIES, SEEDS = ("recall", "pole"), ("gru", "lstm", "none"), (301, 302, 303)
STEPS = {"ppo": 30_000, "sac": 15_000, "softq": 15_000}
EPISODES = 100
SCORES = ("evaluated", "loaded", "onnx")

Act = Callable[[np.ndarray], np.ndarray]


def mean_return(run: lope.Run, act: Act) -> float:
    """Over the episodes that `lope.evaluate` plays."""
    seed, total, running = stream_seed(0, "lope eval"), 0.0, np.ones(EPISODES, bool)
    with closing(make_environments(run.registry(()), run.config.world, EPISODES, seed)) as envs:
        envs.reset()
        while running.any():
            outcome = envs.step(act(envs.observation), running)
            total += outcome.reward[running].sum()
            running = running & ~outcome.ended
    return total / EPISODES


def exported(file: Path) -> Act:
    model, carried = onnxruntime.InferenceSession(file), {}
    if about := model.get_modelmeta().custom_metadata_map.get("memory"):
        carried["memory"] = np.array([json.loads(about)["first"]] * EPISODES, np.float32)

    def act(observation: np.ndarray) -> np.ndarray:
        action, *memory = model.run(None, {"observation": observation, **carried})
        carried.update(zip(carried, memory, strict=True))
        return np.asarray(action)

    return act


def measure(case: str) -> dict[str, Any]:
    task, algo, memory, seed = case.split("/")
    out, settings = RUNS / case, {"policy.memory": None if memory == "none" else memory}
    shutil.rmtree(out, ignore_errors=True)  # What an interrupted attempt left.
    run = lope.train(
        task, algo=algo, steps=STEPS[algo], seed=int(seed), threads=1, out=out, settings=settings
    )
    (file,) = lope.export(run, out / "policy.onnx")
    scores = (
        lope.evaluate(run, episodes=EPISODES)["return_mean"],
        mean_return(run, lope.load(run).act),
        mean_return(run, exported(file)),
    )
    last = run.metrics[-1]
    row = {"case": case, "steps": last["step"], "seconds": round(last["seconds"], 1)}
    return row | {name: round(score, 3) for name, score in zip(SCORES, scores, strict=True)}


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
        for key in SCORES:
            print(f"  {key:10}", *(row[key] for row in seeds))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="+", help="shell-style patterns of case names")
    parser.add_argument("--table", action="store_true", help="train nothing")
    options = parser.parse_args()
    cases = ("/".join(map(str, each)) for each in product(TASKS, STEPS, MEMORIES, SEEDS))
    chosen = [case for case in cases if any(fnmatch(case, each) for each in options.patterns)]
    for case in chosen:
        if not options.table and case not in recorded():
            row = measure(case)
            with RESULTS.open("a") as file:
                print(json.dumps(row), file=file)
    results = recorded()
    print_table([results[case] for case in chosen if case in results])


if __name__ == "__main__":
    main()
