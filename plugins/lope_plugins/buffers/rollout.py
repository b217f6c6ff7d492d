"""On-policy experience."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

import lope
from lope.learning import sequence_columns


class RolloutSettings(lope.Settings):
    length: PositiveInt = 1
    """Steps of each environment in a round, unless the learner asks for whole episodes."""


class Rollout(lope.Buffer):
    """Serves the round's transitions once, in order, and forgets them.

    The extra `following` gives each row's successor in its episode, or -1.
    """

    name = "rollout"
    provides = {"on-policy", "sequences"}
    settings: RolloutSettings

    def __init__(self, settings: RolloutSettings, setup: lope.Setup) -> None:
        super().__init__(settings, setup)
        self.round_length = settings.length
        self.steps: list[lope.Columns] = []

    def add(self, columns: lope.Columns) -> None:
        self.steps.append(columns)

    def batches(self) -> Iterator[lope.Batch]:
        steps, self.steps = self.steps, []
        columns = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
        env, first = columns["env"], columns["first"]
        order = np.argsort(env, kind="stable")
        earlier, later = order[:-1], order[1:]
        follows = (env[earlier] == env[later]) & ~first[later]
        columns["following"] = np.full(len(env), -1)
        columns["following"][earlier] = np.where(follows, later, -1)
        if memory := self.setup.memory:
            in_order = sequence_columns(np.r_[False, follows], memory.length)
            columns |= {name: column[order.argsort()] for name, column in in_order.items()}
        if len(env):
            yield lope.Batch(**columns)
