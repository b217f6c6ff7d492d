from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lope
from lope.base.settings import validate
from lope.base.yaml_files import parse_assignments, to_yaml
from lope.config.resolution import resolve
from lope.config.schema import RunConfig

NUMBERS = [("3e-4", 3e-4), ("1e6", 1e6), ("1_000_000", 10**6), ("2.5E+3", 2500), ("-.5", -0.5)]


def write(text, name="settings.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.mark.parametrize(("text", "number"), NUMBERS)
def test_numbers_are_numbers_in_files_and_assignments(text, number):
    assert lope.read_yaml(write(f"a: {text}")) == parse_assignments([f"a={text}"]) == {"a": number}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_like_a_clean_one(encoding):
    text = "# café\r\nsteps: 1e3  # short\r\n\r\nbuffer:\r\n  name: recent\r\n"
    name = write(text.encode(encoding), "mes essais/réglages.yaml")
    assert lope.read_yaml(name) == {"steps": 1000, "buffer": {"name": "recent"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
        ("seed: 1\nstpes: 2", "line 2: unknown setting 'stpes'; the nearest is 'steps'"),
        ("buffer:\n  capcity: 9", "line 2: unknown setting 'buffer.capcity'.*'buffer.capacity'"),
        ("learner: {temperature: {intial: 1}}", "nearest is 'learner.temperature.initial'"),
        ("steps: many", "line 1: bad setting 'steps'.*not 'many'"),
        ("steps: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
        ("- a list", "must hold `key: value` lines"),
        ("a: " + "[" * 5000, "over 32 levels"),
        ("a: &a [*a]", "over 32 levels"),
        ("# padding\n" * 30_000, "larger than 256 KiB"),
        (
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(9)),
            "over 50,000 values",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_place(text, message):
    with pytest.raises(lope.LopeError, match=message):
        lope.train("CartPole-v1", config=write(text))
    assert not Path("runs").exists()


def test_an_assignment_needs_a_value_and_comes_once():
    with pytest.raises(lope.LopeError, match="KEY=VALUE"):
        parse_assignments(["seed"])
    with pytest.raises(lope.LopeError, match="twice"):
        parse_assignments(["seed=1", "seed=2"])


def test_a_swapped_part_keeps_the_settings_that_it_shares(registry):
    config = resolve(registry, [{"env": "Hopper-v5"}, {"buffer.name": "prioritized"}])
    assert (config.buffer["n_step"], config.buffer["exponent"]) == (6, 0.6)
    assert "recency" not in config.buffer


def test_one_field_of_a_schedule_can_be_set(registry):
    config = resolve(registry, [{"env": "Pendulum-v1", "algo": "ddpg", "sampler.sigma.end": 0.05}])
    assert (config.sampler["sigma"]["start"], config.sampler["sigma"]["end"]) == (0.2, 0.05)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    algo=st.sampled_from(["softq", "sac", "ppo", "td3", "a2c"]),
    rate=st.floats(1e-12, 1),
    steps=st.integers(1, 10**12),
    hidden=st.lists(st.integers(1, 999), max_size=3),
)
def test_a_config_survives_the_round_trip(registry, algo, rate, steps, hidden):
    request = {"algo": algo, "steps": steps, "learner.critic_rate": rate, "policy.hidden": hidden}
    config = resolve(registry, [{"env": "Pendulum-v1"}, request])
    stored = parse_assignments([f"a={to_yaml(config.model_dump())}"])["a"]
    assert validate(RunConfig, stored) == config
    assert resolve(registry, [stored]) == config


def test_presets_follow_what_a_file_extends_and_never_its_name(registry):
    def preset(robot, task):
        config = resolve(registry, [{"robot": robot, "task": task}])
        return config.steps, config.discount, config.normalise

    walk, jump = preset("walker", "walk"), preset("walker", "jump")
    assert len({walk, jump, preset("walker", "stand")}) == 3
    assert preset("walker", write("extends: jump", "hop.yaml")) == jump
    assert preset("walker", write("extends: hop.yaml", "walk.yaml")) == jump
    assert preset("walker", write("extends: walk", "stand.yaml")) == walk
    assert preset(write("extends: walker", "Ant-v5.yaml"), "walk") == walk
    assert preset(write("extends: walker", "my one-legged swimmer.yaml"), "walk") == walk


@pytest.mark.parametrize(
    "assignment",
    [
        "target=off",
        "discount=false",
        "policy.hidden=[8, yes]",
        "learner.critic_rate=no",
        "task.terms.speed=on",
        "robot.pose={leg_joint: true}",
        "task.fall_tilt=on",
    ],
)
def test_a_boolean_is_never_a_number(registry, assignment):
    with pytest.raises(lope.LopeError, match="it takes a number"):
        resolve(registry, [{"robot": "walker", "task": "walk"}, parse_assignments([assignment])])
