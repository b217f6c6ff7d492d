"""Which parts make up a policy, and with what settings."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from lope.base.settings import Settings

Section = dict[str, Any]
"""A `name`, and the settings of the thing with that name."""


class Recipe(Settings):
    """What it takes to rebuild a policy from its saved tensors."""

    policy: Section | None = None
    """The policy's name and settings, and its `memory` if it is to have one."""
    critic: Section | None = None
    """The critic's name and settings."""
    estimates: Literal["state-value", "q"] = "q"
    """What the critic estimates. The algorithm decides this."""
    levels: int | None = Field(default=None, ge=2)
    """Offer each continuous actuator as this many discrete commands."""
    normalise: bool = True
    """Scale observations by their running mean and spread."""
    source: Recipe | None = None
    """Another run's policy, which this run only evaluates. `--from` sets it."""
    components: tuple[Recipe, ...] = ()
    """The runs whose mean Q-function stands in for a critic. `compose_with` sets them."""

    @property
    def memory(self) -> Section | None:
        """The name and settings of the cell that each network of the policy and critic has."""
        return self.source.memory if self.source else (self.policy or {}).get("memory")


def settings_of(section: Section, role: str = "") -> dict[str, Any]:
    """Those that the named thing takes itself. A policy's memory is a part of its own."""
    others = ("name", "memory") if role == "policy" else ("name",)
    return {key: value for key, value in section.items() if key not in others}
