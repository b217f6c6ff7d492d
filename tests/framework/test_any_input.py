"""Whatever a command is given, it answers with a result or one line, and writes only its output."""

import os
import shutil
import tempfile
from contextlib import chdir, contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import lope
from lope.base.settings import dotted

BRIEF = {"steps": 4, "envs": 2, "threads": 1, "eval.episodes": 1}
WORLDS = {
    "gym": {
        "env": "CartPole-v1",
        "algo": "a2c",
        "buffer.length": 2,
        "env_options.max_episode_steps": 3,
    },
    "robot": {"robot": "hopper", "task": "walk", "task.seconds": 0.05, "shortcuts": []},
}
SCALARS = [None, True, -1, 0, 1, 3, 0.5, float("nan"), "", "x", "walk", "a.yaml", "../b", "é\n"]
VALUES = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "start", "x", "a.b", 1, None]), inner, max_size=2
        )
    ),
    max_leaves=3,
)


def examples(count):
    """The same ones every time. For a deeper search, set LOPE_EXAMPLES to a factor."""
    return settings(
        max_examples=count * int(os.environ.get("LOPE_EXAMPLES", 1)),
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        name: lope.train(out=tmp_path_factory.mktemp(name), settings=BRIEF | world)
        for name, world in WORLDS.items()
    }


@pytest.fixture
def answer(cli, monkeypatch):
    """Runs a command, and holds it to the rule. Drawing and other processes are tested elsewhere."""
    monkeypatch.setattr("lope.experiments.pipelines._illustrate", lambda *_: None)
    monkeypatch.setattr("lope.experiments.jobs.MOST_JOBS_AT_ONCE", 1)
    monkeypatch.setattr("lope.report.page._svg", lambda figure: None)
    monkeypatch.setattr("lope.report.page._video", lambda *_: b"")
    monkeypatch.setattr("lope.cli.robot_check.Camera", refuse)
    monkeypatch.setattr("lope.transfer.warm_start.distil", lambda *_: 0)
    monkeypatch.setattr(
        "lope.experiments.workers.LocalWorkers.train",
        lambda self, run, steps: lope.resume(run, steps=steps),
    )

    def run(*words, output="out"):
        before = files_outside(output)
        status, printed, errors = cli(*words)
        lines = errors.splitlines()
        if status and " failed.\n" not in printed:  # A sweep lists its failed jobs.
            assert (
                status == 1 and [line for line in lines if line.startswith("error: ")] == lines[-1:]
            )
        assert files_outside(output) == before

    return run


def refuse(*_):
    raise lope.LopeError("there is no camera")


def files_outside(output):
    own = Path(output).absolute()
    return {
        path: path.is_file() and path.read_bytes()
        for path in Path.cwd().parent.rglob("*")
        if not path.is_relative_to(own)
    }


@contextmanager
def fresh_folder():
    with tempfile.TemporaryDirectory() as top:
        Path(top, "work").mkdir()
        Path(top, "thesis").write_text("a thesis\n" * 50)
        with chdir(Path(top, "work")):
            yield


def places(tree, path=()):
    items = (
        tree.items()
        if isinstance(tree, dict)
        else enumerate(tree)
        if isinstance(tree, list)
        else ()
    )
    return [each for key, item in items for each in [(*path, key), *places(item, (*path, key))]]


def write_changed(data, tree, file):
    """Write `tree` with one of its values replaced, removed, or put under another key."""
    tree = yaml.safe_load(yaml.safe_dump(tree))
    *path, key = data.draw(st.sampled_from(places(tree)))
    holder = reduce(getitem, path, tree)
    change = data.draw(st.sampled_from(["replace", "replace", "replace", "remove", "rename"]))
    if change == "rename" and isinstance(holder, dict):
        holder[data.draw(st.sampled_from(SCALARS))] = holder.pop(key)
    elif change == "remove":
        del holder[key]
    else:
        holder[key] = data.draw(VALUES)
    Path(file).write_text(yaml.safe_dump(tree, sort_keys=False))


def options(values):
    return [
        f"--set={key}={yaml.safe_dump([value], default_flow_style=True, width=999).strip()[1:-1]}"
        for key, value in values.items()
    ]


@examples(60)
@given(data=st.data())
def test_any_setting(runs, answer, data):
    name = data.draw(st.sampled_from(list(WORLDS)))
    keys = {
        ".".join(key.split(".")[:depth])
        for key in dotted(runs[name].config.model_dump())
        for depth in (1, 2, 3, 4)
    }
    key, value = data.draw(st.sampled_from(sorted(keys))), data.draw(VALUES)
    verb = data.draw(st.sampled_from(["train", "train", "train", "eval", "resume", "check"]))
    with fresh_folder():
        if verb == "train":
            Path("base.yaml").write_text(yaml.safe_dump(BRIEF | WORLDS[name]))
            answer("train", "--config=base.yaml", "--out=out", *options({key: value}))
        elif verb == "check":
            answer("check", "hopper", *options({key: value}))
        else:
            answer(verb, shutil.copytree(runs[name], "out"), *options({key: value}))


