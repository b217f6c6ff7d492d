"""Starting a run from another's policy."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from lope.errors import LopeError

if TYPE_CHECKING:
    from lope.agent import Agent
    from lope.interfaces import Learner
    from lope.runs.trained import SavedPolicy
    from lope.sim.spaces import Layout

log = logging.getLogger("lope")


def check_layouts(trained: Layout, offered: Layout) -> None:
    """A policy only fits an environment with the inputs and outputs that it was trained on."""
    if trained.observation_names and offered.observation_names:
        differing = sorted({*trained.observation_names} ^ {*offered.observation_names})
        if differing:
            raise LopeError(
                f"the policy does not fit: only one of the two observes {', '.join(differing[:6])}"
            )
    for what, describe in (("observations", _observations), ("actions", _actions)):
        if describe(trained) != describe(offered):
            raise LopeError(
                f"the policy does not fit: its {what} are {describe(trained)}, "
                f"and this environment's are {describe(offered)}"
            )


def _observations(layout: Layout) -> str:
    shapes = (
        f"one of {each.categories}" if each.categories else str(each.shape)
        for each in layout.groups
    )
    return ", ".join(layout.observation_names or shapes)


def _actions(layout: Layout) -> str:
    names = ", ".join(layout.action_names or [str(layout.action_shape)])
    return f"{names} from {list(layout.action_low)} to {list(layout.action_high)}"


def carry_agent(parent: SavedPolicy, agent: Agent) -> list[str]:
    """Load the parent's networks and normaliser into `agent`; return what was carried."""
    check_layouts(parent.layout, agent.setup.spaces.layout)
    if agent.source:
        agent.source.load_state_dict(parent.agent["source"] or parent.agent)
        return ["the policy to evaluate"]
    old, new = parent.run.config, agent.recipe
    if (old.levels, old.normalise) != (new.levels, new.normalise):
        raise LopeError(
            f"{parent.run.path} has levels={old.levels} and normalise={old.normalise}; keep both"
        )
    roles = (
        ["policy", "critic"]
        if old.critic and new.critic and old.estimates == new.estimates
        else ["policy"]
    )
    if "critic" not in roles and "critic" in agent.policy.needs:
        raise LopeError(
            f"the policy of {parent.run.path} acts through a critic that this run lacks"
        )
    for role in roles:
        before, now = getattr(old, role), getattr(new, role)
        for key in (key for key in before | now if before.get(key) != now.get(key)):
            raise LopeError(
                f"cannot start from {parent.run.path}: its {role}.{key} is "
                f"{before.get(key)!r}, and this run's is {now.get(key)!r}"
            )
    agent.load_state_dict({name: parent.agent[name] for name in (*roles, "normaliser")})
    return [*roles, "normaliser"]


def carry_learner(parent: SavedPolicy, learner: Learner, carried: list[str]) -> None:
    """Load what both learners carry with the same settings, and say what the run starts with."""
    before, now = parent.run.config.learner, learner.settings.model_dump(mode="json")
    unchanged = [name for name in learner.carries if before.get(name) == now.get(name)]
    shared = {name: parent.carried[name] for name in unchanged if name in parent.carried}
    learner.load_state_dict(shared)
    log.info("carried from %s: %s", parent.run.path, ", ".join([*carried, *shared]))
