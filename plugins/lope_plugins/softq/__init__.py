"""Soft Q-learning: the learner, its sampling network and its published preset."""

import lope
from lope_plugins.softq.composition import Composition
from lope_plugins.softq.learner import SoftQ
from lope_plugins.softq.paper import PaperSoftQ
from lope_plugins.softq.sampling_network import SamplingNetwork


@lope.hookimpl
def lope_algorithm() -> list[type[lope.Learner]]:
    return [SoftQ, PaperSoftQ, Composition]


@lope.hookimpl
def lope_policy() -> list[type[lope.Policy]]:
    return [SamplingNetwork]
