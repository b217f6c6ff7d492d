"""Building and checking every part of a run. Nothing is written here."""

import time
from collections.abc import Sequence

import torch

from lope.base.errors import LopeError, unknown
from lope.base.seeding import stream_seed
from lope.config.schema import RunConfig
from lope.config.world import make_environments
from lope.envs.environments import Environments
from lope.envs.gymnasium_in import GymnasiumEnvironments
from lope.learning import Clock
from lope.parts.agent import Agent, build_part
from lope.parts.compatibility import find_device
from lope.parts.registry import Registry
from lope.runs.trained import SavedPolicy
from lope.sim.task.locomotion import Locomotion
from lope.training.loop import Training
from lope.transfer.warm_start import WarmStart, freeze_layers


def build_training(
    registry: Registry, config: RunConfig, parents: Sequence[SavedPolicy] = ()
) -> Training:
    """A run at step 0. One that is to be resumed needs no parents: its checkpoint has it all."""
    began = time.perf_counter()
    envs = _build_environments(registry, config)
    agent = _build_agent(registry, config, envs, parents)
    start = WarmStart(registry, config, parents) if parents else None
    if start:
        start.carry_agent(agent)
        agent.setup.clock.hold(config.transfer.critic_warmup)
    agent.move_to(find_device(config.device))
    freeze_layers(agent, config.transfer.frozen)

    setup, sampler = agent.setup, None
    setup.envs = envs
    if config.buffer and config.sampler:
        setup.buffer = build_part(registry, "buffer", config.buffer, setup)
        sampler = build_part(registry, "sampler", config.sampler, setup)
    learner = build_part(registry, "algorithm", config.learner | {"name": config.algo}, setup)
    if strange := {*learner.carries} - vars(learner).keys():
        raise unknown(f"attribute that {config.algo} carries", min(strange), vars(learner))
    if start:
        start.carry_learner(learner)
        if sampler:
            start.carry_experience(setup.buffer)
        start.report()
    seconds = time.perf_counter() - began if start else 0.0
    return Training(registry, config, agent, learner, sampler, seconds)


def _build_environments(registry: Registry, config: RunConfig) -> Environments:
    # Learning from stored data can go on while the physics makes the next step.
    replays = bool(
        config.buffer and "replay" in registry.get("buffer", config.buffer["name"]).provides
    )
    envs = make_environments(
        registry,
        config.world,
        config.envs,
        stream_seed(config.seed, "environments"),
        threads=max(1, config.threads - replays),
        background=replays and config.threads > 1,
        training=True,
        shortcuts=config.shortcuts,
    )
    # A user's observer may steer the environment, which it could not reach in another process.
    if isinstance(envs, GymnasiumEnvironments) and not registry.has_outside_observers():
        envs.spread_if_it_pays(config.threads, config.steps)
    envs.reset()
    envs.fall_outside = config.fall_outside
    if max(config.fall_outside, default=-1) >= (width := envs.observation.shape[1]):
        raise LopeError(f"fall_outside counts the observation's columns from 0 to {width - 1}")
    return envs


def _build_agent(
    registry: Registry, config: RunConfig, envs: Environments, parents: Sequence[SavedPolicy]
) -> Agent:
    return Agent(
        registry,
        config.recipe,
        envs.layout,
        seed=config.seed,
        discount=config.discount,
        dtype=getattr(torch, config.precision),
        optimiser=config.optimiser,
        clock=Clock(horizon=config.horizon),
        warm=bool(config.init) and "policy" in config.transfer.carry,
        parents=parents,
        symmetry=envs.symmetry() if config.symmetry and isinstance(envs, Locomotion) else None,
        wanted=registry.get("algorithm", config.algo).needs.get("sampler", frozenset()),
    )
