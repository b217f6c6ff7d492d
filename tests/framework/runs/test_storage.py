import errno
import os
import shutil
import sys
from functools import reduce
from itertools import count
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

import lope
from lope.runs import storage
from lope.runs.checkpoints import Checkpoints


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
    assert [len(each) for each in listings] == [10, 11, 11, 11]
    assert len(listings[0].items() & listings[-1].items()) == 9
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
def test_a_damaged_checkpoint_is_refused_and_the_one_before_still_works(run, walked, damage):
    latest = run.path / "checkpoint/latest.safetensors"
    latest.write_bytes(damage(latest.read_bytes()))
    with pytest.raises(lope.LopeError, match=f"cannot read {latest}.*delete {latest}"):
        lope.resume(run)
    assert run.metrics == walked.metrics
    latest.unlink()
    assert lope.resume(run).metrics[-1]["eval_return"] == walked.metrics[-1]["eval_return"]


def test_a_damaged_block_is_noticed(checkpoints):
    checkpoints.save({"data": np.arange(1000.0)})
    block = next(checkpoints.blocks.iterdir())
    block.write_bytes(block.read_bytes()[:-1] + b"!")
    with pytest.raises(lope.LopeError, match="changed after it was saved"):
        checkpoints.load()
    checkpoints.latest.unlink()
    checkpoints.save({"data": np.arange(1000.0)})
    assert checkpoints.load()[0]["data"][-1] == 999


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
            "cannot make",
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
