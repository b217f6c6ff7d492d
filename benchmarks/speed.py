"""Timings for docs/performance.md. Run it on a quiet machine.

python benchmarks/speed.py stepping terrain checkpoints endurance
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

import mujoco
import numpy as np
from mujoco.batch import Batch

import lope
from lope.config.resolution import resolve
from lope.config.schema import RunConfig
from lope.config.world import make_environments, resolve_world
from lope.parts.registry import Registry
from lope.sim.robot.shortcuts import Shortcut
from lope.training.building import build_training

ROBOTS = ("hopper", "walker", "cheetah", "ant", "humanoid", "swimmer", "go1")
ENVS, THREADS, STEPS, REPEATS = 64, 2, 100, 5


def stepping() -> None:
    """Lope's step and resets against `Batch.step` alone, with no sensors, from the same states."""
    registry, everywhere = Registry(), np.ones(ENVS, bool)
    for robot in ROBOTS:
        world = resolve_world(
            registry, {"robot": robot, "task": "forward" if robot == "swimmer" else "walk"}
        )
        envs = make_environments(registry, world, ENVS, 0, threads=THREADS)
        model = envs.physics.batch.get_model(0)
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        bare, rng = Batch(model, ENVS, THREADS), np.random.default_rng(0)
        envs.reset()
        seconds = np.zeros((REPEATS, 2))
        for repeat in np.repeat(range(REPEATS), STEPS):
            actions = rng.uniform(-0.5, 0.5, (ENVS, model.nu))
            bare.state[:], bare.ctrl = envs.physics.batch.state, envs.body.controls(actions)
            started = time.perf_counter()
            bare.step(nstep=envs.body.substeps)
            between = time.perf_counter()
            if (ended := envs.step(actions, everywhere).ended).any():
                envs.reset(ended)
            seconds[repeat] += between - started, time.perf_counter() - between
        rates, shares = ENVS * STEPS / np.median(seconds, 0), seconds[:, 0] / seconds[:, 1]
        spread = f"{np.median(shares):.0%} ({shares.min():.0%} to {shares.max():.0%})"
        print(f"{robot:9} bare {rates[0]:7,.0f}/s  lope {rates[1]:7,.0f}/s  {spread}", flush=True)


def terrain() -> None:
    """Processor time for a step of training in `rough`, and in `joystick` on its plane. They take
    turns, so that a slow spell of the machine hits all."""
    registry, everywhere = Registry(), np.ones(ENVS, bool)

    def microseconds(config: RunConfig, shortcuts: tuple[Shortcut, ...]) -> Iterator[float]:
        envs = make_environments(
            registry, config.world, ENVS, 0, training=True, shortcuts=shortcuts
        )
        envs.reset()
        rng = np.random.default_rng(0)
        for _ in range(STEPS):
            actions = rng.uniform(-0.25, 0.25, (ENVS, envs.body.model.nu))
            started = time.process_time()
            if (ended := envs.step(actions, everywhere).ended).any():
                envs.reset(ended)
            yield 1e6 * (time.process_time() - started) / ENVS

    for robot in ("go1", "walker", "ant", "unitree_h1", "booster_t1", "unitree_g1"):
        flat, rough = (
            resolve(registry, [{"robot": robot, "task": task}]) for task in ("joystick", "rough")
        )
        cases = (rough, rough.shortcuts), (flat, rough.shortcuts), (flat, flat.shortcuts)
        cost, *planes = np.mean(list(zip(*starmap(microseconds, cases), strict=True)), axis=0)
        alike, own = (cost / plane for plane in planes)
        print(f"{robot:11} {cost:4.0f} us: {alike:.2f} times a plane, {own:.2f} with its shortcuts")


def checkpoints() -> None:
    """One save of a full buffer of a million steps, after 50 seconds' worth have changed."""
    registry, rng = Registry(), np.random.default_rng(0)
    for world in ({"robot": "walker", "task": "walk"}, {"env": "Humanoid-v5"}):
        training = build_training(registry, resolve(registry, [world]))
        training._round()
        buffer = training.buffer
        buffer.slots_used = buffer.settings.capacity
        floats = [column for column in buffer.columns.values() if column.dtype == np.float32]
        for column in floats:
            rng.random(out=column, dtype=np.float32)
        with tempfile.TemporaryDirectory() as folder, training.create_run(Path(folder)) as run:
            seconds = []
            for start in range(0, 800_000, 200_000):
                for column in floats:
                    column[start : start + 200_000] += 1
                started = time.perf_counter()
                run.save_checkpoint(training.state_dict())
                seconds.append(time.perf_counter() - started)
        size, median = (
            sum(column.nbytes for column in buffer.columns.values()),
            statistics.median(seconds),
        )
        spread = f"{median:.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
        print(f"{run.config.title}: {size / 1e6:,.0f} MB, {spread}, {median / 50:.1%}", flush=True)


def endurance() -> None:
    """Speed and peak memory in each tenth of a run of ten times the default length."""
    last = {"step": 0, "seconds": 0.0}

    class Meter:
        @lope.hookimpl
        def lope_on_metrics(self, row: dict[str, float]) -> None:
            if "eval_return" in row:
                rate = (row["step"] - last["step"]) / (row["seconds"] - last["seconds"])
                memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
                print(f"{row['step']:9,} steps  {rate:6,.0f}/s  {memory:,.0f} MB", flush=True)
                last.update(row)

    with tempfile.TemporaryDirectory() as folder:
        settings = {"buffer.capacity": 100_000}
        lope.train(
            "Pendulum-v1",
            steps=500_000,
            threads=1,
            out=folder,
            settings=settings,
            plugins=[Meter()],
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stepping, terrain, checkpoints, endurance)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
