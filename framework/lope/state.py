"""One save-and-restore protocol, which finds an object's state in its attributes."""

import inspect
from collections import deque
from collections.abc import Set
from functools import partial
from pathlib import PurePath
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import BaseModel

from lope.errors import LopeError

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


class Stateful:
    """Saves every attribute: numbers, text, arrays, tensors, random generators, anything
    with a `state_dict`, and containers of those. Settings and functions are constants.
    """

    unsaved: ClassVar[Set[str]] = set()
    """Attributes that are rebuilt or borrowed. Each subclass adds to its parents' names."""

    def state_dict(self) -> State:
        skipped = {name for kind in type(self).__mro__ for name in vars(kind).get("unsaved", ())}
        return {
            name: _capture(value, f"{type(self).__name__}.{name}")
            for name, value in vars(self).items()
            if name not in skipped and not _is_constant(value)
        }

    def load_state_dict(self, state: State) -> None:
        for name, saved in state.items():
            setattr(self, name, _restore(getattr(self, name, None), saved))


def _is_constant(value: Any) -> bool:
    return isinstance(value, _CONSTANT) or inspect.isroutine(value)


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


def _restore(current: Any, saved: Any) -> Any:
    """Put `saved` into `current` where others may hold a reference to it; return the result."""
    if hasattr(current, "load_state_dict"):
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
            restored = {key: _restore(current.get(key), item) for key, item in saved.items()}
            current.clear()
            current.update(restored)
        case deque(), list():
            current.clear()
            current.extend(saved)
        case (list(), list()) | (tuple(), tuple()) if len(current) == len(saved):
            return type(saved)(map(_restore, current, saved))
        case _:
            return saved
    return current
