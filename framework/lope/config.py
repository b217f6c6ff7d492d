"""The complete description of a run, as `config.yaml` stores it."""

from __future__ import annotations

from typing import Any, Final, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from lope.settings import Settings
from lope.sim.observations import ObservationSettings
from lope.sim.randomisation import RandomisationSettings

FORMAT: Final = 1
CHANGEABLE_ON_RESUME = {"steps", "eval", "log_every", "checkpoint_seconds"}

Section = dict[str, Any]
"""A `name`, and the settings of the thing with that name."""


class World(Settings):
    """What is learned: a robot and a task, a task alone, or a Gymnasium id."""

    robot: Section | None = None
    """The robot's name and settings."""
    task: Section | None = None
    """The task's name and settings."""
    env: str | None = None
    """A Gymnasium id, in place of a robot and a task."""
    env_options: dict[str, Any] = {}
    """Keyword arguments for `gymnasium.make`, such as `max_episode_steps`."""

    observe: ObservationSettings = ObservationSettings()
    """What a robot observes."""
    randomise: RandomisationSettings = RandomisationSettings()
    """Domain randomisation and pushes, for a robot."""

    @property
    def title(self) -> str:
        return self.env or " ".join(each["name"] for each in (self.robot, self.task) if each)


class Recipe(Settings):
    """What it takes to rebuild a policy from its saved tensors."""

    policy: Section | None = None
    """The policy's name and settings."""
    critic: Section | None = None
    """The critic's name and settings."""
    estimates: Literal["state-value", "q"] = "q"
    """What the critic estimates. The algorithm decides this."""
    levels: int | None = Field(default=None, ge=2)
    """Offer each continuous actuator as this many discrete commands."""
    normalise: bool = True
    """Scale observations by their running mean and spread."""
    source: Recipe | None = None
    """Another run's policy, which this run only evaluates. `--from` sets it."""


class EvaluationSettings(Settings):
    every: PositiveInt = 10_000
    """Steps between evaluations; by default a tenth of the run."""
    episodes: PositiveInt = 10
    """Episodes in each evaluation."""
    deterministic: bool = True
    """Take the policy's deterministic action rather than sample one."""
    keep: Literal["best", "latest"] = "best"
    """Which evaluated policy the run keeps."""


class RunConfig(Recipe, World):
    format: Literal[1] = FORMAT
    """The version of the run folder's format."""
    algo: str
    """The algorithm's name."""
    learner: dict[str, Any] = {}
    """The algorithm's own settings."""
    sampler: Section | None = None
    """The sampler's name and settings."""
    buffer: Section | None = None
    """The buffer's name and settings."""
    init: str | None = None
    """The run that this one starts from."""
    seed: NonNegativeInt = 0
    """The source of every random stream."""
    steps: PositiveInt = 100_000
    """Transitions to train for, summed over the environments. The last round is completed."""
    horizon: PositiveInt = 100_000
    """The steps that schedules span; by default the first value of `steps`."""
    envs: PositiveInt = 1
    """Environments stepped together."""
    discount: float = Field(default=0.99, ge=0, le=1)
    """The weight of the next step's value."""
    eval: EvaluationSettings = EvaluationSettings()
    """Evaluation during training."""
    log_every: PositiveInt = 1000
    """Steps between rows of `metrics.jsonl`; by default a hundredth of the run."""
    checkpoint_seconds: float = Field(default=50.0, ge=0)
    """Seconds between checkpoints."""
    threads: PositiveInt = 1
    """Processor threads; by default the machine's, up to eight."""
    device: Literal["cpu"] = "cpu"
    """Where the networks run."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The precision of large products; by default bfloat16 if the processor has it."""

    @property
    def world(self) -> World:
        return World(**{key: getattr(self, key) for key in World.model_fields})

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{key: getattr(self, key) for key in Recipe.model_fields})


def settings_of(section: Section) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key != "name"}
