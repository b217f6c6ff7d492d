"""One writer at a time in a run's folder, and none through a link."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from lope.base.errors import LopeError
from lope.base.files import write_errors

LOCK, SOFT_LOCK = ".lock", ".holder"
# All else is written aside and renamed, which replaces a link and does not follow it.
WRITTEN_IN_PLACE = (
    *(LOCK, SOFT_LOCK),
    *("metrics.jsonl", "checkpoint", "checkpoint/blocks", "tensorboard"),
)
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Whatever writes to a run holds its lock."""
    with write_errors(folder):
        if links := [folder / name for name in WRITTEN_IN_PLACE if (folder / name).is_symlink()]:
            raise LopeError(
                f"{links[0]} is a link, which Lope does not write through; put a copy in its place"
            )
        try:
            lock = _acquire(folder)
        except filelock.Timeout:
            raise LopeError(f"another process is training {folder}") from None
    try:
        yield
    finally:
        lock.release()


def _acquire(folder: Path) -> filelock.BaseFileLock:
    lock: filelock.BaseFileLock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        # As on some network disks. The file names its holder, so a killed one's is taken over.
        lock = filelock.SoftFileLock(folder / SOFT_LOCK, timeout=0.2)
        lock.acquire()
    return lock
