"""Every random stream derives from the run's one seed and the stream's name."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def stream_seed(seed: int, stream: str) -> int:
    return int(np.random.SeedSequence([seed, zlib.crc32(stream.encode())]).generate_state(1)[0])


@contextmanager
def seeded_torch(seed: int, stream: str) -> Iterator[None]:
    """Seed torch's global generator inside the block, and hand the caller's back after it."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(stream_seed(seed, stream))
        yield
