"""Kill runs with SIGKILL at random moments, resume them, and compare with unbroken ones.

    python benchmarks/kill.py --kills 20    # for each of the seven cases

A checkpoint is saved every 50 ms. Writing one is brief, so --in-saves waits for a write to begin.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lope
from lope.testing.checks import first_difference

COMMON = ["threads=2", "checkpoint_seconds=0.05", "task.seconds=1", "eval.episodes=2"]
REPLAY = ["buffer.warmup=200", "buffer.capacity=2000"]
# With these, even an untrained robot's levels move.
LIVELY = "{promote_above: 0.4, demote_below: 0.4, first_level: 0.5, step: 0.03}"
CURRICULA = [
    "envs=8",
    "task.terrain={kind: mixed, height: 0.1}",
    "task.observations.scan={}",
    f"task.curricula={{terrain: {LIVELY}, speed_range: {LIVELY}}}",
]
# The command, its settings, and about as many steps as it makes between two kills.
CASES = {
    "softq": ("train walker walk --algo softq", REPLAY, 600),
    "sac": ("train hopper run --algo sac", [*REPLAY, "randomise.mass=0.2"], 800),
    "ppo": ("train ant track --algo ppo", ["envs=8", "buffer.length=16"], 1200),
    "dqn": ("train cheetah jump --algo dqn", [*REPLAY, "buffer.name=prioritized"], 800),
    "curricula": ("train ant track", [*REPLAY, *CURRICULA, "backend=traced"], 400),
    "compiled": ("train ant track", [*REPLAY, *CURRICULA, "backend=compiled"], 400),
    "pipeline": ("pipeline walk-run-jump", REPLAY, 200),
}


def launch(case: str, kills: int, out: Path) -> subprocess.Popen[bytes]:
    words, settings, steps = CASES[case]
    command = [*words.split(), "--out", str(out)]
    command += [f"--set={each}" for each in [*COMMON, *settings, f"steps={steps * (kills + 2)}"]]
    if (out / "config.yaml").exists():
        command = ["resume", str(out)]
    return subprocess.Popen(
        [sys.executable, "-m", "lope", *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def contents(folder: Path) -> dict[str, object]:
    runs = {
        str(each.parent.relative_to(folder)): lope.Run(each.parent)
        for each in folder.rglob("config.yaml")
    }
    found = {}
    for name, run in runs.items():
        checkpoint = run.load_checkpoint() | {"seconds": 0, "metrics_bytes": 0}
        found[name] = [checkpoint, run.load_policy(), [row | {"seconds": 0} for row in run.metrics]]
    return found


def finish(process: subprocess.Popen[bytes]) -> None:
    process.communicate()
    if process.returncode:
        sys.exit(f"{process.args} ended with status {process.returncode}")


def stress(case: str, kills: int, folder: Path, rng: random.Random, aim: bool) -> None:
    finish(launch(case, kills, folder / "unbroken"))
    landed = in_saves = 0
    for _ in range(kills):
        with launch(case, kills, folder / "killed") as process:
            process.stdout.readline()  # Training has begun.
            time.sleep(rng.uniform(0, 0.4))
            while aim and process.poll() is None and not any(folder.glob("killed/**/.partial-*")):
                pass
            landed += process.poll() is None
            process.kill()
        in_saves += any((folder / "killed").rglob(".partial-*"))
    finish(launch(case, kills, folder / "killed"))
    if place := first_difference(contents(folder / "unbroken"), contents(folder / "killed")):
        sys.exit(f"{case}: differs in {place}")
    print(
        f"{case}: identical after {landed} kills, of which {in_saves} left a partial file; "
        f"{describe(folder / 'killed')}",
        flush=True,
    )


def describe(folder: Path) -> str:
    """What was really exercised: an update can fall back, and a level can stand still."""
    run = lope.Run(min(folder.rglob("config.yaml")).parent)
    memory = run.load_checkpoint()["envs"]["memory"]
    levels = [
        f"{name} from {values.min():.2f} to {values.max():.2f}"
        for name, values in memory.items()
        if name.startswith("level/")
    ]
    return ", ".join([f"backend={run.config.backend}", *levels])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=20, help="for each case")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--in-saves", action="store_true")
    options = parser.parse_args()
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            stress(case, options.kills, Path(folder), random.Random(case), options.in_saves)


if __name__ == "__main__":
    main()
