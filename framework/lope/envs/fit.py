"""Whether a policy fits an environment other than the one that it was trained in."""

from collections.abc import Sequence

from lope.base.errors import LopeError
from lope.envs.spaces import Layout


def check_layouts(trained: Layout, offered: Layout) -> None:
    """Without training, a policy only fits the inputs and outputs that it was trained on."""
    if trained.observation_names and offered.observation_names:
        check_names("observes", trained.observation_names, offered.observation_names)
    for what, describe in (("observations", _observations), ("actions", _actions)):
        if describe(trained) != describe(offered):
            raise LopeError(
                f"the policy does not fit: its {what} are {describe(trained)}, "
                f"and this environment's are {describe(offered)}"
            )


def check_names(verb: str, old: Sequence[str], new: Sequence[str]) -> None:
    if differing := sorted({*old} ^ {*new}):
        raise LopeError(
            f"the policy does not fit: only one of the two {verb} {', '.join(differing[:6])}"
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
