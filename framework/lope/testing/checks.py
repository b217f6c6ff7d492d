"""The checks that any algorithm should pass."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from lope.base.errors import LopeError, import_extra
from lope.config.resolution import resolve
from lope.config.schema import RunConfig
from lope.config.unused import refuse_unused
from lope.parts.interfaces import Learner, Planner
from lope.parts.registry import Plugins, Registry
from lope.runs.evaluation import evaluate
from lope.runs.export import export
from lope.runs.folder import Run
from lope.runs.trained import TrainedPolicy, load
from lope.testing import toys
from lope.training.building import build_training
from lope.training.launch import resume, start_run
from lope.training.loop import Training
from lope.training.process import process_set_up

BUDGETS = (1000, 2000, 4000, 8000, 16_000, 32_000)
SHORT = 600
# Waits that suit real tasks and would outlast a toy one.
WARM_UPS = (("buffer", "warmup"), ("sampler", "random_steps"))
SMALL_CELL = {"name": "gru", "width": 16, "length": 3}


@dataclass(frozen=True)
class CheckResult:
    name: str
    verdict: Literal["passed", "skipped", "warning", "FAILED"]
    """A warning is for an algorithm that is right, but misses something that Lope offers."""
    detail: str


class _Failed(Exception):
    pass


class _Skipped(Exception):
    pass


class _Warning(Exception):
    pass


class _Bench:
    """Trains one algorithm on toys, in a folder of its own."""

    def __init__(
        self, algorithm: str, settings: Mapping[str, Any], plugins: Plugins, folder: Path
    ) -> None:
        self.registry, self.plugins, self.settings = Registry(plugins), plugins, settings
        self.learner: type[Learner] = self.registry.get("algorithm", algorithm)
        self.plans = issubclass(self.learner, Planner)
        self.paths = (folder / str(number) for number in count())
        self.zigzag = toys.register("Zigzag", toys.ZIGZAG, time_limit=10)

    def config(self, env: str, **changes: Any) -> RunConfig:
        base = {
            "algo": self.learner.name,
            "env": env,
            "env_options.continuous": "continuous" in self.learner.actions,
            "seed": 1,
            "threads": 1,
            "precision": "float32",
            "eval": {"every": 10**9, "keep": "latest"},
        }
        stock = resolve(self.registry, [base, self.settings])
        brief = {
            f"{role}.{key}": 200 for role, key in WARM_UPS if key in (getattr(stock, role) or ())
        }
        return resolve(self.registry, [base, brief, self.settings, changes])

    def train(self, env: str, **changes: Any) -> Run:
        return start_run(self.registry, self.config(env, **changes), next(self.paths))

    def train_until(
        self,
        env: str,
        measure: Callable[[Run], float],
        wanted: float,
        tolerance: float,
        **changes: Any,
    ) -> float:
        """Double the budget until `measure` is within `tolerance` of `wanted`, or none is left."""
        run = self.train(env, steps=BUDGETS[0], horizon=BUDGETS[-1], **changes)
        for steps in BUDGETS[1:]:
            if abs(measure(run) - wanted) <= tolerance:
                break
            run = resume(run, steps=steps, plugins=self.plugins)
        return measure(run)

    def train_halfway(self) -> tuple[Training, Run]:
        config, rounds = self.config(self.zigzag, steps=2 * SHORT), count()
        with (
            process_set_up(config),
            closing(build_training(self.registry, config)) as training,
            training.create_run(next(self.paths)) as run,
        ):
            training.run(
                run, lambda: next(rounds) >= 2 if self.plans else training.clock.step >= SHORT
            )
        return training, run

    def mean_return(self, run: Run, episodes: int = 20) -> float:
        return float(evaluate(run, episodes=episodes, plugins=self.plugins)["return_mean"])

    def start_value(self, run: Run) -> float:
        return float(load(run, plugins=self.plugins).value(0))


def _learning(bench: _Bench) -> str:
    measure: Callable[[Run], float]
    if bench.learner.improves_policy:
        what, wanted, tolerance = "a return", toys.PRIZE, 0.15
        measure = bench.mean_return
    else:
        what, wanted, tolerance = "a value", toys.UNIFORM_ZIGZAG_RETURN, 0.04
        measure = bench.start_value
    reached = bench.train_until(bench.zigzag, measure, wanted, tolerance)
    detail = f"reached {what} of {reached:.2f} on a toy task where {wanted:.2f} is right"
    if abs(reached - wanted) > tolerance:
        raise _Failed(detail)
    return detail


def _seeding(bench: _Bench) -> str:
    first, again, other = (bench.train(bench.zigzag, steps=SHORT, seed=seed) for seed in (1, 1, 2))
    if place := first_difference(first.load_checkpoint(), again.load_checkpoint()):
        raise _Failed(
            f"two runs from one seed differ in {place}; draw from self.rng or self.generator"
        )
    if not first_difference(first.load_checkpoint(), other.load_checkpoint()):
        raise _Failed("two seeds gave the same run")
    return "one seed gives one run"


def _time_limits(bench: _Bench) -> str:
    if bench.plans:
        raise _Skipped("a planner sees no episodes")
    if not bench.config(bench.zigzag).critic:
        raise _Skipped("it has no critic to bootstrap from")
    cases = (
        ("a time limit", toys.register("Endless", toys.ENDLESS, time_limit=2), 5.0, 1.2),
        ("a fall", toys.register("Fragile", toys.FRAGILE, time_limit=100), 1 / 0.6, 0.5),
    )
    # A memory would tell the step after the limit from those that are learned from.
    changes: dict[str, Any] = {"discount": 0.8, "policy.memory": None}
    for ending, env, wanted, tolerance in cases:
        value = bench.train_until(env, bench.start_value, wanted, tolerance, **changes)
        if abs(value - wanted) > tolerance:
            raise _Failed(
                f"where {ending} ends episodes it learned a value of {value:.2f}, not "
                f"{wanted:.2f}; multiply the next value by batch.discount and nothing else"
            )
    return "bootstraps at a time limit, and not after a fall"


def _loading(bench: _Bench) -> str:
    training, run = bench.train_halfway()
    states = np.tile(np.arange(len(toys.ZIGZAG)), 10)
    live, loaded = TrainedPolicy(training.agent, seed=0), load(run, seed=0, plugins=bench.plugins)
    remembers = training.config.sampler and _remembers(training, loaded)
    same = [
        np.array_equal(live.act(states, mode), loaded.act(states, mode)) for mode in (True, False)
    ]
    if not all(same) or (
        live.agent.critic and not np.array_equal(live.value(states), loaded.value(states))
    ):
        raise _Failed(
            "the loaded policy or critic differs; keep its state in parameters or buffers"
        )
    if remembers:
        raise _Failed(
            "the policy's action depends on more than the observation and the noise; "
            "evaluation, `load` and export would not carry such a memory; use policy.memory"
        )
    return "the loaded policy acts like the trained one"


@torch.no_grad()
def _remembers(training: Training, loaded: TrainedPolicy) -> bool:
    """Whether the policy, in the middle of its sampler's episodes, differs from a fresh one."""
    sampler, policies = training.sampler, (training.agent.policy, loaded.agent.policy)
    observation = training.agent.as_first(torch.from_numpy(training.envs.observation))
    type(sampler).choose(sampler, observation)  # Not the captured one, which sets no attribute.
    if "log-density" in sampler.policy.provides:  # Far finer than a choice between two actions.
        action = sampler.policy.forward(observation, sampler.noise(len(observation)))
        used, fresh = (each.distribution(observation).log_probability(action) for each in policies)
    else:
        noise = sampler.noise(len(observation))
        used, fresh = (each.forward(observation, noise) for each in policies)
    return not torch.allclose(used, fresh, atol=1e-5)


