"""A pipeline's description."""

from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from lope.errors import LopeError, unknown
from lope.settings import Settings

StageName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]


class Stage(Settings):
    task: str
    """The task to learn."""
    parent: str | None = None
    """An earlier stage to start from."""
    steps: PositiveInt | None = None
    """The budget; by default the algorithm's own."""
    settings: dict[Any, Any] = {}
    """Any of a run's settings."""


class Pipeline(Settings):
    """What `lope_pipeline` offers, and what a pipeline's YAML file holds."""

    name: str
    summary: str = ""
    robot: str
    algo: str | None = None
    stages: dict[StageName, Stage] = Field(min_length=1)
    """Each stage's folder name and description, in the order of training."""

    @model_validator(mode="after")
    def _check_parents(self) -> Self:
        names = list(self.stages)
        for index, stage in enumerate(self.stages.values()):
            if stage.parent in names[index:]:
                raise LopeError(
                    f"the stage {names[index]!r} starts from {stage.parent!r}, which does not come "
                    "before it; list parents first, with no cycle"
                )
            if stage.parent is not None and stage.parent not in names:
                raise unknown("earlier stage", stage.parent, names[:index])
        return self
