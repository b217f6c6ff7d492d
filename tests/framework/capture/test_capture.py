import logging
import random
import re
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import lope
from lope.capture import backends, captured
from lope.capture.strands import independent_strands
from lope.config.resolution import resolve
from lope.experiments.planning import resolve_stages
from lope.testing.checks import first_difference
from lope_plugins.sac import SAC

TUTORIAL = Path(__file__).parents[3] / "examples/lope-tqc/lope_tqc.py"
SMALL = {
    "envs": 8,
    "steps": 160,
    "critic.hidden": [16],
    "eval": {"episodes": 1, "every": 999},
    "env_options.max_episode_steps": 9,
}
REPLAY = {"buffer": {"warmup": 32, "capacity": 100, "batch_size": 64}}
ROLLOUT = {"buffer.length": 5, "learner": {"epochs": 2, "minibatch_size": 13}}
STOCK = [
    (
        "Pendulum-v1",
        "softq",
        REPLAY | {"optimiser": "soap", "sampler": "drifting", "precision": "bfloat16"},
    ),
    (
        "Pendulum-v1",
        "softq-paper",
        REPLAY
        | {
            "buffer.updates_per_step": 0.1,
            "learner": {
                "uniform_proposal_steps": 100,
                "target_period": 3,
                "temperature.mode": "annealed",
            },
        },
    ),
    ("Pendulum-v1", "sac", REPLAY | {"buffer.name": "prioritized"}),
    ("Pendulum-v1", "ddpg", REPLAY | {"sampler.random_steps": 64}),
    ("Pendulum-v1", "td3", REPLAY | {"buffer.name": "recent"}),
    ("Pendulum-v1", "tqc", REPLAY),
    ("Pendulum-v1", "ppo", ROLLOUT | {"optimiser": "soap"}),
    ("CartPole-v1", "ppo", ROLLOUT),
    ("CartPole-v1", "softq", REPLAY),
    ("CartPole-v1", "dqn", REPLAY | {"learner.target_period": 4}),
    ("CartPole-v1", "q-learning", {"critic": "network", "learner.rate": 0.01}),
    ("CartPole-v1", "offpac", {}),
]


@pytest.fixture(autouse=True)
def _trace_at_once(monkeypatch):
    monkeypatch.setattr(captured, "CALLS_BEFORE_TRACING", 0)


@pytest.fixture
def trained(build):
    def train(settings, plugins=(TUTORIAL,)):
        training = build(SMALL | settings, plugins)
        np.random.seed(0), random.seed(0), torch.manual_seed(0)
        while not training.finished:
            training._round()
        return training

    return train


def learned(training):
    return {
        name: training.state_dict()[name]
        for name in ("agent", "learner", "buffer", "sampler", "window")
    }


@pytest.mark.parametrize(("env", "algo", "settings"), STOCK)
def test_no_stock_update_reads_a_value_back_and_its_replay_is_exact(trained, env, algo, settings):
    eager, traced = (
        trained({"env": env, "algo": algo, "backend": backend} | settings)
        for backend in ("eager", "traced")
    )
    for function in (traced.updates.captured, traced.updates.acting):
        assert function.refusal is None and function.replays
    assert first_difference(learned(eager), learned(traced)) is None


def test_the_tutorials_plugin_is_mirrored_and_captured_with_no_code_for_either(build):
    assert not re.search("mirror|symmetr|captur|from_host", TUTORIAL.read_text())
    settings = {"robot": "ant", "task": "walk", "algo": "tqc", "envs": 8} | REPLAY
    states = []
    for symmetry in ({"symmetry": False}, {}):
        training = build(settings | symmetry, [TUTORIAL])
        while training.clock.step < 48:
            training._round()
        assert training.updates.captured.refusal is None and training.updates.captured.replays
        states.append(training.agent.state_dict())
    assert training.config.symmetry and first_difference(*states)


def with_reward(factor):
    def update(self, batch):
        return SAC.update(self, batch.with_columns(reward=batch.reward * factor(self, batch)))

    return update


def count_in_a_list(self, batch):
    self.seen.append(1)
    return len(self.seen)


def keep_a_new_tensor(self, batch):
    self.mean = 0.5 * self.mean + batch.reward.mean()
    return self.mean


def count_in_a_nested_array(self, batch):
    self.statistics["count"] += 1
    return 1


def assign_data(self, batch):
    self.mean.data = 0.5 * self.mean.data + batch.reward.mean()
    return self.mean


def twice(self, batch):
    SAC.update(self, batch)
    return 1


