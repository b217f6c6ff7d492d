"""Which of a parent's inputs and actions are which of its child's, and weights moved to suit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from lope.base.errors import LopeError
from lope.envs.fit import check_layouts, check_names
from lope.envs.spaces import Spaces
from lope.learning import Network, Normaliser

NEW = -1


@dataclass
class Match:
    old: Spaces
    new: Spaces
    columns: np.ndarray
    """For each of the child's observation columns, the parent's, or `NEW`."""
    actions: np.ndarray
    """For each of the child's actions, the parent's."""

    @classmethod
    def of(cls, old: Spaces, new: Spaces) -> Match:
        """Robots match by name. Other environments have no names, and must be alike."""
        before, now = old.layout, new.layout
        if not (before.observation_names and now.observation_names):
            check_layouts(before, now)
            return cls(old, new, np.arange(new.observation_size), np.arange(new.action_size))
        assert before.action_names and now.action_names
        check_names("has the actuator", before.action_names, now.action_names)
        actions = np.array([before.action_names.index(name) for name in now.action_names])
        match = cls(
            old, new, _match_names(before.observation_names, now.observation_names), actions
        )
        if (match.visible(old.policy_size, new.policy_size) == NEW).all():
            raise LopeError("the policy does not fit: it would see none of its inputs")
        return match

    def visible(self, old_size: int, new_size: int) -> np.ndarray:
        """`columns` between two networks that see only so many of them."""
        return np.where(self.columns < old_size, self.columns, NEW)[:new_size]

    def policy_changes(self) -> tuple[list[str], list[str]]:
        """The names of the inputs that the policy gains, and of those that it loses."""
        kept = self.visible(self.old.policy_size, self.new.policy_size)
        before, now = (each.layout.observation_names or () for each in (self.old, self.new))
        return (
            [name for name, source in zip(now, kept, strict=False) if source == NEW],
            [name for at, name in enumerate(before[: self.old.policy_size]) if at not in kept],
        )

    def check_parent_sees_all(self) -> None:
        names = (self.old.layout.observation_names or ())[: self.old.policy_size]
        if lost := [name for at, name in enumerate(names) if at not in self.columns]:
            raise LopeError(
                f"the teacher acts on {lost[0]!r}, which this run does not observe; add its group "
                "to observe.critic, or for a past reading to observe.policy and observe.history"
            )

    def as_parent_sees(self, observation: Tensor, normaliser: Normaliser) -> Tensor:
        """The child's observations in the parent's layout; what they lack stands at its mean."""
        known = self.columns != NEW
        seen = normaliser.mean().repeat(len(observation), 1)
        seen[:, self.columns[known]] = observation[:, known]
        return seen

    def reorder(self, values: Tensor, dim: int = -1) -> Tensor:
        """Put a dimension with a few entries for each action into the child's order. They lie
        in runs for each discrete action, and in blocks of all actions for continuous ones."""
        places = np.arange(values.shape[dim])
        if self.new.levels:
            order = places.reshape(len(self.actions), -1)[self.actions]
        else:
            order = places.reshape(-1, len(self.actions))[:, self.actions]
        return values.index_select(dim, torch.from_numpy(order.ravel()))

    def weights(self, old: nn.Module, new: nn.Module) -> dict[str, Tensor]:
        """`old`'s state in the shapes of `new`. For parts of unknown design this is a guess."""
        state = dict(old.state_dict())
        per_action = {key for key, value in state.items() if value.ndim}
        for name, network in new.named_modules():
            if isinstance(network, Network):
                source, prefix = old.get_submodule(name), f"{name}." if name else ""
                assert isinstance(source, Network)
                first = prefix + ("hidden.0.weight" if network.hidden else "output.weight")
                state[first] = self._first_layer(source, network)
                cell = self._recurrence(source, network)
                state |= {f"{prefix}recurrence.{key}": value for key, value in cell.items()}
                inner = (f"{prefix}hidden.", f"{prefix}recurrence.")
                per_action -= {key for key in state if key.startswith(inner)}
        for key in per_action:
            if state[key].shape[-1] % len(self.actions) == 0:
                state[key] = self.reorder(state[key])
        return state

    def _first_layer(self, old: Network, new: Network) -> Tensor:
        weight = old.first_layer.weight.detach()
        end = weight.shape[1] - old.remembered
        extra, remembered = weight[:, old.visible : end], weight[:, end:]
        if extra.shape[1] == len(self.actions):
            extra = self.reorder(extra, 1)
        remembered = nn.functional.pad(remembered, (0, 0, 0, new.remembered - old.remembered))
        return torch.cat([self._observed(weight, old, new), extra, remembered], 1)

    def _recurrence(self, old: Network, new: Network) -> dict[str, Tensor]:
        """The state of `new`'s memory: `old`'s, or its own if it is the first to have one."""
        if not old.recurrence:
            return dict(new.recurrence.state_dict()) if new.recurrence else {}
        embedding = self._observed(old.recurrence.embedding.weight.detach(), old, new)
        return {**old.recurrence.state_dict(), "embedding.weight": embedding}

    def _observed(self, weight: Tensor, old: Network, new: Network) -> Tensor:
        sources = torch.from_numpy(self.visible(old.visible, new.visible))
        return weight[:, sources] * (sources != NEW)[:, None]


def _match_names(old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """By name. A column may also have moved between the policy's groups and the critic's."""
    places = {name: index for index, name in enumerate(old)}
    moved = {name.removeprefix("critic/"): at for name, at in places.items() if name not in new}
    return np.array(
        [
            places[name] if name in places else moved.pop(name.removeprefix("critic/"), NEW)
            for name in new
        ]
    )
