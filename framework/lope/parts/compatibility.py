"""Refuses parts that cannot work together, before anything is built."""

from collections.abc import Mapping, Set

import torch

from lope.base.errors import LopeError
from lope.parts.interfaces import Part
from lope.parts.registry import Registry

TRAITS = {
    ("policy", "log-density"): "a log-density for its actions",
    ("policy", "differentiable"): "actions that are differentiable in its parameters",
    ("policy", "energy-based"): "the form exp(Q / temperature)",
    ("policy", "acts-through-q"): "its actions taken from Q",
    ("critic", "state-value"): "state values",
    ("critic", "discrete-q"): "Q over discrete actions",
    ("critic", "continuous-q"): "Q over continuous actions",
    ("critic", "average"): "the mean Q of two runs (--from one, and set compose_with)",
    ("critic", "table"): "one entry for each state",
    ("sampler", "on-policy"): "actions drawn from the policy itself",
    ("sampler", "log_probability"): "the probability of each action that it took",
    ("buffer", "on-policy"): "on-policy data, served once and in order",
    ("buffer", "sequences"): "sequences and their stored memory",
    ("environment", "shared-observations"): "no critic-only observations (observe.critic=[])",
    ("environment", "tabular"): "only discrete observations",
    ("environment", "finite-model"): "a finite transition model, like Gymnasium's toy-text P",
}


def check_compatible(
    registry: Registry, parts: Mapping[str, type[Part]], actions: str, tags: Set[str], device: str
) -> None:
    """`parts` are by role, the algorithm first; `actions` is "continuous" or "discrete"."""
    for role, part in parts.items():
        if device == "cuda" and device not in part.devices:
            raise LopeError(f"the {role} {part.name!r} runs only on the CPU")
        if actions not in part.actions:
            fix = "set levels=3 to make them discrete" if actions == "continuous" else None
            raise LopeError(
                f"the {role} {part.name!r} cannot work with {actions} actions; "
                f"{fix or _alternatives(registry, role, actions, set())}"
            )
    for role, part in parts.items():
        for other, wanted in part.needs.items():
            traits = {f"{actions}-q" if trait == "q" else trait for trait in wanted}
            supplier = parts.get(other)
            has = tags if other == "environment" else supplier.provides if supplier else set()
            for trait in sorted(traits - has):
                article = "an" if other == "environment" else "a"
                need = f"{article} {other} with {TRAITS.get((other, trait), repr(trait))}"
                if other == "environment":
                    raise LopeError(f"the {role} {part.name!r} needs {need}")
                lack = f"which {supplier.name!r} lacks" if supplier else "and the run has none"
                raise LopeError(
                    f"the {role} {part.name!r} needs {need}, {lack}; "
                    f"{_alternatives(registry, other, actions, traits)}"
                )


def find_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise LopeError(f"torch {torch.__version__} finds no CUDA device here; use device=cpu")
    return torch.device(name)


def _alternatives(registry: Registry, role: str, actions: str, traits: Set[str]) -> str:
    fitting = [
        name
        for name, offer in registry.offers[role].items()
        if actions in offer.item.actions and traits <= offer.item.provides
    ]
    return f"these fit: {', '.join(fitting)}" if fitting else f"no installed {role} fits"
