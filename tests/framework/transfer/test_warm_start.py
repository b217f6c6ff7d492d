import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

import lope
from lope.config.world import make_locomotion
from lope.learning import Clock
from lope.parts.registry import Registry
from lope.testing.checks import first_difference
from lope.transfer.anchor import Anchor
from lope.transfer.experience import Relabelling

EVERYTHING = ["policy", "critic", "normaliser", "temperature", "experience"]
UNTRAINED = {"steps": 1}


@pytest.fixture(autouse=True)
def _hear_the_log(caplog):
    caplog.set_level("INFO", "lope")


def at_start(run):
    """The policy of a run of one round, as it was before that round."""
    policy = lope.load(run)
    (run.path / "checkpoint/latest.safetensors").unlink()
    policy.agent.load_state_dict(run.load_checkpoint()["agent"])
    return policy


def by_name(policy, readings):
    """The policy's action and value for named readings; any other input is 7."""
    layout = policy.spaces.layout
    observation = np.array([readings.get(name, 7.0) for name in layout.observation_names])
    return dict(zip(layout.action_names, policy.act(observation), strict=True)), policy.value(
        observation
    )


def typical_readings(policy):
    normaliser = policy.agent.normaliser
    values = normaliser.mean() + torch.linspace(-1, 1, len(normaliser.scale)) * normaliser.spread()
    return dict(zip(policy.spaces.layout.observation_names, values.tolist(), strict=True))


def test_a_warm_start_carries_networks_normaliser_and_temperature(walked, tiny):
    run = lope.train("walker", "run", init=walked, settings=tiny | {"steps": 1})
    parent, child = walked.load_policy(), run.load_checkpoint()
    for role in ("policy", "critic"):
        parent["agent"][role]["network.hidden.0.weight"][:, 22:29] = 0  # The walk's fixed command.
        assert first_difference(parent["agent"][role], child["agent"][role]) is None
    assert (
        first_difference(parent["agent"]["critic"], child["learner"]["target"]["network"]) is None
    )
    assert (
        child["agent"]["normaliser"]["count"][0] == parent["agent"]["normaliser"]["count"][0] + 16
    )
    assert child["learner"]["temperature"] == parent["carried"]["temperature"]
    assert Path(run.config.init).resolve() == walked.path.resolve()


def test_a_warm_start_takes_no_random_actions():
    parent = lope.train("Pendulum-v1", algo="td3", steps=1, settings={"eval.episodes": 1})
    child = lope.train(
        "Pendulum-v1", init=parent, steps=16, settings={"sampler.sigma": 0, "eval.episodes": 1}
    )
    stored = child.load_checkpoint()["buffer"]["columns"]
    expected = lope.load(parent).act(stored["observation"][:16])
    np.testing.assert_allclose(2 * stored["action"][:16], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("robot", "settings", "reason"),
    [
        ("hopper", {"robot.servos": True}, "only one of the two has the actuator"),
        (
            "walker",
            {"robot.servos": False, "robot.stiffness": None, "robot.damping": None},
            "set robot.servos=true",
        ),
        ("walker", {"algo": "dqn"}, "do not fit levels=3"),
        ("walker", {"algo": "ppo", "transfer.frozen.critic": 1}, "would freeze a new critic"),
        ("walker", {"transfer.carry": ["policy"]}, "add that to transfer.carry"),
        ("walker", {"transfer.frozen.policy": 3}, "more than its hidden layers"),
        ("walker", {"transfer.carry": EVERYTHING, "algo": "ppo"}, "ppo does not replay"),
        ("walker", {"transfer.carry": EVERYTHING, "robot.armature": 1}, "another armature"),
    ],
)
def test_what_cannot_be_carried_is_refused(walked, robot, settings, reason):
    with pytest.raises(lope.LopeError, match=reason):
        lope.train(robot, "run", init=walked, settings=settings)
    assert not Path("runs").exists()


