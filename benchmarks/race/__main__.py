"""Race Lope against its peers, one process at a time. It needs the `bench` extra and a quiet
machine.

    python benchmarks/race goals            # run what is missing, then print the table and draw
    python benchmarks/race goals renamed --tasks Hopper-v5 --table

goals    seconds until a fixed return. Lope's first seed also runs with nothing yet compiled
renamed  the same for Lope, with each task registered under another id
unseen   returns after 30 s and 120 s, on tasks that informed no default
long     Lope's best return within 15 minutes, with a larger budget of steps

The contestants take turns, seed by seed. Each peer runs the first seed with its tuned and its
published settings, and keeps the better. Each run goes to results/race.jsonl as it ends, so the
command can be stopped and started again.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

import platformdirs
from matplotlib.figure import Figure
from referee import GOALS, WARM_UP

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))
from records import Row, parser_of, record, recorded  # noqa: E402

PICTURE = HERE.parent.parent / "docs/images/race.png"
SEEDS = (1801, 1802, 1803)
LOPE, RENAMED, FIRST_USE, LONG = "lope", "lope-renamed", "lope-first-use", "lope-long"
PEERS = ("sb3-ppo", "sbx-sac")
LOPE_LIMIT, PEER_PATIENCE = 600, 2.5
UNSEEN_TASKS, UNSEEN_SECONDS = ("Swimmer-v5", "Pusher-v5", "InvertedDoublePendulum-v5"), (30, 120)
LONG_SECONDS = 900
# Lope keeps what it has compiled, so JAX gets to keep its own.
JAX_CACHE = {
    "JAX_COMPILATION_CACHE_DIR": str(platformdirs.user_cache_path("lope-race")),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def enter(race: str, env_id: str, name: str, seed: int, limit: float) -> Row:
    """A contestant runs again only if it was stopped sooner than it now may be."""
    case, goal = f"{race}/{env_id}/{name}/{seed}", GOALS[env_id] if race == "goals" else None
    row = recorded("race").get(case)
    if row is None or (row["limit"] < limit and math.isinf(finish_time(row))):
        with tempfile.TemporaryDirectory() as empty:
            if name == FIRST_USE:
                caches = {"XDG_CACHE_HOME": empty, "TORCHINDUCTOR_CACHE_DIR": empty}
            else:
                caches = JAX_CACHE
                if "ppo" not in name:  # It compiles nothing.
                    compile_ahead(name, env_id)
            curve = play(name, env_id, seed, limit, goal or math.inf, caches)
        record("race", row := {"case": case, "goal": goal, "limit": limit, "curve": curve})
    return row


@cache
def compile_ahead(name: str, env_id: str) -> None:
    play(name, env_id, 0, WARM_UP, math.inf, JAX_CACHE)


def play(
    name: str, env_id: str, seed: int, limit: float, goal: float, variables: dict[str, str]
) -> list[list[float]]:
    command = [sys.executable, HERE / "contestant.py", *map(str, (name, env_id, seed, limit, goal))]
    start = os.environ | variables | {"RACE_STARTED": repr(time.time())}
    output = subprocess.run(command, env=start, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"[")]


def finish_time(row: Row) -> float:
    seconds, _, score = row["curve"][-1]
    return seconds if row["goal"] is not None and score >= row["goal"] else math.inf


def best_return(row: Row, within: float = math.inf) -> float:
    scores = (score for seconds, _, score in row["curve"] if seconds <= within)
    return max(scores, default=-math.inf)


def enter_peers(race: str, env_id: str, seed: int, limit: float) -> None:
    def standing(name: str) -> tuple[float, float]:
        first = enter(race, env_id, name, SEEDS[0], limit)
        return finish_time(first), -best_return(first)

    for peer in PEERS:
        enter(race, env_id, min(peer, f"{peer}-published", key=standing), seed, limit)


def goals(env_id: str) -> None:
    times = []
    for seed in SEEDS:
        times.append(min(finish_time(enter("goals", env_id, LOPE, seed, LOPE_LIMIT)), LOPE_LIMIT))
        enter_peers("goals", env_id, seed, math.ceil(PEER_PATIENCE * median(times)))
    enter("goals", env_id, FIRST_USE, SEEDS[0], LOPE_LIMIT)
    for seed in SEEDS:  # Lope's median may have grown since a peer was stopped.
        enter_peers("goals", env_id, seed, math.ceil(PEER_PATIENCE * median(times)))


def renamed(env_id: str) -> None:
    for seed in SEEDS:
        enter("goals", env_id, RENAMED, seed, LOPE_LIMIT)


def unseen(env_id: str) -> None:
    for seed in SEEDS:
        enter("unseen", env_id, LOPE, seed, UNSEEN_SECONDS[-1])
        enter_peers("unseen", env_id, seed, UNSEEN_SECONDS[-1])


def long(env_id: str) -> None:
    enter("long", env_id, LONG, SEEDS[0], LONG_SECONDS)


def contestants(race: str, env_id: str) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for case, row in recorded("race").items():
        if case.startswith(f"{race}/{env_id}/"):
            found.setdefault(case.split("/")[2], []).append(row)
    return found


def show(race: str, env_id: str, title: str, figure: Callable[[Row], float]) -> None:
    if entered := contestants(race, env_id):
        print(f"{env_id}, {title}")
    for name, rows in entered.items():
        figures = list(map(figure, rows))
        print(f"  {name:18} median {median(figures):6.0f}:", *(f"{each:.0f}" for each in figures))


def draw() -> None:
    figure = Figure(figsize=(15, 3.3), layout="constrained")
    for panel, (env_id, goal) in zip(figure.subplots(1, len(GOALS)), GOALS.items(), strict=True):
        for colour, (name, rows) in enumerate(sorted(contestants("goals", env_id).items())):
            for row in rows:
                seconds, _, scores = zip(*row["curve"], strict=True)
                label = name if row is rows[0] else None
                panel.plot(seconds, scores, f"C{colour}", linewidth=1.2, label=label)
        panel.axhline(goal, color="0.6", linestyle=":")
        panel.set(title=env_id, xlabel="seconds", xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, fontsize="small", loc="lower right")
    figure.supylabel("return", fontsize="medium")
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    races = {each.__name__: each for each in (goals, renamed, unseen, long)}
    parser = parser_of(__doc__)
    parser.add_argument("races", nargs="+", choices=races)
    parser.add_argument("--tasks", nargs="+", help="by default all of each race's")
    parser.add_argument("--table", action="store_true", help="run nothing")
    options = parser.parse_args()
    for chosen in () if options.table else options.races:
        for task in options.tasks or (UNSEEN_TASKS if chosen == "unseen" else GOALS):
            races[chosen](task)
    for task, goal in GOALS.items():
        show("goals", task, f"seconds to {goal}", finish_time)
        show("long", task, f"best return in {LONG_SECONDS} s", best_return)
    for task in UNSEEN_TASKS:
        for seconds in UNSEEN_SECONDS:
            title = f"best return in {seconds} s"
            show("unseen", task, title, lambda row, within=seconds: best_return(row, within))
    if all(contestants("goals", task) for task in GOALS):
        draw()
