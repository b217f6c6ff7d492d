"""Race Lope against tuned peers to a fixed return, one process at a time. It needs the `bench`
extra and a quiet machine.

    python benchmarks/race                  # run what is missing, then print the table and draw
    python benchmarks/race Hopper-v5 --table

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
# Lope's entries besides softq, and the peers with the one that is expected to be faster first.
FIELDS = {
    "Hopper-v5": ((), ("sbx-sac", "sb3-ppo")),
    "Walker2d-v5": ((), ("sb3-ppo", "sbx-sac")),
    "HalfCheetah-v5": (("lope-ppo",), ("sbx-sac", "sb3-ppo")),
    "Ant-v5": ((), ("sb3-ppo", "sbx-sac")),
    "Humanoid-v5": ((), ("sbx-sac", "sb3-ppo")),
}
COLOURS = {"lope-softq": "C0", "lope-ppo": "C9", "sb3-ppo": "C1", "sbx-sac": "C3"}

Row = dict[str, Any]


def recorded(env_id: str, name: str) -> list[Row]:
    rows = map(json.loads, RESULTS.read_text().splitlines()) if RESULTS.exists() else []
    return [row for row in rows if (row["task"], row["contestant"]) == (env_id, name)]


def finish_time(row: Row) -> float:
    seconds, _, score = row["curve"][-1]
    return seconds if score >= GOALS[row["task"]] else math.inf


def median_time(rows: list[Row]) -> float:
    return statistics.median(map(finish_time, rows))


def enter(env_id: str, name: str, seeds: tuple[int, ...], limit: float) -> list[Row]:
    for seed in seeds:
        rows = recorded(env_id, name)
        # Once two of three have run out of time, so has the median.
        if seed in [row["seed"] for row in rows] or [*map(finish_time, rows)].count(math.inf) > 1:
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


def run(env_id: str, with_peers: bool) -> None:
    others, peers = FIELDS[env_id]
    times = [
        median_time(enter(env_id, name, SEEDS, LOPE_LIMIT)) for name in (*others, "lope-softq")
    ]
    if not with_peers:
        return
    limit = round(PEER_PATIENCE * min(*times, LOPE_LIMIT))
    firsts = {name: enter(env_id, name, SEEDS[:1], limit)[0] for name in peers}
    best = min(peers, key=lambda name: (finish_time(firsts[name]), -best_return(firsts[name])))
    enter(env_id, best, SEEDS, limit)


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
