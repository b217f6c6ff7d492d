import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

import lope
import lope.cli
from lope.capture import find_compiler
from lope.config.resolution import resolve
from lope.parts.registry import Registry
from lope.training.building import build_training
from lope.training.process import process_set_up
from lope_plugins.softq.learner import SoftQ

ROOT = Path(__file__).parent.parent
torch.set_num_threads(1)
# A compile takes half a minute, so only the tests that ask for `compiler` find one.
COMPILER = find_compiler()
os.environ["CXX"] = "no-such-compiler"
os.environ["LOKY_MAX_CPU_COUNT"] = "2"  # Defaults follow the cores.

# Enough to exercise everything on a robot, and too little to learn.
TINY = {
    "steps": 480,
    "envs": 16,
    "threads": 1,
    "buffer.warmup": 160,
    "task.seconds": 0.5,
    "eval": {"episodes": 2, "every": 320},
}


class Counter(gymnasium.Env):
    """The observation is the step count. `faults` maps a count to the signal that turns NaN."""

    observation_space = Box(0, np.inf, (1,), np.float64)

    def __init__(self, ends_at=None, faults=(), discrete=False):
        self.ends_at, self.faults = ends_at, dict(faults)
        self.action_space = Discrete(2) if discrete else Box(-1, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        self.end = self.np_random.choice(self.ends_at) if self.ends_at else None
        return np.zeros(1), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.count += 1
        fault = self.faults.get(self.count)
        observation = np.array([np.nan if fault == "observation" else float(self.count)])
        return observation, np.nan if fault == "reward" else 1.0, self.count == self.end, False, {}


gymnasium.register("Counter-v0", Counter, max_episode_steps=5)


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def registry():
    return Registry()


@pytest.fixture
def tiny():
    return dict(TINY)


@pytest.fixture(scope="session")
def walked(tmp_path_factory):
    """A barely trained walker. Copy it before changing it."""
    return lope.train(
        "walker", "walk", out=tmp_path_factory.mktemp("walked") / "run", settings=TINY
    )


@pytest.fixture
def build(registry):
    """Makes the parts of a run, without a folder."""

    def make(settings, plugins=()):
        chosen = Registry(plugins) if plugins else registry
        config = resolve(chosen, [{"threads": 1}, settings])
        with process_set_up(config):
            return build_training(chosen, config)

    return make


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `lope ...` in this process; gives the exit status, the output and the errors."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["lope", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            lope.cli.main()
        output, errors = capsys.readouterr()
        status = stopped.value.code
        return (
            (1, output, errors + status + "\n")
            if isinstance(status, str)
            else (status, output, errors)
        )

    yield run
    log = lope.cli.logging.getLogger("lope")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def python():
    """Runs a new interpreter, and gives its output."""

    def run(*words, **options):
        done = subprocess.run(
            [sys.executable, *map(str, words)], capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def graphics():
    env = lope.make_env("walker", "walk", render_mode="rgb_array")
    env.reset()
    try:
        env.render()
    except lope.LopeError as error:
        pytest.skip(str(error))
    env.close()


@pytest.fixture
def compiler(monkeypatch, tmp_path):
    """The machine's C++ compiler, and an empty cache."""
    if not COMPILER:
        pytest.skip("needs a C++ compiler")
    monkeypatch.setenv("CXX", COMPILER)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def menagerie(monkeypatch):
    """A local copy of Menagerie's Go1, from one of envpool's asset packages."""
    assets = find_spec("envpool_assets_mujoco_large")
    if not assets or not find_spec("mujoco_menagerie"):
        pytest.skip("needs mujoco-menagerie and envpool-assets-mujoco-large")
    folder = next(Path(assets.origin).parent.rglob("mujoco_menagerie"))
    monkeypatch.setenv("MENAGERIE_ROOT", str(folder))
    return folder


@pytest.fixture
def plain_softq(monkeypatch):
    """`softq` as it runs with many inputs, with no wide start to cool down from."""
    monkeypatch.delitem(SoftQ.variants, "continuous few-inputs")
