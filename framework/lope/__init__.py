"""Lope teaches MuJoCo robots to move and reuses what they have learned.

Names resolve on first use, so `import lope` loads no torch, mujoco or gymnasium.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lope.base.errors import LopeError as LopeError
    from lope.base.errors import import_extra as import_extra
    from lope.base.settings import Settings as Settings
    from lope.base.state import Stateful as Stateful
    from lope.base.yaml_files import read_yaml as read_yaml
    from lope.experiments.pipelines import pipeline as pipeline
    from lope.experiments.sweeping import sweep as sweep
    from lope.learning.batch import Batch as Batch
    from lope.learning.batch import Columns as Columns
    from lope.parts.hookspecs import hookimpl as hookimpl
    from lope.parts.interfaces import Buffer as Buffer
    from lope.parts.interfaces import Cell as Cell
    from lope.parts.interfaces import Critic as Critic
    from lope.parts.interfaces import Learner as Learner
    from lope.parts.interfaces import Metrics as Metrics
    from lope.parts.interfaces import Part as Part
    from lope.parts.interfaces import Planner as Planner
    from lope.parts.interfaces import Policy as Policy
    from lope.parts.interfaces import Sampler as Sampler
    from lope.parts.interfaces import Setup as Setup
    from lope.parts.pipeline import Pipeline as Pipeline
    from lope.parts.stored import Parent as Parent
    from lope.report.page import write_report as write_report
    from lope.runs.environment import make_env as make_env
    from lope.runs.evaluation import evaluate as evaluate
    from lope.runs.export import export as export
    from lope.runs.folder import Run as Run
    from lope.runs.trained import load as load
    from lope.training.launch import resume as resume
    from lope.training.launch import train as train

__version__ = "0.1.0"

_EXPORTS = {
    "learning.batch": ["Batch", "Columns"],
    "base.errors": ["LopeError", "import_extra"],
    "parts.hookspecs": ["hookimpl"],
    "parts.interfaces": [
        "Buffer",
        "Cell",
        "Critic",
        "Learner",
        "Metrics",
        "Part",
        "Planner",
        "Policy",
        "Sampler",
        "Setup",
    ],
    "training.launch": ["resume", "train"],
    "report.page": ["write_report"],
    "runs.evaluation": ["evaluate"],
    "runs.export": ["export"],
    "runs.folder": ["Run"],
    "runs.trained": ["load"],
    "base.settings": ["Settings"],
    "experiments.pipelines": ["pipeline"],
    "parts.stored": ["Parent"],
    "parts.pipeline": ["Pipeline"],
    "base.state": ["Stateful"],
    "experiments.sweeping": ["sweep"],
    "runs.environment": ["make_env"],
    "base.yaml_files": ["read_yaml"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lope' has no attribute {name!r}")
    return getattr(import_module(f"lope.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
