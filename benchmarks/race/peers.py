"""Stable-Baselines3's PPO and SBX's SAC on envpool: tuned for time to a good policy, or with
their authors' settings."""

from pathlib import Path
from typing import Any

import envpool
import numpy as np
import yaml
from referee import Referee
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

THREADS = 2
PUBLISHED = yaml.safe_load((Path(__file__).parent / "published.yaml").read_text())
# The shared settings are slow on Hopper, so SAC gets those of Lope's preset that it also has.
CHANGES = {("sbx-sac", "Hopper-v5"): {"n_steps": 8, "target_entropy": 0.0, "ent_coef": "auto_0.3"}}


class Pool(VecEnv):
    """envpool resets on the next step, and these libraries expect it at once."""

    def __init__(self, env_id: str, count: int, seed: int) -> None:
        self.pool = envpool.make_gymnasium(env_id, num_envs=count, num_threads=THREADS, seed=seed)
        super().__init__(count, self.pool.observation_space, self.pool.action_space)
        self.action_space = type(self.action_space)(
            self.action_space.low.astype(np.float32), self.action_space.high.astype(np.float32)
        )

    def reset(self) -> np.ndarray:
        return self.pool.reset()[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observation, reward, terminated, truncated, _ = self.pool.step(self.actions)
        infos: list[dict[str, Any]] = [{} for _ in reward]
        ended = np.flatnonzero(terminated | truncated)
        for index in ended:
            infos[index]["terminal_observation"] = observation[index].copy()
            infos[index]["TimeLimit.truncated"] = not terminated[index]
        if len(ended):
            fresh, info = self.pool.reset(ended.astype(np.int32))
            observation[info["env_id"]] = fresh
        return observation, reward, terminated | truncated, infos

    def get_attr(self, name: str, indices: Any = None) -> list[None]:
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.pool.close()

    set_attr = env_method = None  # Abstract there, and never called.


def ppo(env_id: str, seed: int, **changes: Any) -> Any:
    import torch
    from stable_baselines3 import PPO

    class TakingTurns(PPO):
        """Torch's idle second thread would spin on a core that envpool needs."""

        def train(self) -> None:
            torch.set_num_threads(THREADS)
            super().train()
            torch.set_num_threads(1)

    torch.set_num_threads(1)
    envs = changes.pop("envs", None) or Pool(env_id, 32, seed)
    settings = {"n_steps": 128, "batch_size": 512, "n_epochs": 5, "learning_rate": 5e-4}
    networks = {"net_arch": [128, 128], "log_std_init": -1}
    return TakingTurns(
        "MlpPolicy", VecNormalize(envs), policy_kwargs=networks, seed=seed, **settings | changes
    )


def sac(env_id: str, seed: int, hidden: int = 128, **changes: Any) -> Any:
    from sbx import SAC

    envs = VecNormalize(Pool(env_id, 16, seed), norm_reward=False)
    settings = {
        "gradient_steps": 2,
        "batch_size": 256,
        "policy_delay": 2,
        "n_steps": 3,
        "learning_rate": 1e-3,
        "tau": 0.02,
        "target_entropy": -0.5 * envs.action_space.shape[0],
        "ent_coef": "auto_0.1",
        "learning_starts": 5000,
    }
    networks = {"net_arch": [hidden, hidden]}
    return SAC("MlpPolicy", envs, policy_kwargs=networks, seed=seed, **settings | changes)


def published_ppo(env_id: str, seed: int) -> Any:
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)  # Its batches are too small for a second thread.
    settings = PUBLISHED["sb3-ppo"].get(env_id, {})
    if networks := settings.get("policy_kwargs"):
        networks["activation_fn"] = getattr(torch.nn, networks["activation_fn"])
    envs = VecNormalize(Pool(env_id, 1, seed), gamma=settings.get("gamma", 0.99))
    return PPO("MlpPolicy", envs, seed=seed, **settings)


def published_sac(env_id: str, seed: int) -> Any:
    from sbx import SAC

    unscaled = VecNormalize(Pool(env_id, 1, seed), norm_obs=False, norm_reward=False)
    return SAC("MlpPolicy", unscaled, seed=seed, **PUBLISHED["sbx-sac"].get(env_id, {}))


class Refereed(BaseCallback):
    def __init__(self, referee: Referee) -> None:
        super().__init__()
        self.referee = referee

    def _on_step(self) -> bool:
        return not self.referee.is_over(self.num_timesteps, lambda: self.act)

    def act(self, observation: np.ndarray) -> np.ndarray:
        scaled = self.model.get_vec_normalize_env().normalize_obs(observation)
        return self.model.predict(scaled, deterministic=True)[0]


def race(name: str, env_id: str, seed: int, referee: Referee) -> None:
    make = {
        "sb3-ppo": ppo,
        "sb3-ppo-published": published_ppo,
        "sbx-sac": sac,
        "sbx-sac-published": published_sac,
    }[name]
    make(env_id, seed, **CHANGES.get((name, env_id), {})).learn(10**9, callback=Refereed(referee))
