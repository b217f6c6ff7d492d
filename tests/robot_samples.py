"""The samples in files/robots: one quadruped, with one change each."""

from pathlib import Path

from lope.runs.folder import encode_model
from lope.sim import Body, RobotSettings

ROBOTS = Path(__file__).parent / "files/robots"
SHINS = ("fl_shin", "fr_shin", "rl_shin", "rr_shin")


def body_of(model, **facts):
    return Body(RobotSettings(model=str(model), **facts))


def edited(name, *changes, to=None):
    """A copy of a sample with each (old, new) replaced throughout."""
    text = (ROBOTS / name).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return write(to or name, text)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def stored(body):
    """The robot as a run rebuilds it."""
    encode_model(body.source, Path("robot.mjz"))
    return Body(body.settings.model_copy(update={"model": "robot.mjz"}))
