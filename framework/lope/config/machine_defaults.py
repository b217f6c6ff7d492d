"""Settings that follow the machine. They are stored, so that a resumed run keeps them."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from lope.base.errors import LopeError
from lope.base.machine import usable_cores
from lope.capture import Backend, find_compiler
from lope.config.schema import RunConfig
from lope.parts.registry import Registry

# Compiling takes about 40 s, and then saves 1 to 2.5 ms an update.
UPDATES_THAT_REPAY_A_COMPILE = 20_000
MANY_CORES = 8


def machine_tags(request: Mapping[str, Any]) -> set[str]:
    """What an algorithm's variants may know of the machine. The setting `threads` has no say."""
    if request.get("device") == "cuda":
        return {"gpu"}
    return {"many-cores"} if usable_cores() >= MANY_CORES else set()


def machine_defaults(registry: Registry, config: RunConfig) -> dict[str, Any]:
    capabilities = torch.cpu.get_capabilities()
    # On a GPU, networks of this size wait for kernel launches, which casts would only add to.
    reduced = config.device == "cpu" and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))
    return {
        "threads": usable_cores(),
        "precision": "bfloat16" if reduced else "float32",
        "backend": choose_backend(registry, [config]),
    }


def choose_backend(registry: Registry, configs: Iterable[RunConfig]) -> Backend:
    """For runs that share one compile. What is already in the cache has no say."""
    updates = 0.0
    for config in configs:
        if config.device == "cuda":
            return "cuda-graph"
        learner = registry.get("algorithm", config.algo)
        updates += config.steps * learner.updates_per_step(config.learner, config.buffer or {})
    return "compiled" if updates >= UPDATES_THAT_REPAY_A_COMPILE and find_compiler() else "traced"


def check_backend(config: RunConfig) -> None:
    if config.backend != "eager" and (config.backend == "cuda-graph") != (config.device == "cuda"):
        raise LopeError(f"backend={config.backend} does not run on device={config.device}")
