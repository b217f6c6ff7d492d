"""Other processes and other people's machines. The latter are stand-ins."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import lope
from lope.config.resolution import resolve
from lope.experiments.workers import RayWorkers
from lope.runs.folder import output_folder
from lope.runs.playback import view

NOTES_ITS_PROCESS = """
import os, pathlib, lope

@lope.hookimpl
def lope_on_metrics():
    pathlib.Path(f"{os.getpid()}.pid").touch()
"""
ENDLESS = [
    "--set=steps=1000000000",
    "--set=log_every=16",
    "--set=eval.episodes=1",
    "--plugin=noting.py",
]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_free(run):
    with suppress(lope.LopeError), run.lock():
        return True


def test_a_worker_saves_and_ends_when_its_sweep_is_killed():
    Path("noting.py").write_text(NOTES_ITS_PROCESS)
    Path("s.yaml").write_text("settings: {task: point}")
    with subprocess.Popen([sys.executable, "-m", "lope", "sweep", "s.yaml", *ENDLESS]) as sweep:
        try:
            worker = int(wait_for(lambda: next(Path().glob("*.pid"), None)).stem)
        finally:
            sweep.kill()
    run = lope.Run("runs/s/seed-0")
    try:
        wait_for(lambda: is_free(run))
    except AssertionError:
        os.kill(worker, signal.SIGKILL)
        raise
    assert run.load_checkpoint()["clock"]["step"] == run.metrics[-1]["step"] > 0


def test_training_is_saved_when_a_closing_terminal_takes_its_reader_first():
    Path("noting.py").write_text(NOTES_ITS_PROCESS)
    ours, theirs = os.pipe()
    command = [sys.executable, "-m", "lope", "train", "point", "--out=run", "--set=eval.every=16"]
    with subprocess.Popen(
        [*command, *ENDLESS],
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        try:
            wait_for(lambda: any(Path().glob("*.pid")))
            os.close(ours)
            os.close(theirs)
            run = lope.Run("run")
            rows = len(run.metrics)
            wait_for(lambda: process.poll() is not None or len(run.metrics) > rows + 2)
            process.send_signal(signal.SIGHUP)
            process.wait(120)
        finally:
            process.kill()
    assert run.load_checkpoint()["clock"]["step"] == run.metrics[-1]["step"] > 0


def test_no_two_commands_choose_the_same_default_folder():
    with output_folder(None, "a b") as first:

        def claim(_):
            with output_folder(None, "a b") as folder:
                (folder / "used").touch()
            return folder

        with ThreadPoolExecutor(8) as pool:
            assert len({first, *pool.map(claim, range(16))}) == 17
    assert len(os.listdir("runs")) == 16


@pytest.mark.parametrize(("quota", "threads"), [("300000 100000", 3), ("max 100000", 48)])
def test_threads_follow_a_containers_quota_and_have_no_other_cap(
    registry, monkeypatch, quota, threads
):
    context = sys.modules["joblib.externals.loky.backend.context"]
    Path("cpu.max").write_text(quota)

    def moved(path):
        return str(path).replace("/sys/fs/cgroup/", "")

    exists = os.path.exists
    monkeypatch.setattr(os.path, "exists", lambda path: exists(moved(path)))
    monkeypatch.setattr(context, "open", lambda path: Path(moved(path)).open(), raising=False)  # noqa: SIM115
    monkeypatch.setattr(os, "cpu_count", lambda: 48)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    assert resolve(registry, [{"task": "point"}]).threads == threads


def test_on_macos_the_viewer_gives_the_command_that_works(walked, monkeypatch):
    pytest.importorskip("mujoco.viewer")  # Its own check is what answers.
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sys, "orig_argv", ["python3", ".venv/bin/lope", "play", "my run"])
    with pytest.raises(lope.LopeError, match=r"mjpython \.venv/bin/lope play 'my run'$"):
        view(walked)


@pytest.mark.parametrize(("device", "gpus"), [("cpu", 0), ("cuda", 1)])
def test_a_job_asks_ray_for_a_gpu_if_it_needs_one(monkeypatch, device, gpus):
    ray, asked = pytest.importorskip("ray"), []
    monkeypatch.setattr(ray, "init", lambda *_, **__: None)
    monkeypatch.setattr(ray, "get", lambda _: {})
    workers = RayWorkers("nowhere", [])
    real = workers.task

    def options(**resources):
        real.options(**resources)  # Ray checks their names and values.
        asked.append(resources)
        return SimpleNamespace(remote=lambda *_: None)

    workers.task = SimpleNamespace(options=options)
    run = lope.train("point", steps=1, threads=2, settings={"eval.episodes": 1})
    run.config = run.config.model_copy(update={"device": device})
    workers.train(run, 32)
    assert asked == [{"num_cpus": 2, "num_gpus": gpus}]


def test_a_run_resumes_with_another_machines_settings_and_says_what_that_costs(caplog):
    caplog.set_level("INFO", "lope")
    first = {"precision": "bfloat16", "threads": 8, "eval.episodes": 1}
    run = lope.train("point", steps=1, settings=first)
    assert lope.resume(run, steps=32, settings={"threads": 1}).config.threads == 1
    assert not caplog.text
    assert lope.resume(run, steps=48, settings={"precision": "float32"}).has_reached(48)
    assert "with another precision, it will not round as an unbroken run would" in caplog.text
