"""The judge, on made-up traces whose gait is known."""

import numpy as np
import pytest

import lope
from lope.sim import LocomotionSettings
from lope.sim.gaits import judge_gait

TIME = np.arange(400) / 40


@pytest.fixture(scope="module")
def missed():
    body = lope.make_env("walker", "walk").envs.body

    def judge(gait, *episodes):
        return "; ".join(judge_gait(LocomotionSettings(gait=gait), episodes, body)["missed"])

    return judge


def episode(speed, duty, lag=0.5, period=1.0, height=0.0, **changes):
    phases = (TIME[:, None] / period + [0, lag]) % 1
    still = np.zeros(400)
    return {
        "position": np.c_[speed * TIME, still, 0.6 + height + still],
        "velocity": np.c_[speed + still, still, still],
        "contact": phases < duty,
        "foot_lead": 0.3 * np.cos(2 * np.pi * phases),
        **dict.fromkeys(["tilt", "power", "velocity_error"], still),
        **dict.fromkeys(["spin", "command"], np.zeros((400, 3))),
        **dict.fromkeys(["other_contact", "failed"], still > 0),
        **changes,
    }


def test_a_walk(missed):
    assert missed("walk", episode(1.3, 0.6)) == ""
    assert missed("backward", episode(-1.3, 0.6, foot_lead=-episode(1.3, 0.6)["foot_lead"])) == ""
    assert missed("walk", episode(1.7, 0.6)) == "a speed of 0.93 to 1.56 m/s"
    assert missed("walk", episode(1.3, 0.4)) == "off the ground under 10% of the time"
    assert missed("walk", episode(1.3, 0.6, period=2)) == "every foot steps at least every 1.5 s"


def test_a_limp_is_no_walk(missed):
    limp = episode(1.3, 0.6, foot_lead=np.tile([0.3, -0.3], (400, 1)))
    assert missed("walk", limp) == "the feet take the lead in turn"


def test_a_run_needs_flight_and_alternate_landings(missed):
    assert missed("run", episode(4, 0.3)) == ""
    assert missed("run", episode(4, 0.55)) == "off the ground over 15% of the time"
    assert missed("run", episode(4, 0.3, lag=0.03)) == "the feet land in turn"


def test_a_jump_cannot_be_faked(missed):
    arc = np.maximum(0, -np.sin(2 * np.pi * TIME))
    assert missed("jump", episode(0, 0.5, lag=0, height=0.3 * arc)) == ""
    tiptoes = episode(0, 1, lag=0, height=0.3 * arc)
    tucks = episode(0, 0.5, lag=0, height=-0.3 * arc)
    rises_before_take_off = episode(0, 0.7, lag=0, height=0.3 * arc)
    stops_early = episode(0, 0.5, lag=0, height=0.3 * arc * (TIME < 7))
    for fake in (tiptoes, tucks, rises_before_take_off, stops_early):
        assert missed("jump", fake) == "a jump of 0.15 m at least every 2 s"


def test_what_every_gait_needs(missed):
    good, fall = episode(1.3, 0.6), episode(1.3, 0.6, failed=TIME > 9.9)
    assert missed("walk", *[good] * 9, fall) == ""
    assert missed("walk", *[good] * 8, fall, fall) == "at most one fall in ten"
    assert missed("walk", episode(1.3, 0.6, tilt=0.5 * (TIME > 9))) == "upright 95% of the time"
    assert (
        missed("walk", episode(1.3, 0.6, other_contact=TIME == 5)) == "only feet touch the ground"
    )
    assert (
        missed("walk", {name: rows[:300] for name, rows in good.items()})
        == "episodes of at least 10 s"
    )
