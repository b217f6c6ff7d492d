import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv

import lope
from lope.testing.checks import first_difference

ROUGH_WORLD = {
    "task.seconds": 0.6,
    "observe": {"policy": "onboard", "history": 2},
    "randomise": {
        "mass": 0.2,
        "friction": 0.2,
        "strength": 0.2,
        "sensor_noise": 1,
        "action_delay": 1,
        "push_speed": 0.3,
        "push_seconds": 0.2,
    },
}
REPLAY = {"buffer": {"warmup": 100, "capacity": 300}}


def untimed(run):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in run.metrics]


def assert_same(one, other):
    assert first_difference(one.load_checkpoint(), other.load_checkpoint()) is None
    assert first_difference(one.load_policy(), other.load_policy()) is None
    assert untimed(one) == untimed(other)


@pytest.mark.parametrize(
    ("target", "algo", "settings"),
    [
        ("ant track", "softq", REPLAY | ROUGH_WORLD),
        (
            "hopper walk",
            "td3",
            REPLAY | {"sampler": {"name": "ou", "random_steps": 0}, "task.seconds": 0.6},
        ),
        ("walker run", "ppo", {"envs": 4, "buffer.length": 20, "task.seconds": 0.6}),
        ("walker jump", "dqn", REPLAY | {"buffer.name": "prioritized", "task.seconds": 0.6}),
        ("Hopper-v5", "sac", REPLAY),
        ("CartPole-v1", "qac", {}),
        ("multigoal", "softq", REPLAY),
    ],
)
def test_two_halves_equal_one_whole(target, algo, settings):
    settings = settings | {"horizon": 640, "log_every": 100, "eval": {"every": 250, "episodes": 2}}
    whole = lope.train(*target.split(), algo=algo, steps=640, settings=settings)
    half = lope.train(*target.split(), algo=algo, steps=320, settings=settings)
    assert_same(whole, lope.resume(half, steps=640))
    assert_same(whole, lope.resume(half))


def test_killed_runs_and_pipelines_lose_nothing(root, python):
    output = python(root / "benchmarks/kill.py", "--kills", 2, "--cases", "softq", "pipeline")
    assert output.count("identical") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_the_lock_keeps_others_out(number):
    command = [
        sys.executable,
        "-m",
        "lope",
        "train",
        "CartPole-v1",
        "--steps",
        "1e9",
        "--out",
        "my run",
        "--set",
        "log_every=100",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        try:
            metrics = Path("my run/metrics.jsonl")
            while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
                time.sleep(0.05)
            with pytest.raises(lope.LopeError, match="another process is training"):
                lope.resume("my run")
        finally:
            process.send_signal(number)
        errors = process.communicate()[1]
    step = lope.Run("my run").load_checkpoint()["clock"]["step"]
    assert process.returncode == 130
    assert errors == f"stopped and saved at step {step}; go on with: lope resume 'my run'\n"
    assert step == json.loads(metrics.read_text().splitlines()[-1])["step"] > 0


def test_an_environment_that_cannot_be_restored_starts_anew(caplog):
    class Unrepeatable(PendulumEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=random.randrange(10**9))

    gymnasium.register("Unrepeatable-v0", Unrepeatable, max_episode_steps=50)
    run = lope.resume(
        lope.train("Unrepeatable-v0", steps=160, settings={"eval.episodes": 1}), steps=320
    )
    assert "new episodes start" in caplog.text
    state = run.load_checkpoint()
    assert np.all(state["envs"]["elapsed"] == 10)
    assert np.all(state["window"]["lengths"] == 10)
    assert state["buffer"]["slots_used"] == 320 + 2 * 16


def test_resuming_refuses_a_smaller_total_and_other_settings(walked):
    with pytest.raises(lope.LopeError, match="has made 480 steps"):
        lope.resume(walked, steps=100)
    with pytest.raises(lope.LopeError, match="cannot change discount"):
        lope.resume(walked, settings={"discount": 0.5})
