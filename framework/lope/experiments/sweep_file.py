"""What a sweep's YAML file holds."""

from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from lope.base.settings import Settings


class Interval(Settings):
    low: int | float
    high: int | float
    """Whole numbers at both ends give whole numbers between them."""
    log: bool = False
    """Spread the draws evenly over the logarithm."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 with log")
        return self


class Search(Settings):
    space: dict[str, Interval | list[Any]] = Field(min_length=1)
    """An interval or a list of choices for each setting."""
    trials: PositiveInt = 20
    batch: PositiveInt = 2
    """Trials proposed and run together. It is fixed here so that any machine gives one result."""
    random_trials: PositiveInt = 4
    """Trials that are drawn at random and completed, before any is proposed or pruned."""
    rungs: PositiveInt = 4
    """Evaluations in a trial. After each, one that is below the median is pruned."""


class Sweep(Settings):
    settings: dict[Any, Any] = {}
    """A run's settings, shared by all jobs. Without `pipeline` they name what to train."""
    pipeline: str | None = None
    """A pipeline's name or file, to run in place of a single training."""
    scratch: bool = False
    """Also train each of the pipeline's child stages from nothing, and compare."""
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    grid: dict[str, list[Any]] = {}
    """Values for each setting; every combination is run with every seed."""
    search: Search | None = None
    """A search with Optuna for the highest return, in place of a grid."""

    @property
    def varied(self) -> list[str]:
        return list(self.search.space if self.search else self.grid)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.search and (self.grid or self.pipeline):
            raise ValueError("a search takes neither a grid nor a pipeline")
        if self.scratch and not self.pipeline:
            raise ValueError("scratch is for a pipeline")
        if self.search and [] in self.search.space.values():
            raise ValueError("each setting of a search needs a choice")
        if len(set(self.seeds)) < len(self.seeds) or not all(self.grid.values()):
            raise ValueError("seeds must differ, and each setting of a grid needs a value")
        return self
