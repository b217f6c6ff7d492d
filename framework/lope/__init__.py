"""Lope teaches MuJoCo robots to move and reuses what they have learned.

Names resolve on first use, so `import lope` loads no torch, mujoco or gymnasium.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lope.batch import Batch as Batch
    from lope.batch import Columns as Columns
    from lope.errors import LopeError as LopeError
    from lope.errors import import_extra as import_extra
    from lope.hookspecs import hookimpl as hookimpl
    from lope.interfaces import Buffer as Buffer
    from lope.interfaces import Critic as Critic
    from lope.interfaces import Learner as Learner
    from lope.interfaces import Metrics as Metrics
    from lope.interfaces import Planner as Planner
    from lope.interfaces import Policy as Policy
    from lope.interfaces import Sampler as Sampler
    from lope.launch import resume as resume
    from lope.launch import train as train
    from lope.parts import Part as Part
    from lope.parts import Setup as Setup
    from lope.report.page import write_report as write_report
    from lope.runs.evaluation import evaluate as evaluate
    from lope.runs.export import export as export
    from lope.runs.folder import Run as Run
    from lope.runs.trained import load as load
    from lope.settings import Settings as Settings
    from lope.skills.pipelines import pipeline as pipeline
    from lope.skills.stages import Pipeline as Pipeline
    from lope.state import Stateful as Stateful
    from lope.sweeps.sweeping import sweep as sweep
    from lope.world import make_env as make_env
    from lope.yaml_files import read_yaml as read_yaml

__version__ = "0.1.0"

_EXPORTS = {
    "batch": ["Batch", "Columns"],
    "errors": ["LopeError", "import_extra"],
    "hookspecs": ["hookimpl"],
    "interfaces": ["Buffer", "Critic", "Learner", "Metrics", "Planner", "Policy", "Sampler"],
    "launch": ["resume", "train"],
    "parts": ["Part", "Setup"],
    "report.page": ["write_report"],
    "runs.evaluation": ["evaluate"],
    "runs.export": ["export"],
    "runs.folder": ["Run"],
    "runs.trained": ["load"],
    "settings": ["Settings"],
    "skills.pipelines": ["pipeline"],
    "skills.stages": ["Pipeline"],
    "state": ["Stateful"],
    "sweeps.sweeping": ["sweep"],
    "world": ["make_env"],
    "yaml_files": ["read_yaml"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lope' has no attribute {name!r}")
    return getattr(import_module(f"lope.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
