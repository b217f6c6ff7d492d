"""The stock critics: a network, and linear ones over three kinds of feature."""

import lope
from lope_plugins.critics.linear import Fourier, OneHot, Tiles
from lope_plugins.critics.network import NetworkCritic


@lope.hookimpl
def lope_critic() -> list[type[lope.Critic]]:
    return [NetworkCritic, OneHot, Tiles, Fourier]
