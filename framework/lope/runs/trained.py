"""A trained policy: as it is stored, and as it is used."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from lope.base.errors import LopeError
from lope.base.state import State, StateMismatch
from lope.capture import Captured
from lope.envs.spaces import Layout
from lope.learning.memory import EpisodeMemory
from lope.parts.agent import Agent
from lope.parts.interfaces import CPU, Learner
from lope.parts.registry import Plugins, Registry
from lope.runs.folder import Run, RunPath
from lope.runs.storage import state_checksum

# For fewer, torch's threads gain nothing, and spin on the cores that the physics needs next.
ROWS_FOR_THREADS = 256


class SavedPolicy:
    """The contents of a run's `policy.safetensors`."""

    def __init__(self, run: Run) -> None:
        state = run.load_policy()
        self.run = run
        self.layout = Layout.model_validate(state["layout"])
        self.agent: State = state["agent"]
        self.carried: State = state["carried"]
        self.step: int = state["step"]
        self.result: dict[str, Any] = state["result"]
        self.mark = state_checksum(state)
        """What tells this policy from any other that its folder may come to hold."""

    @staticmethod
    def state_of(agent: Agent, learner: Learner, result: dict[str, Any]) -> State:
        learned = learner.state_dict()
        return copy.deepcopy(
            {
                "layout": agent.setup.spaces.layout.model_dump(),
                "agent": agent.state_dict(),
                "carried": {name: learned[name] for name in learner.carries},
                "step": learner.clock.step,
                "result": result,
            }
        )

    def build(self, registry: Registry) -> Agent:
        agent = Agent(registry, self.run.config.recipe, self.layout)
        try:
            agent.load_state_dict(self.agent)
        except (RuntimeError, StateMismatch) as error:
            raise LopeError(
                f"the policy of {self.run.path} does not fit its config.yaml: {error}"
            ) from error
        return agent


class TrainedPolicy:
    """Raw observations in, the environment's actions out. It needs no environment.

    One with a memory takes each call of `act` for the next step of its episodes, until `reset`.
    """

    def __init__(self, agent: Agent, seed: int | None = None) -> None:
        self.agent, self.spaces = agent, agent.setup.spaces
        self.mode, self.draw = (
            Captured(torch.no_grad()(each), agent.networks(), "traced", CPU)
            for each in (agent.policy.mode, agent.policy.forward)
        )
        self.episode_memory: EpisodeMemory | None = None
        self.generator = torch.Generator()
        if seed is None:
            self.generator.seed()
        else:
            self.generator.manual_seed(seed)

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        """The action for one observation, or the actions for a batch."""
        actions = self.act_on_rows(self.spaces.flatten(observation), deterministic)
        return actions[0] if self.spaces.is_single(observation) else actions

    def reset(self, ended: ArrayLike | None = None) -> None:
        """Clear the memory: all of it, or in the rows of a batch that a mask marks."""
        if ended is None:
            self.episode_memory = None
        elif memory := self.episode_memory:
            mask = np.atleast_1d(ended)
            if mask.dtype != bool or mask.shape != (memory.count,):
                raise LopeError(
                    f"reset takes a true or false for each of the {memory.count} rows, "
                    f"not {mask.dtype} of shape {mask.shape}"
                )
            memory.clear(mask)

    def act_on_rows(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        threads = torch.get_num_threads()
        if len(rows) < ROWS_FOR_THREADS:
            torch.set_num_threads(1)
        try:
            actions = self._act(self._recall(rows), deterministic)
        finally:
            torch.set_num_threads(threads)
        if self.episode_memory:
            self.episode_memory.advance()
        return self.spaces.to_env(actions.numpy())

    def _recall(self, rows: np.ndarray) -> torch.Tensor:
        self.episode_memory = self.episode_memory or self.agent.setup.episode_memory(len(rows))
        if not self.episode_memory:
            return torch.from_numpy(rows)
        if len(rows) != self.episode_memory.count:
            raise LopeError(
                f"the policy remembers a batch of {self.episode_memory.count} and was given one "
                f"of {len(rows)}; call reset() before starting other episodes"
            )
        return self.episode_memory.recall(rows)

    def _act(self, observation: torch.Tensor, deterministic: bool) -> torch.Tensor:
        if deterministic:
            return self.mode(observation)
        noise = torch.randn(
            len(observation), self.agent.policy.noise_size, generator=self.generator
        )
        return self.draw(observation, noise)

    @torch.no_grad()
    def value(self, observation: Any) -> Any:
        """The critic's V(s), or its Q for the deterministic action; for one or a batch. With a
        memory, it is that of the observation that `act` is to get next."""
        critic, raw = self.agent.critic, self.spaces.flatten(observation)
        under_way = self.episode_memory is not None
        rows = self._recall(raw) if under_way else self.agent.as_first(torch.from_numpy(raw))
        if critic is None:
            raise LopeError("this run's algorithm has no critic")
        if self.agent.setup.state_value:
            values = critic.value(rows)
        else:
            values = critic.q(rows, self.agent.policy.mode(rows)).mean(0)
        return values.item() if self.spaces.is_single(observation) else values.numpy()


def load(run: RunPath, *, seed: int | None = None, plugins: Plugins = ()) -> TrainedPolicy:
    """A run's kept policy. `seed` fixes the noise of its sampled actions."""
    run = Run(run)
    return TrainedPolicy(SavedPolicy(run).build(run.registry(plugins)), seed)
