"""Policies with memory, from sampling to export. benchmarks/memory.py shows that they learn."""

import json
import runpy

import mujoco
import numpy as np
import pytest
import torch

import lope
from lope.capture import captured
from lope.learning import CellSettings
from lope.testing.checks import first_difference
from lope_plugins.buffers.replay import Replay
from lope_plugins.sac import SAC

SMALL = {
    "envs": 3,
    "threads": 1,
    "backend": "eager",
    "precision": "float32",
    "policy": {"hidden": [8], "memory": {"name": "gru", "width": 4, "length": 4}},
    "critic.hidden": [8],
    "eval": {"episodes": 2, "every": 10**6},
}
REPLAY = {"buffer": {"warmup": 24, "capacity": 90, "batch_size": 16}}
ROLLOUT = {"buffer.length": 14, "learner": {"epochs": 2, "minibatch_size": 15}}
BY_ALGORITHM = {"ppo": SMALL | ROLLOUT, "sac": SMALL | REPLAY, "softq": SMALL | REPLAY}
ANT = {"robot": "ant", "task": {"name": "walk", "seconds": 0.3}}


class LeakySettings(CellSettings):
    leak: float = 0.5


class Leaky(lope.Cell):
    name = "leaky"
    settings: LeakySettings

    def __init__(self, settings, setup):
        super().__init__(settings, setup)
        self.mix = torch.nn.Linear(settings.width, settings.width)

    def initial(self):
        return torch.linspace(-1, 1, self.size)

    def forward(self, inputs, memory):
        return memory.lerp(self.mix(inputs).tanh(), self.settings.leak)


class Shuffled(Replay):
    name, provides = "shuffled", {"replay"}


class Twice(SAC):
    name = "twice"

    def update(self, batch):
        super().update(batch)
        return super().update(batch)


class Plugin:
    lope_memory = lope.hookimpl(lambda self: [Leaky])
    lope_buffer = lope.hookimpl(lambda self: [Shuffled])
    lope_algorithm = lope.hookimpl(lambda self: [Twice])


PLUGINS = [Plugin()]


def train(task, algo, cell="gru", steps=60, **options):
    memory = {"policy.memory.name": cell} if cell else {"policy.memory": None}
    settings = BY_ALGORITHM[algo] | memory | options.pop("settings", {})
    return lope.train(task, algo=algo, steps=steps, settings=settings, plugins=PLUGINS, **options)


def gather(training, steps):
    """Store steps and learn nothing. Gives each observation as `choose` got it."""
    seen = []
    for _ in range(steps):
        seen += training.sampler.episode_memory.recall(training.envs.observation)
        training.buffer.add(training.sampler.collect()[0])
    return torch.stack(seen)


def actions(policy, observations):
    return np.array([policy.act(each) for each in observations])


def angles(*shape):
    return np.random.default_rng(0).uniform(-1, 1, (*shape, 1)).astype(np.float32)


@pytest.fixture(scope="module")
def balancer(tmp_path_factory):
    return train("pole", "sac", out=tmp_path_factory.mktemp("balancer") / "run")


@pytest.fixture(scope="module")
def ant(tmp_path_factory):
    settings = SMALL | REPLAY | {"task.seconds": 0.3, "observe.policy": "onboard"}
    out = tmp_path_factory.mktemp("ant") / "run"
    return lope.train("ant", "walk", steps=60, out=out, settings=settings)


def test_act_remembers_until_reset(balancer):
    policy, episode = lope.load(balancer), angles(5)
    first = actions(policy, episode)
    assert actions(policy, episode)[0] != first[0]
    policy.reset()
    policy.value(angles(7))
    np.testing.assert_array_equal(actions(policy, episode), first)


def test_reset_clears_only_the_rows_that_ended(balancer):
    (cleared, kept, fresh), episode = (lope.load(balancer) for _ in range(3)), angles(5, 3)
    actions(cleared, episode), actions(kept, episode)
    cleared.reset([False, False, True])
    cleared, kept, fresh = (each.act(episode[0]) for each in (cleared, kept, fresh))
    np.testing.assert_array_equal(cleared[:2], kept[:2])
    assert cleared[2] == fresh[2] != kept[2]


