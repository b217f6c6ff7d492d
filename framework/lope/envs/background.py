"""Running an environment's step beside other work."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

ResultT = TypeVar("ResultT")


class Background:
    """It pays where both sides spend most of their time outside Python. The result is the same
    with and without its thread, since the two share nothing."""

    def __init__(self, threaded: bool) -> None:
        self.worker = ThreadPoolExecutor(1, "lope-step") if threaded else None

    def run(self, step: Callable[[], ResultT], meanwhile: Callable[[], None]) -> ResultT:
        if not self.worker:
            meanwhile()
            return step()
        stepping = self.worker.submit(step)
        meanwhile()
        return stepping.result()

    def close(self) -> None:
        if self.worker:
            self.worker.shutdown()
