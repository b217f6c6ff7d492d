import errno
import os
import shutil
import sys
import tracemalloc
from functools import reduce
from itertools import count
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import torch

import lope
from lope.base.yaml_files import to_yaml
from lope.runs import storage
from lope.runs.checkpoints import Checkpoints
from lope.testing.checks import first_difference


@pytest.fixture
def run(walked):
    return lope.Run(shutil.copytree(walked, "run"))


@pytest.fixture
def checkpoints(monkeypatch):
    monkeypatch.setattr(storage, "BLOCK_BYTES", 800)
    return Checkpoints(Path("checkpoint"))


def test_only_changed_blocks_are_written_and_old_ones_go(checkpoints):
    data, listings = np.arange(1000.0), []
    for change in range(4):
        data[450] = change
        checkpoints.save({"data": data})
        listings.append({path.name: path.stat().st_ino for path in checkpoints.blocks.iterdir()})
    assert [len(each) for each in listings] == [10, 20, 20, 20]
    assert len(listings[1].items() & listings[-1].items()) == 18
    np.testing.assert_array_equal(checkpoints.load()[0]["data"], data)


@pytest.mark.parametrize("operation", ["fsync", "replace", "unlink"])
def test_a_whole_checkpoint_loads_whichever_write_fails(checkpoints, monkeypatch, operation):
    owner = os if operation == "fsync" else Path
    real, version = getattr(owner, operation), 0
    checkpoints.save({"data": np.arange(300.0)})
    for failing in count():
        calls = count()

        def flaky(*arguments, calls=calls, failing=failing, **options):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(owner, operation, flaky)
            try:
                checkpoints.save({"data": np.arange(300.0) + 1000 * (failing + 1)})
                break
            except lope.LopeError as error:
                message = str(error)
        assert "No space left on device" in message
        loaded = checkpoints.load()[0]["data"]
        assert loaded[0] in (version, 1000 * (failing + 1))
        np.testing.assert_array_equal(loaded, np.arange(300.0) + loaded[0])
        version = loaded[0]
    assert failing >= 3


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-99], lambda data: data[:-99_999] + b"123456789" + data[-99_990:]]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(run, walked, damage, caplog):
    latest = run.path / "checkpoint/latest.safetensors"
    latest.write_bytes(damage(latest.read_bytes()))
    with pytest.raises(lope.LopeError, match=f"cannot read {latest}"):
        run.load_checkpoint()
    assert first_difference(lope.resume(run).load_checkpoint(), walked.load_checkpoint()) is None
    assert "going on from the checkpoint before it" in caplog.text


@pytest.mark.parametrize("saves", [2, 3])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda block: block.write_bytes(block.read_bytes()[:-1] + b"!")]
)
def test_no_damaged_block_costs_both_checkpoints(checkpoints, saves, damage):
    data, recovered = np.arange(300.0), []
    for number in range(saves):
        checkpoints.save({"data": data, "number": number})
    for block in checkpoints.blocks.iterdir():
        copy = Checkpoints(shutil.copytree("checkpoint", Path(block.stem)))
        damage(copy.blocks / block.name)
        state, _ = copy.recover()
        np.testing.assert_array_equal(state["data"], data)
        recovered.append(state["number"])
        if state["number"] < saves - 1:  # The next save writes the lost block again.
            copy.save(state)
            np.testing.assert_array_equal(copy.load()[0]["data"], data)
    assert sorted(recovered) == [saves - 2] * 3 + [saves - 1] * 3


