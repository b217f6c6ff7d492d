"""The one rule for every file that a command writes outside a run: it replaces only a file of
the same kind that Lope wrote itself. Each such file carries a mark for that."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from lope.base.errors import LopeError
from lope.base.files import replacing, write_errors

Kind = Literal["video", "picture", "report", "policy", "simulation"]


def mark(kind: Kind) -> str:
    return f"A {kind} written by Lope"


def check_output(path: Path, kind: Kind) -> None:
    """Call it before the work that the file is to hold."""
    with write_errors(path):
        if path.exists() and not _may_replace(path, kind):
            raise LopeError(
                f"{path} exists and is not a {kind} that Lope wrote, so it is not replaced; "
                "move it, or choose another name"
            )
        folder = next(each for each in path.absolute().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise LopeError(f"cannot write {path}: {folder} is not a folder that can be written")


@contextmanager
def writing_output(path: Path, kind: Kind) -> Iterator[Path]:
    """Yield a path to write to. The writer must put `mark(kind)` into the file."""
    check_output(path, kind)
    with replacing(path) as aside:
        yield aside
        if not _has_mark(aside, kind):  # As when an encoder stops early and says nothing.
            raise LopeError(f"cannot write {path}: it came out incomplete; is the disk full?")


def _may_replace(path: Path, kind: Kind) -> bool:
    return path.is_file() and (not path.stat().st_size or _has_mark(path, kind))


def _has_mark(path: Path, kind: Kind) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark(kind).encode()) >= 0
