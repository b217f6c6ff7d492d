from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given, settings
from hypothesis import strategies as st

import lope
from lope.envs.spaces import Layout, Spaces
from lope.learning import Normaliser
from lope_plugins.buffers import PrioritizedReplay, RecentReplay, Replay, Rollout
from lope_plugins.buffers.prioritized import SumTree

ENVS = 3
EVENTS = st.lists(
    st.tuples(*[st.sampled_from(["on", "on", "on", "fall", "limit", "dropped"])] * ENVS),
    min_size=1,
    max_size=40,
)
seeded = settings(max_examples=60, deadline=None, derandomize=True)


def make(kind, **values):
    spaces = Spaces(Layout.of(Box(-1, 1, (1,)), Box(-1, 1, (1,))))
    setup = lope.Setup(spaces, Normaliser(spaces.numeric), state_value=False)
    setup.envs = SimpleNamespace(count=ENVS)
    return kind(kind.settings_type()(**values), setup)


def feed(buffer, events):
    """Every observation is a new number. Returns each transition by its observation."""
    numbers = iter(range(10**6))
    current, first, truth = [next(numbers) for _ in range(ENVS)], [True] * ENVS, {}
    for step in events:
        rows = []
        for env, event in enumerate(step):
            row = {
                "observation": [current[env]],
                "next_observation": [next(numbers)],
                "reward": np.sin(current[env]),
                "discount": 0.9 * (event != "fall"),
                "terminated": event == "fall",
                "env": env,
                "first": first[env],
            }
            if event != "dropped":
                rows.append(truth.setdefault(current[env], row))
            first[env] = event != "on"
            current[env] = next(numbers) if first[env] else row["next_observation"][0]
        if rows:
            buffer.add({name: np.array([row[name] for row in rows]) for name in rows[0]})
    return truth


@seeded
@given(
    EVENTS,
    st.integers(1, 5),
    st.integers(4 * ENVS, 60),
    st.sampled_from([Replay, RecentReplay, PrioritizedReplay]),
)
def test_n_step_rows_match_a_naive_walk_through_wrap_around(events, n_step, capacity, kind):
    buffer = make(
        kind, n_step=n_step, capacity=capacity, batch_size=20, warmup=0, updates_per_step=0.1
    )
    truth = feed(buffer, events)
    for batch in buffer.batches():
        for index in range(len(batch)):
            state, reward, discount, between = int(batch.observation[index]), 0, 1, -1
            for _ in range(n_step):
                if state not in truth:
                    break
                row = truth[state]
                reward, between = reward + discount * row["reward"], between + discount
                state, discount = row["next_observation"][0], discount * row["discount"]
            got = batch[index]
            assert (int(got.next_observation), bool(got.terminated)) == (state, row["terminated"])
            assert [got.reward, got.discount, got.steps_between] == pytest.approx(
                [reward, discount, between]
            )


@seeded
@given(EVENTS)
def test_a_rollout_links_each_row_to_its_successor(events):
    buffer = make(Rollout)
    truth = feed(buffer, [("on",) * ENVS, *events])
    (batch,) = buffer.batches()
    row_of = {int(observation): row for row, observation in enumerate(batch.observation)}
    assert len(batch) == len(truth)
    assert batch.following.tolist() == [
        row_of.get(int(each), -1) for each in batch.next_observation
    ]
    assert buffer.steps == []


def test_replay_leaves_out_a_step_after_which_the_command_is_redrawn():
    buffer = make(Replay, n_step=3, batch_size=200, warmup=0)
    for step in range(5):
        row = {"observation": [step], "next_observation": [step + 1], "reward": 1.0, "env": 0}
        row |= {"discount": 1.0, "terminated": False, "first": step == 0, "redrawn": step == 2}
        buffer.add({name: np.array([value]) for name, value in row.items()})
    batch = buffer.sample()
    spans = torch.cat([batch.observation, batch.next_observation], 1).unique(dim=0)
    assert spans.tolist() == [[0, 2], [1, 2], [3, 5], [4, 5]]


def test_replay_waits_for_its_warm_up_and_keeps_its_ratio():
    buffer = make(Replay, warmup=30, updates_per_step=0.25)
    feed(buffer, [("on",) * ENVS] * 9)
    assert len(list(buffer.batches())) == 0
    feed(buffer, [("on",) * ENVS] * 8)
    assert len(list(buffer.batches())) == 6


@pytest.mark.parametrize(("kind", "mean_position"), [(Replay, 0.5), (RecentReplay, 0.75)])
def test_where_draws_fall_in_a_wrapped_ring(kind, mean_position):
    buffer = make(kind, capacity=600, batch_size=20_000)
    feed(buffer, [("on",) * ENVS] * 333)
    drawn = buffer.sample().observation.double()
    assert (drawn.mean() - drawn.min()) / (drawn.max() - drawn.min()) == pytest.approx(
        mean_position, abs=0.01
    )


@seeded
@given(st.dictionaries(st.integers(0, 1999), st.floats(0.5, 5), min_size=1, max_size=6))
def test_the_sum_tree_draws_in_proportion(weights):
    tree = SumTree(2000)
    tree.set(np.array(list(weights)), 99.0)
    tree.set(np.array(list(weights)), np.array(list(weights.values())))
    shares = np.bincount(tree.draw(4000, np.random.default_rng(0)), minlength=2000) / 4000
    assert set(np.flatnonzero(shares)) == weights.keys()
    assert shares[list(weights)] == pytest.approx(
        np.array([*weights.values()]) / sum(weights.values()), abs=0.04
    )


def test_priorities_follow_errors_and_weights_undo_them():
    buffer = make(PrioritizedReplay, batch_size=20_000, exponent=1, correction=1)
    feed(buffer, [("on",) * ENVS])
    batch = buffer.sample()
    buffer.note_errors(batch, -(batch.observation[:, 0] + 1))
    batch = buffer.sample()
    state = batch.observation[:, 0].long()
    torch.testing.assert_close(
        state.bincount() / len(batch), torch.tensor([1, 2, 3]) / 6, atol=0.01, rtol=0
    )
    weighted = state.bincount(batch.weight)
    assert (weighted / weighted.sum()).tolist() == pytest.approx([1 / 3] * 3, abs=0.01)
