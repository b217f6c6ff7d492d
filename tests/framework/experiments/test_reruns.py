"""A stored result stands only while all that it depends on does."""

import shutil
from pathlib import Path

import gymnasium
import pytest
from gymnasium.envs.registration import WrapperSpec

import lope
from lope.config.resolution import resolve
from lope.experiments import workers

BRIEF = {"steps": 16, "threads": 1, "eval.episodes": 1, "policy.hidden": [8]}
LEARNER = """
import lope
from lope_plugins.sac import SAC

WEIGHT = 1

class Mine(SAC):
    name = "mine"

@lope.hookimpl
def lope_algorithm():
    return [Mine]
"""


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def replaced(folder):
    found = Path(folder, ".replaced").rglob("config.yaml")
    return sorted("/".join(each.parent.relative_to(folder).parts[2:]) for each in found)


def rerun(*, settings=(), plugins=(), **plan):
    plan = lope.Pipeline(name="p", **plan)
    lope.pipeline(plan, out="out", pictures=False, settings=BRIEF | dict(settings), plugins=plugins)
    return replaced("out")


@pytest.fixture
def in_process(monkeypatch):
    trained = []

    def train(self, run, steps):
        trained.append(run.path)
        lope.resume(run, steps=steps)

    monkeypatch.setattr(workers.LocalWorkers, "train", train)
    monkeypatch.setattr("lope.experiments.jobs.MOST_JOBS_AT_ONCE", 1)
    monkeypatch.setattr("lope.experiments.sweeping.write_report", lambda *_, **__: None)
    return trained


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("<worldbody>", '<option gravity="0 0 -3.7"/><worldbody>', True),
        ("<worldbody>", '<option impratio="10"/><worldbody>', True),
        ("<joint name", '<joint frictionloss="0.1" name', True),
        ("<joint name", '<joint actuatorfrcrange="-50 50" name', True),
        ("<geom name", '<geom solimp="0.8 0.9 0.01" name', True),
        ("<geom name", '<geom rgba="1 0 0 1" name', False),
        ("<worldbody>", "<!-- A note. --><worldbody>", False),
    ],
)
def test_the_checksum_follows_whatever_changes_the_simulation(root, registry, old, new, counts):
    def checksum():
        return resolve(registry, [{"robot": "dog.xml", "task": "walk"}]).robot["checksum"]

    shutil.copy(root / "tests/files/robots/plain.xml", "dog.xml")
    before = checksum()
    edit("dog.xml", old, new)
    assert (checksum() != before) == counts


def test_a_stage_trains_again_after_its_model_was_edited(root):
    shutil.copy(root / "tests/files/pup.urdf", "dog.urdf")
    plan = {
        "robot": "dog.urdf",
        "stages": {"a": {"task": "stand"}},
        "settings": {"task.seconds": 0.1},
    }
    assert rerun(**plan) == rerun(**plan) == []
    assert lope.Run("out/a").inputs == {}  # No upgrade of a library makes it stale.
    edit("dog.urdf", 'effort="', 'effort="1')
    assert rerun(**plan) == ["a"]


def test_a_stage_trains_again_after_the_code_of_a_part_was_edited():
    Path("mine.py").write_text(LEARNER)
    stages = {"own": {"task": "point", "algo": "mine"}, "stock": {"task": "point"}}
    plan = {"stages": stages, "plugins": ["mine.py", object()]}
    rerun(**plan)
    edit("mine.py", "WEIGHT = 1", "WEIGHT  = 1  # A note.")
    assert rerun(**plan) == []
    edit("mine.py", "= 1", "= 2")
    assert rerun(**plan) == ["own"]


def test_a_stage_trains_again_after_its_environment_or_a_file_of_that_changed(monkeypatch):
    shutil.copy(
        Path(gymnasium.__file__).parent / "envs/mujoco/assets/inverted_pendulum.xml", "pole.xml"
    )
    options = {"env_options.xml_file": "./pole.xml", "envs": 1}
    plan = {"stages": {"a": {"task": "InvertedPendulum-v5", "settings": options}}}
    rerun(**plan)
    edit("pole.xml", 'gear="100"', 'gear="10"')
    assert rerun(**plan) == ["a"]
    monkeypatch.setattr(gymnasium.spec("InvertedPendulum-v5"), "max_episode_steps", 7)
    with pytest.raises(lope.LopeError, match="is registered otherwise than when out/a began"):
        lope.resume("out/a", steps=32)
    assert rerun(**plan) == ["a", "a"]


def test_a_sweep_trains_again_after_a_parent_changed_though_its_score_did_not(in_process):
    def parent(seed):
        shutil.rmtree("parent", ignore_errors=True)
        return lope.train("Counter-v0", seed=seed, out="parent", settings=BRIEF).metrics[-1]

    Path("s.yaml").write_text("settings: {env: Counter-v0, init: parent}")
    first = parent(seed=0)
    for _ in range(2):
        lope.sweep("s.yaml", out="out", settings=BRIEF)
    assert len(in_process) == 1
    assert parent(seed=1)["eval_return"] == first["eval_return"]
    assert not lope.sweep("s.yaml", out="out", settings=BRIEF).failures
    assert len(in_process) == 2 and replaced("out") == ["seed-0"]


def test_a_sweep_trains_the_child_of_a_stage_that_trains_on(in_process):
    Path("two.yaml").write_text(
        "stages: {a: {task: point, steps: 16}, b: {task: point, parent: a, steps: 16}}"
    )
    Path("s.yaml").write_text(
        "pipeline: two.yaml\nsettings: {horizon: 16, eval: {every: 16, episodes: 1}}"
    )
    lope.sweep("s.yaml", out="out")
    edit("two.yaml", "point, steps: 16", "point, steps: 48")
    assert not lope.sweep("s.yaml", out="out").failures
    assert [path.name for path in in_process] == list("abab") and replaced("out") == ["seed-0/b"]


def test_a_search_that_grows_trains_only_its_new_trials(in_process):
    space = "{discount: {low: 0.5, high: 0.9}}"
    Path("s.yaml").write_text(
        f"settings: {{env: Counter-v0, algo: sac}}\nsearch: {{trials: 3, random_trials: 2, rungs: 1, space: {space}}}"
    )
    first = lope.sweep("s.yaml", out="out", settings=BRIEF).trials
    edit("s.yaml", "{trials: 3", "{trials: 15")
    grown = lope.sweep("s.yaml", out="out", settings=BRIEF)
    assert not grown.failures and len(in_process) == len(grown.trials) == 15
    assert all(trial in grown.trials for trial in first)


def test_workers_train_the_environment_as_the_caller_registered_it(monkeypatch):
    spec = gymnasium.spec("Pendulum-v1")
    ones = WrapperSpec(
        "ClipReward", "gymnasium.wrappers:ClipReward", {"min_reward": 1, "max_reward": 1}
    )
    monkeypatch.setattr(spec, "additional_wrappers", (ones,))
    monkeypatch.setattr(spec, "max_episode_steps", 3)
    monkeypatch.setattr("lope.experiments.sweeping.write_report", lambda *_, **__: None)
    Path("s.yaml").write_text("settings: {env: Pendulum-v1}")
    (run,) = lope.sweep("s.yaml", settings=BRIEF).runs
    assert run.metrics[-1]["eval_return"] == 3
