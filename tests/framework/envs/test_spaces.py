import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.vector.utils import concatenate, create_empty_array

import lope
from lope.envs.spaces import Layout, Spaces

OBSERVATIONS = [
    Box(-1, 1, (2, 3), np.float64),
    Box(-1, 1, ()),
    Discrete(4, start=-1),
    MultiDiscrete([2, 3]),
    Tuple([Discrete(3), Box(0, 1, (2,))]),
    Dict(goal=Box(0, 1, (2,)), inner=Dict(flags=MultiBinary(3), mode=Discrete(2))),
]


@pytest.mark.parametrize("space", OBSERVATIONS, ids=str)
def test_observations_flatten_as_gymnasiums_do_singly_and_in_batches(space):
    spaces = Spaces(Layout.model_validate_json(Layout.of(space, Discrete(2)).model_dump_json()))
    samples = [space.sample() for _ in range(5)]
    expected = np.array([gymnasium.spaces.flatten(space, each) for each in samples], np.float32)
    batch = concatenate(space, samples, create_empty_array(space, 5))
    np.testing.assert_array_equal(spaces.flatten(batch), expected)
    np.testing.assert_array_equal(spaces.flatten(samples[0]), expected[:1])
    assert spaces.is_single(samples[0])
    assert not spaces.is_single(batch)


def test_a_tuple_observation_trains_a_table():
    run = lope.train("Blackjack-v1", algo="q-learning", steps=3000, settings={"eval.episodes": 1})
    assert run.config.critic["name"] == "one-hot"
    assert lope.load(run).act((20, 10, 0)) == 0


def test_actions_reach_the_environment_in_its_range():
    spaces = Spaces(Layout.of(Discrete(2), Box(-2.7, -0.9, (1,), np.float64)))
    arrived = spaces.to_env(np.array([[-5], [-1], [0], [1], [5]], np.float32))
    assert arrived[:, 0] == pytest.approx([-2.7, -2.7, -1.8, -0.9, -0.9])
    assert Spaces(Layout.of(Discrete(2), Discrete(3, start=5))).to_env(
        np.array([[0], [2]])
    ).tolist() == [5, 7]


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (
            Discrete(2),
            Box(np.float32([0, 0]), np.float32([1, np.inf])),
            "action 1 has no finite range",
        ),
        (Discrete(2), MultiDiscrete([2, 3]), "equal-sized"),
        (Text(3), Discrete(2), "Lope reads Box"),
    ],
)
def test_unusable_spaces_are_refused(observations, actions, message):
    with pytest.raises(lope.LopeError, match=message):
        Layout.of(observations, actions)
