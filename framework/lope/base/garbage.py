"""Python's garbage collector, in a process that is Lope's own."""

import atexit
import gc

OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom() -> None:
    """Torch makes a million objects that never die. Searching them for garbage, again and again
    and once more at the exit, would take a third of a short command's time."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
