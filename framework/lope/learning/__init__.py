"""What plugins build on: networks, distributions, optimisers, returns and schedules."""

from lope.base.state import whole_of
from lope.learning.cell import CellSettings
from lope.learning.distributions import (
    Categorical,
    Distribution,
    Gaussian,
    SquashedGaussian,
    log_tanh_slope,
    uniform_actions,
)
from lope.learning.host import after_update, decide, from_host
from lope.learning.memory import sequence_columns
from lope.learning.networks import Network, NetworkSettings, Target
from lope.learning.normaliser import Normaliser
from lope.learning.optimiser import Optimiser
from lope.learning.returns import advantages, discounted_returns, standardise
from lope.learning.schedules import Clock, Schedule
from lope.learning.temperature import Temperature, TemperatureSettings

__all__ = [
    "Categorical",
    "CellSettings",
    "Clock",
    "Distribution",
    "Gaussian",
    "Network",
    "NetworkSettings",
    "Normaliser",
    "Optimiser",
    "Schedule",
    "SquashedGaussian",
    "Target",
    "Temperature",
    "TemperatureSettings",
    "advantages",
    "after_update",
    "decide",
    "discounted_returns",
    "from_host",
    "log_tanh_slope",
    "sequence_columns",
    "standardise",
    "uniform_actions",
    "whole_of",
]