def test_a_batch_of_another_size_or_a_bad_mask_is_refused(balancer):
    policy = lope.load(balancer)
    policy.act(angles(3))
    with pytest.raises(lope.LopeError, match=r"a batch of 3 and was given one of 2; call reset"):
        policy.act(angles(2))
    with pytest.raises(lope.LopeError, match="true or false for each of the 3 rows"):
        policy.reset([0, 1, 2])


def test_each_episode_of_evaluation_and_play_starts_afresh(build):
    evaluator = build(BY_ALGORITHM["sac"] | {"task": "pole", "algo": "sac"}).evaluator
    assert evaluator.score(seed=0) == evaluator.score(seed=0)


@pytest.mark.parametrize("algo", ["ppo", "qac"])
def test_sampling_clears_only_the_environments_that_ended(build, algo):
    settings = SMALL | {"task": "recall", "algo": algo, "policy.memory.name": "leaky"}
    training = build(settings, PLUGINS)
    memory, partly_ended = training.agent.setup.memory, 0
    expected = memory.initial().expand(3, -1)
    for _ in range(30):
        columns, outcome = training.sampler.collect()
        np.testing.assert_array_equal(columns["memory"], expected)
        with torch.no_grad():
            expected = memory.step(torch.from_numpy(columns["observation"]), expected)
        expected[outcome.ended] = memory.initial()
        partly_ended += outcome.ended.sum() == 1
    assert partly_ended


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_the_ratio_is_one_before_the_first_update(build, cell):
    settings = {"task": "recall", "algo": "ppo", "policy.memory.name": cell}
    training = build(BY_ALGORITHM["ppo"] | settings)
    policy = training.agent.policy
    policy.network.output.weight.detach().mul_(100)  # It starts too small for memory to show.
    gather(training, 22)
    (batch,) = training.buffer.batches()
    assert (batch.first & (batch.position.argsort().argsort() % 4 > 0)).any()
    for piece in (batch, *batch.minibatches(15, torch.Generator())):
        now = policy.distribution(training.learner.recall(piece).observation)
        torch.testing.assert_close(now.log_probability(piece.action), piece.log_probability)


@pytest.mark.parametrize("buffer", ["uniform", "recent", "prioritized"])
def test_replay_recalls_what_acting_saw_also_after_n_steps_and_around_the_ring(build, buffer):
    training = build(BY_ALGORITHM["sac"] | {"task": "pole", "algo": "sac", "buffer.name": buffer})
    seen = gather(training, 60)
    seen = torch.cat([seen, training.sampler.episode_memory.recall(training.envs.observation)])
    for _ in range(10):
        batch = training.learner.recall(training.buffer.sample())
        assert (batch.position.view(-1, 4).diff() == 1).float().mean() > 0.3
        for rows in (batch.observation, batch.next_observation[~batch.terminated]):
            same_angle = (rows[:, :1] == seen[:, 0]).float().argmax(1)
            torch.testing.assert_close(rows, seen[same_angle])


def test_gradients_reach_back_through_a_sequence_and_stop_at_an_ending(build):
    memory = build(BY_ALGORITHM["sac"] | {"task": "pole", "algo": "sac"}).agent.setup.memory
    observation = torch.tensor(angles(8), requires_grad=True)
    position = torch.tensor([0, 1, 2, 3, 4, 5, 7, 8])
    recalled, _ = memory.replay(observation, torch.zeros(8, memory.size), position)
    for row, reached in ((3, [0, 1, 2, 3]), (5, [4, 5]), (7, [6, 7])):
        (gradient,) = torch.autograd.grad(recalled[row].sum(), observation, retain_graph=True)
        assert gradient[:, 0].nonzero().flatten().tolist() == reached


