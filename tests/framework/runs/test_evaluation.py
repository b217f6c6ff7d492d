import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import lope
from lope.runs.playback import record


def test_each_episode_counts_once_however_short():
    lengths = itertools.cycle([1, 100])

    class Uneven(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.unwrapped.ends_at = [next(lengths)]
            return super().reset(seed=seed)

    gymnasium.register("Uneven-v0", lambda: Uneven(gymnasium.make("Counter-v0", -1)))
    run = lope.train("Uneven-v0", steps=1, settings={"eval.episodes": 1})
    for episodes in (2, 130):
        result = lope.evaluate(run, episodes=episodes)
        assert (result["return_mean"], result["episodes"]) == (50.5, episodes)


def test_an_endless_episode_is_capped():
    run = lope.train("CliffWalking-v1", algo="sarsa", steps=1, settings={"eval.episodes": 1})
    assert lope.evaluate(run)["length_mean"] == 1000


def test_evaluation_repeats_changes_nothing_and_uses_fresh_episodes(walked):
    files = {path: path.read_bytes() for path in walked.path.iterdir() if path.is_file()}
    result = lope.evaluate(walked)
    assert result == lope.evaluate(walked) != lope.evaluate(walked, seed=1)
    assert result["return_mean"] not in [row.get("eval_return") for row in walked.metrics]
    assert files == {path: path.read_bytes() for path in files}


def test_a_new_process_acts_the_same_without_the_robot(walked, python):
    shutil.copytree(walked, "moved", ignore=shutil.ignore_patterns("robot.mjz", "checkpoint"))
    code = "import lope, numpy; print(lope.load('moved').act(numpy.arange(22) / 9).tolist())"
    assert json.loads(python("-c", code)) == lope.load(walked).act(np.arange(22) / 9).tolist()


def test_act_takes_one_observation_or_a_batch(walked):
    policy, batch = lope.load(walked, seed=0), np.random.default_rng(0).normal(size=(7, 22))
    np.testing.assert_allclose(policy.act(batch)[3], policy.act(batch[3].tolist()), atol=1e-5)
    assert not np.allclose(*(policy.act(batch, deterministic=False) for _ in range(2)))
    with pytest.raises(lope.LopeError, match=r"shape \(29,\), not \(21,\)"):
        policy.act(batch[0, 1:])


def test_evaluation_on_another_task_or_a_rougher_world(walked):
    home = lope.evaluate(walked)
    assert lope.evaluate(walked, task="jump")["gait"] == "jump"
    assert (
        lope.evaluate(walked, settings={"randomise.mass": 0.5})["return_mean"]
        != home["return_mean"]
    )
    with pytest.raises(lope.LopeError, match=r"the policy does not fit.*angle/"):
        lope.evaluate(walked, robot="hopper")


@pytest.mark.usefixtures("graphics")
def test_a_gif_needs_no_display(walked, python):
    bare = {
        key: value
        for key, value in os.environ.items()
        if key not in ("DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM")
    }
    python("-m", "lope", "play", walked.path, "--video", "films/walk.gif", env=bare)
    with Image.open("films/walk.gif") as film:
        assert film.n_frames > 2
        assert len(film.getcolors()) > 20


@pytest.mark.usefixtures("graphics")
def test_an_mp4_holds_the_episode(walked, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    record(walked, tmp_path / "walk.mp4")
    assert ffmpeg.count_frames_and_secs("walk.mp4")[0] > 2


def test_without_a_display_the_viewer_names_the_fix(walked, cli, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert cli("play", walked.path) == (
        1,
        "",
        "error: there is no display for the viewer; add --video play.gif\n",
    )


VIEW_THEN_CLOSE = """
import itertools, sys, mujoco.viewer
from lope.runs.playback import view

shown = itertools.count()
sync = mujoco.viewer.Handle.sync
mujoco.viewer.Handle.sync = lambda window: window.close() if next(shown) == 30 else sync(window)
view(sys.argv[1])
print(next(shown), "frames")
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_viewer_plays_episodes_until_its_window_is_closed(walked):
    desktop = {
        key: value
        for key, value in os.environ.items()
        if key not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")
    }
    command = ["xvfb-run", "--auto-servernum", sys.executable, "-c", VIEW_THEN_CLOSE, walked.path]
    done = subprocess.run(command, env=desktop, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "31 frames\n"), done.stderr


def test_a_runs_own_environment_comes_from_its_folder(tiny):
    settings = tiny | {"observe.history": 2, "task.speed": 0.2, "robot.control_hz": 20, "steps": 1}
    run = lope.train("hopper", "walk", out="walk", settings=settings)
    for env in (lope.make_env(run), lope.make_env("walk")):
        observation, _ = env.reset(seed=0)
        assert (env.dt, env.envs.task.speed) == (0.05, 0.2)
        assert env.envs.layout == lope.load(run).spaces.layout
        assert env.action_space.contains(lope.load(run).act(observation))
    assert lope.make_env(run, settings={"task.seconds": 1}).envs.episode_steps == 20
    lope.train("CartPole-v1", steps=1, out="point", settings={"env_options.max_episode_steps": 7})
    assert lope.make_env(Path("point")).spec.max_episode_steps == 7
    assert lope.make_env("point").observation_space.shape == (2,)


def test_any_gait_is_judged_on_any_other(walked):
    result = lope.evaluate(walked, task="track")
    assert result["gait"] == "track" and result["speed_error"] > 0 and "turn_error" in result
