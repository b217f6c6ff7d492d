"""What any environment on MuJoCo needs: its warnings, and graphics without a display."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

from lope.base.errors import LopeError

DIVERGENCE_WARNINGS = slice(
    int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1
)


def silence_mujoco() -> None:
    """It would write MUJOCO_LOG.TXT into the working folder. Lope reports divergence itself."""
    log = mujoco.MjLogConfig.get()
    log.logto_file = log.logto_console = False
    log.set()


def prefer_headless_graphics() -> None:
    """EGL needs neither a display nor a GPU. The user's own choice of MUJOCO_GL stands."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")


@contextmanager
def graphics_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each graphics stack fails in its own way.
        raise LopeError(
            f"cannot draw ({error}); MuJoCo needs OpenGL: on Debian or Ubuntu run "
            "`apt-get install libegl1 libgl1-mesa-dri`, or set MUJOCO_GL to a backend you have"
        ) from error
