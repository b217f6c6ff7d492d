"""Each kind of piece, stock and from a plugin."""

from pathlib import Path

import numpy as np
import pytest

import lope
from lope.config.resolution import resolve
from lope.sim import Term
from lope.testing.checks import first_difference

FETCH = """
import numpy as np

import lope
from lope.sim import Check, Command, Curriculum, Ending, Event, Observation, Start


class ToMarker(Command):
    name = "to_marker"
    reach: float = 2.0

    def initial_memory(self, body):
        return {"marker": 0.0}

    def varies(self):
        return {"speed"}

    def on_start(self, now, task, rows):
        now.memory["marker"][rows] = self.reach * now.level("farther")[rows] * now.rng.choice([-1, 1], len(rows))
        self.on_step(now, task, rows)

    def on_step(self, now, task, rows):
        now.command[rows, 0] = np.sign(now.memory["marker"] - now.position[:, 0])[rows]


class Marker(Observation):
    name = "marker"

    def columns(self, body):
        return ["ahead"]

    def __call__(self, now, task):
        return (now.memory["marker"] - now.position[:, 0])[:, None]


class Sliding(Start):
    name = "sliding"
    speed: float = 0.5

    def __call__(self, now, task, rows):
        now.physics.field("qvel")[rows, 0] = self.speed


class Timeout(Ending):
    name, is_fall = "timeout", False
    steps: int = 5

    def __call__(self, now, task):
        return now.elapsed >= self.steps


class Slippery(Event):
    name = "slippery"

    def change_model(self, now, rows, fields):
        fields["geom_friction"] *= 0.5


class Farther(Curriculum):
    name = "farther"

    def __call__(self, now, task):
        return np.ones(len(now.phase))


class Brief(Check):
    name = "brief"

    def read(self, now, task):
        return {"marker": now.memory["marker"]}

    def __call__(self, episode, task):
        return {"five steps": episode.steps == 5, "the full reach": abs(episode.trace["marker"][0]) == 3}


lope_command = lope.hookimpl(lambda: [ToMarker])
lope_observation = lope.hookimpl(lambda: [Marker])
lope_start = lope.hookimpl(lambda: [Sliding])
lope_ending = lope.hookimpl(lambda: [Timeout])
lope_event = lope.hookimpl(lambda: [Slippery])
lope_curriculum = lope.hookimpl(lambda: [Farther])
lope_check = lope.hookimpl(lambda: [Brief])
"""
FETCH_TASK = """
extends: walk
gait: brief
command: {to_marker: {reach: 3}}
observations: {marker: {}}
starts: {sliding: {speed: 0.7}}
endings: {timeout: {}}
events: {slippery: {}}
curricula: {farther: {step: 0.1}}
"""


def test_one_plugin_file_brings_every_kind_of_piece_and_trains_on_them(tiny):
    Path("fetch.py").write_text(FETCH)
    Path("fetch.yaml").write_text(FETCH_TASK)
    options = {"settings": tiny | {"log_every": 80, "horizon": 480}, "plugins": ["fetch.py"]}
    run = lope.train("walker", "fetch.yaml", **options)

    names, stored = (
        run.load_policy()["layout"]["observation_names"],
        run.load_checkpoint()["buffer"]["columns"],
    )
    column = dict(zip(names, stored["observation"].T, strict=True))
    assert np.array_equal(column["command/forward"], np.sign(column["marker/ahead"]))
    assert np.abs(column["marker/ahead"][:16]) == pytest.approx(3 * 0.2, abs=0.02)
    assert column["velocity/x"][:16] == pytest.approx(0.7, abs=0.05)
    assert stored["truncated"].sum() == 480 / 5 and not stored["terminated"].any()
    assert [row["level/farther"] for row in run.metrics[:6]] == pytest.approx(
        [0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    )
    assert "critic_loss" in run.metrics[5]
    assert lope.evaluate(run, plugins=["fetch.py"])["target_met"]  # At the top level.

    options["settings"]["steps"] = 192
    halves = lope.resume(
        lope.train("walker", "fetch.yaml", **options), steps=480, plugins=["fetch.py"]
    )
    assert first_difference(halves.load_checkpoint(), run.load_checkpoint()) is None
    with pytest.raises(
        lope.LopeError, match=r"uses the command 'to_marker' .* add --plugin fetch\.py"
    ):
        lope.make_env(run)


class Cadence(Term):
    name = "cadence"

    def __call__(self, now, task):
        return np.full(len(now.phase), (task.duty + task.fall_tilt / 100) / task.period)


class Scalar(Term):
    name = "scalar"

    def __call__(self, now, task):
        return 1.0


class Terms:
    lope_term = lope.hookimpl(lambda self: [Cadence, Scalar])


def make(task, robot="walker", **settings):
    return lope.make_env(robot, task, settings={"task": settings}, plugins=[Terms()])


def test_a_term_reads_from_the_task_only_what_all_robots_share():
    env = make("track", terms={"cadence": 1}, period=2, fall_tilt=40)
    env.reset()
    assert env.step(np.zeros(6))[4]["cadence"] == 0.5
    with pytest.raises(
        lope.LopeError, match=r"term 'cadence': task\.period differs .* read now\.period"
    ):
        make("track", terms={"cadence": 1}, commands={"period": [2, 3]})


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"terms": {"scalar": 1}}, r"the term 'scalar' gives shape \(\), not \(1,\)"),
        ({"endings": {"goal": {}}}, "there is no goal to reach"),
        ({"endings": {"tlit": None}}, "unknown ending 'tlit'; the nearest is 'tilt'"),
        ({"fall_tlit": 3}, "the nearest is 'task.fall_tilt'"),
        ({"events": {"push": {"sped": 1}}}, "the nearest is 'task.events.push.speed'"),
        ({"starts": {"standing": None}}, "task.starts needs at least one piece"),
        ({"command": {"fixed": None, "ranges": {}}}, "no piece of task.command sets now.period"),
        (
            {"observations": {"contact": None}},
            "task.observations.contact is null, but observe has it",
        ),
        ({"checks": {"walk": None}}, "but task.gait has it"),
        ({"gait": "wlak"}, "unknown check 'wlak'"),
    ],
)
def test_a_piece_that_cannot_work_is_refused(settings, reason):
    with pytest.raises(lope.LopeError, match=reason):
        make("walk", **settings)


