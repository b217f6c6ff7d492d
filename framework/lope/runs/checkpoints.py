"""A run's checkpoints: the latest, the one before it, and the blocks of their large arrays."""

import re
from pathlib import Path

from lope.base.errors import LopeError
from lope.base.files import write_errors
from lope.base.state import State
from lope.runs.storage import load_state, referenced_blocks, save_state

BLOCK_NAME = re.compile(r"(\.partial-)?[0-9a-f]{32}\.safetensors")


class Checkpoints:
    """Whenever a save is cut short, `latest` or else `previous` is whole."""

    def __init__(self, folder: Path) -> None:
        self.latest, self.previous = folder / "latest.safetensors", folder / "previous.safetensors"
        self.blocks = folder / "blocks"

    def save(self, state: State) -> None:
        new = self.latest.with_stem("new")
        with write_errors(self.latest):
            self.blocks.mkdir(parents=True, exist_ok=True)
            before = referenced_blocks(self.latest if self.latest.exists() else self.previous)
            save_state(state, new, self.blocks, before)
            if self.latest.exists():
                self.latest.replace(self.previous)
            new.replace(self.latest)
            used = referenced_blocks(self.latest) | before
            for block in self.blocks.iterdir():
                if BLOCK_NAME.fullmatch(block.name) and block.name not in used:
                    block.unlink()

    def load(self) -> tuple[State, int]:
        """The state, and the version of the format that it is in."""
        if not self.latest.exists():
            return load_state(self.previous, self.blocks)
        try:
            return load_state(self.latest, self.blocks)
        except LopeError as error:
            if not self.previous.exists():
                raise
            raise LopeError(
                f"{error}; to go on from the checkpoint before it, delete {self.latest}"
            ) from None
