"""The one training loop: collect, store, update; then log, evaluate and checkpoint."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lope.base.errors import LopeError
from lope.base.seeding import stream_seed
from lope.base.state import State, Stateful
from lope.config.schema import RunConfig
from lope.parts.agent import Agent
from lope.parts.interfaces import Learner, Planner, Sampler
from lope.parts.registry import Registry
from lope.runs.evaluation import Evaluator
from lope.runs.folder import Run
from lope.runs.metrics import MetricsWindow
from lope.runs.trained import SavedPolicy
from lope.sim.task.locomotion import Locomotion
from lope.training.updates import Updates
from lope.transfer.anchor import Anchor
from lope.transfer.experience import MotionLog

log = logging.getLogger("lope")

Merit = tuple[bool, float]
"""Whether an evaluation met the physical target, and its mean return. Higher is better."""


class Training(Stateful):
    """Everything that a run holds. Its state is the checkpoint."""

    unsaved = {"registry", "evaluator", "updates", "started"}

    def __init__(
        self,
        registry: Registry,
        config: RunConfig,
        agent: Agent,
        learner: Learner,
        sampler: Sampler | None,
        seconds: float,
    ) -> None:
        """A planner has no sampler. `seconds` were spent on a warm start."""
        self.registry, self.config = registry, config
        self.clock, self.envs, self.agent = agent.setup.clock, agent.setup.envs, agent
        if sampler:
            self.buffer, self.sampler = agent.setup.buffer, sampler
            self.updates = Updates(learner, sampler, agent, config)
        self.anchor = Anchor(agent.policy, self.clock, held=config.transfer.critic_warmup > 0)
        self.learner, self.restorable = learner, _restorable(learner)
        self.motion_log = MotionLog(self.envs) if isinstance(self.envs, Locomotion) else None
        self.evaluator = Evaluator(
            registry, config, Agent(registry, config.recipe, self.envs.layout)
        )
        self.window = MetricsWindow(config.envs)
        self.fixed_settings = config.fixed_settings()
        self.seconds = seconds
        self.results: list[Merit] = []
        self.best: State | None = None
        self.evaluated = False
        self.metrics_bytes = 0
        self.torch_state = torch.get_rng_state()

    def create_run(self, path: Path) -> AbstractContextManager[Run]:
        robot = self.envs.body.source if isinstance(self.envs, Locomotion) else None
        marks = [parent.mark for parent in self.agent.setup.parents]
        return Run.create(path, self.config, self.registry, self.state_dict(), robot, marks)

    def run(self, run: Run, should_stop: Callable[[], bool]) -> None:
        """Train until the budget is spent, or `should_stop` says so between two rounds."""
        config = self.config
        torch.set_rng_state(self.torch_state)
        self.started = time.perf_counter() - self.seconds
        saved_at = time.perf_counter()
        if config.init and config.sampler and not self.best:  # The parent's score, untrained.
            self.evaluated = True
            self._report(run, evaluate=True)
        while not self.finished and not should_stop():
            before = self.clock.step
            self._round()
            self._note_backend(run)
            self.evaluated = self.clock.step // config.eval.every > before // config.eval.every
            due = self.clock.step // config.log_every > before // config.log_every
            if self.evaluated or due or isinstance(self.learner, Planner):
                self._report(run, evaluate=self.evaluated)
            if time.perf_counter() - saved_at >= config.checkpoint_seconds:
                self._checkpoint(run)
                saved_at = time.perf_counter()
        # The closing evaluation follows the checkpoint, so that resuming takes it back and
        # the run goes on as if it had never stopped.
        self._checkpoint(run)
        if not self.evaluated:
            self._report(run, evaluate=True)

    @property
    def finished(self) -> bool:
        if isinstance(self.learner, Planner):
            return self.learner.finished
        return self.clock.step >= self.config.steps or self.at_target

    @property
    def at_target(self) -> bool:
        if self.config.target is None or self.clock.step < self.config.least_steps:
            return False
        met = [self._meets_target(merit) for merit in self.results]
        met_twice_in_a_row = any(first and second for first, second in pairwise(met))
        return self.evaluated and met_twice_in_a_row

    def _meets_target(self, merit: Merit) -> bool:
        target_met, mean_return = merit
        target = self.config.target
        return mean_return >= target if isinstance(target, float) else target_met

    def _round(self) -> None:
        if isinstance(self.learner, Planner):
            self.window.add(self.learner.sweep())
        else:
            self._collect_and_learn()
            self.agent.normaliser.refresh()
        self.window.read(self.clock.step)

    def _collect_and_learn(self) -> None:
        replays = "replay" in self.buffer.provides
        restart_after = self.config.restart_after
        self.envs.cut_at = restart_after(self.clock) if restart_after else math.inf
        in_first_episodes = self.clock.step < self.envs.count * self.envs.episode_steps
        held_back = self.clock.policy_rate_scale < 1 and not replays
        if self.config.init and (in_first_episodes or held_back):
            self._stagger_episodes()
        self.sampler.start_round()
        self._collect(meanwhile=self._learn if replays else None)
        while not self.sampler.round_complete():
            self._collect()
        if not replays:
            self._learn()

    def _stagger_episodes(self) -> None:
        """A parent never falls, so all its episodes would start at once, and in between it would
        forget how to start. So at first they differ in length."""
        shares = np.arange(1, self.envs.count + 1) / self.envs.count
        self.envs.cut_at = np.minimum(self.envs.cut_at, shares * self.envs.episode_steps)

    def _collect(self, meanwhile: Callable[[], None] | None = None) -> None:
        columns, outcome = self.sampler.collect(meanwhile)
        self.clock.step += int(outcome.stepped.sum())
        self.window.add_step(outcome)
        if self.config.fall_cost:
            cost = np.float32(self.config.fall_cost(self.clock))
            columns["reward"] = columns["reward"] - cost * columns["terminated"]
        self.buffer.add(columns)
        self.agent.normaliser.observe(columns["observation"])

    def _learn(self) -> None:
        for metrics in self.updates:
            self.anchor.pull()
            self.window.add(metrics)

    @property
    def compile_seconds(self) -> float:
        """They count toward neither the run's seconds nor a time limit."""
        return self.updates.compile_seconds if self.config.sampler else 0.0

    def _elapsed(self) -> float:
        return time.perf_counter() - self.started - self.compile_seconds

    def _note_backend(self, run: Run) -> None:
        """The config says how the updates really run, so that a resumed run goes on that way."""
        if not self.config.sampler:
            return
        if (captured := self.updates.captured).backend != run.config.backend:
            log.info("the update runs as backend=%s, since %s", captured.backend, captured.refusal)
            self.updates.stop_compiled_acting(captured.backend)
            run.save_config(run.config.model_copy(update={"backend": captured.backend}))

    def _report(self, run: Run, evaluate: bool) -> None:
        self._check_health()
        row = self.window.take()
        if evaluate:
            result = self._evaluate(run)
            row |= {"eval_return": result["return_mean"], "eval_return_std": result["return_std"]}
            row |= {key: result[key] for key in ("target_met", "speed", "falls") if key in result}
            self.results.append(_merit(result))
            if self.config.target is not None:
                row["target_met"] = self._meets_target(self.results[-1])
            if self.finished and self.clock.step < self.config.steps:
                row["finished_early"] = True
        row = {"step": self.clock.step, "seconds": self._elapsed()} | row
        self.metrics_bytes = run.append_metrics(row)
        self.registry.hook.lope_on_metrics(run=run, row=row)

    def _evaluate(self, run: Run) -> dict[str, Any]:
        """Score a float32 copy of the policy, and keep it if it is the best so far."""
        self.evaluator.agent.load_state_dict(self.agent.state_dict())
        seed = stream_seed(self.config.seed, f"evaluation at {self.clock.step}")
        result = self.evaluator.score(seed)
        if (
            not self.best
            or self.config.eval.keep == "latest"
            or _merit(result) >= _merit(self.best["result"])
        ):
            self.best = SavedPolicy.state_of(self.evaluator.agent, self.learner, result)
            run.save_policy(self.best)
        self.registry.hook.lope_on_evaluation(run=run, step=self.clock.step, result=result)
        return result

    def _checkpoint(self, run: Run) -> None:
        self._check_health()
        self.seconds = self._elapsed()
        self.torch_state = torch.get_rng_state()
        run.save_checkpoint(self.state_dict())
        self.registry.hook.lope_on_checkpoint(run=run, step=self.clock.step)

    def _check_health(self) -> None:
        """Stop early at what would spoil a checkpoint, so that the last good one stays."""
        for network in self.agent.networks():
            if not all(weights.isfinite().all() for weights in network.parameters()):
                raise LopeError(
                    f"the {network.role}'s weights are not finite at step {self.clock.step}"
                )
        self.learner.state_dict()
        if late := _restorable(self.learner) - self.restorable:
            raise LopeError(
                f"the learner's {min(late)} could not be resumed: create it in __init__"
            )

    def close(self) -> None:
        self.envs.close()
        self.evaluator.close()

    def load_state_dict(self, state: State) -> None:
        self.best = None
        super().load_state_dict(state)


def _restorable(learner: Learner) -> frozenset[str]:
    return frozenset(name for name, value in vars(learner).items() if hasattr(value, "state_dict"))


def _merit(result: dict[str, Any]) -> Merit:
    return result.get("target_met", False), result["return_mean"]
