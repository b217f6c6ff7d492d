"""Errors that the user can act on. The command line shows them as one line."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

# torch and NumPy have no class of their own for these.
TOO_LARGE = (
    "can't allocate memory|out of memory|size calculation overflowed|Overflow when unpacking"
    "|array is too big|Maximum allowed dimension"
)


class LopeError(Exception):
    """Bad input or a failed run, with a message that names the cause."""


class Interrupted(BaseException):
    """A signal stopped the training, and its state was saved. Like KeyboardInterrupt, it is
    not caught by `except Exception`."""


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, TypeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or re.search(TOO_LARGE, str(error))):
            raise
        raise LopeError(
            "there is not enough memory for these settings; "
            "make the networks, the batch or the number of environments smaller"
        ) from error


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {option.casefold(): option for option in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    return by_folded[matches[0]] if matches else None


def unknown(kind: str, name: str, known: Iterable[str]) -> LopeError:
    match = nearest(name, known)
    hint = f"the nearest is {match!r}" if match else "there are none"
    return LopeError(f"unknown {kind} {name!r}; {hint}")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise LopeError(
            f'this needs the {extra} extra: in Lope\'s folder, pip install ".[{extra}]"'
        ) from None
