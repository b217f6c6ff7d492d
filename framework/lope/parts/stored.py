"""What parts and hooks see of runs on disk."""

from pathlib import Path
from typing import Any, Protocol

from lope.base.state import State


class RunFolder(Protocol):
    """`lope.Run` is one."""

    path: Path

    @property
    def config(self) -> Any: ...
    @property
    def metrics(self) -> list[dict[str, Any]]: ...
    def load_checkpoint(self) -> State: ...


class Parent(Protocol):
    """A run that another starts from."""

    carried: State
    """The attributes that its learner `carries`."""
    mark: str
    """What tells its policy from any other that its folder may come to hold."""

    @property
    def run(self) -> RunFolder: ...
