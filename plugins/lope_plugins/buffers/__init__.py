"""The stock buffers: three kinds of replay, and on-policy rollouts."""

import lope
from lope_plugins.buffers.prioritized import PrioritizedReplay
from lope_plugins.buffers.replay import RecentReplay, Replay
from lope_plugins.buffers.rollout import Rollout


@lope.hookimpl
def lope_buffer() -> list[type[lope.Buffer]]:
    return [Replay, RecentReplay, PrioritizedReplay, Rollout]
