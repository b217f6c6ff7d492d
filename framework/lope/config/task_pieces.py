"""From the names in a task to its pieces."""

from collections.abc import Iterator, Set
from typing import Any

from lope.base.errors import LopeError
from lope.base.settings import merge, validate
from lope.config.schema import World
from lope.parts.recipe import settings_of
from lope.parts.registry import Registry
from lope.sim.task.pieces import PIECE_KINDS, Piece, Pieces
from lope.sim.task.settings import LocomotionSettings, PieceSettings

ADDED_TO_BY_NAME = {"observations": "observe", "checks": "task.gait"}
"""The lists that another setting also names pieces for."""


def with_complete_pieces(
    registry: Registry, task: LocomotionSettings, kinds: Set[str]
) -> LocomotionSettings:
    """The task with every setting of its pieces, and null for those that do not apply."""
    sections = {}
    for kind in PIECE_KINDS:
        named = getattr(task, kind.section)
        for name in named:  # Also those that are removed, which may be misspelt.
            registry.get(kind.role, name)
        pieces = _build(registry, kind, named, kinds)
        complete = {piece.name: piece.model_dump(mode="json") for piece in pieces}
        sections[kind.section] = dict.fromkeys(named) | complete
        if kind.section in ADDED_TO_BY_NAME:  # There, null means that the user removed it.
            sections[kind.section] = {
                name: complete.get(name)
                for name in named
                if name in complete or named[name] is None
            }
    return task.model_copy(update=sections)


def build_pieces(
    registry: Registry, world: World, task: LocomotionSettings, kinds: Set[str], training: bool
) -> Pieces:
    """Outside `training` there are no curricula: evaluation always asks for the goal."""
    named = _named_pieces(world)
    built = {
        kind.section: _build(registry, kind, named[kind.section], kinds) for kind in PIECE_KINDS
    }
    if not training:
        built["curricula"] = []
    for piece in Pieces(**built).all():
        try:
            piece.verify_task(task)
        except LopeError as error:
            raise LopeError(f"bad {piece.role} {piece.name!r}: {error}") from None
    if not sum(term.weight for term in built["terms"]):
        raise LopeError("task.terms needs at least one term with a weight above 0")
    for section in ("command", "starts"):
        if not built[section]:
            raise LopeError(f"task.{section} needs at least one piece")
    return Pieces(**built)


def pieces_used(world: World) -> Iterator[tuple[str, str]]:
    """The role and name of each piece that a robot's world needs."""
    named = _named_pieces(world)
    for kind in PIECE_KINDS:
        yield from (
            (kind.role, name) for name, each in named[kind.section].items() if each is not None
        )


def _named_pieces(world: World) -> dict[str, PieceSettings]:
    """The task's own lists, with what its gait and the run's `observe` and `randomise` add."""
    assert world.task
    task = validate(LocomotionSettings, settings_of(world.task), "task")
    named = {kind.section: dict(getattr(task, kind.section)) for kind in PIECE_KINDS}
    also_named = {
        "observations": (*world.observe.policy, *world.observe.privileged),
        "checks": (task.gait,) if task.gait else (),
    }
    for section, names in also_named.items():
        for name in names:
            if named[section].setdefault(name, {}) is None:
                raise LopeError(
                    f"task.{section}.{name} is null, but {ADDED_TO_BY_NAME[section]} has it; "
                    "change that instead"
                )
    named["events"] = merge(task.events, world.randomise.events())
    return named


def _build(
    registry: Registry, kind: type[Piece], named: PieceSettings, kinds: Set[str]
) -> list[Any]:
    pieces = [
        validate(registry.get(kind.role, name), values, f"task.{kind.section}.{name}")
        for name, values in named.items()
        if values is not None
    ]
    return [piece for piece in pieces if kinds >= {*piece.needs}]