@pytest.mark.parametrize("algo", ["ppo", "softq"])
def test_a_mirrored_sequence_has_the_memory_of_the_mirrored_episode(build, algo):
    training = build(BY_ALGORITHM[algo] | ANT | {"algo": algo, "envs": 2})
    memory, mirror = training.agent.setup.memory, training.envs.symmetry().observation
    raw = gather(training, 10)[:, : memory.observation_size]
    state, images = memory.initial().expand(2, -1), []
    for step in torch.from_numpy(mirror(raw.numpy())).float().split(2):
        state = memory.step(step, state)
        images += torch.cat([step, state], 1)
    images = torch.stack(images)

    batch = next(training.buffer.batches()) if algo == "ppo" else training.buffer.sample()
    mixed = training.learner.recall(training.updates.mirroring(batch))
    mirrored = (mixed.action != batch.action).any(1)
    assert mirrored.sum() == len(batch) // 2
    sources = (batch.observation[:, None] == raw).all(-1).float().argmax(1)
    torch.testing.assert_close(mixed.observation[mirrored], images[sources][mirrored])


@pytest.mark.parametrize("algo", BY_ALGORITHM)
def test_an_update_trains_every_cell_and_its_capture_is_exact(build, algo, monkeypatch):
    monkeypatch.setattr(captured, "CALLS_BEFORE_TRACING", 0)
    states = []
    for backend in ("eager", "traced"):
        training = build(BY_ALGORITHM[algo] | {"task": "pole", "algo": algo, "backend": backend})
        cells = [each.cell.gates.weight_hh for each in training.agent.setup.memory.recurrences]
        before = [each.clone() for each in cells]
        while training.clock.step < 60:
            training._round()
        assert len(cells) == 2 and not any(map(torch.equal, cells, before))
        states.append(training.agent.state_dict())
    assert training.updates.captured.backend == "traced" and training.updates.captured.replays
    assert first_difference(*states) is None


@pytest.mark.parametrize(("algo", "cell"), [("ppo", "lstm"), ("softq", "gru")])
def test_a_run_resumes_exactly_in_mid_episode(algo, cell):
    settings = {"horizon": 168}
    whole, half = (train("recall", algo, cell, steps, settings=settings) for steps in (168, 84))
    assert half.load_checkpoint()["sampler"]["episode_memory"]["before"].any()
    resumed = lope.resume(half, steps=168, plugins=PLUGINS)
    assert first_difference(whole.load_checkpoint(), resumed.load_checkpoint()) is None


@pytest.mark.parametrize(("algo", "cell"), [("softq", "gru"), ("sac", "lstm"), ("sac", "leaky")])
def test_onnx_matches_live_inference_across_a_reset(algo, cell):
    onnxruntime = pytest.importorskip("onnxruntime")
    run = train("pole", algo, cell)
    lope.export(run, "policy.onnx", plugins=PLUGINS)
    model, policy = onnxruntime.InferenceSession("policy.onnx"), lope.load(run, plugins=PLUGINS)
    about = json.loads(model.get_modelmeta().custom_metadata_map["memory"])
    assert [each.name for each in model.get_outputs()] == ["action", "next_memory"]
    assert model.get_inputs()[1].shape[1:] == about["shape"]
    for step, observation in enumerate(angles(80, 3)):
        if step % 40 == 0:
            memory = np.float32([about["first"]] * 3)
            policy.reset()
        action, memory = model.run(None, {"observation": observation, "memory": memory})
        np.testing.assert_allclose(action, policy.act(observation), atol=1e-5)


def test_the_example_driver_carries_the_memory(ant, root):
    pytest.importorskip("onnxruntime")
    lope.export(ant, "ant.onnx")
    driver, policy = runpy.run_path(str(root / "examples/drive_onnx.py")), lope.load(ant)
    controller = driver["Controller"]("ant.onnx")
    model = mujoco.MjSpec.from_file(controller.about["simulation"]).compile()
    robot = driver["Simulation"](model, controller.about)
    for _ in range(10):
        observation = controller.observe(robot)
        robot.drive(controller.act(observation))
        np.testing.assert_allclose(controller.action, policy.act(observation)[0], atol=1e-5)


def child_of(parent, *world, **settings):
    """After one round, which is too few for an update."""
    settings = {"threads": 1, "eval.episodes": 1} | settings
    return lope.train(*world, init=parent, steps=1, settings=settings)


