"""No command harms a file that it did not write, or runs code that only a stored run names."""

import base64
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mujoco
import pytest

import lope

PRECIOUS = b"a thesis"


@pytest.fixture
def run(walked):
    return lope.Run(shutil.copytree(walked, "run"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "existing"),
    [
        ("export run --onnx run/policy.safetensors", None),
        ("export run --onnx m.onnx", "m.onnx"),
        ("export run --onnx m.onnx", "m-simulation.mjz"),
        ("export run --onnx .", None),
        ("export run --onnx notes/m.onnx", "notes"),
        ("report run --out run/robot.mjz", None),
        ("report run", "run/report.html"),
        ("report run --out .", None),
        ("play run --video holiday.gif", "holiday.gif"),
        ("check walker --picture dog.urdf", "dog.urdf"),
        ("sweep s.yaml --out mine", "mine/report.html"),
    ],
)
def test_an_output_replaces_nothing_that_lope_did_not_write(run, cli, words, existing):
    Path("s.yaml").write_text("settings: {env: CartPole-v1, steps: 16}")
    if existing:
        Path(existing).parent.mkdir(exist_ok=True)
        Path(existing).write_bytes(PRECIOUS)
    before = contents()
    status, _, errors = cli(*words.split())
    assert status == 1 and errors.startswith("error: ") and errors.count("\n") == 1
    assert contents() == before


@pytest.mark.usefixtures("graphics")
@pytest.mark.parametrize(
    "words",
    [
        "export run --onnx",
        "report run --out",
        "play run --video a.gif",
        "play run --video a.mp4",
        "check walker --picture",
    ],
)
def test_an_output_replaces_its_own_kind_and_no_other(run, cli, words):
    words = words.split() if "--video" in words else [*words.split(), "a.out"]
    assert cli(*words)[0] == cli(*words)[0] == 0
    other = ["check", "walker", "--picture"] if words[0] == "report" else ["report", "run", "--out"]
    assert "that Lope wrote, so it is not replaced" in cli(*other, words[-1])[2]


@pytest.mark.usefixtures("graphics")
def test_a_video_that_is_cut_short_is_an_error_and_no_file(run):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = [sys.executable, "-B", "-m", "lope", "play", "run", "--video", "a.mp4"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 1 and "error: cannot write a.mp4" in done.stderr
    assert os.listdir() == ["run"]


@pytest.mark.parametrize("name", ["checkpoint/blocks", "checkpoint", "metrics.jsonl", ".lock"])
def test_a_link_in_a_run_is_not_written_through(run, name):
    (run.path / name).rename("elsewhere")
    (run.path / name).symlink_to(Path("elsewhere").resolve())
    before = contents()
    with pytest.raises(lope.LopeError, match=f"{name} is a link"):
        lope.resume(run, steps=512)
    assert contents() == before


def test_resuming_leaves_strangers_files_and_the_targets_of_other_links(run):
    Path("thesis").write_bytes(PRECIOUS)
    (run.path / "checkpoint/blocks/notes.txt").write_bytes(PRECIOUS)
    for name in (
        ".partial-config.yaml",
        ".partial-policy.safetensors",
        "checkpoint/.partial-new.safetensors",
    ):
        (run.path / name).symlink_to(Path("thesis").resolve())
    lope.resume(run, steps=512)
    assert (
        Path("thesis").read_bytes()
        == (run.path / "checkpoint/blocks/notes.txt").read_bytes()
        == PRECIOUS
    )


def test_a_report_embeds_no_linked_file(run):
    Path("thesis").write_bytes(PRECIOUS)
    Path("run.gif").symlink_to("thesis")
    assert base64.b64encode(PRECIOUS) not in lope.write_report(run).read_bytes()


def test_no_way_of_reading_a_run_imports_its_module(cli):
    gift = lope.train("CartPole-v1", steps=1, out="gift", settings={"eval.episodes": 1})
    gift.save_config(gift.config.model_copy(update={"env": "theirs:CartPole-v1"}))
    Path("theirs.py").write_text("open('executed', 'w').close()")
    assert "add --plugin theirs" in cli("train", "--config", "gift/config.yaml")[2]
    with pytest.raises(lope.LopeError, match="add --plugin theirs"):
        lope.make_env("gift")
    stage = {"task": "CartPole-v1", "steps": 1, "settings": {"init": "gift"}}
    lope.pipeline(lope.Pipeline(name="mine", stages={"a": stage}), pictures=False)
    assert not Path("executed").exists()


@pytest.mark.parametrize("robot", ["theirs.xacro", "{name: theirs.xacro}", "theirs.yaml"])
def test_a_runs_config_cannot_name_macros_as_its_robot(run, cli, robot):
    (run.path / "config.yaml").write_text(f"robot: {robot}\ntask: walk")
    assert "a run's own is robot.mjz" in cli("train", "--config", "run/config.yaml")[2]


def test_a_model_that_is_cut_short_leaves_no_file(run, monkeypatch):
    encode = mujoco.MjSpec.encode

    def cut_short(spec, path, *more):  # As on a full disk, where MuJoCo says nothing.
        encode(spec, path, *more)
        os.truncate(path, 100)

    monkeypatch.setattr(mujoco.MjSpec, "encode", cut_short)
    before = contents()
    with pytest.raises(lope.LopeError, match=r"cannot write a-simulation\.mjz"):
        lope.export(run, "a.onnx")
    assert contents() == before
    with pytest.raises(lope.LopeError, match=r"cannot write new/robot\.mjz"):
        lope.train(config=run.path / "config.yaml", out="new")
    assert not any(Path("new").glob("*.mjz"))
