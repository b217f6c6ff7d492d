"""The `lope` command."""

import logging
import re
import sys
from collections.abc import Sequence
from itertools import pairwise

from lope.base.errors import Interrupted, LopeError, memory_errors
from lope.base.garbage import collect_seldom
from lope.cli.commands import app


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a live display swaps the stream to keep its place.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def _refuse_empty(words: Sequence[str]) -> None:
    """An unset shell variable gives one, and it would pass for the default or for this folder."""
    for before, word in pairwise(["lope", *words]):
        if not word:
            raise LopeError(f"the argument after {before!r} is empty")
        if re.fullmatch(r"--[\w-]+=", word):
            raise LopeError(f"the value of {word[:-1]} is empty")


def main() -> None:
    collect_seldom()
    log = logging.getLogger("lope")
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    try:
        _refuse_empty(sys.argv[1:])
        with memory_errors():
            app(prog_name="lope")
    except OSError as error:
        if not error.filename:
            raise
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except LopeError as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        sys.exit(130)