def assert_starts_as(parent_run, child_run):
    parent, child = lope.load(parent_run), lope.load(child_run)
    child.agent.normaliser.load_state_dict(parent.agent.normaliser.state_dict())  # A round ago.
    for observation in angles(9):
        np.testing.assert_allclose(child.value(observation), parent.value(observation), atol=1e-5)
        np.testing.assert_allclose(child.act(observation), parent.act(observation), atol=1e-5)


def test_a_child_keeps_its_parents_memory_for_sequences_of_any_length(balancer):
    child = child_of(balancer, "pole", **{"policy.memory.length": 7})
    assert child.config.memory == {"name": "gru", "width": 4, "length": 7}
    assert_starts_as(balancer, child)


def test_a_child_that_gains_a_memory_starts_as_its_parent():
    parent = train("pole", "softq", cell=None)
    child = child_of(parent, "pole", **{"policy.memory": "lstm"})
    assert child.config.memory and not parent.config.memory
    assert_starts_as(parent, child)
    with pytest.raises(lope.LopeError, match=r"would keep the new policy\.memory unread"):
        child_of(parent, "pole", **{"policy.memory": "gru", "transfer.frozen.policy": 1})


def test_memory_and_experience_carry_to_other_observations(ant, caplog):
    carry = ["policy", "critic", "normaliser", "experience"]
    settings = {"observe.policy": "simulator", "task.seconds": 0.3, "transfer.carry": carry}
    with caplog.at_level("INFO", "lope"):
        child = child_of(ant, "ant", "walk", **settings, envs=3)
    assert "new, at zero weight" in caplog.text and "distilled" not in caplog.text
    old, new = (each.load_policy()["agent"]["policy"] for each in (ant, child))
    assert all(torch.equal(old[key], new[key]) for key in old if "recurrence.cell" in key)
    stored = child.load_checkpoint()["buffer"]["columns"]
    assert stored["memory"][stored["filled"]].any(1).mean() > 0.5


@pytest.mark.parametrize("change", [{"policy.memory": None}, {"policy.memory": "lstm"}])
def test_a_policy_with_another_memory_or_none_is_distilled(balancer, change, caplog, monkeypatch):
    monkeypatch.setattr("lope.transfer.distillation.UPDATES_PER_ROUND", 15)
    with caplog.at_level("INFO", "lope"):
        child = child_of(balancer, "pole", **change, **{"transfer.distil_steps": 320})
    assert "policy (distilled from" in caplog.text
    assert "critic (it reads the parent's policy.memory)" in caplog.text
    taught, learned = (actions(lope.load(each), angles(6) / 4) for each in (balancer, child))
    np.testing.assert_allclose(learned, taught, atol=0.05)


def test_another_algorithm_inherits_the_memory_or_evaluates_it(balancer, monkeypatch):
    monkeypatch.setattr("lope.transfer.warm_start.distil", lambda *_: 0)
    assert child_of(balancer, "pole", algo="a2c").config.memory == balancer.config.memory
    evaluated = lope.load(child_of(balancer, "pole", algo="td"))
    np.testing.assert_array_equal(
        *(actions(each, angles(5)) for each in (evaluated, lope.load(balancer)))
    )
    with pytest.raises(lope.LopeError, match=r"policy\.memory cannot be composed"):
        child_of(balancer, "pole", compose_with=str(balancer.path))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy.memory": "gur"}, "unknown memory 'gur'.*gru"),
        ({"policy.memory": {"width": 8}}, "takes the name of a cell"),
        ({"policy.memory": {"name": "gru", "widht": 8}}, r"nearest is 'policy\.memory\.width'"),
        ({"policy.memory": "gru", "buffer.name": "shuffled"}, "needs a buffer with sequences"),
        ({"policy.memory": "gru", "algo": "sarsa", "critic": "tiles"}, "built on.*'tiles'"),
        (SMALL | REPLAY | {"algo": "twice"}, r"begin with batch = self\.recall\(batch\)"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(lope.LopeError, match=message):
        lope.train("pole", steps=60, settings=settings, plugins=PLUGINS)


def test_a_run_without_memory_stores_none(build):
    training = build({"task": "pole", "algo": "sac"})
    training._round()
    assert "memory" not in training.buffer.columns and not training.agent.policy.network.recurrence
    assert "episode_memory" not in training.sampler.state_dict()
