"""One save-and-restore protocol, which finds an object's state in its attributes."""

import inspect
from collections import deque
from collections.abc import Iterable, Set
from functools import partial
from pathlib import PurePath
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import BaseModel

from lope.base.errors import LopeError

State = dict[str, Any]

_CONSTANT = (
    BaseModel,
    PurePath,
    torch.dtype,
    torch.device,
    slice,
    range,
    frozenset,
    type,
    partial,
    np.ufunc,
)


ADDED_LATER = "(added later)"
"""The key for attributes that an object got after it was built. None means not recorded."""


class StateMismatch(LopeError):
    """Saved state that does not fit the object that is to take it."""

    def __init__(self, missing: Iterable[Any], unknown: Iterable[Any]) -> None:
        self.missing, self.unknown = sorted(map(str, missing)), sorted(map(str, unknown))

    def within(self, name: Any) -> "StateMismatch":
        return StateMismatch(
            (f"{name}.{key}" for key in self.missing), (f"{name}.{key}" for key in self.unknown)
        )

    def __str__(self) -> str:
        complaints = {"lacks": self.missing, "has the unknown": self.unknown}
        return "the saved state " + " and ".join(
            f"{verb} {', '.join(keys)}" for verb, keys in complaints.items() if keys
        )


class Stateful:
    """Saves every attribute: numbers, text, arrays, tensors, random generators, anything
    with a `state_dict`, and containers of those. Settings and functions are constants.

    Loading is strict, so that a renamed attribute is refused and does not start afresh.
    """

    unsaved: ClassVar[Set[str]] = set()
    """Attributes that are rebuilt or borrowed. Each subclass adds to its parents' names."""

    def state_dict(self) -> State:
        state = {
            name: _capture(value, f"{type(self).__name__}.{name}")
            for name, value in self._saved_attributes().items()
        }
        # A run is first saved as it was built. What appears afterwards is kept apart, since a
        # newly built object will not have it.
        built_with = vars(self).setdefault("_built_with", frozenset(state))
        later = {name: state.pop(name) for name in list(state) if name not in built_with}
        return state | {ADDED_LATER: later} if later else state

    def load_state_dict(self, state: State) -> None:
        state = dict(state)
        present, later = self._saved_attributes().keys(), state.pop(ADDED_LATER, {})
        if later is None:
            later = {name: state.pop(name) for name in state.keys() - present}
        _check_keys(present - later.keys(), state.keys())
        vars(self).setdefault("_built_with", frozenset(present))
        for name, saved in (state | later).items():
            setattr(self, name, _restore_item(name, getattr(self, name, None), saved))

    def _saved_attributes(self) -> dict[str, Any]:
        skipped = {name for kind in type(self).__mro__ for name in vars(kind).get("unsaved", ())}
        return {
            name: value
            for name, value in vars(self).items()
            if name not in skipped and not _is_constant(value)
        }


def whole_of(rows: np.ndarray) -> np.ndarray:
    """The array whose first rows these are, or else they themselves."""
    whole = rows.base
    if not (isinstance(whole, np.ndarray) and whole.ndim):
        return rows
    return whole if whole[: len(rows)].__array_interface__ == rows.__array_interface__ else rows


def _check_keys(expected: Set[Any], saved: Set[Any]) -> None:
    if expected != saved:
        raise StateMismatch(missing=expected - saved, unknown=saved - expected)


def _is_constant(value: Any) -> bool:
    return isinstance(value, _CONSTANT) or inspect.isroutine(
        inspect.unwrap(value) if callable(value) else value
    )


def _capture(value: Any, place: str) -> Any:
    match value:
        case None | bool() | int() | float() | str() | np.generic() | np.ndarray() | torch.Tensor():
            return value
        case np.random.Generator():
            return value.bit_generator.state
        case torch.Generator():
            return value.get_state()
        case dict():
            return {key: _capture(item, place) for key, item in value.items()}
        case tuple():
            return tuple(_capture(item, place) for item in value)
        case list() | deque():
            return [_capture(item, place) for item in value]
    if hasattr(value, "state_dict"):
        return value.state_dict()
    raise LopeError(
        f"cannot save {place}, a {type(value).__name__}: derive its class from lope.Stateful, "
        "or name the attribute in `unsaved` if it never changes"
    )


def _restore_item(name: Any, current: Any, saved: Any) -> Any:
    try:
        return _restore(current, saved)
    except StateMismatch as mismatch:
        raise mismatch.within(name) from None


def _restore(current: Any, saved: Any) -> Any:
    """Put `saved` into `current` where others may hold a reference to it; return the result."""
    if isinstance(current, torch.nn.Module):
        _check_keys(current.state_dict().keys(), saved.keys())
    if _restores_itself(current):
        current.load_state_dict(saved)
        return current
    match current, saved:
        case np.random.Generator(), _:
            current.bit_generator.state = saved
        case torch.Generator(), _:
            current.set_state(saved)
        case torch.Tensor(), torch.Tensor() if current.shape == saved.shape:
            current.detach().copy_(saved)
        case dict(), dict():
            # The keys of plain data come and go. Those of networks and the like are structure.
            if any(map(_restores_itself, current.values())):
                _check_keys(current.keys(), saved.keys())
            restored = {key: _restore_item(key, current.get(key), saved[key]) for key in saved}
            current.clear()
            current.update(restored)
        case deque(), list():
            current.clear()
            current.extend(saved)
        case (list(), list()) | (tuple(), tuple()):
            if len(current) != len(saved) and not any(map(_restores_itself, current)):
                return saved
            items = _restore(dict(enumerate(current)), dict(enumerate(saved)))
            return type(saved)(items.values())
        case _:
            return saved
    return current


def _restores_itself(value: Any) -> bool:
    return hasattr(value, "load_state_dict")
