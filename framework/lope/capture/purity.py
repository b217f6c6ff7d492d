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

MODULE_CONTENTS = ("_parameters", "_buffers", "_modules")
MODULE_PLUMBING = vars(nn.Module()).keys() - {"training"}
ABSENT = object()

Read = tuple[str, str]
"""An attribute's name, and the line that read it."""

_watching = threading.Lock()


def address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


@contextmanager
def watching_reads(on_read: Callable[[Any, str], None]) -> Iterator[None]:
    """Report each attribute that this thread reads from a part, a network or the like."""
    thread = threading.get_ident()

    def read(owner: Any, name: str) -> Any:
        if threading.get_ident() == thread and not name.startswith("__"):
            on_read(owner, name)
        return object.__getattribute__(owner, name)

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
        yield place, (id(value), address(value))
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
        self.entries: dict[tuple[int, Any], tuple[Any, Any, Any, Read]] = {}
        self.sizes: dict[int, tuple[Sized, int, Read]] = {}
        self.addresses: dict[int, tuple[Tensor, int]] = {}

    def add_attribute(self, owner: Any, name: str, line: str) -> bool:
        """Returns False if the attribute holds NumPy state, whose changes cannot be followed."""
        attributes = vars(owner)
        if isinstance(owner, nn.Module):
            for contents in MODULE_CONTENTS:  # A module serves these without a read that is seen.
                for key in attributes[contents]:
                    self._add(attributes[contents], key, (key, line))
            if name in MODULE_PLUMBING:
                return True
        if name in attributes:
            return self._add(attributes, name, (name, line))
        if not hasattr(getattr(type(owner), name, None), "__get__"):  # A default on its class.
            self.entries[id(attributes), name] = attributes, name, ABSENT, (name, line)
        return True

    def add_tensor(self, tensor: Tensor) -> None:
        """Assigning to a tensor's `data` gives the same object other memory."""
        self.addresses[id(tensor)] = tensor, tensor.data_ptr()

    def _add(self, holder: Any, key: Any, read: Read) -> bool:
        value = holder[key]
        if isinstance(value, np.ndarray | np.random.Generator):
            return False
        if (id(holder), key) in self.entries:
            return True
        self.entries[id(holder), key] = holder, key, value, read
        if hasattr(value, "state_dict") and not isinstance(value, WATCHED_CLASSES):
            value = vars(value)
        if not isinstance(value, dict | list | tuple | deque):
            return True
        self.sizes[id(value)] = value, len(value), read
        keys = value if isinstance(value, dict) else range(len(value))
        return all(self._add(value, inner, read) for inner in keys)

    def first_broken(self) -> str | None:
        """What has changed since it was read, if anything has."""
        for container, size, read in self.sizes.values():
            if len(container) != size:
                return _changed(*read)
        for holder, key, value, read in self.entries.values():
            now = holder.get(key, ABSENT) if isinstance(holder, dict) else holder[key]
            if now is not value and not _same_number(now, value):
                return _changed(*read)
        for tensor, pointer in self.addresses.values():
            if tensor.data_ptr() != pointer:
                return "a tensor's `data`, which Python changes"
        return None


def _changed(name: str, line: str) -> str:
    return f"the attribute {name!r}, which Python changes{line}"


def _same_number(one: Any, other: Any) -> bool:
    return isinstance(one, NUMBERS_AND_TEXT) and type(one) is type(other) and one == other
