"""Typed settings: the base class, and validation that answers in one line."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from lope.base.errors import LopeError, nearest
from lope.base.yaml_files import Key, place_of

SettingsT = TypeVar("SettingsT", bound="Settings")

OTHERS = "*"
"""In a setting by actuator, the key for those that it does not name."""
PYDANTIC_STEPS = ("function-", "[key]")
"""How pydantic marks a validator or a mapping's key in an error's place."""


class Settings(BaseModel):
    """Fields with types and defaults. The docstring under a field is its help text."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    short_forms: ClassVar[Mapping[str, str]] = {}
    """Further names, each for a setting that lies deeper, by its dotted path."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_truth_for_number(cls, value: Any, convert: ValidatorFunctionWrapHandler) -> Any:
        """YAML reads `off` and `no` as false, which would otherwise pass for 0."""
        converted = convert(value)
        if _made_a_number_of_truth(value, converted):
            raise ValueError("it takes a number")
        return converted

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Every default, spelt out in full so that one field of it can be overridden."""
        return cls.model_construct().model_dump(mode="json", round_trip=True)


def _made_a_number_of_truth(given: Any, converted: Any) -> bool:
    if isinstance(given, Mapping) and isinstance(converted, Mapping):
        given, converted = list(given.values()), list(converted.values())
    if isinstance(given, list | tuple) and isinstance(converted, list | tuple):
        return any(map(_made_a_number_of_truth, given, converted))
    return isinstance(given, bool) and type(converted) in (int, float)


def validate(kind: type[SettingsT], values: Any, place: str = "") -> SettingsT:
    """Check `values` against `kind`; `place` is the dotted prefix that errors give."""
    try:
        return kind.model_validate(values)
    except ValidationError as failure:
        # A misspelt key also shows up as a missing one, and the misspelling says more.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    steps = map(str, error["loc"])
    own_steps = (step for step in steps if not step.startswith(PYDANTIC_STEPS))
    path = [*filter(None, [place]), *own_steps]
    key, written = ".".join(path), _where_written(values, error["loc"])
    if error["type"] == "extra_forbidden":
        match = nearest(path[-1], _fields_at(kind, error["loc"][:-1]))
        hint = f"the nearest is {'.'.join([*path[:-1], match])!r}" if match else "there are none"
        raise LopeError(f"{written}unknown setting {key!r}; {hint}")
    if error["type"] == "missing":
        raise LopeError(f"the setting {key!r} is required")
    reason = error["msg"].removeprefix("Value error, ")
    given = "" if isinstance(error["input"], Mapping) else f", not {error['input']!r}"
    subject = f"setting {key!r}" if key else "settings"
    raise LopeError(f"{written}bad {subject}: {reason[0].lower()}{reason[1:]}{given}")


def _where_written(values: Any, path: tuple[int | str, ...]) -> str:
    place = ""
    for step in path:
        if not isinstance(values, Mapping) or step not in values:
            break
        place, values = place_of(next(key for key in values if key == step)), values[step]
    return place


def _fields_at(kind: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    for key in path:
        if key in kind.model_fields:
            annotation = kind.model_fields[str(key)].annotation
            for option in (annotation, *get_args(annotation)):
                if isinstance(option, type) and issubclass(option, BaseModel):
                    kind = option
    return [*kind.model_fields, *getattr(kind, "short_forms", ())]


def merge(*layers: Mapping[str, Any], within: tuple[str, ...] = ()) -> dict[str, Any]:
    """Overlay nested mappings; later ones win. A key may be dotted, as in `buffer.name`.

    `within` is where the layers lie in a run's settings. The keys within a robot's setting are
    names from its model, which keep their dots: `robot.pose.fl.hip` is for the joint `fl.hip`.
    """
    merged: dict[str, Any] = {}
    keys_are_names = within[-2:-1] == ("robot",)
    for layer in layers:
        for key, value in layer.items():
            if keys_are_names:
                key = key if isinstance(key, str) else str(key)
            elif isinstance(key, str) and "." in key:
                key, _, rest = key.partition(".")
                value = {rest: value}
            if isinstance(value, Mapping):
                below = merged.get(key)
                if isinstance(below, int | float):  # For all actuators, or a constant schedule.
                    below = {OTHERS if within[-1:] == ("robot",) else "start": below}
                elif isinstance(below, str):  # A part, robot or task, written as its name.
                    below = {"name": below}
                below = below if isinstance(below, Mapping) else {}
                value = merge(below, value, within=(*within, key))
            if isinstance(key, Key):  # Errors should give the place of the value that won.
                merged = {key if name == key else name: item for name, item in merged.items()}
            merged[key] = value
    return merged


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested mappings, by their dotted keys."""
    leaves: dict[str, Any] = {}
    for key, value in values.items():
        name, is_branch = f"{prefix}{key}", isinstance(value, Mapping) and value
        leaves |= dotted(value, f"{name}.") if is_branch else {name: value}
    return leaves
