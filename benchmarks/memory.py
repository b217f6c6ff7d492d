"""Train with and without memory on two tasks that need it, on held-out seeds.

    python benchmarks/memory.py '*'            # train what is missing, then print the table
    python benchmarks/memory.py --table '*'    # only print

A case is named TASK/ALGORITHM/MEMORY/SEED. Each result goes to results/memory.jsonl as it comes.
The kept policy plays the same fresh episodes three times: in `lope.evaluate`, through `act` after
`lope.load`, and from ONNX. Only the steps differ from the defaults, and every run uses one thread.
"""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from records import case_parser, run_cases

import lope
from lope.base.seeding import stream_seed
from lope.config.world import make_environments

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
    row = {"steps": last["step"], "seconds": last["seconds"]}
    return row | dict(zip(SCORES, scores, strict=True))


if __name__ == "__main__":
    cases = ("/".join(map(str, each)) for each in product(TASKS, STEPS, MEMORIES, SEEDS))
    run_cases("memory", cases, measure, case_parser(__doc__).parse_args())
