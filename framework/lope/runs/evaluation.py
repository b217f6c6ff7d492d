"""Scoring a policy on fresh episodes."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from lope.base.errors import LopeError, unknown
from lope.base.seeding import seeded_torch, stream_seed
from lope.base.settings import merge, validate
from lope.config.schema import RunConfig, World
from lope.config.unused import refuse_unused
from lope.config.world import Name, make_environments
from lope.envs.fit import check_layouts
from lope.parts.agent import Agent
from lope.parts.registry import Plugins, Registry
from lope.runs.environment import changed_world
from lope.runs.folder import Run, RunPath
from lope.runs.scripts import script_task
from lope.runs.trained import SavedPolicy, TrainedPolicy
from lope.sim import Environments, Outcome, Trace

MOST_ENVIRONMENTS = 128


def step_episodes(
    envs: Environments, policy: TrainedPolicy, deterministic: bool
) -> Iterator[Outcome]:
    """Exactly one episode in each environment, so that short ones count no more than long."""
    check_layouts(policy.spaces.layout, envs.layout)
    envs.reset()
    policy.reset()
    running = np.ones(envs.count, bool)
    while running.any():
        outcome = envs.step(policy.act_on_rows(envs.observation, deterministic), running)
        running = running & ~outcome.ended
        yield outcome


def trace_episodes(envs: Environments, policy: TrainedPolicy, deterministic: bool) -> list[Trace]:
    steps = [
        envs.readings()
        | {"reward": each.reward, "stepped": each.stepped, "failed": each.terminated | ~each.valid}
        for each in step_episodes(envs, policy, deterministic)
    ]
    table = {name: np.stack([step[name] for step in steps], 1) for name in steps[0]}
    return [
        {name: rows[index][stepped] for name, rows in table.items()}
        for index, stepped in enumerate(table["stepped"])
    ]


class Evaluator:
    """A policy, and the world in which it is tried."""

    def __init__(self, registry: Registry, config: RunConfig, agent: Agent) -> None:
        self.registry, self.config, self.agent = registry, config, agent
        self.policy = TrainedPolicy(agent)
        self.envs: Environments | None = None

    @classmethod
    def of(
        cls,
        path: RunPath,
        settings: Mapping[str, Any],
        plugins: Plugins,
        robot: Name | None = None,
        task: Name | None = None,
        script: Name | None = None,
    ) -> "Evaluator":
        """A run's kept policy in the run's own world, but for what the other arguments change."""
        run, changes = Run(path), merge(settings)
        others: dict[str, Any] = {
            role: os.fspath(name) for role, name in (("robot", robot), ("task", task)) if name
        }
        if script is not None:
            if task:
                raise LopeError("a script names its own tasks, so give it or a task, and not both")
            if not run.config.robot:
                raise LopeError("a script is for Lope's own robots")
            others["task"] = script_task(script)
        if strange := changes.keys() - {*World.model_fields, "eval"}:
            raise unknown("setting", min(strange), [*World.model_fields, "eval"])
        registry = run.registry(plugins, with_environment=True)
        evaluation = {"eval": changes.pop("eval", {})}
        refuse_unused(evaluation, ("eval.every", "eval.keep"), "it is for training")
        world = changed_world(registry, run.config.world, others, changes)
        config = validate(RunConfig, merge(run.config.model_dump(), evaluation) | dict(world))
        return cls(registry, config, SavedPolicy(run).build(registry))

    def score(self, seed: int) -> dict[str, Any]:
        config, wanted, traces = self.config, self.config.eval.episodes, list[Trace]()
        count = math.ceil(wanted / math.ceil(wanted / MOST_ENVIRONMENTS))
        self.envs = self.envs or make_environments(
            self.registry, config.world, count, seed, threads=config.threads
        )
        self.envs.rng = np.random.default_rng(seed)
        self.policy.generator.manual_seed(seed)
        with seeded_torch(seed, "evaluation"):
            while len(traces) < wanted:
                traces += trace_episodes(self.envs, self.policy, config.eval.deterministic)
        del traces[wanted:]
        returns = [trace["reward"].sum() for trace in traces]
        return {
            "return_mean": float(np.mean(returns)),
            "return_std": float(np.std(returns)),
            "episodes": wanted,
            "length_mean": float(np.mean([len(trace["reward"]) for trace in traces])),
            **self.envs.judge(traces),
        }

    def close(self) -> None:
        if self.envs:
            self.envs.close()


def evaluate(
    run: RunPath,
    *,
    episodes: int | None = None,
    seed: int = 0,
    robot: Name | None = None,
    task: Name | None = None,
    script: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> dict[str, Any]:
    """Score a run's kept policy on episodes that its training never saw.

    `script` is a file that lists gaits, which follow each other within each episode.
    The result has `return_mean`, `return_std`, `episodes` and, for a robot, its gait figures.
    """
    changes = merge({} if episodes is None else {"eval.episodes": episodes}, settings or {})
    with closing(Evaluator.of(run, changes, plugins, robot, task, script)) as evaluator:
        return evaluator.score(stream_seed(seed, "lope eval"))
