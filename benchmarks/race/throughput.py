"""Lope and its peers at equal settings. It needs the `bench` extra and a quiet machine.

python benchmarks/race/throughput.py stepping ppo sac
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import envpool
import numpy as np
import peers
from stable_baselines3.common.env_util import make_vec_env

from lope.config.resolution import resolve
from lope.config.schema import World
from lope.config.world import make_environments
from lope.parts.registry import Registry
from lope.sim.gymnasium_batched import KINDS
from lope.training.building import build_training
from lope.training.process import process_set_up

ENV_ID, ENVS, THREADS, REPEATS = "Walker2d-v5", 64, 2, 3


def compare(title: str, count: int, contestants: dict[str, Callable[[], object]]) -> None:
    """Each does `count` of something per call. They take turns, after one untimed call."""
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(1 + REPEATS):
        for name, work in contestants.items():
            started = time.perf_counter()
            work()
            rates[name].append(count / (time.perf_counter() - started))
    cells = (
        f"{name} {statistics.median(timed):,.0f} ({min(timed):,.0f} to {max(timed):,.0f})"
        for name, (_, *timed) in rates.items()
    )
    print(f"{title:16}", *cells, sep="  ", flush=True)


def stepping() -> None:
    """Steps per second under the same random actions, with resets."""
    for env_id in KINDS:
        envs = make_environments(Registry(), World(env=env_id), ENVS, 0, threads=THREADS)
        pool = envpool.make_gymnasium(env_id, num_envs=ENVS, num_threads=THREADS, seed=0)
        envs.reset()
        pool.reset()
        space = envs.action_space
        actions = np.random.default_rng(0).uniform(space.low, space.high, (100, ENVS, *space.shape))

        def ours(envs=envs, actions=actions) -> None:
            for action in actions:
                if (ended := envs.step(action, np.ones(ENVS, bool)).ended).any():
                    envs.reset(ended)

        def theirs(pool=pool, actions=actions) -> None:
            for action in actions:
                pool.step(action)

        compare(env_id, ENVS * len(actions), {"lope": ours, "envpool": theirs})


def rounds(settings: dict, count: int) -> Callable[[], None]:
    registry = Registry()
    config = resolve(registry, [{"env": ENV_ID, "threads": THREADS}, settings])
    with process_set_up(config):
        training = build_training(registry, config)

    def work() -> None:
        with process_set_up(config):
            for _ in range(count):
                training._round()

    return work


def ppo() -> None:
    """Steps per second at the peer's tuned settings, which are also Lope's but for the critic's
    activation."""
    steps = 5 * 32 * 128

    def learn(model) -> Callable[[], object]:
        return partial(model.learn, steps, reset_num_timesteps=False)

    settings = {"algo": "ppo", "critic.activation": "tanh"}
    contestants = {
        "lope": rounds(settings, 5),
        "lope compiled": rounds(settings | {"backend": "compiled"}, 5),
        "sb3": learn(peers.ppo(ENV_ID, 0, envs=make_vec_env(ENV_ID, 32))),
        "sb3 on envpool": learn(peers.ppo(ENV_ID, 0)),
    }
    compare("ppo", steps, contestants)


def sac() -> None:
    """Updates per second in training, at the peer's tuned settings and with wider networks."""
    for width in (128, 256):
        networks = {f"{role}.hidden": [width, width] for role in ("policy", "critic")}
        buffer = {"name": "uniform", "batch_size": 256, "n_step": 3, "warmup": 1000}
        ours = rounds({"algo": "sac", "critic.layer_norm": False, "buffer": buffer} | networks, 200)
        model = peers.sac(ENV_ID, 0, hidden=width, learning_starts=1000)
        theirs = partial(model.learn, 200 * 16, reset_num_timesteps=False)
        compare(f"sac, 2 x {width}", 400, {"lope": ours, "sbx": theirs})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stepping, ppo, sac)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
