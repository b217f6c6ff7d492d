"""What robots and tasks are written with."""

from lope.envs.environments import Environments, Outcome, Trace
from lope.envs.finite import FiniteModel
from lope.envs.reflection import Reflection
from lope.envs.spaces import Spaces
from lope.sim.physics import Physics
from lope.sim.robot.body import Body
from lope.sim.robot.mirror import ACROSS
from lope.sim.robot.settings import Robot, RobotSettings
from lope.sim.task.episode import Episode
from lope.sim.task.gaits import Gait
from lope.sim.task.measurements import Measurements
from lope.sim.task.pieces import (
    Check,
    Command,
    Curriculum,
    Ending,
    Event,
    ModelFields,
    Observation,
    Start,
    Term,
    ask,
)
from lope.sim.task.reward import GAIT
from lope.sim.task.scores import bell, cone, row_means
from lope.sim.task.settings import LocomotionSettings, Task

__all__ = [
    "ACROSS",
    "GAIT",
    "Body",
    "Check",
    "Command",
    "Curriculum",
    "Ending",
    "Environments",
    "Episode",
    "Event",
    "FiniteModel",
    "Gait",
    "LocomotionSettings",
    "Measurements",
    "ModelFields",
    "Observation",
    "Outcome",
    "Physics",
    "Reflection",
    "Robot",
    "RobotSettings",
    "Spaces",
    "Start",
    "Task",
    "Term",
    "Trace",
    "ask",
    "bell",
    "cone",
    "row_means",
]
