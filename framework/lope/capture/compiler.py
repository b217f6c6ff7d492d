"""Compiles a recording for the processor with torch's AOTInductor, and keeps the result.

A kept one loads in milliseconds, without importing the compiler.
"""

import json
import logging
import os
import platform
import shutil
import signal
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import torch
import xxhash
from torch import Tensor, fx

from lope.base.files import replacing
from lope.capture.library import Library

log = logging.getLogger("lope")

# Its own loops run on one thread, so that their sums do not depend on the thread count.
OPTIONS: dict[str, Any] = {"cpp.threads": 1}


class CompileError(Exception):
    pass


def find_compiler() -> str | None:
    return shutil.which(
        os.environ.get("CXX", "clang++" if platform.system() == "Darwin" else "g++")
    )


def compiled_library(graph: fx.GraphModule, inputs: Sequence[Tensor]) -> Library:
    try:
        with _cache_folder() as folder:
            file = folder / f"{_key(graph, inputs)}.so"
            with filelock.FileLock(file.with_suffix(".lock")):  # Of several runs, one compiles.
                return _load_or_compile(graph, inputs, file)
    except Exception as error:  # A compiler fails in its own ways.
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise CompileError(f"it did not compile: {reason}") from error


def _load_or_compile(graph: fx.GraphModule, inputs: Sequence[Tensor], file: Path) -> Library:
    with suppress(OSError):  # It is not there yet, or is damaged.
        return Library(file)
    lacking = file.with_suffix(".lacks")
    if not lacking.exists():
        log.info("compiling a part of the training (10 to 30 s); it is kept in %s", file.parent)
        _compile(graph, inputs, file)
    if lacking.exists():
        raise CompileError(f"the compiler has no {lacking.read_text()}")
    return Library(file)


@contextmanager
def _cache_folder() -> Iterator[Path]:
    folder = platformdirs.user_cache_path("lope")
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        yield folder
    else:
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)


def _key(graph: fx.GraphModule, inputs: Sequence[Tensor]) -> str:
    layouts = [(tuple(each.shape), each.stride(), each.dtype) for each in inputs]
    machine = (torch.__version__, platform.machine(), sorted(torch.cpu.get_capabilities().items()))
    return xxhash.xxh3_128_hexdigest(repr((graph.code, layouts, machine, OPTIONS)).encode())


def _compile(graph: fx.GraphModule, inputs: Sequence[Tensor], file: Path) -> None:
    from torch import _inductor  # Importing it takes seconds.

    logging.getLogger("torch._inductor").setLevel(logging.ERROR)
    # Ctrl-C is to stop the run after this round, and not the compiler, which inherits the mask.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            torch.no_grad(),
            tempfile.TemporaryDirectory() as scratch,
        ):
            built = Path(scratch, "built.so")
            module = torch.export.export(graph, tuple(inputs)).module()
            _inductor.aot_compile(
                module, tuple(inputs), options=OPTIONS | {"aot_inductor.output_path": str(built)}
            )
            lacking = _lacking_operators(Path(scratch))
            with replacing(file.with_suffix(".lacks") if lacking else file) as aside:
                aside.write_bytes(lacking[0].encode() if lacking else built.read_bytes())
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)


def _lacking_operators(folder: Path) -> list[str]:
    """Those that the C interface cannot call are listed beside the library, for torch's loader."""
    listings = [json.loads(file.read_text()) for file in folder.rglob("*.json")]
    return [node["node"]["target"] for listing in listings for node in listing.get("nodes", ())]
