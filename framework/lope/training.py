"""The one training loop: collect, store, update; then log, evaluate and checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch

from lope.agent import Agent, build_part
from lope.compatibility import find_device
from lope.config import CHANGEABLE_ON_RESUME, PARENT_KEYS, RunConfig
from lope.errors import LopeError, unknown
from lope.interfaces import Buffer, Learner, Planner, Sampler
from lope.learning import Clock
from lope.parts import CPU
from lope.registry import Registry
from lope.runs.evaluation import Trial
from lope.runs.folder import Run
from lope.runs.metrics import Tally
from lope.runs.trained import SavedPolicy
from lope.seeding import stream_seed
from lope.sim.journal import Journal
from lope.sim.locomotion import Locomotion
from lope.skills.warm_start import WarmStart, freeze_layers
from lope.state import State, Stateful
from lope.world import make_environments


class Training(Stateful):
    """Everything that a run holds. Its state is the checkpoint."""

    unsaved = {"registry", "trial", "overlap", "started", "marks"}

    def __init__(
        self,
        registry: Registry,
        config: RunConfig,
        parents: Sequence[SavedPolicy] = (),
    ) -> None:
        """Builds and checks every part; nothing is written yet."""
        self.registry, self.config, began = registry, config, time.perf_counter()
        self.marks = [parent.mark for parent in parents]
        learner: type[Learner] = registry.get("algorithm", config.algo)
        # Learning from stored data can go on while the physics makes the next step.
        buffer = config.buffer and registry.get("buffer", config.buffer["name"])
        self.overlap = bool(buffer and "replay" in buffer.provides)
        self.clock = Clock(horizon=config.horizon)
        self.envs = make_environments(
            registry,
            config.world,
            config.envs,
            stream_seed(config.seed, "environments"),
            threads=max(1, config.threads - self.overlap * torch.get_num_threads()),
            background=self.overlap and config.threads > 1,
        )
        self.envs.reset()
        self.envs.fall_outside = config.fall_outside
        if max(config.fall_outside, default=-1) >= (width := self.envs.observation.shape[1]):
            raise LopeError(f"fall_outside counts the observation's columns from 0 to {width - 1}")
        self.agent = Agent(
            registry,
            config.recipe,
            self.envs.layout,
            seed=config.seed,
            discount=config.discount,
            dtype=getattr(torch, config.precision),
            optimiser=config.optimiser,
            clock=self.clock,
            warm=bool(config.init) and "policy" in config.transfer.carry,
            parents=parents,
            wanted=learner.needs.get("sampler", frozenset()),
        )
        start = WarmStart(registry, config, parents) if parents else None
        if start:
            start.carry_agent(self.agent)
            self.clock.hold(config.transfer.critic_warmup)
        self.agent.move_to(find_device(config.device))
        freeze_layers(self.agent, config.transfer.frozen)
        setup = self.agent.setup
        setup.envs = self.envs
        if config.buffer and config.sampler:
            self.buffer: Buffer = build_part(registry, "buffer", config.buffer, setup)
            setup.buffer = self.buffer
            self.sampler: Sampler = build_part(registry, "sampler", config.sampler, setup)
        self.learner: Learner = build_part(
            registry, "algorithm", config.learner | {"name": config.algo}, setup
        )
        self.restorable = _restorable(self.learner)
        for name in {*learner.carries} - vars(self.learner).keys():
            raise unknown(f"attribute that {config.algo} carries", name, vars(self.learner))
        if start:
            start.carry_learner(self.learner)
            if config.buffer:
                start.carry_experience(self.buffer)
            start.report()
        if isinstance(self.envs, Locomotion):
            self.journal = Journal(self.envs)
            self.envs.on_step = self.journal.note
        self.trial = Trial(registry, config, Agent(registry, config.recipe, self.envs.layout))
        self.tally = Tally(config.envs)
        varying = dict.fromkeys([*CHANGEABLE_ON_RESUME, *PARENT_KEYS], True)
        self.fixed_settings = config.model_dump(
            mode="json", exclude={**varying, "robot": {"model"}}
        )
        self.seconds = time.perf_counter() - began if start else 0.0
        self.results: list[tuple[bool, float]] = []
        self.best: State | None = None
        self.evaluated = False
        self.metrics_bytes = 0
        self.torch_state = torch.get_rng_state()

    def create_run(self, path: Path) -> AbstractContextManager[Run]:
        robot = self.envs.body.source if isinstance(self.envs, Locomotion) else None
        return Run.create(path, self.config, self.registry, self.state_dict(), robot, self.marks)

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
        return self.evaluated and any(map(all, pairwise(map(self._meets_target, self.results))))

    def _meets_target(self, merit: tuple[bool, float]) -> bool:
        target = self.config.target
        return merit[1] >= target if isinstance(target, float) else merit[0]

    def _round(self) -> None:
        if isinstance(self.learner, Planner):
            self.tally.add(self.learner.sweep())
            return
        if self.config.restart_after:
            self.envs.cut_at = self.config.restart_after(self.clock)
        self.sampler.start_round()
        self._collect(meanwhile=self._learn if self.overlap else None)
        while not self.sampler.round_complete():
            self._collect()
        if not self.overlap:
            self._learn()
        self.agent.normaliser.refresh()

    def _collect(self, meanwhile: Callable[[], None] | None = None) -> None:
        columns, outcome = self.sampler.collect(meanwhile)
        self.clock.step += int(outcome.stepped.sum())
        self.tally.add_step(outcome)
        self.buffer.add(columns)
        if self.config.normalise:
            self.agent.normaliser.observe(columns["observation"])

    def _learn(self) -> None:
        device = self.agent.setup.device
        for batch in self.buffer.batches():
            self.tally.add(self.learner.update(batch if device == CPU else batch.to(device)) or {})

    def _report(self, run: Run, evaluate: bool) -> None:
        self._check_health()
        row = self.tally.take()
        if evaluate:
            result = self._evaluate(run)
            row |= {"eval_return": result["return_mean"], "eval_return_std": result["return_std"]}
            row |= {key: result[key] for key in ("target_met", "speed", "falls") if key in result}
            self.results.append(_merit(result))
            if self.config.target is not None:
                row["target_met"] = self._meets_target(self.results[-1])
            if self.finished and self.clock.step < self.config.steps:
                row["finished_early"] = True
        row = {"step": self.clock.step, "seconds": time.perf_counter() - self.started} | row
        self.metrics_bytes = run.append_metrics(row)
        self.registry.hook.lope_on_metrics(run=run, row=row)

    def _evaluate(self, run: Run) -> dict[str, Any]:
        """Score a float32 copy of the policy, and keep it if it is the best so far."""
        self.trial.agent.load_state_dict(self.agent.state_dict())
        seed = stream_seed(self.config.seed, f"evaluation at {self.clock.step}")
        result = self.trial.score(seed)
        if (
            not self.best
            or self.config.eval.keep == "latest"
            or _merit(result) >= _merit(self.best["result"])
        ):
            self.best = SavedPolicy.state_of(self.trial.agent, self.learner, result)
            run.save_policy(self.best)
        self.registry.hook.lope_on_evaluation(run=run, step=self.clock.step, result=result)
        return result

    def _checkpoint(self, run: Run) -> None:
        self._check_health()
        self.seconds = time.perf_counter() - self.started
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
        for name in _restorable(self.learner) - self.restorable:
            raise LopeError(f"the learner's {name} could not be resumed: create it in __init__")

    def close(self) -> None:
        self.envs.close()
        self.trial.close()

    def load_state_dict(self, state: State) -> None:
        self.best = None
        super().load_state_dict(state)


def _restorable(learner: Learner) -> frozenset[str]:
    return frozenset(name for name, value in vars(learner).items() if hasattr(value, "state_dict"))


def _merit(result: dict[str, Any]) -> tuple[bool, float]:
    return result.get("target_met", False), result["return_mean"]
