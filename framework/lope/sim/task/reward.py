"""A task's reward: the weighted mean of its terms, or of those of each robot's present gait."""

from collections.abc import Sequence

import numpy as np

from lope.sim.task.measurements import Measurements
from lope.sim.task.pieces import Term
from lope.sim.task.settings import LocomotionSettings

GAIT = "gait"
"""In `now.memory`, each robot's place in `task.gaits`, where a command sets one."""


class Reward:
    def __init__(self, gaits: Sequence[Sequence[Term]]) -> None:
        """The terms of each gait. A term that several share, at any weight, is scored once."""
        self.terms: list[Term] = []
        self.shares = np.zeros((len(gaits), sum(map(len, gaits))))
        for shares, terms in zip(self.shares, gaits, strict=True):
            total = sum(term.weight for term in terms)
            for term in terms:
                shares[self._place_of(term)] = term.weight / total
        self.shares = self.shares[:, : len(self.terms)]

    def _place_of(self, term: Term) -> int:
        unweighted = term.model_copy(update={"weight": 1.0})
        for place, known in enumerate(self.terms):
            if (known.name, dict(known)) == (term.name, dict(unweighted)):
                return place
        self.terms.append(unweighted)
        return len(self.terms) - 1

    def __call__(
        self, now: Measurements, task: LocomotionSettings
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each robot's reward, and its scores by name: 0 for a term that its gait lacks."""
        scores = [term(now, task) for term in self.terms]
        if len(self.shares) == 1:
            named = {term.name: score for term, score in zip(self.terms, scores, strict=True)}
            return self.shares[0] @ scores, named
        shares, named = self.shares[now.memory[GAIT]].T, dict[str, np.ndarray]()
        for term, score, share in zip(self.terms, scores, shares, strict=True):
            named[term.name] = np.where(share, score, named.get(term.name, 0))
        return (shares * scores).sum(0), named
