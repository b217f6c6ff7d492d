"""This checkout against release 0.1.0, taking turns. Run it on a quiet machine with two cores.

    python benchmarks/against_release.py updates stepping acting demo

`stepping` needs Menagerie's Go1 and G1. Each result is added to results/against_release.jsonl.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import chdir
from itertools import product
from pathlib import Path

import numpy as np
from records import parser_of, record

import lope

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "7cfaa5c"
PACKAGE_FOLDERS = ("framework", "plugins", "robots", "tasks")
REPEATS, DEMO_SEEDS = 3, (701, 702, 703, 704, 705)
GAIT_FIGURES = (
    "target_met",
    "episodes_met",
    "falls",
    "speed",
    "flight_share",
    "jump_height",
    "cost_of_transport",
)


def updates_per_second(algo: str, width: int) -> float:
    """In training on Walker2d-v5, so with acting, stepping and storing included."""
    settings = {
        **{f"{role}.hidden": [width, width] for role in ("policy", "critic")},
        "envs": 16,
        "optimiser": "adam",
        "critic": {"members": 2, "layer_norm": False},
        "sampler.name": "policy",
        "buffer": {
            "name": "uniform",
            "batch_size": 256,
            "n_step": 3,
            "warmup": 1000,
            "updates_per_step": 1 / 8,
        },
        "eval": {"episodes": 1, "every": 10**9},
        "log_every": 1600,
    }
    first, *_, last, _ = lope.train(
        "Walker2d-v5", algo=algo, steps=10**6, seconds=4, settings=settings
    ).metrics
    return (last["step"] - first["step"]) / 8 / (last["seconds"] - first["seconds"])


def steps_per_second(robot: str) -> float:
    """Of 64 training environments on two threads, under random actions, with resets."""
    config = lope.train(
        robot, "walk", steps=1, settings={"eval.episodes": 1, "task.seconds": 0.1}
    ).config
    world = config.world.model_copy(update={"task": config.task | {"seconds": 10}})
    if config.format == 1:
        from lope.registry import Registry
        from lope.world import make_environments

        envs = make_environments(Registry(), world, 64, 0, threads=2)
    else:
        from lope.config.world import make_environments
        from lope.parts.registry import Registry

        envs = make_environments(
            Registry(), world, 64, 0, threads=2, training=True, shortcuts=config.shortcuts
        )
    envs.reset()
    actions = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 64, envs.body.model.nu))
    started = time.perf_counter()
    for action in actions:
        if (ended := envs.step(action, np.ones(64, bool)).ended).any():
            envs.reset(ended)
    return 200 * 64 / (time.perf_counter() - started)


def acts_per_second(*target: str) -> float:
    """Of `softq`'s deterministic action for one observation."""
    policy = lope.load(
        lope.train(*target, steps=3000, settings={"eval": {"episodes": 1, "every": 10**9}})
    )
    observation = lope.make_env(*target).reset(seed=0)[0]
    return 1000 / statistics.median(
        timeit.repeat(lambda: policy.act(observation), number=1000, repeat=9)
    )


def run_in(tree: Path, *words: object, **variables: str) -> str:
    paths = os.pathsep.join(str(tree / folder) for folder in PACKAGE_FOLDERS)
    command = [sys.executable, *map(str, words)]
    environment = os.environ | {"PYTHONPATH": paths} | variables
    return subprocess.run(
        command, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def compare(release: Path, measure: Callable[..., float], *arguments: object) -> None:
    call = f"from against_release import *; print({measure.__name__}(*{arguments!r}))"
    code = f"import sys; sys.path.append({str(ROOT / 'benchmarks')!r}); {call}"
    rates = np.array(
        [[float(run_in(tree, "-c", code)) for tree in (release, ROOT)] for _ in range(REPEATS)]
    )
    released, now = rates.T
    record(
        "against_release",
        {
            measure.__name__: arguments,
            "release": released.tolist(),
            "now": now.tolist(),
            "ratio": np.median(now / released),
        },
    )


def updates(release: Path) -> None:
    for algo, width in product(("softq", "sac"), (128, 256)):
        compare(release, updates_per_second, algo, width)


def stepping(release: Path) -> None:
    for robot in ("go1", "unitree_g1"):
        compare(release, steps_per_second, robot)


def acting(release: Path) -> None:
    for target in (("walker", "walk"), ("humanoid", "walk"), ("Hopper-v5",)):
        compare(release, acts_per_second, *target)


def demo(release: Path) -> None:
    """What `make demo` runs. The first seed starts from empty caches, and is repeated with them."""

    def once(label: str, tree: Path, seed: int) -> None:
        out, started = Path(f"{label}-{seed}"), time.perf_counter()
        run_in(
            tree, "-m", "lope", "pipeline", "walk-run-jump", "--seed", seed, "--out", out, **caches
        )
        row = {"demo": label, "seed": seed, "seconds": time.perf_counter() - started}
        for stage in ("walk", "run", "jump") if label == "warm" else ():
            result = lope.evaluate(out / stage, episodes=20)
            row[stage] = {key: result[key] for key in GAIT_FIGURES}
        record("against_release", row)

    Path("cache").mkdir()
    caches = dict.fromkeys(("XDG_CACHE_HOME", "TMPDIR"), str(Path("cache").resolve()))
    once("cold", ROOT, DEMO_SEEDS[0])
    for index, seed in enumerate(DEMO_SEEDS):
        if index % 2 == 0:
            once("release", release, seed)
        once("warm", ROOT, seed)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (updates, stepping, acting, demo)}
    parser = parser_of(__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--keep", type=Path, help="a new folder in which the runs stay")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(
            ["git", "-C", ROOT, "archive", RELEASE], check=True, capture_output=True
        ).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        folder = options.keep or Path(scratch, "work")
        folder.mkdir()
        with chdir(folder):
            for name in options.parts:
                parts[name](Path(scratch))
