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


@pytest.mark.parametrize(("frame_skip", "n_step", "restart"), [(4, 6, 375), (8, 5, 188)])
def test_spans_of_time_follow_the_control_rate(registry, frame_skip, n_step, restart):
    config = resolve(registry, [{"env": "Hopper-v5", "env_options.frame_skip": frame_skip}])
    assert (config.buffer["n_step"], config.restart_after.start) == (n_step, restart)


@pytest.mark.parametrize(("falls", "longest_episode"), [(True, 1000), (False, 400)])
def test_a_body_that_cannot_fall_gets_short_episodes(registry, falls, longest_episode):
    request = {"env": "Hopper-v5", "env_options.terminate_when_unhealthy": falls}
    assert resolve(registry, [request]).restart_after.end == longest_episode


@pytest.mark.parametrize(("bonus", "unit"), [(1, 1), (1.5, 1), (100, 125)])
def test_values_and_temperature_follow_the_size_of_the_rewards(registry, bonus, unit):
    config = resolve(registry, [{"env": "Walker2d-v5", "env_options.healthy_reward": bonus}])
    assert config.critic["scale"] == 10 * unit
    assert config.learner["temperature"]["initial"] == pytest.approx(0.1 * unit)


@pytest.mark.parametrize(("bonus", "scale"), [(0, 10), (1e-9, 0.4)])
def test_rewards_that_random_actions_miss_leave_room_for_values(registry, bonus, scale):
    options = {"healthy_reward": bonus, "forward_reward_weight": 0, "ctrl_cost_weight": 0}
    config = resolve(registry, [{"env": "Walker2d-v5", "env_options": options}])
    assert config.critic["scale"] == pytest.approx(scale)


@pytest.mark.parametrize(("falls", "critics"), [(True, 2), (False, 1)])
def test_a_large_body_that_can_fall_gets_twin_critics(registry, falls, critics):
    request = {"env": "Humanoid-v5", "env_options.terminate_when_unhealthy": falls}
    assert resolve(registry, [request]).critic["members"] == critics


def test_many_cores_get_more_steps_for_as_many_updates(registry, monkeypatch):
    def on(cores):
        monkeypatch.setattr("lope.config.machine_defaults.usable_cores", lambda: cores)
        config = resolve(registry, [{"env": "HalfCheetah-v5"}])
        return config.steps, round(config.steps * config.buffer["updates_per_step"])

    assert (on(2), on(16)) == ((1_500_000, 30_000), (3_000_000, 30_000))