def test_the_first_evaluation_is_the_parents_score_and_the_log_says_what_carried(
    walked, tiny, caplog
):
    settings = tiny | UNTRAINED | {"transfer.carry": ["policy", "normaliser"]}
    run = lope.train("walker", "run", init=walked, settings=settings)
    assert run.metrics[0]["step"] == 0 and "eval_return" in run.metrics[0]
    assert f"carried from {walked.path}: normaliser, policy" in caplog.text
    assert "not carried: critic, temperature, experience, optimiser state" in caplog.text
    assert first_difference(
        walked.load_policy()["agent"]["critic"], run.load_checkpoint()["agent"]["critic"]
    )


def test_a_warm_up_holds_the_policy_and_frozen_layers_never_move(walked, tiny):
    def moved(transfer):
        run = lope.train("walker", "run", init=walked, settings=tiny | {"transfer": transfer})
        after = run.load_checkpoint()["agent"]
        before = at_start(run).agent.state_dict()
        return {
            f"{role} {name.removeprefix('network.').removesuffix('.weight')}"
            for role in ("policy", "critic")
            for name, weights in after[role].items()
            if "weight" in name and not torch.equal(weights, before[role][name])
        }

    assert moved({"critic_warmup": 999, "frozen.critic": 1}) == {"critic hidden.1", "critic output"}
    assert {each for each in moved({"frozen.policy": 2}) if "policy" in each} == {"policy output"}


def test_an_added_group_starts_at_zero_weight_and_a_removed_one_stands_at_its_mean(
    walked, tiny, caplog
):
    parent = lope.load(walked)
    groups = [name for name in reversed(walked.config.observe.policy) if name != "height"]
    observe = {"observe": {"policy": groups, "critic": [], "history": 2}}
    child = lope.train("walker", "track", init=walked, settings=tiny | UNTRAINED | observe)
    readings = typical_readings(parent) | {"height/z": parent.agent.normaliser.mean()[0].item()}
    started = at_start(child)
    (action, value), (expected, expected_value) = (
        by_name(started, readings),
        by_name(parent, readings),
    )
    assert action == pytest.approx(expected, abs=1e-4) and value == pytest.approx(
        expected_value, abs=1e-4
    )
    assert "policy (past1 new, at zero weight; height dropped)" in caplog.text


@pytest.mark.parametrize("algo", ["softq", "ppo", "dqn"])
def test_a_changed_robot_is_matched_by_name(algo, tiny):
    stock = Path(gymnasium.__file__).parent / "envs/mujoco/assets/hopper.xml"
    text = stock.read_text()
    motors = re.findall(r"<motor .*joint=.*/>", text)
    for old, new in zip(motors, "012", strict=True):
        text = text.replace(old, f"@{new}")
    for place, motor in zip("120", motors, strict=True):
        text = text.replace(f"@{place}", motor)
    Path("heavy.xml").write_text(text.replace('condim="1"', 'condim="1" density="1400"'))
    settings = {key: value for key, value in tiny.items() if algo != "ppo" or "buffer" not in key}
    settings |= {"envs": 4} | ({"buffer.length": 30} if algo == "ppo" else {})
    if algo == "softq":  # The mean is over fixed draws, and so depends a little on the order.
        settings |= {"policy.centre": "zero-noise", "critic.action_slopes": True}
    run = lope.train(stock, "walk", algo=algo, settings=settings)
    child = lope.train("heavy.xml", "walk", init=run, settings=settings | UNTRAINED)
    parent, started = lope.load(run), at_start(child)
    assert started.spaces.layout.action_names != parent.spaces.layout.action_names
    (action, value), (expected, expected_value) = (
        by_name(each, typical_readings(parent)) for each in (started, parent)
    )
    assert action == pytest.approx(expected, abs=1e-4) and value == pytest.approx(
        expected_value, abs=1e-4
    )


class Raw(lope.Critic):
    name, provides = "raw", {"continuous-q"}

    def __init__(self, settings, setup):
        super().__init__(settings, setup)
        self.weights = torch.nn.Parameter(torch.randn(self.spaces.observation_size))

    def forward(self, observation, action=None):
        return (observation @ self.weights + action.sum(-1))[None, ..., None]


