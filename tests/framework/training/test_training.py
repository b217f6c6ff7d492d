import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import lope
from lope.config.resolution import resolve
from lope.parts.registry import Registry
from lope.testing.checks import first_difference
from lope_plugins.sac import SAC

ALGORITHMS = Registry().offers["algorithm"]
del ALGORITHMS["compose"]  # It needs two runs to start from.
LEARNERS = [name for name, offer in ALGORITHMS.items() if not issubclass(offer.item, lope.Planner)]
BRIEF = {"threads": 1, "eval": {"episodes": 1, "every": 10**6}}


def learned(run):
    checkpoint = run.load_checkpoint()
    return {key: checkpoint[key] for key in ("agent", "learner", "buffer", "sampler", "envs")}


def stored_rows(build, **env_options):
    training = build(
        {
            "env": "Counter-v0",
            "env_options": env_options,
            "envs": 3,
            "buffer": {"n_step": 1, "warmup": 999},
        }
    )
    for _ in range(40):
        training._round()
    return training, lope.Batch(
        **training.buffer.gather(training.buffer.tensors["filled"].nonzero()[:, 0])
    )


def test_rows_hold_the_true_next_observation_and_no_filler(build):
    _, batch = stored_rows(build, ends_at=[3, 99])
    assert len(batch) == 120
    assert torch.equal(batch.next_observation, batch.observation + 1)
    assert torch.equal(batch.truncated, batch.next_observation[:, 0] == 5)
    assert batch.terminated.any()
    assert torch.equal(batch.discount, 0.99 * ~batch.terminated)


@pytest.mark.parametrize("signal", ["observation", "reward"])
def test_a_nan_reaches_neither_buffer_nor_normaliser(build, signal):
    training, batch = stored_rows(build, faults={4: signal})
    assert (len(batch), training.window.dropped_steps) == (90, 30)
    assert batch.next_observation.max() == 3
    assert batch.reward.eq(1).all()
    assert training.agent.normaliser.shift.isfinite().all()


@pytest.mark.parametrize("signal", ["observation", "reward"])
def test_an_environment_that_gives_only_nan_is_named(signal):
    with pytest.raises(lope.LopeError, match=f"the {signal} was not finite"):
        lope.train("Counter-v0", settings={"env_options.faults": [[1, signal]], **BRIEF})


def test_a_non_finite_loss_stops_the_run_and_keeps_the_checkpoint():
    class Unstable(SAC):
        name = "unstable"

        def update(self, batch):
            return super().update(batch.with_columns(reward=batch.reward / (self.updates < 9)))

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [Unstable])

    settings = {"buffer.warmup": 32, "checkpoint_seconds": 0, **BRIEF}
    with pytest.raises(lope.LopeError, match="the critic's loss became"):
        lope.train("Counter-v0", algo="unstable", out="run", settings=settings, plugins=[Plugin()])
    saved = lope.Run("run").load_checkpoint()
    assert saved["learner"]["updates"] == 8
    assert all(weights.isfinite().all() for weights in saved["agent"]["critic"].values())


@pytest.mark.parametrize("algo", LEARNERS)
def test_every_learner_takes_float64_spaces_and_drives_a_robot(algo, tiny):
    replays = (
        "warmup"
        in Registry()
        .get("buffer", ALGORITHMS[algo].item.defaults["buffer"]["name"])
        .settings_type()
        .model_fields
    )
    settings = BRIEF | ({"buffer.warmup": 32} if replays else {"buffer.length": 2})
    for target, more in ((["Counter-v0"], {}), (["hopper", "walk"], {"task.seconds": 0.2})):
        run = lope.train(*target, algo=algo, steps=64, settings=settings | more)
        assert any(key.endswith("_loss") for row in run.metrics for key in row)


def test_training_is_the_same_however_it_is_watched_or_threaded(tiny):
    plain = lope.train("walker", "walk", settings=tiny)
    watched = lope.train(
        "walker",
        "walk",
        settings=tiny | {"eval.every": 64, "checkpoint_seconds": 0.05, "threads": 8},
    )
    assert first_difference(learned(plain), learned(watched)) is None
    assert first_difference(
        learned(plain), learned(lope.train("walker", "walk", seed=1, settings=tiny))
    )


def test_training_leaves_the_callers_torch_alone(tiny):
    state = torch.get_rng_state()
    lope.train("walker", "walk", settings=tiny | {"threads": 4})
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == 1


def test_a_moved_runs_config_repeats_it_in_a_new_process(walked, python):
    shutil.copytree(walked, "moved")
    python("-m", "lope", "train", "--config", "moved/config.yaml", "--out", "again")
    assert first_difference(walked.load_checkpoint(), lope.Run("again").load_checkpoint()) is None


def test_seconds_stop_a_run_early():
    run = lope.train("CartPole-v1", steps=10**9, seconds=0.2, settings=BRIEF)
    assert 0 < run.metrics[-1]["step"] < 10**6
    assert "eval_return" in run.metrics[-1]