@pytest.mark.parametrize(
    ("factor", "reason"),
    [
        (
            lambda self, batch: batch.reward.mean().item(),
            r"reads a tensor's value \(test_capture.py, line \d+",
        ),
        (lambda self, batch: 2 if batch.reward[0] < -5 else 1, "reads a tensor's value"),
        (lambda self, batch: float(batch.reward.numpy().std()), "reads a tensor's value"),
        (lambda self, batch: batch.reward[batch.truncated].sum(), "whose shape depends on values"),
        (lambda self, batch: self.clock.step / 100, "reads Clock.step outside from_host"),
        (lambda self, batch: self.settings.critic_rate(self.clock), "reads Clock.step"),
        (lambda self, batch: self.rng.random(), "reads Habitual.rng"),
        (lambda self, batch: torch.rand(()), "draws random numbers"),
        (lambda self, batch: np.random.rand(), "changes NumPy's random"),
        (lambda self, batch: random.random(), "changes Python's random"),
        (lambda self, batch: 1 + (self.updates > 5), "'updates', which Python changes"),
        (
            lambda self, batch: self.setup.buffer.transitions / 100,
            "'transitions', which Python changes",
        ),
        (count_in_a_list, "changes Habitual.seen"),
        (keep_a_new_tensor, "changes Habitual.mean"),
        (count_in_a_nested_array, "reads Habitual.statistics"),
        (assign_data, "changes Habitual.mean"),
        (twice, "several steps that need Python between them"),
    ],
)
def test_an_update_that_needs_python_runs_eagerly_and_gives_the_same(trained, factor, reason):
    class Habitual(SAC):
        name, update = "habitual", with_reward(factor)

        def __init__(self, settings, setup):
            super().__init__(settings, setup)
            self.seen, self.mean = [], torch.zeros(())
            self.statistics = {"count": np.zeros(1)}

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [Habitual])

    settings = {"env": "Pendulum-v1", "algo": "habitual", "optimiser": "soap"} | REPLAY
    eager, traced = (
        trained(settings | {"backend": backend}, [Plugin()]) for backend in ("eager", "traced")
    )
    assert traced.updates.captured.backend == "eager"
    assert re.search(reason, traced.updates.captured.refusal)
    assert first_difference(learned(eager), learned(traced)) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda self: self.gains.update(now=self.gains["now"] + 0.5),
        lambda self: setattr(self, "sigma", self.sigma / 2),
        lambda self: setattr(self.policy, "gain", self.policy.gain / 2),
        lambda self: setattr(self.policy, "_gain", self.policy._gain / 2),
        lambda self: setattr(self.policy.gain, "data", self.policy.gain / 2),
    ],
)
def test_a_sampler_is_not_replayed_once_python_has_changed_what_it_read(trained, change):
    class Restless(lope.Sampler):
        name, sigma = "restless", 1.0

        def __init__(self, settings, setup):
            super().__init__(settings, setup)
            self.gains, self.policy._gain = {"now": torch.ones(1)}, 1.0
            self.policy.register_buffer("gain", torch.ones(1))

        def choose(self, observation):
            gain = self.gains["now"] * self.sigma * self.policy.gain * self.policy._gain
            return {"action": gain * self.policy.mode(observation)}

        def restart(self, ended):
            change(self)

    class Plugin:
        lope_sampler = lope.hookimpl(lambda self: [Restless])

    settings = {"env": "Pendulum-v1", "algo": "td3", "sampler": "restless"} | REPLAY
    eager, traced = (
        trained(settings | {"backend": backend}, [Plugin()]) for backend in ("eager", "traced")
    )
    assert "which Python changes" in traced.updates.acting.refusal
    assert first_difference(learned(eager), learned(traced)) is None


def test_the_config_says_how_the_update_really_ran(root, caplog):
    caplog.set_level(logging.INFO, "lope")
    plugins = [root / "tests/files/0.1.0/lope_tqc.py"]
    run = lope.train("Pendulum-v1", algo="tqc", settings=SMALL | REPLAY, plugins=plugins)
    assert lope.Run(run.path).config.backend == "eager"
    assert "since it reads a tensor's value (lope_tqc.py, line 70)" in caplog.text


def test_ppos_policy_and_critic_are_strands_that_give_the_same_in_any_order(trained, monkeypatch):
    def backward(recording):
        strands = independent_strands(recording.graph, recording.written)
        counts.append(len(strands))

        def program(given):
            outputs = {}
            for strand in reversed(strands):
                outputs.update(
                    zip(strand.outputs, strand.graph(*given, *recording.state), strict=True)
                )
            return [outputs[place] for place in sorted(outputs)]

        return program

    counts = []
    monkeypatch.setattr(backends, "_traced", backward)
    for algo, settings, most in (("sac", REPLAY, 1), ("ppo", ROLLOUT, 2)):
        eager, split = (
            trained({"env": "Pendulum-v1", "algo": algo, "backend": backend} | settings)
            for backend in ("eager", "traced")
        )
        assert max(counts) == most
        assert first_difference(learned(eager), learned(split)) is None


