"""The defaults of a run that a teacher teaches."""

from collections.abc import Mapping
from typing import Any

from lope.base.errors import LopeError
from lope.base.settings import validate
from lope.config.schema import RunConfig, TransferSettings
from lope.sim.task.settings import ONBOARD_GROUPS, ObservationSettings

HISTORY = 3
SHARE_OF_TEACHERS_STEPS = 1 / 4
GOAL_GROUPS = ("command", "place")
"""They say what the task wants, so no student could do without them."""


def is_student(request: Mapping[str, Any]) -> bool:
    return validate(TransferSettings, request.get("transfer") or {}, "transfer").teacher


def student_defaults(teacher: RunConfig, request: Mapping[str, Any]) -> dict[str, Any]:
    """All else that the teacher sees goes to the critic's columns, where it can still read it."""
    if not (teacher.robot and teacher.task):
        raise LopeError("transfer.teacher is for Lope's own robots, whose senses have names")
    taught = teacher.observe
    onboard = [name for name in ONBOARD_GROUPS if name != "heading" or name in taught.policy]
    asked = {"policy": onboard} | (request.get("observe") or {})
    sensed = validate(ObservationSettings, asked, "observe").policy
    of_task = [name for name, shown in teacher.task["observations"].items() if shown is not None]
    known = dict.fromkeys([*taught.policy, *of_task, *taught.privileged])
    remembers = (request.get("policy") or {}).get("memory") or teacher.memory
    return {
        "steps": max(1, round(SHARE_OF_TEACHERS_STEPS * teacher.steps)),
        "observe": {
            "policy": onboard,
            "history": max(taught.history, 1 if remembers else HISTORY),
            "critic": [name for name in known if name not in (*sensed, *GOAL_GROUPS)],
        },
    }