class Strangers:
    lope_critic = lope.hookimpl(lambda self: [Raw])


def test_a_part_that_reads_columns_by_place_is_not_loaded_into_another_order(tiny):
    settings, plugins = tiny | UNTRAINED, [Strangers()]
    parent = lope.train("hopper", "walk", settings=settings | {"critic": "raw"}, plugins=plugins)
    settings["observe.policy"] = parent.config.observe.policy[::-1]
    with pytest.raises(lope.LopeError, match="the critic cannot be matched"):
        lope.train("hopper", "walk", init=parent, settings=settings, plugins=plugins)


def test_a_change_of_algorithm_keeps_the_return_by_distilling(root, caplog):
    parent = root / "tests/files/walker-walk"
    settings = {"steps": 1, "threads": 1, "eval.episodes": 10, "transfer.distil_steps": 6000}
    child = lope.train("walker", "walk", init=parent, algo="ppo", settings=settings)
    assert "policy (distilled from 'svgd' in 6,016 steps)" in caplog.text
    assert "critic (the parent's estimates Q)" in caplog.text
    assert child.metrics[0]["step"] == 6016
    assert child.metrics[0]["eval_return"] > 0.9 * lope.evaluate(parent, episodes=10)["return_mean"]

    # The command is new to it, and its first statistics must not change what it has learned.
    pupil, observation = lope.load(child), lope.make_env(child).reset(seed=0)[0]
    before = pupil.act(observation)
    pupil.agent.normaliser.observe(np.tile(observation, (2, 1)))
    pupil.agent.normaliser.refresh()
    np.testing.assert_allclose(pupil.act(observation), before, atol=1e-3)


def test_a_discrete_policy_is_distilled_too():
    settings = {"steps": 1, "transfer.distil_steps": 1000, "eval.episodes": 1}
    parent = lope.train("CartPole-v1", algo="dqn", steps=3000, settings={"eval.episodes": 1})
    child = lope.train("CartPole-v1", init=parent, algo="ppo", settings=settings)
    states = parent.load_checkpoint()["buffer"]["columns"]["observation"][:1000] / 2
    assert np.mean(lope.load(child).act(states) == lope.load(parent).act(states)) > 0.8
    soft = lope.train("CartPole-v1", init=parent, algo="softq", settings=settings)
    assert np.array_equal(at_start(soft).act(states), lope.load(parent).act(states))
    with pytest.raises(lope.LopeError, match="acts through the critic, which does not carry"):
        lope.train("CartPole-v1", init=child, algo="dqn")


def test_relabelled_experience_has_the_rewards_that_the_new_task_would_have_given(build):
    world = {"robot": "hopper", "task": "walk", "envs": 3, "task.terms.energy": 2}
    parent, other = build(world), build(world | {"task": "run"})
    rng, live = np.random.default_rng(0), []
    for step in range(6):
        actions = rng.uniform(-0.2, 0.2, (3, 3)).astype(np.float32)
        parent.envs.step(actions, np.ones(3, bool))
        if step == 1:  # A journal starts anywhere, so the new task's clock starts there.
            other.envs.memory.phase[:] = 0
        live.append(other.envs.step(actions, np.ones(3, bool)))
    envs = make_locomotion(Relabelling, Registry(), other.config.world, 2, 0)
    played = [outcome for *_, outcome in envs.play(parent.motion_log.state_dict(), 1000)]
    assert len(played) == 2 * 5
    for first_two, third, expected in zip(played[:5], played[5:], live[1:], strict=True):
        assert third.valid.tolist() == [True, False]
        for field in ("reward", "observation"):
            both = np.concatenate([getattr(first_two, field), getattr(third, field)[:1]])
            np.testing.assert_allclose(both, getattr(expected, field), atol=1e-4)


def test_carried_experience_fills_the_buffer(walked, tiny, caplog):
    run = lope.train(
        "walker", "run", init=walked, settings=tiny | UNTRAINED | {"transfer.carry": EVERYTHING}
    )
    carried = int(re.search(r"experience \((\d+) steps", caplog.text)[1])
    assert 300 < carried < 480
    assert run.load_checkpoint()["buffer"]["transitions"] == carried + 16


