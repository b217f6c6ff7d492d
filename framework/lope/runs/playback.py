"""Watching a run's kept policy: as a GIF or an MP4, or in MuJoCo's viewer."""

import os
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from lope.base.errors import LopeError, import_extra
from lope.base.outputs import check_output, mark, writing_output
from lope.base.seeding import stream_seed
from lope.config.task_pieces import drawn_gaits
from lope.config.world import Name, make_environments
from lope.parts.registry import Plugins
from lope.runs.evaluation import Evaluator, step_episodes
from lope.runs.folder import RunPath
from lope.runs.keyboard import hand_over
from lope.runs.trained import TrainedPolicy
from lope.sim.camera import aim
from lope.sim.task.locomotion import Locomotion

FRAMES_PER_SECOND = 22
SHORT_SECONDS, LONGEST_SECONDS = 5.0, 30.0


def record(
    run: RunPath,
    file: Path,
    *,
    seconds: float | None = None,
    seed: int = 0,
    task: Name | None = None,
    script: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> None:
    """Film one episode in real time, for at most `seconds`: by default 30, or all of a script."""
    write = {".gif": _write_gif, ".mp4": _write_mp4}.get(file.suffix.lower())
    if write is None:
        raise LopeError(f"cannot write {file}: a video's name must end in .gif or .mp4")
    check_output(file, "video")
    if write is _write_mp4:
        import_extra("imageio_ffmpeg", "mp4")
    evaluator = Evaluator.of(run, settings or {}, plugins, task=task, script=script)
    seed = stream_seed(seed, "lope play")
    envs = make_environments(evaluator.registry, evaluator.config.world, 1, seed, render=True)
    stride = max(1, round(1 / (FRAMES_PER_SECOND * envs.step_seconds)))
    with closing(envs):
        steps = step_episodes(
            envs, TrainedPolicy(evaluator.agent, seed), evaluator.config.eval.deterministic
        )
        longest = envs.episode_steps * envs.step_seconds if script else LONGEST_SECONDS
        last = max(1, round((seconds or longest) / envs.step_seconds))
        frames = [envs.render() for _ in islice(steps, 0, last, stride)]
    with writing_output(file, "video") as aside:
        write(aside, frames, stride * envs.step_seconds)


def _write_gif(file: Path, frames: Sequence[np.ndarray], frame_seconds: float) -> None:
    # One palette for all frames is faster than one each, and does not flicker.
    palette = Image.fromarray(frames[len(frames) // 2]).quantize(128)
    first, *rest = (
        Image.fromarray(each).quantize(palette=palette, dither=Image.Dither.NONE) for each in frames
    )
    first.save(
        file,
        save_all=True,
        append_images=rest,
        duration=round(1000 * frame_seconds),
        loop=0,
        comment=mark("video"),
    )


def _write_mp4(file: Path, frames: Sequence[np.ndarray], frame_seconds: float) -> None:
    ffmpeg = import_extra("imageio_ffmpeg", "mp4")
    size = frames[0].shape[1::-1]
    with closing(
        ffmpeg.write_frames(
            str(file),
            size,
            fps=1 / frame_seconds,
            macro_block_size=2,
            output_params=["-metadata", f"comment={mark('video')}"],
        )
    ) as writer:
        writer.send(None)
        for frame in frames:
            writer.send(np.ascontiguousarray(frame))


def view(
    run: RunPath,
    *,
    seed: int = 0,
    task: Name | None = None,
    script: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> None:
    """Play episodes in a window on the desktop until it is closed. It opens no network port."""
    evaluator = Evaluator.of(run, settings or {}, plugins, task=task, script=script)
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        raise LopeError("there is no display for the viewer; add --video play.gif")
    envs = make_environments(
        evaluator.registry, evaluator.config.world, 1, stream_seed(seed, "lope play")
    )
    if not isinstance(envs, Locomotion):
        raise LopeError("the viewer shows Lope's own robots; add --video play.gif")
    model, policy = envs.body.model, TrainedPolicy(evaluator.agent, seed)
    data = mujoco.MjData(model)
    gaits = {} if script else drawn_gaits(evaluator.registry, envs.task, training=False)
    pilot = hand_over(envs, gaits) if gaits else None
    with closing(envs), _window(model, data, pilot.press if pilot else None) as window:
        aim(window.cam, envs.body, overhead=bool(envs.task.walls))
        window.cam.type, window.cam.trackbodyid = (
            mujoco.mjtCamera.mjCAMERA_TRACKING,
            envs.body.skeleton.root,
        )
        due = time.perf_counter()
        while window.is_running():
            for _ in step_episodes(envs, policy, evaluator.config.eval.deterministic):
                if not window.is_running():
                    return
                with window.lock():
                    mujoco.mj_forward(model, envs.physics.data(0, data))
                if pilot:
                    window.set_texts((None, None, *pilot.caption(envs.body)))
                window.sync()
                due = max(due + envs.step_seconds, time.perf_counter())
                time.sleep(max(0, due - time.perf_counter()))


@contextmanager
def _window(
    model: mujoco.MjModel, data: mujoco.MjData, on_key: Callable[[int], None] | None
) -> Iterator[Any]:
    from mujoco import viewer  # It loads the windowing library.

    before = set(threading.enumerate())
    try:
        window = viewer.launch_passive(
            model, data, key_callback=on_key, show_left_ui=False, show_right_ui=False
        )
    except RuntimeError as error:
        if "mjpython" not in str(error):
            raise
        command = shlex.join(["mjpython", *sys.orig_argv[1:]])
        raise LopeError(f"on macOS the viewer needs MuJoCo's own launcher: {command}") from None
    drawing = set(threading.enumerate()) - before
    try:
        yield window
    finally:
        window.close()
        # Closing only asks. A thread that still draws when Python exits hangs or crashes it.
        for thread in drawing:
            thread.join()
