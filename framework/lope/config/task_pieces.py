"""From the names in a task to its pieces."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from lope.base.errors import LopeError
from lope.base.settings import merge, validate
from lope.config.schema import World
from lope.parts.recipe import settings_of
from lope.parts.registry import Registry
from lope.sim.task.gaits import Gait, PieceSettings
from lope.sim.task.pieces import PIECE_KINDS, Command, Piece, Pieces, Term
from lope.sim.task.settings import LocomotionSettings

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
        complete = _dump(pieces)
        sections[kind.section] = dict.fromkeys(named) | complete
        if kind.section in ADDED_TO_BY_NAME:  # There, null means that the user removed it.
            sections[kind.section] = {
                name: complete.get(name)
                for name in named
                if name in complete or named[name] is None
            }
    gaits = {}
    for name, gait in task.gaits.items():
        complete = _dump(_gait_terms(registry, name, gait, kinds))
        gaits[name] = gait.model_copy(update={"terms": dict.fromkeys(gait.terms) | complete})
    return task.model_copy(update=sections | {"gaits": gaits})


def _dump(pieces: Sequence[Piece]) -> PieceSettings:
    return {piece.name: piece.model_dump(mode="json") for piece in pieces}


def _gait_terms(registry: Registry, name: str, gait: Gait, kinds: Set[str]) -> list[Term]:
    for term in gait.terms:
        registry.get(Term.role, term)
    return _build(registry, Term, gait.terms, kinds, f"task.gaits.{name}")


def build_pieces(
    registry: Registry, world: World, task: LocomotionSettings, kinds: Set[str], training: bool
) -> Pieces:
    """Outside `training` there are no curricula: evaluation always asks for the goal."""
    named = _named_pieces(world)
    built = {
        kind.section: _build(registry, kind, named[kind.section], kinds) for kind in PIECE_KINDS
    }
    if training:
        built = {name: [piece.in_training() for piece in each] for name, each in built.items()}
    else:
        built["curricula"] = []
        built["command"] = [piece for piece in built["command"] if not piece.training_only]
    scoring = {"task": built["terms"]}
    if any(piece.sets_gait for piece in built["command"]):
        scoring = {
            f"task.gaits.{name}": _gait_terms(registry, name, gait, kinds)
            for name, gait in task.gaits.items()
        }
        built["gait_terms"] = list(scoring.values())
    for piece in Pieces(**built).all():
        try:
            piece.verify_task(task)
        except LopeError as error:
            raise LopeError(f"bad {piece.role} {piece.name!r}: {error}") from None
    for place, terms in scoring.items():
        if not sum(term.weight for term in terms):
            raise LopeError(f"{place}.terms needs at least one term with a weight above 0")
    for section in ("command", "starts"):
        if not built[section]:
            raise LopeError(f"task.{section} needs at least one piece")
    return Pieces(**built)


def commands_of(registry: Registry, task: LocomotionSettings) -> list[Command]:
    """Those of a complete task. A parent's may come from a plugin that is no longer loaded."""
    return [
        validate(registry.get(Command.role, name), values)
        for name, values in task.command.items()
        if values is not None and name in registry.offers[Command.role]
    ]


def drawn_gaits(registry: Registry, task: LocomotionSettings, training: bool) -> dict[str, Gait]:
    """The ranges that a task's commands are drawn from; none if its command is fixed."""
    commands = [each for each in commands_of(registry, task) if training or not each.training_only]
    return {name: gait for command in commands for name, gait in command.gaits(task).items()}


def pieces_used(world: World) -> Iterator[tuple[str, str]]:
    """The role and name of each piece that a robot's world needs."""
    named = _named_pieces(world)
    for kind in PIECE_KINDS:
        yield from (
            (kind.role, name) for name, each in named[kind.section].items() if each is not None
        )
    assert world.task
    for gait in world.task.get("gaits", {}).values():
        yield from ((Term.role, name) for name, each in gait["terms"].items() if each is not None)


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
    registry: Registry,
    kind: type[Piece],
    named: PieceSettings,
    kinds: Set[str],
    place: str = "task",
) -> list[Any]:
    pieces = [
        validate(registry.get(kind.role, name), values, f"{place}.{kind.section}.{name}")
        for name, values in named.items()
        if values is not None
    ]
    return [piece for piece in pieces if kinds >= {*piece.needs}]