def test_compiled_training_agrees_to_rounding_resumes_exactly_and_compiles_once(compiler, caplog):
    def train(steps, **changes):
        settings = (
            SMALL
            | ROLLOUT
            | {"learner.minibatch_size": 20, "policy.hidden": [16], "horizon": 160, "steps": steps}
        )
        return lope.train(
            "Pendulum-v1",
            algo="ppo",
            settings=settings | {"backend": "compiled", "precision": "float32"} | changes,
        )

    caplog.set_level(logging.INFO, "lope")
    whole, compiles = train(160, threads=2), caplog.text.count("compiling")
    halves = lope.resume(train(80, threads=1), steps=160)
    assert whole.config.backend == "compiled"
    assert caplog.text.count("compiling") == compiles == len(list(compiler.glob("*.so"))) == 3
    assert first_difference(whole.load_checkpoint(), halves.load_checkpoint()) is None
    eager = train(160, backend="eager").load_checkpoint()["agent"]
    for role in ("policy", "critic"):
        torch.testing.assert_close(
            whole.load_checkpoint()["agent"][role], eager[role], atol=1e-5, rtol=0
        )


def test_a_compile_that_fails_falls_back_to_tracing(monkeypatch, tmp_path):
    def fail(*_):
        raise OSError("no space for a compiler")

    monkeypatch.setattr("lope.capture.compiler._compile", fail)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    asked, traced = (
        lope.train("Pendulum-v1", settings=SMALL | REPLAY | {"backend": backend})
        for backend in ("compiled", "traced")
    )
    assert lope.Run(asked.path).config.backend == "traced"
    assert first_difference(asked.load_checkpoint(), traced.load_checkpoint()) is None


def test_a_compile_is_chosen_where_it_repays_itself_and_there_is_a_compiler(registry, monkeypatch):
    def backends_of(steps):
        single = resolve(registry, [{"robot": "walker", "task": "walk", "steps": steps}]).backend
        stages = resolve_stages(
            registry, registry.get("pipeline", "walk-run-jump"), [{"steps": steps}], Path(), False
        )
        return single, *{config.backend for config in stages.values()}

    assert backends_of(10**6) == ("traced", "traced")
    monkeypatch.setenv("CXX", "sh")
    assert backends_of(10**6) == ("compiled", "compiled")
    assert backends_of(100_000) == ("traced", "compiled")
    assert backends_of(10_000) == ("traced", "traced")
    with pytest.raises(lope.LopeError, match="backend=cuda-graph does not run on device=cpu"):
        resolve(registry, [{"env": "Pendulum-v1", "backend": "cuda-graph"}])


class PretendedGraph(TorchDispatchMode):
    """Like a CUDA graph: capturing changes nothing, and a replay uses the very same memory."""

    def __init__(self):
        super().__init__()
        self.launches, self.overwritten = [], []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func._schema.is_mutable:
            self.overwritten.append((args[0], args[0].clone()))
        result = func(*args, **(kwargs or {}))
        if not func.is_view:
            self.launches.append((func, args, kwargs or {}, result))
        return result

    @contextmanager
    def capturing(self, stream):
        with self:
            yield
        for tensor, before in reversed(self.overwritten):
            tensor.copy_(before)

    def replay(self):
        for func, args, kwargs, places in self.launches:
            for place, value in zip(
                tree_leaves(places), tree_leaves(func(*args, **kwargs)), strict=True
            ):
                if place is not None:
                    place.copy_(value)


@pytest.mark.parametrize(("env", "algo", "settings"), [STOCK[0], STOCK[2], STOCK[6]])
def test_the_cuda_graph_path_equals_the_eager_one_on_a_pretended_graph(
    trained, monkeypatch, env, algo, settings
):
    stream = SimpleNamespace(wait_stream=lambda other: None)
    stand_ins = {
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": nullcontext,
        "CUDAGraph": PretendedGraph,
        "graph": PretendedGraph.capturing,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr("lope.config.resolution.check_backend", lambda config: None)
    eager, graphed = (
        trained({"env": env, "algo": algo, "backend": backend} | settings)
        for backend in ("eager", "cuda-graph")
    )
    assert graphed.updates.captured.backend == "cuda-graph"
    assert first_difference(learned(eager), learned(graphed)) is None
