import pytest
from terrain_samples import DOG

from lope.config.world import make_environments, resolve_world


@pytest.fixture
def make(registry):
    def environments(terrain, robot=DOG, count=1, training=False, shortcuts=(), **task):
        scans = {"scan": {}, "foot_scan": {}}
        task = {"name": "walk", "terrain": terrain, "observations": scans} | task
        world = resolve_world(registry, {"robot": robot, "task": task})
        envs = make_environments(registry, world, count, 0, training=training, shortcuts=shortcuts)
        envs.reset()
        return envs

    return environments
