from dataclasses import replace

import gymnasium
import pytest

from lope.config.resolution import resolve


@pytest.mark.parametrize("algo", ["softq", "ppo"])
@pytest.mark.parametrize("env_id", ["Hopper-v5", "HalfCheetah-v5", "Ant-v5", "Humanoid-v5"])
def test_settings_do_not_follow_an_id(registry, monkeypatch, env_id, algo):
    renamed = replace(gymnasium.spec(env_id), id="Mine-v0")
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", renamed)
    stock, mine = (resolve(registry, [{"env": each, "algo": algo}]) for each in (env_id, "Mine-v0"))
    assert mine.model_dump(exclude={"env"}) == stock.model_dump(exclude={"env"})
    assert not stock.fall_outside


@pytest.mark.parametrize(("frame_skip", "n_step", "restart"), [(4, 6, 375), (8, 3, 188)])
def test_spans_of_time_follow_the_control_rate(registry, frame_skip, n_step, restart):
    config = resolve(registry, [{"env": "Hopper-v5", "env_options.frame_skip": frame_skip}])
    assert (config.buffer["n_step"], config.restart_after.start) == (n_step, restart)


@pytest.mark.parametrize(("falls", "longest_episode"), [(True, 1000), (False, 400)])
def test_a_body_that_cannot_fall_gets_short_episodes(registry, falls, longest_episode):
    request = {"env": "Hopper-v5", "env_options.terminate_when_unhealthy": falls}
    assert resolve(registry, [request]).restart_after.end == longest_episode
