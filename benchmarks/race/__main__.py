"""Race Lope against tuned peers to a fixed return, one process at a time. It needs the `bench`
extra and a quiet machine.

    python benchmarks/race                  # run what is missing, then print the table and draw
    python benchmarks/race Hopper-v5 --table

A peer is stopped at three times Lope's time. The slower peer gets one seed, which is stopped when
the other has finished, and the faster one its third only if that can change the verdict.
Each run goes to results/race.jsonl as it ends, so the command can be stopped and started again.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from referee import GOALS

HERE = Path(__file__).parent
RESULTS, PICTURE = HERE.parent / "results/race.jsonl", HERE.parent.parent / "docs/images/race.png"
SEEDS = (501, 502, 503)
LOPE_LIMIT, PEER_PATIENCE = 150, 3
# The one that is expected to be faster comes first.
PEERS = {
    "Hopper-v5": ("sbx-sac", "sb3-ppo"),
    "Walker2d-v5": ("sb3-ppo", "sbx-sac"),
    "HalfCheetah-v5": ("sbx-sac", "sb3-ppo"),
    "Ant-v5": ("sb3-ppo", "sbx-sac"),
    "Humanoid-v5": ("sbx-sac", "sb3-ppo"),
}
COLOURS = {"lope-softq": "C0", "sb3-ppo": "C1", "sbx-sac": "C3"}

Row = dict[str, Any]


def recorded(env_id: str, name: str) -> list[Row]:
    rows = map(json.loads, RESULTS.read_text().splitlines()) if RESULTS.exists() else []
    return [row for row in rows if (row["task"], row["contestant"]) == (env_id, name)]


def finish_time(row: Row) -> float:
    seconds, _, score = row["curve"][-1]
    return seconds if score >= GOALS[row["task"]] else math.inf


def median_time(rows: list[Row]) -> float:
    return statistics.median(map(finish_time, rows))


def enter(
    env_id: str, name: str, seeds: tuple[int, ...], limit: float, verdict_at: float | None = None
) -> list[Row]:
    for seed in seeds:
        rows = recorded(env_id, name)
        if seed in [row["seed"] for row in rows] or _decided(rows, verdict_at):
            continue
        command = [sys.executable, HERE / "contestant.py", name, env_id, str(seed), str(limit)]
        start = os.environ | {"RACE_STARTED": repr(time.time())}
        output = subprocess.run(command, env=start, stdout=subprocess.PIPE, check=True).stdout
        scores = [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
        curve = [[each["seconds"], each["step"], each["return"]] for each in scores]
        row = {"task": env_id, "contestant": name, "seed": seed, "limit": limit, "curve": curve}
        with RESULTS.open("a") as file:
            print(json.dumps(row), file=file)
        print(env_id, name, seed, describe(row), flush=True)
    return recorded(env_id, name)


def _decided(rows: list[Row], seconds: float | None) -> bool:
    """Once two seeds of three are on one side of a time, so is their median."""
    return seconds is not None and len({finish_time(row) >= seconds for row in rows}) < len(rows)


def run(env_id: str, with_peers: bool) -> None:
    peers = PEERS[env_id]
    fastest = min(median_time(enter(env_id, "lope-softq", SEEDS, LOPE_LIMIT)), LOPE_LIMIT)
    if not with_peers:
        return
    limit = round(PEER_PATIENCE * fastest)
    favourite = enter(env_id, peers[0], SEEDS[:1], limit)[0]
    rival = enter(env_id, peers[1], SEEDS[:1], min(limit, finish_time(favourite)))[0]
    best = min(favourite, rival, key=lambda row: (finish_time(row), -best_return(row)))
    enter(env_id, best["contestant"], SEEDS, limit, verdict_at=2 * fastest)


def best_return(row: Row) -> float:
    return max(score for *_, score in row["curve"])


def describe(row: Row) -> str:
    if math.isinf(seconds := finish_time(row)):
        return f"over {row['limit']:.0f} (best {best_return(row)})"
    return f"{seconds:.0f}"


def show() -> None:
    figure = Figure(figsize=(15, 3.3), layout="constrained")
    for panel, (env_id, goal) in zip(figure.subplots(1, len(GOALS)), GOALS.items(), strict=True):
        print(f"{env_id} to {goal}, seconds")
        for name, colour in COLOURS.items():
            for index, row in enumerate(rows := recorded(env_id, name)):
                seconds, _, scores = zip(*row["curve"], strict=True)
                label = None if index else name
                panel.plot(seconds, scores, colour, linewidth=1.2, label=label)
            if rows:
                print(
                    f"  {name:11} median {median_time(rows):4.0f}:", ", ".join(map(describe, rows))
                )
        panel.axhline(goal, color="0.6", linestyle=":")
        panel.set(title=env_id, xlabel="seconds", xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, fontsize="small", loc="lower right")
    figure.supylabel("return", fontsize="medium")
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", default=list(GOALS), help="by default all five")
    parser.add_argument("--table", action="store_true", help="run nothing")
    parser.add_argument("--lope-only", action="store_true", help="run no peer")
    options = parser.parse_args()
    for task in () if options.table else options.tasks:
        run(task, with_peers=not options.lope_only)
    show()
