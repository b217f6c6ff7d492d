"""A pipeline's description."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from lope.base.errors import LopeError, unknown
from lope.base.settings import Settings

SCRATCH = "-scratch"

StageName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]


class Stage(Settings):
    task: str
    """The task to learn, or a Gymnasium id."""
    robot: str | None = None
    """A robot in place of the pipeline's."""
    algo: str | None = None
    """An algorithm in place of the pipeline's, or else of the parent's."""
    parent: str | None = None
    """The stage to start from."""
    teacher: str | None = None
    """A stage that teaches this one, whose policy has only onboard senses."""
    compose: tuple[str, str] | None = None
    """Two stages whose soft Q-functions to average, in place of training."""
    steps: PositiveInt | None = None
    """The budget; by default the algorithm's own."""
    target: Literal["gait"] | float | None = None
    """Stop before the budget is spent, once the gait or this return holds."""
    settings: dict[Any, Any] = {}
    """Any of a run's settings."""

    @property
    def parents(self) -> tuple[str, ...]:
        source = self.parent or self.teacher
        return self.compose or ((source,) if source else ())

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if self.compose and (self.parent or self.steps or self.target is not None):
            raise ValueError("a stage that composes takes no parent, steps or target")
        if self.teacher and (self.parent or self.compose):
            raise ValueError("a stage with a teacher takes no parent, and composes nothing")
        return self


class Pipeline(Settings):
    """What `lope_pipeline` offers, and what a pipeline's YAML file holds."""

    name: str
    summary: str = ""
    robot: str | None = None
    algo: str | None = None
    stages: dict[StageName, Stage] = Field(min_length=1)
    """Each stage's folder name and description, in any order."""

    def generations(self) -> list[list[str]]:
        """The stages in groups, each of which needs only the groups before it."""
        graph = TopologicalSorter({name: stage.parents for name, stage in self.stages.items()})
        try:
            graph.prepare()
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise LopeError(f"stages start from each other in a cycle: {cycle}") from None
        groups = []
        while ready := graph.get_ready():
            groups.append([name for name in self.stages if name in ready])
            graph.done(*ready)
        return groups

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        for name, stage in self.stages.items():
            for parent in {*stage.parents} - self.stages.keys():
                raise unknown("stage", parent, self.stages)
            if name + SCRATCH in self.stages:
                raise LopeError(f"the name {name + SCRATCH!r} is kept for --scratch")
        self.generations()
        return self
