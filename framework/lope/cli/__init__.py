"""The `lope` command."""

import logging
import sys

from lope.base.errors import Interrupted, LopeError
from lope.cli.commands import app


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a live display swaps the stream to keep its place.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def main() -> None:
    log = logging.getLogger("lope")
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="lope")
    except LopeError as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        sys.exit(130)
