"""Times each feature through Python and the command line, small and large. Run it on a quiet
machine: python benchmarks/features.py
"""

import contextlib
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

import lope
from lope.config.resolution import resolve
from lope.parts.registry import Registry
from lope.runs.playback import record
from lope.training.building import build_training
from lope.training.process import process_set_up

WORLDS = {"hopper": ("hopper", "walk"), "humanoid": ("humanoid", "walk")}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*words: object) -> float:
    line = [sys.executable, "-m", "lope", *map(str, words)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def show(name: str, python: float, command_line: float) -> None:
    print(f"{name:32} Python {python:6.2f} s   command line {command_line:6.2f} s", flush=True)


def commands(walk: Path) -> None:
    print(f"--help {min(command('--help') for _ in range(5)):.2f} s")
    for name, world in WORLDS.items():
        show(
            f"start-up and one round, {name}",
            seconds(lambda world=world, name=name: lope.train(*world, steps=1, out=name)),
            command("train", *world, "--steps", 1),
        )
    for episodes in (10, 200):
        show(
            f"eval, {episodes} episodes",
            seconds(lambda episodes=episodes: lope.evaluate(walk, episodes=episodes)),
            command("eval", walk, "--episodes", episodes),
        )
    video = Path("walk.gif")
    show(
        "video of 10 s",
        seconds(lambda: record(walk, video)),
        command("play", walk, "--video", video),
    )
    show("report", seconds(lambda: lope.write_report("hopper")), command("report", "hopper"))
    show(
        "export",
        seconds(lambda: lope.export(walk, "a.onnx")),
        command("export", walk, "--onnx", "b.onnx"),
    )


def acting() -> None:
    lope.train("hopper", "walk", algo="sac", steps=1, out="hopper-sac")
    for name in (*WORLDS, "hopper-sac"):
        policy = lope.load(name)
        for rows, calls in (((), 1000), ((1024,), 10)):
            observation = np.zeros((*rows, policy.spaces.observation_size))
            times = timeit.repeat(lambda p=policy, o=observation: p.act(o), number=calls, repeat=5)
            print(
                f"act, {name}, shape {observation.shape}: {np.median(times) / calls * 1e6:,.0f} us"
            )


def training() -> None:
    """Steps per second once learning has begun."""
    registry = Registry()
    for (name, (robot, task)), algo, envs in product(WORLDS.items(), ("softq", "ppo"), (1, 1024)):
        config = resolve(registry, [{"robot": robot, "task": task, "algo": algo, "envs": envs}])
        with process_set_up(config), contextlib.closing(build_training(registry, config)) as run:
            while run.clock.step < (config.buffer or {}).get("warmup", 0):
                run._round()
            before, started = run.clock.step, time.perf_counter()
            while (elapsed := time.perf_counter() - started) < 2:
                run._round()
        rate = (run.clock.step - before) / elapsed
        print(f"training, {name}, {algo}, {envs} environments: {rate:,.0f} steps/s", flush=True)


def replay() -> None:
    """A full buffer: the time of a round, and the memory that more rounds add."""
    registry = Registry()
    for capacity in (10_000, 2_000_000):
        settings = {"robot": "humanoid", "task": "walk", "buffer.capacity": capacity, "threads": 1}
        run = build_training(registry, resolve(registry, [settings]))
        steps = [run.sampler.collect()[0] for _ in range(64)]
        while run.buffer.slots_used < capacity:
            for step in steps:
                run.buffer.add(step)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        add = timeit.timeit(lambda r=run, s=steps: [r.buffer.add(step) for step in s], number=200)
        sample = timeit.timeit(run.buffer.sample, number=2000)
        growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
        size = sum(column.nbytes for column in run.buffer.columns.values()) / 1e6
        print(
            f"replay of {capacity:,}: {size:,.0f} MB, {growth:.0f} MB more after 200,000 steps, "
            f"add {add / 200 / 64 * 1e6:.0f} us, sample {sample / 2000 * 1e6:.0f} us"
        )


if __name__ == "__main__":
    trained_walk = Path(__file__).resolve().parents[1] / "tests/files/walker-walk"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        commands(trained_walk)
        acting()
        training()
        replay()
