"""Every hook. A plugin is a module that implements some of them under `@lope.hookimpl`.

The offering hooks run once, at set-up, and return a list. The hot loop calls no hook.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from lope.interfaces import Buffer, Critic, Learner, Policy, Sampler
    from lope.runs.folder import Run
    from lope.sim import Robot, Task, Term
    from lope.skills.stages import Pipeline

hookspec = pluggy.HookspecMarker("lope")
hookimpl = pluggy.HookimplMarker("lope")


@hookspec
def lope_algorithm() -> Sequence[type[Learner]]:
    """Offer update rules, chosen with `--algo NAME`."""


@hookspec
def lope_policy() -> Sequence[type[Policy]]:
    """Offer policies, chosen with `--set policy.name=NAME`."""


@hookspec
def lope_critic() -> Sequence[type[Critic]]:
    """Offer critics, chosen with `--set critic.name=NAME`."""


@hookspec
def lope_sampler() -> Sequence[type[Sampler]]:
    """Offer samplers, chosen with `--set sampler.name=NAME`."""


@hookspec
def lope_buffer() -> Sequence[type[Buffer]]:
    """Offer buffers, chosen with `--set buffer.name=NAME`."""


@hookspec
def lope_robot() -> Sequence[Robot]:
    """Offer robots for `lope train ROBOT TASK`."""


@hookspec
def lope_task() -> Sequence[Task]:
    """Offer tasks for `lope train ROBOT TASK`."""


@hookspec
def lope_term() -> Sequence[type[Term]]:
    """Offer reward terms that locomotion tasks can name."""


@hookspec
def lope_pipeline() -> Sequence[Pipeline]:
    """Offer pipelines for `lope pipeline NAME`."""


@hookspec
def lope_on_start(run: Run) -> None:
    """Training is about to start or resume."""


@hookspec
def lope_on_metrics(run: Run, row: Mapping[str, Any]) -> None:
    """A row was added to `metrics.jsonl`."""


@hookspec
def lope_on_evaluation(run: Run, step: int, result: Mapping[str, Any]) -> None:
    """The policy was evaluated; `result` is what `lope.evaluate` returns."""


@hookspec
def lope_on_checkpoint(run: Run, step: int) -> None:
    """A checkpoint is safely on disk."""


@hookspec
def lope_on_finish(run: Run) -> None:
    """Training has ended, whether by its budget, a signal or an error."""