@examples(30)
@given(data=st.data())
def test_any_task_file(root, answer, data):
    stock = data.draw(st.sampled_from(sorted(root.glob("tasks/lope_tasks/locomotion/*.yaml"))))
    with fresh_folder():
        write_changed(data, yaml.safe_load(stock.read_text()), "a.yaml")
        brief = options(BRIEF | {"task.seconds": 0.05, "shortcuts": []})
        answer("train", "ant", "a.yaml", "--out=out", *brief)


@examples(30)
@given(data=st.data())
def test_any_pipeline_or_sweep(answer, data):
    stage = {"task": "point", "steps": 4, "target": 1, "settings": {"discount": 0.9, "init": None}}
    plan = {"name": "p", "algo": "sac", "stages": {"x": stage, "y": stage | {"parent": "x"}}}
    space = {"discount": {"low": 0.5, "high": 0.9, "log": True}}
    verb, tree = data.draw(
        st.sampled_from(
            [
                ("pipeline", plan),
                ("sweep", {"pipeline": "p.yaml", "seeds": [1], "grid": {"policy.hidden": [[4]]}}),
                (
                    "sweep",
                    {
                        "settings": {"task": "point"},
                        "search": {"trials": 1, "rungs": 1, "batch": 1, "space": space},
                    },
                ),
            ]
        )
    )
    with fresh_folder():
        Path("p.yaml").write_text(yaml.safe_dump(plan))
        write_changed(data, tree, "a.yaml")
        answer(verb, "a.yaml", "--out=out", *options(BRIEF))


@examples(50)
@given(data=st.data())
def test_any_damage_to_a_run(runs, answer, data):
    name = data.draw(st.sampled_from(list(WORLDS)))
    with fresh_folder():
        run = shutil.copytree(runs[name].path, Path("run"))
        damage(data, data.draw(st.sampled_from(sorted(run.rglob("*")))))
        child = options(BRIEF | WORLDS[name])
        words, output = data.draw(
            st.sampled_from(
                [
                    (["resume", "run", "--steps=8"], "run"),
                    (["resume", "run"], "run"),
                    (["eval", "run"], "out"),
                    (["report", "run", "--out=out"], "out"),
                    (["train", "--from=run", "--out=out", *child], "out"),
                    (["train", "--config=run/config.yaml", "--out=out", "--steps=4"], "out"),
                ]
            )
        )
        answer(*words, output=output)


def damage(data, path):
    content = path.read_bytes() if path.is_file() else b""
    kinds = ["remove", "link", "folder", "cut", "flip", "other"]
    kind = data.draw(st.sampled_from(kinds + ["edit"] * 6 * (path.suffix in (".yaml", ".json"))))
    at = data.draw(st.integers(0, max(0, len(content) - 1)))
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    match kind:
        case "link":
            path.symlink_to(Path("../thesis").resolve())
        case "folder":
            path.mkdir()
        case "cut":
            path.write_bytes(content[:at])
        case "flip":
            path.write_bytes(content[:at] + b"\xff" + content[at + 1 :])
        case "other":
            others = [each for each in sorted(Path("run").rglob("*.*")) if each.is_file()]
            path.write_bytes(data.draw(st.sampled_from(others)).read_bytes())
        case "edit":
            write_changed(data, yaml.safe_load(content), path)


@pytest.mark.parametrize(
    "words",
    [
        "train point --set critic.hidden=[9000000,9000000]",
        "train point --set policy.hidden=[100000000000000000000]",
        "train point --set envs=1000000000000",
        "train hopper walk --set robot.time_step=1e-30",
        "train hopper loop.yaml",
        "train ..a:B-v0",
        "train --config keys.yaml",
        "check hopper --set robot=[]",
        "report ..",
        f"resume {'y' * 400}",
        f"train point --out {'y' * 400}/run",
    ],
    ids=lambda words: words[:60],
)
def test_ordinary_bad_input_is_refused_in_one_line(cli, words):
    with fresh_folder():
        Path("loop.yaml").symlink_to("loop.yaml")
        Path("keys.yaml").write_text("task: point\neval: {2.5: 1, null: 2}")
        status, _, errors = cli(*words.split())
        assert status == 1 and errors.startswith("error: ") and errors.count("\n") == 1
        assert sorted(os.listdir()) == ["keys.yaml", "loop.yaml"]
