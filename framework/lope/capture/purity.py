"""Notices Python state that a function reads or changes. A replay would do neither."""

import random
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor, nn

from lope.base.state import Stateful

WATCHED_CLASSES = (Stateful, nn.Module)
NUMBERS_AND_TEXT = (bool, int, float, str, np.generic)

_watching = threading.Lock()


@contextmanager
def watching_reads(on_read: Callable[[Any, str, Any], None]) -> Iterator[None]:
    """Report each attribute that this thread reads from a part, a network or the like."""
    thread = threading.get_ident()

    def read(owner: Any, name: str) -> Any:
        value = object.__getattribute__(owner, name)
        if threading.get_ident() == thread and name in object.__getattribute__(owner, "__dict__"):
            on_read(owner, name, value)
        return value

    with _watching:
        for kind in WATCHED_CLASSES:
            kind.__getattribute__ = read  # type: ignore[method-assign]
        try:
            yield
        finally:
            for kind in WATCHED_CLASSES:
                del kind.__getattribute__


def python_state(owners: Sequence[Any]) -> dict[str, Any]:
    """All but the values of tensors, by place. It is equal for as long as none of that changes."""
    state = {
        "Python's random": random.getstate(),
        "NumPy's random": repr(np.random.get_state(legacy=False)),
    }
    seen: set[int] = set()
    for owner in owners:
        state.update(_leaves(owner, type(owner).__name__, seen))
    return state


def _leaves(value: Any, place: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if value is None or isinstance(value, NUMBERS_AND_TEXT):
        yield place, repr(value)
    elif isinstance(value, Tensor):
        yield place, id(value)
    elif isinstance(value, np.ndarray | np.random.Generator):
        return  # Reading one at all is refused.
    elif id(value) not in seen:
        seen.add(id(value))
        for name, item in _members(value):
            yield from _leaves(item, f"{place}.{name}", seen)


def _members(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list | tuple | set | deque):
        yield from enumerate(value)
    elif hasattr(value, "state_dict"):
        yield from vars(value).items()


class Assumptions:
    """The Python values that recordings read, and so took for constants."""

    def __init__(self) -> None:
        self.entries: dict[tuple[int, Any], tuple[Any, Any, Any, str]] = {}
        self.sizes: dict[int, tuple[Sized, int, str]] = {}

    def add(self, holder: Any, key: Any, name: str) -> None:
        """`holder[key]` was read, as or within the attribute `name`."""
        if (id(holder), key) in self.entries:
            return
        value = holder[key]
        self.entries[id(holder), key] = holder, key, value, name
        if isinstance(value, dict | list | deque):
            self.sizes[id(value)] = value, len(value), name
            for inner in value if isinstance(value, dict) else range(len(value)):
                self.add(value, inner, name)

    def first_broken(self) -> str | None:
        """The name of an attribute that has changed since it was read."""
        for container, size, name in self.sizes.values():
            if len(container) != size:
                return name
        for holder, key, value, name in self.entries.values():
            try:
                now = holder[key]
            except KeyError:
                return name
            if now is not value and not _same_number(now, value):
                return name
        return None


def _same_number(one: Any, other: Any) -> bool:
    return isinstance(one, NUMBERS_AND_TEXT) and type(one) is type(other) and one == other
