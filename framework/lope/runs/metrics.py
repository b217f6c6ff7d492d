"""Averages what happens between two rows of `metrics.jsonl`."""

import math

import numpy as np
from torch import Tensor

from lope.base.errors import LopeError
from lope.base.state import Stateful
from lope.envs.environments import Outcome
from lope.parts.interfaces import Metrics


class MetricsWindow(Stateful):
    unsaved = {"unread"}

    def __init__(self, envs: int) -> None:
        self.returns = np.zeros(envs)
        self.lengths = np.zeros(envs, int)
        self.dropped_steps = 0
        self.sums: dict[str, float] = {}
        self.counts: dict[str, int] = {}
        self.unread: list[Metrics] = []

    def add(self, metrics: Metrics) -> None:
        """Keep a learner's figures. Reading them now would make a GPU wait."""
        self.unread.append(metrics)

    def read(self, step: int) -> None:
        """Count the figures that were kept, which must be finite."""
        unread, self.unread = self.unread, []
        for metrics in unread:
            for name, figure in metrics.items():
                value = figure.item() if isinstance(figure, Tensor) else float(figure)
                if not math.isfinite(value):
                    network = name.removesuffix("_loss")
                    subject = f"learner's {name}" if network == name else f"{network}'s loss"
                    raise LopeError(f"the {subject} became {value} at step {step}")
                self._count(name, value, 1)

    def add_step(self, outcome: Outcome) -> None:
        self.returns[outcome.first] = self.lengths[outcome.first] = 0
        self.returns += outcome.reward * outcome.valid
        self.lengths += outcome.valid
        valid = int(outcome.valid.sum())
        self.dropped_steps += int(outcome.stepped.sum()) - valid
        for name, scores in outcome.terms.items():
            self._count(f"reward/{name}", float(scores[outcome.valid].sum()), valid)
        for name, figures in outcome.figures.items():
            self._count(name, float(figures[outcome.valid].sum()), valid)
        if ended := int(outcome.ended.sum()):
            self._count("episode_return", float(self.returns[outcome.ended].sum()), ended)
            self._count("episode_length", float(self.lengths[outcome.ended].sum()), ended)

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        means = {name: self.sums[name] / count for name, count in self.counts.items() if count}
        self.sums, self.counts = {}, {}
        return means | ({"dropped_steps": self.dropped_steps} if self.dropped_steps else {})

    def _count(self, name: str, total: float, count: int) -> None:
        self.sums[name] = self.sums.get(name, 0.0) + total
        self.counts[name] = self.counts.get(name, 0) + count
