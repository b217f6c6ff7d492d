"""The experiments of docs/transfer-results.md and docs/repertoire.md, on seeds not tuned on.

    python benchmarks/transfer.py 'gaits/walker/*'   # train what is missing, then print the table
    python benchmarks/transfer.py --table '*'        # only print

A case is named EXPERIMENT/VARIANT/SEED. Its runs stay in runs/benchmarks/transfer and its figures
go to results/transfer.jsonl, so the command can be stopped and started again. Every run uses one
thread, so each core can take one of these commands, and its seconds leave out any compile.
"""

import math
import os
from itertools import permutations
from pathlib import Path
from typing import Any

import yaml
from records import Row, case_parser, run_cases
from roaming import direction_shares, draw_mazes

import lope
from lope.experiments.planning import find_pipeline
from lope.parts.registry import Registry
from lope.report.comparison import cost_to_target, evaluations

RUNS = Path("runs/benchmarks/transfer").absolute()
SKILLS = Path(__file__).parent / "skills"
PLUGINS = [SKILLS / "pieces.py"]
THREE_SEEDS = range(1401, 1404)
SEEDS = {
    "gaits/walker": range(1401, 1406),
    **dict.fromkeys(("gaits/unitree_h1", "narrow/ant", "narrow/unitree_h1"), THREE_SEEDS),
    **dict.fromkeys(("repertoire/walker-sac", "repertoire/walker-td3"), THREE_SEEDS),
    **dict.fromkeys(("mazes/ant", "composition/point", "composition/directions"), THREE_SEEDS),
    # Earlier seeds informed the defaults of these.
    **dict.fromkeys(("repertoire/walker-softq", "skills/walker"), range(1402, 1407)),
    "algorithms/walker": range(1411, 1414),
    "gaits/go1": range(1421, 1424),
    "repertoire/go1-softq": range(1411, 1414),
}
GAITS = ("stand", "walk", "backward", "run", "jump")
EPISODES, SECONDS_PER_GAIT = 20, 4
SKILL_EVALUATIONS = {"every": 3000, "episodes": 10}

Stages = dict[str, dict[str, Any]]


def stages_of(pipeline: str | Path) -> Stages:
    stages = find_pipeline(Registry(), pipeline).stages
    return {name: stage.model_dump(exclude_defaults=True) for name, stage in stages.items()}


def train(case: str, robot: str | None, stages: Stages, **options: Any) -> dict[str, lope.Run]:
    plan = lope.Pipeline(name=case.partition("/")[0], robot=robot, stages=stages)
    settings = {"threads": 1} | options.pop("settings", {})
    seed = int(case.rpartition("/")[2])
    return lope.pipeline(
        plan, out=RUNS / case, seed=seed, pictures=False, settings=settings, **options
    )


def episodes_met(run: lope.Run, **options: Any) -> int:
    return lope.evaluate(run, episodes=EPISODES, plugins=PLUGINS, **options)["episodes_met"]


def costs(runs: dict[str, lope.Run]) -> Row:
    """What each run spent until it met its target, or for a parent in all. Null is never."""
    row = {}
    for name, run in runs.items():
        for unit in ("step", "seconds"):
            cost = cost_to_target(run, unit) if run.config.target else run.metrics[-1][unit]
            row[f"{name} {unit}"] = None if math.isinf(cost) else cost
        if run.config.has_target:
            row[f"{name} episodes met"] = episodes_met(run)
    return row


def gaits(case: str, robot: str) -> Row:
    """`walk-run-jump` against scratch. A real humanoid only runs."""
    stages = stages_of("walk-run-jump")
    for name in ("run", "jump"):
        stages[name]["target"] = "gait"
    if robot == "unitree_h1":
        del stages["jump"]
    return costs(train(case, robot, stages, scratch=True))


def narrow(case: str, robot: str) -> Row:
    """From a walk at one speed and rhythm, to the gait that such a parent has held back."""
    task = "jump" if robot == "ant" else "run"
    stages = {"walk": {"task": "walk"}, task: {"task": task, "parent": "walk", "target": "gait"}}
    return costs(train(case, robot, stages, scratch=True))


def train_repertoire(variant: str, seed: str) -> lope.Run:
    robot, algo = variant.split("-")
    stages = {"all": {"task": "repertoire"}}
    return train(f"repertoire/{variant}/{seed}", robot, stages, algo=algo)["all"]