def test_the_best_policy_is_kept(tiny):
    run = lope.train("walker", "walk", settings=tiny | {"eval.every": 32})
    best = max(
        (row for row in run.metrics if "eval_return" in row), key=lambda row: row["eval_return"]
    )
    assert run.load_policy()["step"] == best["step"]
    latest = lope.train("walker", "walk", settings=tiny | {"eval.every": 32, "eval.keep": "latest"})
    assert latest.load_policy()["step"] == 480


def test_an_existing_run_is_never_overwritten(walked, tiny):
    before = {path: path.stat().st_mtime_ns for path in walked.path.rglob("*")}
    with pytest.raises(lope.LopeError, match="never overwritten"):
        lope.train("walker", "walk", out=walked.path, settings=tiny)
    assert before == {path: path.stat().st_mtime_ns for path in walked.path.rglob("*")}
    paths = [lope.train("Counter-v0", steps=1, settings=BRIEF).path for _ in range(2)]
    assert paths == [Path("runs/Counter-v0-softq"), Path("runs/Counter-v0-softq-2")]
    assert os.listdir() == ["runs"]


def test_divergence_in_a_gymnasium_environment_is_dropped(build):
    training = build({"env": "HalfCheetah-v5", "env_options.ctrl_cost_weight": 0, "envs": 2})
    for caught in (1, 2):
        training.envs.envs[0].unwrapped.data.qvel = 1e12
        training._round()
        assert (training.window.dropped_steps, training.buffer.transitions) == (caught, caught)


class RunningMean:
    def __call__(self): ...


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda self: setattr(self, "mean", RunningMean()), r"cannot save Careless\.mean"),
        (lambda self: setattr(self, "extra", torch.nn.Linear(1, 1)), "create it in __init__"),
        (
            lambda self: next(self.critic.parameters()).detach().fill_(np.nan),
            "critic's weights are not finite",
        ),
    ],
)
def test_what_would_spoil_a_checkpoint_stops_the_run_early(mistake, message):
    class Careless(SAC):
        name = "careless"

        def update(self, batch):
            mistake(self)

    class Plugin:
        lope_algorithm = lope.hookimpl(lambda self: [Careless])

    with pytest.raises(lope.LopeError, match=message):
        lope.train(
            "Counter-v0",
            algo="careless",
            out="run",
            settings=BRIEF | {"buffer.warmup": 0},
            plugins=[Plugin()],
        )
    assert lope.Run("run").metrics == []


def test_a_plain_torch_policy_is_put_in_eval_mode_and_kept_from_the_critics_columns(tiny):
    class Plain(lope.Policy):
        name, provides = "plain", {"differentiable"}

        def __init__(self, settings, setup):
            super().__init__(settings, setup)
            self.layers = torch.nn.Sequential(
                torch.nn.Dropout(), torch.nn.Linear(self.spaces.observation_size, 3)
            )

        def forward(self, observation, noise):
            return self.layers(observation).tanh()

    class Plugin:
        lope_policy = lope.hookimpl(lambda self: [Plain])

    options = {"algo": "td3", "plugins": [Plugin()]}
    run = lope.train("hopper", "walk", settings=tiny | {"policy": "plain"}, **options)
    policy = lope.load(run, plugins=[Plugin()])
    np.testing.assert_array_equal(policy.act(np.ones(21)), policy.act(np.ones(21)))
    with pytest.raises(lope.LopeError, match="reads columns that are for critics only"):
        lope.train(
            "hopper",
            "walk",
            settings=tiny | {"policy": "plain", "observe.policy": "onboard"},
            **options,
        )


def test_the_walker_really_learns_to_walk():
    run = lope.train(
        "walker",
        "walk",
        steps=44_000,  # Rounding differs between processors, so this allows for a slow seed.
        seed=0,
        threads=1,
        settings={"horizon": 80_000, "eval": {"every": 22_000, "episodes": 4}},
    )
    result = lope.evaluate(run, episodes=10)
    assert result["falls"] <= 2 and result["speed"] > 0.7 and result["longest_step_gap"] < 1.5


def test_defaults_grow_with_the_machine_and_not_with_threads(registry, monkeypatch):
    def defaults(cores, **settings):
        monkeypatch.setattr("lope.config.machine_defaults.usable_cores", lambda: cores)
        monkeypatch.setattr("lope.config.resolution.find_device", torch.device)
        return resolve(registry, [{"robot": "walker", "task": "walk"}, settings])

    small, large, gpu = defaults(2), defaults(32), defaults(2, device="cuda")
    assert (small.threads, large.threads) == (2, 32)
    assert small.envs < large.envs < gpu.envs
    assert small.buffer["batch_size"] < gpu.buffer["batch_size"]
    assert len({each.steps * each.buffer["updates_per_step"] for each in (small, large, gpu)}) == 1
    assert small.critic["hidden"] < gpu.critic["hidden"]
    assert defaults(2, threads=32) == small.model_copy(update={"threads": 32})


def test_a_fall_costs_only_the_step_that_ends_in_it(build):
    training = build({"env": "CartPole-v1", "algo": "dqn", "fall_cost": 5})
    for _ in range(100):
        training._collect()
    columns = training.buffer.columns
    rewards, fell = (columns[name][columns["filled"]] for name in ("reward", "terminated"))
    assert (set(rewards[fell]), set(rewards[~fell])) == ({-4}, {1})