def test_resuming_holds_the_buffer_once(build, monkeypatch):
    monkeypatch.setattr(storage, "BLOCK_BYTES", 1 << 16)
    old, new = (build({"env": "Pendulum-v1", "buffer.capacity": 200_000}).buffer for _ in range(2))
    old.slots_used = 150_000
    old.columns["observation"][:150_000] = np.arange(3) + np.arange(150_000)[:, None]
    checkpoints = Checkpoints(Path("checkpoint"))
    checkpoints.save(old.state_dict())
    monkeypatch.setattr(torch, "cat", None)  # Only NumPy's memory is traced.
    tracemalloc.start()
    new.load_state_dict(checkpoints.load()[0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 1 <= peak / sum(column.nbytes for column in old.columns.values()) < 1.2
    assert first_difference(new.columns, old.columns) is None


@pytest.mark.parametrize("kept", [0, 30])
def test_a_run_whose_metrics_were_cut_resumes_to_whole_rows(run, kept):
    os.truncate(run.path / "metrics.jsonl", kept)
    assert [(row["step"], "eval_return" in row) for row in lope.resume(run).metrics] == [
        (480, True)
    ]


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
@pytest.mark.filterwarnings("ignore:.*flock")
def test_a_disk_without_locks_still_has_one_writer_at_a_time(number, monkeypatch):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    run = lope.train("point", steps=1, out=f"run-{number}", settings={"eval.episodes": 1})
    with run.lock(), pytest.raises(lope.LopeError, match="another process is training"):
        lope.resume(run)
    assert lope.resume(run, steps=32).has_reached(32)


def test_a_folder_that_cannot_be_written_is_named(run, monkeypatch, tiny):
    def refuse(path, *arguments, **options):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(lope.LopeError, match="cannot write run: Read-only file system"):
            lope.resume(run)
        with pytest.raises(lope.LopeError, match="cannot write new: Read-only file system"):
            lope.train("walker", "walk", out="new", settings=tiny)
        assert lope.evaluate(run)["episodes"] == 2


def edit_config(run, old, new):
    config = run.path / "config.yaml"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))


def test_a_newer_format_is_refused(run):
    edit_config(run, "format: 2", "format: 3")
    with pytest.raises(lope.LopeError, match="has format 3 and this Lope reads 1 to 2"):
        lope.load("run")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("env: CartPole-v1", "env: theirs:Env-v0", "add --plugin theirs"),
        ("env_options: {}", "env_options: !!python/module:theirs ''", "could not determine"),
        (
            "env: CartPole-v1",
            "env: lope.gym:lope/multigoal-v0\nenv_options.plugins: [theirs]",
            "cannot make|was edited",
        ),
    ],
)
def test_a_run_cannot_make_lope_import_code(old, new, message):
    Path("theirs.py").write_text("open('executed', 'w').close()")
    run = lope.train("CartPole-v1", steps=1, settings={"eval.episodes": 1})
    edit_config(run, old, new)
    for action in (lope.evaluate, lope.resume):
        with pytest.raises(lope.LopeError, match=message):
            action(run.path)
    assert not Path("executed").exists()
    assert "theirs" not in sys.modules


def test_a_run_whose_config_was_edited_is_not_resumed(run):
    edit_config(run, "envs: 16", "envs: 8")
    with pytest.raises(lope.LopeError, match=r"config\.yaml was edited"):
        lope.resume(run.path)


@pytest.mark.parametrize("key", ["task", "policy", "critic.name", "robot.servos", "task.walls"])
def test_a_config_that_lost_a_line_is_refused(run, key):
    values = lope.read_yaml(run.path / "config.yaml")
    *path, last = key.split(".")
    del reduce(getitem, path, values)[last]
    (run.path / "config.yaml").write_text(to_yaml(values))
    with pytest.raises(lope.LopeError, match=f"it lacks (a )?{key}"):
        lope.evaluate(run.path)


def test_a_setting_that_was_added_to_the_config_counts_as_an_edit():
    run = lope.train("CartPole-v1", steps=1, settings={"eval.episodes": 1})
    edit_config(run, "env_options: {}", "env_options: {sutton_barto_reward: true}")
    with pytest.raises(lope.LopeError, match="was edited, in env_options"):
        lope.resume(run.path, steps=32)


@pytest.mark.parametrize(
    "path",
    [
        "results",
        "learner.updates",
        "learner.critic_optimiser.bases.0.vectors",
        "envs.memory.phase",
        "agent.normaliser.scale",
        "agent.policy.fixed_noise",
        "motion_log.written",
    ],
)
def test_a_checkpoint_with_a_missing_or_unknown_key_is_refused_by_name(run, path):
    state, metrics = run.load_checkpoint(), run.metrics
    *parents, key = (int(step) if step.isdigit() else step for step in path.split("."))
    holder = reduce(getitem, parents, state)
    holder["renamed"] = holder[key]
    run.save_checkpoint(state)
    with pytest.raises(lope.LopeError, match=f"has the unknown {path.removesuffix(key)}renamed;"):
        lope.resume(run, steps=512)
    del holder["renamed"], holder[key]
    run.save_checkpoint(state)
    with pytest.raises(lope.LopeError, match=f"the saved state lacks {path};"):
        lope.resume(run, steps=512)
    assert run.metrics == metrics
