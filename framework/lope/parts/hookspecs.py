"""Every hook. A plugin is a module that implements some of them under `@lope.hookimpl`.

The offering hooks run once, at set-up, and return a list. The hot loop calls no hook.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:  # A plugin that only marks a hook does not wait for torch and MuJoCo.
    import lope.sim as sim
    from lope.parts.interfaces import Buffer, Cell, Critic, Learner, Policy, Sampler
    from lope.parts.pipeline import Pipeline
    from lope.parts.stored import RunFolder

hookspec = pluggy.HookspecMarker("lope")
hookimpl = pluggy.HookimplMarker("lope")


@hookspec
def lope_algorithm() -> Sequence[type[Learner]]:
    """Offer update rules, chosen with `--algo NAME`."""


@hookspec
def lope_policy() -> Sequence[type[Policy]]:
    """Offer policies, chosen with `--set policy.name=NAME`."""


@hookspec
def lope_memory() -> Sequence[type[Cell]]:
    """Offer recurrent cells, chosen with `--set policy.memory=NAME`."""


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
def lope_robot() -> Sequence[sim.Robot]:
    """Offer robots for `lope train ROBOT TASK`."""


@hookspec
def lope_task() -> Sequence[sim.Task]:
    """Offer tasks for `lope train ROBOT TASK`."""


@hookspec
def lope_command() -> Sequence[type[sim.Command]]:
    """Offer ways to set what is asked of each robot, for a task's `command`."""


@hookspec
def lope_term() -> Sequence[type[sim.Term]]:
    """Offer reward terms, for a task's `terms`."""


@hookspec
def lope_observation() -> Sequence[type[sim.Observation]]:
    """Offer groups of columns, for a task's `observations` or a run's `observe`."""


@hookspec
def lope_start() -> Sequence[type[sim.Start]]:
    """Offer ways to place a robot, for a task's `starts`."""


@hookspec
def lope_ending() -> Sequence[type[sim.Ending]]:
    """Offer reasons to end an episode, for a task's `endings`."""


@hookspec
def lope_event() -> Sequence[type[sim.Event]]:
    """Offer disturbances, for a task's `events`."""


@hookspec
def lope_curriculum() -> Sequence[type[sim.Curriculum]]:
    """Offer ways to move each robot's difficulty, for a task's `curricula`."""


@hookspec
def lope_check() -> Sequence[type[sim.Check]]:
    """Offer physical targets, for a task's `gait` or `checks`."""


@hookspec
def lope_pipeline() -> Sequence[Pipeline]:
    """Offer pipelines for `lope pipeline NAME`."""


@hookspec
def lope_on_start(run: RunFolder) -> None:
    """Training is about to start or resume."""


@hookspec
def lope_on_metrics(run: RunFolder, row: Mapping[str, Any]) -> None:
    """A row was added to `metrics.jsonl`."""


@hookspec
def lope_on_evaluation(run: RunFolder, step: int, result: Mapping[str, Any]) -> None:
    """The policy was evaluated; `result` is what `lope.evaluate` returns."""


@hookspec
def lope_on_checkpoint(run: RunFolder, step: int) -> None:
    """A checkpoint is safely on disk."""


@hookspec
def lope_on_finish(run: RunFolder) -> None:
    """Training has ended, whether by its budget, a signal or an error."""
