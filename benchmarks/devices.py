"""A GPU against the same machine's cores, each with its own defaults. Run it on a quiet machine.

    python benchmarks/devices.py updates walks resume

`walks` needs Menagerie's Go1 and G1. Each result is added to results/devices.jsonl.
"""

import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from timeit import timeit

import torch
from records import parser_of, record

import lope
from lope.base.machine import usable_cores
from lope.config.resolution import resolve
from lope.config.world import name_world
from lope.parts.registry import Registry
from lope.report.comparison import evaluations
from lope.training.building import build_training
from lope.training.process import process_set_up

DEVICES = ("cuda", "cpu")
SEEDS = (1201, 1202, 1203)
TIMED_UPDATES = 300
LARGE = {
    "buffer.batch_size": 1024,
    "learner.policy_states": 256,
    "policy.hidden": [256, 256],
    "critic.hidden": [256, 256],
}


def update_milliseconds(device: str, backend: str) -> float:
    registry = Registry()
    request = LARGE | {"device": device, "backend": backend}
    config = resolve(registry, [name_world(registry, "walker", "walk"), request], [])
    with process_set_up(config):
        training = build_training(registry, config)
        while training.clock.step < 20_000:
            training._round()

        def update() -> None:
            for _ in range(TIMED_UPDATES):
                training.updates.captured()
            torch.cuda.synchronize()

        seconds = timeit(update, number=1)
        training.close()
    return 1000 * seconds / TIMED_UPDATES


def updates() -> Iterator[dict]:
    for device, backend in (("cuda", "cuda-graph"), ("cuda", "eager"), ("cpu", "traced")):
        yield {"backend": backend, "update_ms": update_milliseconds(device, backend)}


def walks(robots: tuple[str, ...] = ("walker", "go1", "unitree_g1")) -> Iterator[dict]:
    """The first evaluation that meets the target, in a run's own seconds."""
    for robot in robots:
        for device in DEVICES:
            for seed in SEEDS:
                run = lope.train(
                    robot, "walk", seed=seed, device=device, settings={"target": "gait"}
                )
                rows = evaluations(run)
                met = next((row for row in rows if row["target_met"]), {})
                yield {
                    "robot": robot,
                    "device": device,
                    "seed": seed,
                    "first_met_seconds": met.get("seconds"),
                    "first_met_steps": met.get("step"),
                    "steps_per_second": rows[-1]["step"] / rows[-1]["seconds"],
                    "episodes_met": lope.evaluate(run, episodes=20)["episodes_met"],
                }


def resume() -> Iterator[dict]:
    for algo in ("softq", "sac", "td3", "ppo"):
        options = {"algo": algo, "device": "cuda", "settings": {"horizon": 40_000}}
        whole = lope.train("walker", "walk", steps=40_000, **options)
        resumed = lope.resume(lope.train("walker", "walk", steps=20_000, **options), steps=40_000)
        first, second = (run.load_checkpoint()["agent"]["policy"] for run in (whole, resumed))
        exact = all((first[name] == second[name]).all() for name in first)
        yield {"algo": algo, "backend": whole.config.backend, "resume_is_exact": exact}


if __name__ == "__main__":
    by_name = {each.__name__: each for each in (updates, walks, resume)}
    parser = parser_of(__doc__)
    parser.add_argument("names", nargs="+", choices=by_name)
    machine = {"gpu": torch.cuda.get_device_name(), "cores": usable_cores()}
    for name in parser.parse_args().names:
        with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
            for row in by_name[name]():
                record("devices", row | machine)
