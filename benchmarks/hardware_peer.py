"""rsl_rl's PPO on Lope's physics, with the settings and the reward of mjbatch's Go1 example."""

import time
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path

import hardware_peer_reward
import numpy as np
import torch
from hardware_peer_reward import ACTION_SCALE, BEST_REWARD
from hardware_tests import peer_errors
from records import Row
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from lope.base.machine import usable_cores
from lope.config.resolution import resolve
from lope.config.world import make_environments
from lope.parts.registry import Registry
from lope.sim.task.locomotion import Locomotion

TASK = Path(__file__).parent / "peer-joystick.yaml"
ENVS, STEPS_PER_ITERATION, ITERATIONS_PER_TEST, MOST_ITERATIONS = 1024, 24, 10, 600
# The peer's unit of action is 0.5 rad, and is not clipped. So its servos get twice that reach.
REACH_DEGREES = float(np.degrees(1))
TROT_PERIOD = 2.92  # 2 Hz on Go1
COMMAND_SECONDS = 5
NETWORK = {"hidden_dims": [128, 128], "activation": "elu", "obs_normalization": True}
PPO = {
    "class_name": "PPO",
    "num_learning_epochs": 5,
    "num_mini_batches": 4,
    "learning_rate": 1e-3,
    "schedule": "fixed",
    "gamma": 0.99,
    "lam": 0.95,
    "entropy_coef": 0.005,
    "value_loss_coef": 0.5,
    "use_clipped_value_loss": False,
}


def grouped(observation: np.ndarray) -> TensorDict:
    return TensorDict({"all": torch.tensor(observation, dtype=torch.float32)}, [len(observation)])


class Robots(VecEnv):
    def __init__(self, envs: Locomotion) -> None:
        self.envs, self.num_envs, self.num_actions = envs, envs.count, envs.body.model.nu
        self.device, self.cfg = "cpu", {}
        envs.reset()
        envs.elapsed[:] = envs.rng.integers(envs.episode_steps, size=envs.count)

    def get_observations(self) -> TensorDict:
        return grouped(self.envs.observation)

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict]:
        outcome = self.envs.step(ACTION_SCALE * actions.numpy(), np.ones(self.num_envs, bool))
        if outcome.ended.any():
            self.envs.reset(outcome.ended)
        extras = {"time_outs": torch.from_numpy(outcome.ended & ~outcome.terminated)}
        reward = torch.tensor(BEST_REWARD * outcome.reward, dtype=torch.float32)
        return self.get_observations(), reward, torch.from_numpy(outcome.ended), extras


def mirrored_model(envs: Locomotion) -> type[MLPModel]:
    """A policy that averages its answer with the image of its answer to the mirror image."""
    symmetry = envs.symmetry()
    sources = torch.from_numpy(symmetry.action.sources)
    signs = torch.tensor(symmetry.action.signs, dtype=torch.float32)

    class Mirrored(MLPModel):
        def forward(self, obs, masks=None, hidden_state=None, stochastic_output=False):
            image = grouped(symmetry.observation(obs["all"].numpy()))
            direct, reflected = (self.mlp(self.get_latent(each)) for each in (obs, image))
            mean = (direct + signs * reflected[:, sources]) / 2
            if not stochastic_output:
                return mean
            self.distribution.update(mean)
            return self.distribution.sample()

    return Mirrored


def progress(seed: int) -> Iterator[Row]:
    """The test's errors after more and more training. The seconds leave out the tests."""
    registry, threads = Registry([hardware_peer_reward]), usable_cores()
    request = {
        "robot": {"name": "go1", "servo_reach": REACH_DEGREES},
        "task": {"name": str(TASK), "period": TROT_PERIOD},
    }
    tested = resolve(registry, [request]).world
    as_the_example = {
        "terms": dict.fromkeys(tested.task["terms"]) | {"peer": {}},
        "commands": {"training_seconds": COMMAND_SECONDS},
    }
    config = resolve(registry, [request, {"task": as_the_example}])
    options = {"threads": threads, "training": True, "shortcuts": config.shortcuts}
    torch.manual_seed(seed)
    torch.set_num_threads(threads)
    with closing(make_environments(registry, config.world, ENVS, seed, **options)) as envs:
        spread = {"class_name": "GaussianDistribution", "init_std": 0.5, "std_type": "log"}
        settings = {
            "num_steps_per_env": STEPS_PER_ITERATION,
            "obs_groups": {"actor": ["all"], "critic": ["all"]},
            "algorithm": dict(PPO),
            "actor": {"class_name": mirrored_model(envs), "distribution_cfg": spread} | NETWORK,
            "critic": {"class_name": "MLPModel"} | NETWORK,
            "check_for_nan": False,
        }
        with redirect_stdout(StringIO()):
            runner = OnPolicyRunner(Robots(envs), settings)

        @torch.inference_mode()
        def act(observation: np.ndarray) -> np.ndarray:
            return ACTION_SCALE * runner.get_inference_policy()(grouped(observation)).numpy()

        seconds = 0.0
        for done in range(0, MOST_ITERATIONS, ITERATIONS_PER_TEST):
            runner.alg.optimizer.param_groups[0]["lr"] = np.interp(done, (0, 400), (1e-3, 5e-4))
            started = time.perf_counter()
            runner.learn(ITERATIONS_PER_TEST)
            seconds += time.perf_counter() - started
            steps = (done + ITERATIONS_PER_TEST) * STEPS_PER_ITERATION * ENVS
            yield {"step": steps, "seconds": seconds} | peer_errors(tested, act)
