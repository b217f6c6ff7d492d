"""`joystick`, `rough` and `get-up`, and the pieces and figures that they bring."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

import lope
from lope.config.resolution import resolve
from lope.config.world import make_body, make_environments, resolve_world
from lope.runs.environment import changed_world

ROBOTS = Path(__file__).parents[1] / "files/robots"
DOG = str(ROBOTS / "plain.xml")
ZERO = {"forward": [0, 0], "sideways": [0, 0], "turn": [0, 0]}


@pytest.fixture
def make(registry):
    def environments(task, robot=DOG, count=1, randomise=None, training=False, **settings):
        request = {"robot": robot, "task": {"name": task} | settings, "randomise": randomise}
        world = resolve_world(registry, request)
        envs = make_environments(registry, world, count, 0, training=training)
        envs.reset()
        return envs

    return environments


def trace(envs, steps, act=lambda step: 0.0):
    rows = []
    for step in range(steps):
        actions = np.zeros((envs.count, envs.body.model.nu)) + act(step)
        outcome = envs.step(actions, np.ones(envs.count, bool))
        rows.append(envs.readings() | outcome.terms | {"failed": np.zeros(envs.count, bool)})
    return {name: np.stack([row[name][0] for row in rows]) for name in rows[0]}


def groups(names):
    return {name.rpartition("/")[0] for name in names if "command/" not in name}


@pytest.mark.parametrize(("robot", "share"), [(DOG, 1), ("humanoid", 0.5)])
def test_the_joystick_has_a_wide_range_and_a_real_robots_senses(make, robot, share):
    envs = make("joystick", robot, count=200)
    body, layout = envs.body, envs.layout
    widest = np.abs(envs.now.command).max(0) / [
        body.unit_speed,
        body.unit_speed,
        1 / body.unit_time,
    ]
    assert widest == pytest.approx([0.9 * share, 0.5 * share, 0.21], rel=0.05)
    sensed = {"up", "spin", "angle", "rate", "clock", "action"}
    assert groups(layout.observation_names[: -layout.critic_only]) == {
        past + name for name in sensed for past in ("", "past1/")
    }
    assert groups(layout.observation_names[-layout.critic_only :]) == {
        f"critic/{name}" for name in ("height", "velocity", "contact", "delay")
    }
    seen = dict(zip(layout.observation_names, envs.observation.T, strict=True))
    assert np.std(seen["up/x"]) == pytest.approx(0.02, rel=0.25)
    assert np.array_equal(seen["clock/cos"] == 0, ~envs.now.command.any(1))


def test_a_runs_senses_override_the_tasks_and_are_stored(registry):
    task = {"robot": DOG, "task": "joystick"}
    config = resolve(registry, [task, {"observe.history": 4}])
    assert (config.observe.history, config.randomise.sensor_noise) == (4, 1)
    assert "heading" not in config.observe.policy and config.symmetry
    assert resolve(registry, [config.model_dump()]) == config
    settings = {"observe.policy": "simulator", "observe.critic": [], "randomise.sensor_noise": 0}
    envs = lope.make_env(DOG, "joystick", settings=settings).envs
    assert "past1/heading/cos" in envs.layout.observation_names and not envs.observer.noise.any()


@pytest.mark.parametrize("robot", ["plain.xml", "speed-limit.urdf", "pid-position.xml"])
def test_each_servo_draws_its_own_gains_and_keeps_its_target(make, robot):
    envs = make("walk", str(ROBOTS / robot), randomise={"gains": 0.3})
    forces = []
    for model in (envs.body.model, envs.physics.batch.get_model(0)):
        for offset, speed in ((0, 0), (0.01, 0), (0, 0.1)):
            data = mujoco.MjData(model)
            data.qpos, data.ctrl = envs.body.standing.qpos, envs.body.commands[1]
            data.qpos[7:] += offset
            data.qvel[6:] = speed
            mujoco.mj_forward(model, data)
            forces.append(data.actuator_force.copy())
    nominal, drawn = np.split(np.array(forces), 2)
    factors = envs.memory["gain_factors"][0]
    assert drawn[0] == pytest.approx(0, abs=1e-9) and drawn[1:] / nominal[1:] == pytest.approx(
        factors
    )
    assert 0.7 < factors.min() < 0.85 and 1.15 < factors.max() < 1.3


def test_the_centre_of_mass_shifts_and_the_shapes_stay(make):
    envs = make("walk", count=8, randomise={"centre_of_mass": 0.1}, start_noise=0)
    body, shifts = envs.body, envs.memory["mass_shift"]
    assert 0.07 < np.abs(shifts).max() / body.size <= 0.1
    moved = envs.now.position - body.standing.subtree_com[1]
    assert moved == pytest.approx(shifts * 2 / 3.2, abs=1e-9)  # The trunk has 2 kg of the 3.2.
    model, data = envs.physics.batch.get_model(3), envs.physics.data(3)
    mujoco.mj_kinematics(model, data)
    assert data.geom_xpos == pytest.approx(body.standing.geom_xpos)


@pytest.mark.parametrize("speed", [None, 0.7, 0])
def test_a_tasks_push_scales_with_the_robot_and_a_runs_replaces_it(make, speed):
    envs = make("joystick", randomise={"push_speed": speed, "push_seconds": 1e-9})
    envs.pieces.events[-1].on_step(envs.now, envs.task, np.arange(1))
    wanted = 0.25 * envs.body.unit_speed if speed is None else speed
    assert np.linalg.norm(envs.physics.field("qvel")[0, :2]) == pytest.approx(wanted)


@pytest.mark.parametrize("robot", ["strong-motors.urdf", "joint-force-limit.xml"])
@pytest.mark.parametrize("strength", [0, 0.6])
def test_a_stalled_motor_is_at_its_limit_however_that_is_given_or_drawn(make, robot, strength):
    stiff = {"name": str(ROBOTS / robot), "stiffness": 200 if "strong" in robot else 10}
    envs = make("walk", stiff, count=8, randomise={"strength": strength})
    envs.physics.field("qpos")[:, 2] = 9
    envs.physics.set_model(np.arange(8), {"dof_damping": np.full((8, envs.body.model.nv), 1e3)})
    trace(envs, 2, lambda step: np.r_[1, 1, np.zeros(6)])
    assert envs.now.load[:, :2] == pytest.approx(1) and envs.now.load[:, 2:].max() < 0.99


def test_the_figures_of_motors_and_of_standing(make):
    limited = {"name": DOG, "torque_limit": 7, "stiffness": 30}
    envs = make(
        "joystick", limited, commands=ZERO, events=dict.fromkeys(["push", "dynamics", "delay"])
    )
    calm = trace(envs, 100)
    figures = envs.judge([calm])
    assert figures["standing_drift"] < 0.005 and calm["still"][-1] > 0.99
    assert figures["torque_limit_share"] == figures["standing_step_rate"] == 0
    assert figures["action_rate"] == 0 and calm["headroom"][-1] == 1

    steps = np.arange(100)[:, None]
    made_up = calm | {
        "load": np.where(steps < 40, [1, 1, 0.9, 0, 0, 0, 0, 0], 0.5),
        "joint_speeds": np.where(steps < 10, 12.0, np.full(8, 2)),
        "action": 0.1 * (-1) ** steps * np.ones(8),
        "position": steps * [0.003, 0.004, 0],
        "contact": (steps % 20 > 7) | [False, True, True, True],
    }
    wanted = {"torque_limit_share": 0.1, "joint_speed": 3, "top_joint_speed": 12, "action_rate": 10}
    wanted |= {"standing_drift": 0.25, "standing_step_rate": 2 / 0.98}
    figures = envs.judge([made_up])
    assert {name: figures[name] for name in wanted} == pytest.approx(wanted)
    assert "motors at their limit under 2% of the time" in figures["missed"]
    assert "no marching when told to stand" not in figures["missed"]
    marching = calm | {"contact": np.tile(steps % 20 > 7, 4)}
    assert "no marching when told to stand" in envs.judge([marching])["missed"]

    shaken = trace(envs, 10, lambda step: (-1) ** step)
    assert shaken["still"].mean() < 0.1 and shaken["headroom"].mean() < 0.5


def test_rough_starts_any_way_round_and_asks_for_headway(make):
    commands = {"forward": [0.3, 0.3], "sideways": [0.4, 0.4]}
    envs = make("rough", count=40, commands=commands, seconds=1)
    now = envs.now
    assert np.abs(now.heading.mean()) < 0.3 and now.tilt.max() < 1e-6
    assert sum("foot_scan/" in name for name in envs.layout.observation_names) == 4 * 7
    travel = now.heading * (0.6 + 0.8j) * (1 + 0.5j)  # 1 m/s as told, and some across that.
    envs.physics.field("qvel")[:] = 0
    envs.physics.field("qvel")[:, :2] = np.c_[travel.real, travel.imag]
    envs.physics.forward(None)
    assert envs._measure().headway == pytest.approx(1)
    episode, asked = trace(envs, 5), 0.5 * envs.body.unit_speed
    for share in (0.7, 0.8):
        verdict = envs.judge([episode | {"headway": np.full(5, share * asked)}])
        assert verdict["target_met"] == (share > 0.75)


@pytest.mark.parametrize("robot", [DOG, "humanoid", "walker", "cheetah", "ant"])
def test_a_fallen_robot_lies_on_the_ground_and_is_not_up(make, robot):
    envs = make("get-up", robot, count=30, terrain="stairs" if robot == DOG else "flat")
    on_its_belly = envs.now.tilt < 1e-3
    assert np.degrees(envs.now.tilt[~on_its_belly]).min() > 79
    assert on_its_belly.any() == ("many-legged" in envs.body.tags)
    assert np.degrees(envs.now.joint_offsets.std(0)).max() > 15
    if robot == DOG:
        assert np.median(envs.now.height[on_its_belly]) < 0.8 * envs.body.standing_height
    for data in map(envs.physics.data, range(envs.count)):
        mujoco.mj_forward(envs.body.model, data)
        assert data.contact.dist[(data.contact.geom == 0).any(1)].min(initial=0) > -0.001
    up = envs.now.attitude[:, 2]
    if robot == DOG:  # On either side, and on its back.
        assert up[:, 1].min() < -0.9 and up[:, 1].max() > 0.9 and up[:, 2].min() < -0.9
    if robot in ("humanoid", "walker"):  # On its face, and on its back.
        assert up[:, 0].min() < -0.9 and up[:, 0].max() > 0.9
    envs.physics.field("qvel")[:] = 0
    envs.physics.field("qpos")[:] += envs.body.moved(0 * envs.body.lift, [0, 0, -0.002])
    envs.physics.forward(None)
    assert not envs._measure().airborne.any() and not np.any(envs.endings())


def test_getting_up_pays_and_is_judged_by_standing_in_time(make):
    settings = {"checks": {"get-up": {"seconds": 0.5}}}
    lying, standing = (
        trace(make("get-up", starts=starts, **settings), 50)
        for starts in ({"fallen": {"belly_share": 0}}, {"fallen": None})
    )
    for term in ("righted", "risen", "settled"):
        assert lying[term][-1] < 0.55 and standing[term][-1] > 0.85
    judge = make("get-up", **settings).judge

    def met(*parts):
        joined = {name: np.concatenate([each[name][-n:] for each, n in parts]) for name in lying}
        return judge([joined])["target_met"]

    assert met((lying, 20), (standing, 30))
    assert not met((lying, 26), (standing, 24))
    assert not met((standing, 30), (lying, 2), (standing, 18))
    assert not met((standing, 20))
    with pytest.raises(lope.LopeError, match=r"would end at once; set task\.endings\.tilt=null"):
        make("walk", starts={"fallen": {}})


@pytest.mark.parametrize(
    ("training", "training_seconds", "redrawn_after"),
    [(False, 0.1, [10]), (True, 0.1, [5, 10]), (True, 0.001, [2, 4, 6, 8, 10])],
)
def test_training_may_redraw_commands_sooner_but_not_at_every_step(
    registry, training, training_seconds, redrawn_after
):
    commands = {"seconds": 0.2, "training_seconds": training_seconds, "zero_share": 0}
    world = resolve_world(registry, {"robot": DOG, "task": {"name": "track", "commands": commands}})
    envs, marked, changed = make_environments(registry, world, 1, 0, training=training), [], []
    envs.reset()
    for step in range(1, 11):
        before = envs.now.command.copy()
        outcome = envs.step(np.zeros((1, envs.body.model.nu)), np.ones(1, bool))
        marked += [step] * int(outcome.redrawn[0])
        changed += [step] * int((envs.now.command != before).any())
    assert marked == changed == redrawn_after


def test_standing_feet_are_well_placed_only_under_a_command_of_zero(make):
    calm = {"events": {"push": None}, "start_noise": 0, "period": 2.4}
    scores = [
        trace(make("joystick", commands=ZERO | asked, **calm), 3)["placement"].mean()
        for asked in ({}, {"sideways": [0.5, 0.5]}, {"turn": [0.5, 0.5]})
    ]
    assert scores[0] > 0.95 and max(scores[1:]) < 0.8


def test_get_up_widens_the_reach_unless_the_robot_has_its_own(registry):
    def reach(robot):
        world = resolve_world(registry, {"robot": robot, "task": "get-up"})
        return world.robot["servo_reach"]

    assert (reach("ant"), reach({"name": "ant", "servo_reach": 50})) == (120, 50)


def test_get_up_slows_the_servos_even_of_a_robot_with_its_own_damping(registry):
    def dampings(**settings):
        robot = {"name": "ant", "stiffness": 50, "damping": 0.5, "joint_damping": 2} | settings
        body, _ = make_body(resolve_world(registry, {"robot": robot, "task": "get-up"}))
        return -body.model.actuator_biasprm[:, 2] * body.model.actuator_gear[:, 0] ** 2, body

    slowed, body = dampings()
    assert slowed == pytest.approx(50 * body.unit_time - 2, rel=0.01)
    assert dampings(servo_lag=0)[0] == pytest.approx(0.5)
    assert dampings(damping=40)[0] == pytest.approx(40)


def test_a_stored_run_can_do_without_its_lag(registry):
    world = resolve_world(registry, {"robot": "ant", "task": "get-up"})
    unslowed, _ = make_body(changed_world(registry, world, {}, {"robot.servo_lag": 0}))
    usual, _ = make_body(resolve_world(registry, {"robot": "ant", "task": "walk"}))
    assert unslowed.drives[0].actuator.damping == usual.drives[0].actuator.damping
    assert make_body(world)[0].drives[0].actuator.damping > usual.drives[0].actuator.damping


@pytest.mark.parametrize(("first", "second"), [("walk", "get-up"), ("joystick", "walk")])
def test_a_child_of_a_described_robot_keeps_what_its_actions_mean(tiny, first, second):
    Path("dog.yaml").write_text(f"model: {DOG}\nstiffness: 25")
    parent = lope.train("dog.yaml", first, settings=tiny | {"steps": 32})
    child = lope.train("dog.yaml", second, init=parent, settings=tiny | {"steps": 32})
    assert child.config.robot | {"model": None} == parent.config.robot | {"model": None}


def test_a_child_with_no_task_is_asked_for_one(walked):
    with pytest.raises(lope.LopeError, match="name a task"):
        lope.train("walker", init=walked)


@pytest.mark.parametrize("task", ["joystick", "get-up"])
def test_a_robot_with_no_joints_but_wheels_is_scored(make, task):
    wheel = """<body pos="{} {} -.1"><joint name="{}" axis="0 1 0"/><geom size=".06"/></body>"""
    places = {"a": (0.2, 0.15), "b": (0.2, -0.15), "c": (-0.2, 0.15), "d": (-0.2, -0.15)}
    wheels = "".join(wheel.format(*place, name) for name, place in places.items())
    motors = "".join(f'<motor joint="{name}" ctrlrange="-2 2"/>' for name in places)
    Path("cart.xml").write_text(
        f"""<mujoco><worldbody><body pos="0 0 .16"><freejoint/><geom type="box" size=".2 .08 .03"/>
        {wheels}</body></worldbody><actuator>{motors}</actuator></mujoco>"""
    )
    envs = make(task, "cart.xml")
    assert not len(envs.body.posed_joints)
    assert all(np.isfinite(each).all() for each in trace(envs, 3).values())


def test_a_motor_that_spins_at_its_speed_limit_is_at_its_limit(make):
    envs = make("walk", str(ROBOTS / "speed-limit.urdf"))
    joint, limit = envs.body.drives[0].actuator.joint, envs.body.drives[0].actuator.speed_limit
    for share, torque, load in ((0.9, 0.2, 1), (0.9, 0.1, 0.95), (0.2, 0.6, 0.6), (0.5, -0.2, 0.4)):
        envs.physics.field("qvel")[:, envs.body.model.jnt_dofadr[joint]] = share * limit
        envs.memory.force[:, 0] = torque * envs.body.force_limits[0]
        assert envs._measure().load[0, 0] == pytest.approx(load)


def test_the_joystick_widens_the_reach_of_swinging_joints_and_a_child_keeps_it(tiny):
    def reaches(run):
        return {each["servo_reach"] for each in run.config.robot["inferred"].values()}

    parent = lope.train("ant", "joystick", settings=tiny | {"steps": 32})
    child = lope.train("ant", "walk", init=parent, settings=tiny | {"steps": 32})
    assert reaches(parent) == reaches(child) == {35, 45}


@pytest.mark.parametrize(("training", "partway"), [(False, 0), (True, 0.5)])
def test_only_training_starts_some_robots_part_of_the_way_down(make, training, partway):
    envs = make("get-up", count=200, training=training, starts={"fallen": {"belly_share": 0}})
    tilts = np.degrees(envs.now.tilt)
    # About three in five of those that are part of the way lean less than any that has fallen.
    assert np.mean(tilts < 79) == pytest.approx(0.6 * partway, abs=0.2 * partway)
    if training:
        disorder = np.abs(envs.now.joint_offsets).mean(1)
        assert disorder[tilts < 20].max() < np.median(disorder[tilts > 80]) / 2