def _resuming(bench: _Bench) -> str:
    unbroken = bench.train(bench.zigzag, steps=2 * SHORT)
    resumed = resume(bench.train_halfway()[1], plugins=bench.plugins)
    if place := first_difference(unbroken.load_checkpoint(), resumed.load_checkpoint()):
        raise _Failed(
            f"a resumed run differs from an unbroken one in {place}; keep state in attributes"
        )
    return "a resumed run ends bit for bit like an unbroken one"


def _memory(bench: _Bench) -> str:
    if bench.plans or not bench.learner.improves_policy:
        raise _Skipped("it learns no policy from episodes")
    cue = toys.register("Cue", toys.CUE, time_limit=10, hidden=toys.AFTER_THE_CUE)
    has_its_own = bench.config(cue).memory
    changes: dict[str, Any] = {} if has_its_own else {"policy.memory": SMALL_CELL}
    try:
        build_training(bench.registry, bench.config(cue, **changes)).close()
    except LopeError as reason:
        raise (_Failed if has_its_own else _Skipped)(reason) from None
    shortfall, measure = (
        _Failed if has_its_own else _Warning,
        partial(bench.mean_return, episodes=50),
    )
    try:
        reached = bench.train_until(cue, measure, toys.PRIZE, 0.05, **changes)
    except (LopeError, RuntimeError, ValueError) as reason:  # Such as an observation's width.
        raise shortfall(f"it does not train with policy.memory: {reason}") from None
    detail = f"with policy.memory it recalls a cue in {reached:.0%} of episodes; a guess gets 50%"
    if reached < toys.PRIZE - 0.05:
        raise shortfall(detail)
    return detail


