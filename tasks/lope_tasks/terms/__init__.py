"""Reward terms for any robot. Each scores from 0 to 1.

Lengths are in the robot's size L, speeds in sqrt(gL), and turn rates in sqrt(g/L).
"""

from lope.sim import Term
from lope_tasks.terms.care import Headroom, Still
from lope_tasks.terms.economy import ActionRate, Effort, Energy, FootSlip
from lope_tasks.terms.gait import (
    Apex,
    Bounce,
    Centred,
    Clearance,
    Footfall,
    Grounded,
    Placement,
    Squat,
    Stride,
    Together,
)
from lope_tasks.terms.recovery import Righted, Risen, Settled
from lope_tasks.terms.travel import (
    AlongX,
    AlongY,
    Goal,
    Heading,
    Level,
    Pose,
    Ride,
    Roam,
    Speed,
    Tall,
    Turn,
    Upright,
)

ALL: list[type[Term]] = [
    *(Speed, Roam, AlongX, AlongY, Turn, Heading, Goal, Upright, Tall, Level, Ride, Pose),
    *(Footfall, Grounded, Stride, Placement, Centred, Clearance, Together, Bounce, Squat, Apex),
    *(Effort, ActionRate, Energy, FootSlip),
    *(Headroom, Still, Righted, Risen, Settled),
]