def test_a_warm_start_keeps_the_parents_drive_but_not_a_temperature_that_was_set(tiny):
    parent = lope.train(
        "hopper", "walk", settings=tiny | {"robot": {"servos": True, "control_hz": 100}}
    )
    child = lope.train(
        "hopper",
        "run",
        init=parent,
        settings=tiny | {"steps": 1, "learner.temperature.initial": 0.5},
    )
    assert (child.config.robot["servos"], child.config.robot["control_hz"]) == (True, 100)
    assert child.load_checkpoint()["learner"]["temperature"]["tuned"] == 0.5


def test_a_warm_epsilon_greedy_run_acts_like_its_parent():
    parent = lope.train("CartPole-v1", algo="dqn", steps=1, settings={"eval.episodes": 1})
    child = lope.train(
        "CartPole-v1", init=parent, steps=16, settings={"envs": 200, "eval.episodes": 1}
    )
    stored = child.load_checkpoint()["buffer"]["columns"]
    assert (
        np.mean(stored["action"][:200, 0] == lope.load(parent).act(stored["observation"][:200]))
        > 0.95
    )


@pytest.mark.parametrize(("warm_up", "noisy"), [(10_000, 8), (0, 0)])
def test_half_of_the_environments_stumble_while_a_new_critic_warms_up(warm_up, noisy):
    settings = {"sampler.sigma": 0, "envs": 16, "eval.episodes": 1}
    parent = lope.train("Pendulum-v1", algo="td3", steps=1, settings=settings)
    settings |= {"transfer.critic_warmup": warm_up}
    child = lope.train("Pendulum-v1", init=parent, steps=16, settings=settings)
    stored = child.load_checkpoint()["buffer"]["columns"]
    intended = lope.load(parent).act(stored["observation"][:16]) / 2
    assert (np.abs(stored["action"][:16] - intended).max(1) > 1e-3).sum() == noisy


@pytest.mark.parametrize(
    ("warm_up", "steps", "ages"),
    [(0, 40, [0, 0, 10, 10]), (0, 120, [10, 10, 15, 10]), (10_000, 120, [0, 0, 0, 10])],
    ids=["first episodes", "later ones are whole", "held back with no replay"],
)
def test_a_child_keeps_seeing_starts(warm_up, steps, ages):
    settings = {"envs": 4, "buffer.length": 10, "eval.episodes": 1}
    settings |= {"env_options.max_episode_steps": 20}
    parent = lope.train("Pendulum-v1", algo="ppo", steps=1, settings=settings)
    settings |= {"transfer.critic_warmup": warm_up}
    child = lope.train("Pendulum-v1", init=parent, steps=steps, settings=settings)
    assert child.load_checkpoint()["envs"]["elapsed"].tolist() == ages


@pytest.mark.parametrize(("step", "left"), [(100, 0.995), (500, 0.9975), (900, 1.0)])
def test_the_pull_back_to_the_parents_weights_fades_as_the_policy_is_released(step, left):
    clock, policy = Clock(), torch.nn.Linear(1, 1)
    clock.hold(100)
    anchor, at_first = Anchor(policy, clock, held=True), policy.weight.item()
    policy.weight.data += 1
    clock.step = step
    anchor.pull()
    assert policy.weight.item() - at_first == pytest.approx(left, abs=1e-6)


def test_the_anchor_keeps_a_released_policy_near_its_parent(walked, tiny, monkeypatch):
    def weights(warm_up, pull):
        monkeypatch.setattr("lope.transfer.anchor.PULL", pull)
        settings = tiny | {"transfer.critic_warmup": warm_up, "eval.keep": "latest"}
        child = lope.load(lope.train("walker", "walk", init=walked, settings=settings))
        return torch.nn.utils.parameters_to_vector(child.agent.policy.parameters())

    never_released = weights(10_000, pull=0)
    anchored, free = ((weights(100, pull) - never_released).norm() for pull in (1, 0))
    assert anchored < free / 3