def _exporting(bench: _Bench) -> str:
    try:
        import_extra("onnxscript", "onnx")
    except LopeError as reason:
        raise _Skipped(reason) from None
    run = bench.train_halfway()[1]
    try:
        (file,) = export(run, next(bench.paths).with_suffix(".onnx"), plugins=bench.plugins)
    except LopeError as reason:
        raise _Warning(reason) from None
    from onnx import load as load_model
    from onnx.reference import ReferenceEvaluator

    model, policy = load_model(file), load(run, plugins=bench.plugins)
    about = {each.key: json.loads(each.value) for each in model.metadata_props}
    states, exported = np.arange(7) % len(toys.ZIGZAG), ReferenceEvaluator(model)
    memory: list[Any] = []
    if "memory" in about:
        memory = [np.array([about["memory"]["first"]] * len(states), np.float32)]
    for step in range(3):
        seen = np.roll(states, step)
        inputs = dict(zip(exported.input_names, [seen, *memory], strict=True))
        action, *memory = exported.run(None, inputs)
        if not np.allclose(action, policy.act(seen), atol=1e-5):
            raise _Failed("the ONNX model acts otherwise than the policy; keep `mode` plain torch")
    return "the ONNX model acts like the policy"


def _capturing(bench: _Bench) -> str:
    if bench.plans:
        raise _Skipped("a planner's sweeps are not captured")
    config = bench.config(bench.zigzag, steps=2 * SHORT, backend="traced", device="cpu")
    with (
        process_set_up(config),
        closing(build_training(bench.registry, config)) as training,
        training.create_run(next(bench.paths)) as run,
    ):
        update, choice = training.updates.captured, training.updates.acting
        update.examine()
        choice.examine()
        training.run(run, lambda: update.refusal is not None)
    for what, function in (("the update", update), ("the sampler's choice", choice)):
        if function.refusal:
            raise _Warning(f"{what} runs as plain Python, which is slower: {function.refusal}")
    if not update.replays:
        raise _Skipped(f"it made no update in {config.steps} steps")
    return "the update is recorded once and replayed"


CHECKS = {
    "learning": _learning,
    "seeding": _seeding,
    "time-limits": _time_limits,
    "loading": _loading,
    "resuming": _resuming,
    "memory": _memory,
    "exporting": _exporting,
    "capturing": _capturing,
}


def first_difference(one: Any, other: Any, place: str = "") -> str | None:
    """Where two checkpoints differ, timings aside."""
    if isinstance(one, torch.Tensor) and isinstance(other, torch.Tensor):  # NumPy has no bfloat16.
        return None if torch.equal(one, other) else place
    if isinstance(one, np.ndarray | torch.Tensor):
        return None if np.array_equal(one, other) else place
    if isinstance(one, list | tuple):
        one, other = dict(enumerate(one)), dict(enumerate(other))
    if not isinstance(one, dict):
        return None if one == other else place
    if not isinstance(other, dict) or one.keys() != other.keys():
        return place
    keys = (
        key for key in one if place or key not in ("seconds", "metrics_bytes", "fixed_settings")
    )
    places = (first_difference(one[key], other[key], f"{place}.{key}".lstrip(".")) for key in keys)
    return next(filter(None, places), None)


def run_checks(
    algorithm: str,
    *,
    only: Sequence[str] = tuple(CHECKS),
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> Iterator[CheckResult]:
    refuse_unused(settings or {}, ("algo", "env", "steps"), "the checks choose it")
    with tempfile.TemporaryDirectory() as folder:
        bench = _Bench(algorithm, settings or {}, plugins, Path(folder))
        bench.config(bench.zigzag)  # Bad settings are the caller's error, not a failed check.
        for name in only:
            try:
                yield CheckResult(name, "passed", CHECKS[name](bench))
            except _Skipped as reason:
                yield CheckResult(name, "skipped", str(reason))
            except _Warning as reason:
                yield CheckResult(name, "warning", str(reason))
            except (_Failed, LopeError) as reason:
                yield CheckResult(name, "FAILED", str(reason))


def check(
    algorithm: str,
    *,
    only: Sequence[str] = tuple(CHECKS),
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> None:
    """Raise AssertionError unless the algorithm passes the checks named in `only`."""
    results = run_checks(algorithm, only=only, settings=settings, plugins=plugins)
    if failures := [f"{each.name}: {each.detail}" for each in results if each.verdict == "FAILED"]:
        raise AssertionError("\n".join(failures))