def repertoire(case: str, variant: str) -> Row:
    """Each gait's target, and falls in a script for each change from one gait to another."""
    run = train_repertoire(variant, case.rpartition("/")[2])
    row = {unit: run.metrics[-1][unit] for unit in ("step", "seconds")}
    row |= {gait: episodes_met(run, task=gait) for gait in GAITS}
    script, falls = run.path.parent / "script.yaml", {}
    for pair in permutations(GAITS, 2):
        script.write_text(yaml.dump([{"task": gait, "seconds": SECONDS_PER_GAIT} for gait in pair]))
        falls[" to ".join(pair)] = lope.evaluate(run, script=script, episodes=EPISODES)["falls"]
    return row | {
        "switching episodes": EPISODES * len(falls),
        "falls": sum(falls.values()),
        "falls by script": {name: count for name, count in falls.items() if count},
    }


def skills(case: str, robot: str) -> Row:
    """The suite and the five gaits, from the repertoire and from scratch."""
    parent = train_repertoire(f"{robot}-softq", case.rpartition("/")[2])
    stages = stages_of(SKILLS / "suite.yaml") | {
        gait: {"task": gait, "target": "gait", "steps": 120_000} for gait in GAITS
    }
    settings = {"init": str(parent.path), "backend": "compiled", "eval": SKILL_EVALUATIONS}
    runs = train(case, robot, stages, scratch=True, plugins=PLUGINS, settings=settings)
    for name in stages:  # A child gets as many steps as its twin.
        lope.resume(runs[name], steps=runs[f"{name}-scratch"].config.steps, plugins=PLUGINS)
    untrained = [name for name in stages if evaluations(runs[name])[0]["target_met"]]
    return costs({"repertoire": parent} | runs) | {"met untrained": untrained}


def algorithms(case: str, robot: str) -> Row:
    """The evaluations of a walk in a new algorithm, as shares of its source's return."""
    stages: Stages = {"softq": {"task": "walk"}}
    for algo in ("ppo", "sac", "td3"):
        steps = 200_000 if algo == "ppo" else 60_000
        there = f"softq-to-{algo}"
        stages[there] = {"task": "walk", "parent": "softq", "algo": algo, "steps": steps}
        stages[f"{algo}-to-softq"] = {"task": "walk", "parent": there, "algo": "softq"}
    runs, row = train(case, robot, stages), {}
    del runs["softq"]
    for name, run in runs.items():
        source = lope.evaluate(run.config.init, episodes=EPISODES)["return_mean"]
        shares = [each["eval_return"] / source for each in evaluations(run)]
        row[name] = {"first": shares[0], "lowest": min(shares), "last": shares[-1]}
    return row


def mazes(case: str, robot: str) -> Row:
    runs = train(case, robot, stages_of("roam-mazes"), scratch=True)
    row: Row = {"direction shares": direction_shares(runs.pop("roam"))}
    for name, run in runs.items():
        result = lope.evaluate(run, episodes=EPISODES)
        row[name] = {key: result[key] for key in ("return_mean", "goal_share") if key in result}
    draw_mazes(sorted((RUNS / case).parent.iterdir()))
    return row


def composition(case: str, name: str) -> Row:
    """Each stage's return on the summed task."""
    robot, summed = {
        "point": (None, {"episodes": 200, "settings": {"task": {"x": 2, "y": 2}}}),
        "directions": (
            "ant",
            {"episodes": EPISODES, "task": "along-both", "settings": {"randomise.push_speed": 0}},
        ),
    }[name]
    runs = train(case, robot, stages_of(f"compose-{name}"))
    return {stage: lope.evaluate(run, **summed)["return_mean"] for stage, run in runs.items()}


def measure(case: str) -> Row:
    experiments = (gaits, narrow, repertoire, skills, algorithms, mazes, composition)
    name, variant, _ = case.split("/")
    return {each.__name__: each for each in experiments}[name](case, variant)


if __name__ == "__main__":
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # Stages then take turns, and do not slow each other.
    cases = (f"{name}/{seed}" for name, seeds in SEEDS.items() for seed in seeds)
    run_cases("transfer", cases, measure, case_parser(__doc__).parse_args())
