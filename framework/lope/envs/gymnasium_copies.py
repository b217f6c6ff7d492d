"""Copies of a Gymnasium environment, in this process or in another."""

import os
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, SupportsFloat

import cloudpickle
import gymnasium
import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.envs.mujoco_support import DIVERGENCE_WARNINGS, silence_mujoco
from lope.envs.spaces import Layout, Spaces

Step = tuple[np.ndarray, SupportsFloat, bool, bool]
"""The flattened observation, the reward, and whether it terminated and was truncated."""


class Copies:
    def __init__(self, make: Callable[[], gymnasium.Env[Any, Any]], count: int) -> None:
        silence_mujoco()
        self.envs = [make() for _ in range(count)]
        self.spaces = Spaces(Layout.of(self.envs[0].observation_space, self.envs[0].action_space))
        simulations = [getattr(each.unwrapped, "data", None) for each in self.envs]
        self.warnings = [
            data.warning.number[DIVERGENCE_WARNINGS]
            for data in simulations
            if isinstance(data, mujoco.MjData)
        ]

    def replay(self, index: int, seed: int, actions: Sequence[np.ndarray]) -> np.ndarray:
        """The observation after these actions, in a new episode."""
        raw, _ = self.envs[index].reset(seed=seed)
        for action in actions:
            raw, *_ = self.envs[index].step(action.copy())
        return self.spaces.flatten(raw)[0]

    def step(self, indices: Sequence[int], actions: np.ndarray) -> list[Step]:
        steps = []
        for index, action in zip(indices, actions, strict=True):
            raw, reward, terminated, truncated, _ = self.envs[index].step(action.copy())
            observation = self.spaces.flatten(raw)[0]
            if self.warnings and self.warnings[index].any():
                observation[:] = np.nan
            steps.append((observation, reward, terminated, truncated))
        return steps

    def start(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Ask for a call of a method; calling the result gives its answer."""
        return lambda: getattr(self, method)(*arguments)

    def close(self) -> None:
        for env in self.envs:
            env.close()


class RemoteCopies:
    """A fresh interpreter, since forking after threads have started would hang. It ends when
    its connection does, so it cannot outlive this process."""

    def __init__(self, make: Callable[[], gymnasium.Env[Any, Any]], count: int) -> None:
        recipe = cloudpickle.dumps((make, count))
        ours, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, Ctrl-C leaves it to finish the round.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join([*sys.path, os.getcwd()]), "OMP_NUM_THREADS": "1"},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.connection.send_bytes(recipe)

    def start(self, method: str, *arguments: Any) -> Callable[[], Any]:
        with suppress(ConnectionError):  # The answer then says why.
            self.connection.send((method, arguments))
        return self._answer

    def _answer(self) -> Any:
        try:
            answer, failure = self.connection.recv()
        except (EOFError, ConnectionError):
            failure = f"it ended with status {self.process.wait()}"
        if failure:
            raise LopeError(f"the environment's process failed: {failure}; --threads 1 shows where")
        return answer

    def close(self) -> None:
        self.connection.close()
        self.process.wait()


def _serve(connection: Connection) -> None:
    try:
        copies = Copies(*cloudpickle.loads(connection.recv_bytes()))
        while True:
            try:
                method, arguments = connection.recv()
            except (EOFError, ConnectionError):
                copies.close()
                return
            connection.send((getattr(copies, method)(*arguments), None))
    except Exception as error:  # An environment can raise anything.
        with suppress(ConnectionError):
            connection.send((None, traceback.format_exception_only(error)[-1].strip()))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