@pytest.mark.parametrize("name", ["speed_range", "terrain"])
def test_a_curriculum_with_nothing_to_vary_is_refused(build, name):
    with pytest.raises(lope.LopeError, match="it has nothing to vary"):
        build({"robot": "walker", "task": {"name": "walk", "curricula": {name: {}}}})


def test_each_robot_observes_and_keeps_time_to_its_own_command(build):
    ranges = {
        "period": [2, 4],
        "duty": [0.4, 0.7],
        "body_height": [0.8, 1],
        "jump_height": [0, 0.2],
    }
    envs = build(
        {"robot": "walker", "task": {"name": "track", "commands": ranges}, "envs": 16}
    ).envs
    outcome, now, body = envs.step(np.zeros((16, 6)), np.ones(16, bool)), envs.now, envs.body
    seen = dict(zip(envs.layout.observation_names, outcome.observation.T, strict=True))
    units = {
        "period": body.unit_time,
        "duty": 1,
        "body_height": body.standing_height,
        "jump_height": body.size,
    }
    for part, (low, high) in ranges.items():
        np.testing.assert_allclose(seen[f"command/{part}"], getattr(now, part), rtol=1e-6)
        drawn = getattr(now, part) / units[part]
        assert low <= drawn.min() < (low + high) / 2 < drawn.max() <= high
    np.testing.assert_allclose(now.phase, body.step_seconds / now.period)


def test_a_fixed_gaits_command_is_set_in_the_robots_own_units():
    env = make("jump", speed=0.1, jump_height=0.5)
    seen = dict(zip(env.envs.layout.observation_names, env.reset()[0], strict=True))
    body = env.envs.body
    assert seen["command/forward"] == pytest.approx(0.1 * body.unit_speed)
    assert seen["command/jump_height"] == pytest.approx(0.5 * body.size)
    assert seen["command/phase/foot"] == seen["command/phase/foot_left"] == 0


def test_the_speed_range_widens_for_a_robot_that_follows_and_narrows_for_one_that_falls(build):
    task = {
        "name": "track",
        "commands": {"forward": [0.05, 0.05]},
        "curricula": {"speed_range": {}},
        "seconds": 0.25,
    }
    envs = build({"robot": "walker", "task": task, "envs": 2}).envs
    for _ in range(10):
        envs.physics.field("qpos")[1, 2] = 1.5 * (envs.elapsed[1] == 9)  # Its pitch.
        envs.physics.field("qvel")[:] = 0
        outcome = envs.step(np.zeros((2, 6)), np.ones(2, bool))
    assert outcome.terminated.tolist() == [False, True]
    envs.reset(outcome.ended)
    assert envs.now.command[:, 0] / (0.05 * envs.body.unit_speed) == pytest.approx([0.3, 0.1])


def test_reaching_the_goal_ends_an_episode_with_no_fall():
    env = make("u-maze", "ant", endings={"goal": {}})
    env.reset(seed=0)
    assert env.step(np.zeros(8))[2:4] == (False, False)
    env.data.qpos[:2] = 0, 8 * env.envs.body.size
    assert env.step(np.zeros(8))[2:4] == (False, True)


def test_a_payload_adds_to_a_randomised_mass():
    env = make("walk", events={"dynamics": {"mass": 0.3}, "payload": {"share": [0.5, 0.5]}})
    env.reset(seed=0)
    share = env.batch.get_model(0).body_mass.sum() / env.model.body_mass.sum()
    assert share == pytest.approx(env.envs.memory["dynamics_factors"][0, 0] + 0.5)


def test_a_runs_randomise_overrides_the_tasks_events():
    settings = {"task.events.push": {"speed": 2, "seconds": 1}, "randomise.push_speed": 0}
    (push,) = lope.make_env("walker", "walk", settings=settings).envs.pieces.events
    assert (push.speed, push.seconds) == (0, 1)


def test_a_short_form_and_its_long_one_override_each_other_in_order(registry):
    short, long = {"task.fall_tilt": 20}, {"task.endings.tilt.degrees": 30}
    for layers, degrees in (([short, long], 30), ([long, short], 20)):
        config = resolve(registry, [{"robot": "walker", "task": "jump"}, *layers])
        assert config.task["endings"]["tilt"] == {"degrees": degrees}


def test_a_group_that_the_task_adds_reaches_the_policy_with_its_noise():
    settings = {
        "observe.policy": "onboard",
        "task.observations.velocity": {},
        "randomise.sensor_noise": 1,
        "task.start_noise": 0,
    }
    env = lope.make_env("walker", "walk", settings=settings)
    names = env.envs.layout.observation_names
    assert "critic/velocity/x" not in names
    readings = [env.reset(seed=seed)[0][names.index("velocity/x")] for seed in range(200)]
    assert np.std(readings) == pytest.approx(0.05, rel=0.2)
