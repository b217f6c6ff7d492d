"""The judge, on made-up traces whose gait is known."""

import numpy as np
import pytest

import lope

TIME = np.arange(400) / 40
STILL = np.zeros(400)


@pytest.fixture(scope="module")
def missed():
    judges = {}

    def judge(gait, *episodes):
        if gait not in judges:
            judges[gait] = lope.make_env("walker", gait).envs.judge
        result = judges[gait](episodes)
        assert result["target_met"] == (not result["missed"])
        return "; ".join(result["missed"])

    return judge


def episode(speed, duty, lag=0.5, period=1.0, height=0.0, **changes):
    phases = (TIME[:, None] / period + [0, lag]) % 1
    return {
        "position": np.c_[speed * TIME, STILL, 0.6 + height + STILL],
        "height": 0.6 + height + STILL,
        "velocity": np.c_[speed + STILL, STILL, STILL],
        "contact": phases < duty,
        "foot_lead": 0.3 * np.cos(2 * np.pi * phases),
        **dict.fromkeys(["tilt", "power", "velocity_error"], STILL),
        **dict.fromkeys(["spin", "command"], np.zeros((400, 3))),
        **dict.fromkeys(["other_contact", "failed"], STILL > 0),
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


def test_a_target_needs_eight_episodes_in_ten_to_meet_all_of_it(missed):
    good, slow, fast, springy = (
        episode(1.3, 0.6),
        episode(0.2, 0.6),
        episode(2.3, 0.6),
        episode(1.3, 0.4),
    )
    assert missed("walk", *[good] * 8, slow, springy) == ""
    assert (
        missed("walk", *[good] * 7, slow, fast, springy)
        == "a speed of 0.93 to 1.56 m/s; off the ground under 10% of the time"
    )
    assert missed("walk", *[slow, fast] * 5) == "a speed of 0.93 to 1.56 m/s"
    assert missed("walk", *[good] * 7, slow, slow, episode(1.3, 0.6, failed=TIME > 9.9))
    assert (
        missed("run", *[episode(4, 0.55), episode(4, 0.3)] * 5)
        == "off the ground over 15% of the time"
    )


def test_standing_is_neither_jumping_nor_wandering(missed):
    arc, out_and_back = np.maximum(0, -np.sin(2 * np.pi * TIME)), np.where(TIME < 5, 2.0, -2.0)
    assert missed("stand", episode(0.01, 1)) == ""
    assert (
        missed("stand", episode(0, 0.5, lag=0, height=0.3 * arc))
        == "off the ground under 2% of the time"
    )
    assert (
        missed("stand", episode(0, 0.6, velocity=np.c_[out_and_back, STILL, STILL]))
        == "slower than 0.16 m/s"
    )
    assert missed("stand", episode(0.1, 0.6)) == "within 0.49 m of the start"


def test_tracking_includes_the_turn_and_feet_that_step(missed):
    def turning(rate, during=TIME >= 0):
        return np.c_[STILL, STILL, rate * during]

    steps = "every foot steps at least every 1.5 s while told to move"
    assert missed("track", episode(0, 0.6, command=turning(2), spin=turning(1.9))) == ""
    assert (
        missed("track", episode(0, 0.6, command=turning(2), spin=turning(1.8)))
        == "within 0.13 rad/s of the commanded turn"
    )
    assert missed("track", episode(0, 1, command=turning(2), spin=turning(2))) == steps
    drags_a_foot = np.c_[TIME % 1 < 0.6, TIME >= 0]
    assert (
        missed("track", episode(0, 1, command=turning(2), spin=turning(2), contact=drags_a_foot))
        == steps
    )

    told = turning(2, TIME < 5)
    rests_when_told = episode(0, 0.6)["contact"] | (TIME >= 5)[:, None]
    assert missed("track", episode(0, 1, command=told, spin=told, contact=rests_when_told)) == ""
    # A long rest does not water down the errors while it moves.
    assert (
        missed("track", episode(0, 0.6, command=told, spin=told, velocity_error=0.5 * (TIME < 5)))
        == "within 0.37 m/s of the command"
    )
