"""Environments in batches: MuJoCo robots and their tasks, and Gymnasium in and out."""

from lope.sim.body import Body
from lope.sim.environments import Environments, Outcome, Trace
from lope.sim.finite import FiniteModel
from lope.sim.measurements import Measurements
from lope.sim.robot import Robot, RobotSettings
from lope.sim.scores import bell, cone, row_means
from lope.sim.spaces import Spaces
from lope.sim.task import LocomotionSettings, Task, Term

__all__ = [
    "Body",
    "Environments",
    "FiniteModel",
    "LocomotionSettings",
    "Measurements",
    "Outcome",
    "Robot",
    "RobotSettings",
    "Spaces",
    "Task",
    "Term",
    "Trace",
    "bell",
    "cone",
    "row_means",
]
