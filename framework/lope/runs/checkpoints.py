"""A run's checkpoints: the latest, the one before it, and the blocks of their large arrays."""

import logging
import re
from pathlib import Path

from lope.base.files import write_errors
from lope.base.state import State
from lope.runs.storage import Damaged, load_state, referenced_blocks, save_state

log = logging.getLogger("lope")

TWIN = "-2"
BLOCK_NAME = re.compile(rf"(\.partial-)?[0-9a-f]{{32}}({TWIN})?\.safetensors")


class Checkpoints:
    """Whenever a save is cut short, `latest` or else `previous` is whole. The two share no file:
    saves take turns at two sets of blocks, and the names of one set end in `TWIN`."""

    def __init__(self, folder: Path) -> None:
        self.latest, self.previous = folder / "latest.safetensors", folder / "previous.safetensors"
        self.blocks = folder / "blocks"

    def save(self, state: State) -> None:
        new = self.latest.with_stem("new")
        with write_errors(self.latest):
            self.blocks.mkdir(parents=True, exist_ok=True)
            before = referenced_blocks(self.latest if self.latest.exists() else self.previous)
            reusable = referenced_blocks(self.previous) - before
            suffix = TWIN if before and not any(TWIN in name for name in before) else ""
            save_state(state, new, self.blocks, reusable, suffix)
            if self.latest.exists():
                self.latest.replace(self.previous)
            new.replace(self.latest)
            used = referenced_blocks(self.latest) | before
            for block in self.blocks.iterdir():
                if BLOCK_NAME.fullmatch(block.name) and block.name not in used:
                    block.unlink()

    def load(self) -> tuple[State, int]:
        """The state, and the version of the format that it is in."""
        return load_state(self.latest if self.latest.exists() else self.previous, self.blocks)

    def recover(self) -> tuple[State, int]:
        """Like `load`, but a damaged `latest` gives way to `previous`. Hold the run's lock."""
        try:
            return self.load()
        except Damaged as error:
            if not (self.latest.exists() and self.previous.exists()):
                raise
            damage = str(error)  # The error itself would keep what was read in memory.
        loaded = load_state(self.previous, self.blocks)
        with write_errors(self.latest):
            self.latest.unlink()
        log.warning("%s; going on from the checkpoint before it", damage)
        return loaded
