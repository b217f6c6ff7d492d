"""What a task says about its ground."""

from typing import Literal, get_args

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from lope.base.settings import Settings

Shape = Literal["rough", "slope", "stairs", "blocks"]


class TerrainSettings(Settings):
    """The ground. Lengths are in the robot's size L."""

    kind: Literal["flat", Shape, "mixed"] = "flat"
    """What to generate; `mixed` has patches of the four before it."""
    mix: dict[Shape, NonNegativeFloat] = {}
    """How much of each a `mixed` ground has: 1 part, unless given here."""
    file: str | None = None
    """A grey picture or .npy of heights, as seen from above. It replaces any `kind`."""
    height: PositiveFloat = 0.2
    """That of a step, a block, the tallest bump, or a slope over one `tread`; or a file's top."""
    tread: PositiveFloat = 1.0
    """The least depth of a stair, and the scale of blocks and bumps."""
    size: tuple[PositiveFloat, PositiveFloat] | None = None
    """The extent along x and y. By default generated ground outlasts an episode's run."""
    cell: PositiveFloat | None = None
    """The grid's spacing: by default a third of a `tread`, or a file's own."""
    seed: NonNegativeInt = 0
    """Chooses the generated ground. Training gets another one than all else does."""
    scatter: bool = True
    """Start at many places, unless the task has walls or a route."""
    train_anywhere: bool = False
    """In training, start all over the ground, and not only on its platforms or mid-map."""
    checksum: str | None = None
    """Filled in from the file, to tell two maps apart."""

    @property
    def is_flat(self) -> bool:
        return self.file is None and self.kind == "flat"

    @property
    def parts(self) -> dict[str, float]:
        """How much there is of each generated shape."""
        if self.kind != "mixed":
            return {self.kind: 1}
        return {shape: self.mix.get(shape, 1) for shape in get_args(Shape)}

    @model_validator(mode="after")
    def _check_ground(self) -> "TerrainSettings":
        if not any(self.parts.values()):
            raise ValueError("mix leaves nothing: give some kind more than 0")
        if self.file is not None and self.size is None:
            raise ValueError("a file needs its size along x and y, as in size: [40, 40]")
        return self
