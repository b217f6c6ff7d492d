"""The line of a plugin that is running, for messages that say where to look."""

import sys
from pathlib import Path
from types import FrameType

LIBRARIES = frozenset({"lope", "torch", "numpy", *sys.stdlib_module_names})


def is_library(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in LIBRARIES


def plugin_line(frame: FrameType | None) -> str:
    """The innermost such line from `frame` outward, as ` (FILE, line N)`, or nothing."""
    while frame and is_library(frame):
        frame = frame.f_back
    return f" ({Path(frame.f_code.co_filename).name}, line {frame.f_lineno})" if frame else ""
