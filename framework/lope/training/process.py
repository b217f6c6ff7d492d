"""What training changes in its process, and hands back afterwards."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import numpy as np
import torch

from lope.base.errors import memory_errors
from lope.base.seeding import seeded_torch
from lope.config.schema import RunConfig

SWITCH_SECONDS = 2e-5


@contextmanager
def process_set_up(config: RunConfig) -> Iterator[None]:
    """Give torch one thread and a seed, and hand both back afterwards."""
    threads, interval = torch.get_num_threads(), sys.getswitchinterval()
    # An update that needs Python for a moment must not wait until the environments have stepped.
    sys.setswitchinterval(SWITCH_SECONDS)
    torch.set_num_threads(1)  # Its sums would depend on the count.
    # Freeing one large block teaches glibc to keep smaller ones, rather than return each
    # activation to the system and fault it in again.
    np.empty(30 << 20, np.uint8)
    try:
        with seeded_torch(config.seed, "torch"), memory_errors():
            yield
    finally:
        torch.set_num_threads(threads)
        sys.setswitchinterval(interval)


@contextmanager
def handling_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and a closed terminal inside the block. Only the main thread can."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if on_main_thread else []
    if on_main_thread and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
