"""The complete description of a run, as `config.yaml` stores it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt

from lope.base.settings import Settings
from lope.capture import Backend
from lope.learning.schedules import Schedule
from lope.parts.recipe import Recipe, Section
from lope.sim.robot.shortcuts import Shortcut
from lope.sim.task.settings import ObservationSettings, RandomisationSettings
from lope.sim.terrain.settings import TerrainSettings

FORMAT: Final = 2
CHANGEABLE_ON_RESUME = {
    "steps",
    "target",
    "least_steps",
    "eval",
    "log_every",
    "checkpoint_seconds",
    "device",
    "backend",
    "threads",
    "precision",
}
PARENT_KEYS = ("init", "compose_with")
COPIED_FILES: Any = {"robot": {"model"}, "task": {"terrain": {"file"}}}
"""The paths of what a run keeps its own copy of. A checksum beside each stands for it."""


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
    def has_target(self) -> bool:
        """Whether evaluation says if a physical target was met."""
        task = self.task if self.robot and self.task else {}
        return bool(
            task.get("gait") or any(each is not None for each in task.get("checks", {}).values())
        )

    @property
    def terrain(self) -> TerrainSettings:
        return TerrainSettings(**(self.task.get("terrain", {}) if self.robot and self.task else {}))

    @property
    def title(self) -> str:
        return self.env or " ".join(each["name"] for each in (self.robot, self.task) if each)


class EvaluationSettings(Settings):
    every: PositiveInt = 10_000
    """Steps between evaluations; by default a tenth of the run."""
    episodes: PositiveInt = 10
    """Episodes in each evaluation."""
    deterministic: bool = True
    """Take the policy's deterministic action rather than sample one."""
    keep: Literal["best", "latest"] = "best"
    """Which evaluated policy the run keeps."""


Carried = Literal["policy", "critic", "normaliser", "temperature", "experience"]


class TransferSettings(Settings):
    carry: tuple[Carried, ...] = ("policy", "critic", "normaliser", "temperature")
    """What to take from the parent."""
    experience: PositiveInt = Field(default=50_000, le=100_000)
    """How many of the parent's latest steps carry, if experience does."""
    critic_warmup: NonNegativeInt = 0
    """Steps before the policy learns; a tenth of the run if the critic or algorithm is new."""
    teacher: bool = False
    """The parent teaches a policy with onboard senses, which takes none of its weights."""
    distil_steps: PositiveInt = 10_000
    """Steps for teaching a policy that cannot take the parent's weights, and for a teacher's
    student the whole run. They count."""
    frozen: dict[Literal["policy", "critic"], NonNegativeInt] = {}
    """How many hidden layers of each, from the first, keep the parent's weights."""

    @staticmethod
    def choices() -> tuple[str, ...]:
        return get_args(Carried)


class RunConfig(Recipe, World):
    format: Literal[2] = FORMAT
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
    transfer: TransferSettings = TransferSettings()
    """What it takes from that run, and how."""
    compose_with: str | None = None
    """A second run, whose soft Q-function is averaged with that run's."""
    seed: NonNegativeInt = 0
    """The source of every random stream."""
    steps: PositiveInt = 100_000
    """Transitions to train for, summed over the environments. The last round is completed."""
    target: Literal["gait"] | float | None = None
    """Stop early once two evaluations in a row have met the gait's target, or this return."""
    least_steps: NonNegativeInt = 0
    """Steps before which `target` does not stop the run."""
    horizon: PositiveInt = 100_000
    """The steps that schedules span; by default the first value of `steps`."""
    envs: PositiveInt = 1
    """Environments stepped together."""
    restart_after: Schedule | None = None
    """Cut training episodes at this many steps, so that a stuck robot fills less of the data."""
    shortcuts: tuple[Shortcut, ...] = ()
    """How a robot's physics is made cheaper in training; by default all that is harmless."""
    symmetry: bool = False
    """Also learn from mirror images; by default wherever robot, task and algorithm allow it."""
    fall_outside: dict[NonNegativeInt, tuple[float, float]] = {}
    """Ranges for observation columns. In training only, leaving one counts as a fall."""
    fall_cost: Schedule | None = None
    """What a termination costs in training, beyond the rewards that it forfeits."""
    discount: float = Field(default=0.99, ge=0, le=1)
    """The weight of the next step's value."""
    optimiser: Literal["adam", "soap"] = "adam"
    """SOAP is Adam in the eigenbasis of each layer's gradients: dearer, but fewer updates."""
    eval: EvaluationSettings = EvaluationSettings()
    """Evaluation during training."""
    log_every: PositiveInt = 1000
    """Steps between rows of `metrics.jsonl`; by default a hundredth of the run."""
    checkpoint_seconds: float = Field(default=50.0, ge=0)
    """Seconds between checkpoints."""
    threads: PositiveInt = 1
    """Processor threads; by default one for each core. They never change what is learned."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks train. Physics, evaluation and saved policies are on the CPU."""
    backend: Backend = "eager"
    """How updates run: by default `traced`, `compiled` in a long run, or on a GPU `cuda-graph`."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The precision of large products; by default bfloat16 if the processor has it."""

    @staticmethod
    def parents_in(values: Mapping[str, Any]) -> list[str]:
        return [str(values[key]) for key in PARENT_KEYS if values.get(key)]

    @property
    def parents(self) -> list[str]:
        return self.parents_in(vars(self))

    @property
    def world(self) -> World:
        return World(**{key: getattr(self, key) for key in World.model_fields})

    def fixed_settings(self) -> dict[str, Any]:
        """What a resumed run must have kept. Paths may differ, since a run can be moved."""
        free = dict.fromkeys([*CHANGEABLE_ON_RESUME, *PARENT_KEYS], True)
        return self.model_dump(mode="json", exclude=free | COPIED_FILES)

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{key: getattr(self, key) for key in Recipe.model_fields})
