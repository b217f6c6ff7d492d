"""The experiments of docs/transfer.md. Each is a pipeline, over seeds that were not tuned on.

    python benchmarks/transfer.py walker ablation algorithms pushes ant mazes composition

The runs go to runs/benchmarks/transfer, so the command can be stopped and started again, and
each experiment's figures to results/transfer/NAME.json. The first must come before the next three.
"""

import argparse
import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import lope
from lope.config.world import make_environments
from lope.experiments.planning import find_pipeline
from lope.parts.registry import Registry
from lope.report.comparison import compare_with_scratch, cost_to_target, evaluations
from lope.runs.evaluation import Evaluator, trace_episodes
from lope.runs.trained import TrainedPolicy

RUNS = Path("runs/benchmarks/transfer").absolute()
RESULTS, IMAGES = (
    Path(__file__).parent / "results/transfer",
    Path(__file__).parents[1] / "docs/images",
)
FIRST_SEED = 601
PUSHES = (0, 0.5, 1, 1.5, 2, 3)
GAIT_FIGURES = ("target_met", "speed", "flight_share", "jump_height", "cost_of_transport", "falls")

Stages = dict[str, list[lope.Run]]


def stock(name: str, changes: dict[str, dict[str, Any]]) -> lope.Pipeline:
    plan = find_pipeline(Registry(), name)
    stages = {key: each.model_copy(update=changes.get(key)) for key, each in plan.stages.items()}
    return plan.model_copy(update={"stages": stages})


def train(
    plan: lope.Pipeline | str, folder: str, seeds: int, seed: int = FIRST_SEED, **options: Any
) -> Stages:
    runs = lope.pipeline(plan, out=RUNS / folder, seed=seed, seeds=seeds, pictures=False, **options)
    stages = defaultdict(list)
    for run in runs.values():
        stages[run.path.name].append(run)
    return stages


def from_walks(folder: str, stages: dict[str, dict[str, Any]], **options: Any) -> Stages:
    """Stages with the parent `walk` start from the walks of `walker`, seed by seed."""
    found = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + 3):
        start = {"init": str(RUNS / f"walker/seed-{seed}/walk")}
        own = {
            key: stage | {"parent": None, "settings": stage.get("settings", {}) | start}
            if stage.get("parent") == "walk"
            else stage
            for key, stage in stages.items()
        }
        plan = lope.Pipeline(name=folder, robot="walker", stages=own)
        runs = lope.pipeline(
            plan, out=RUNS / folder / str(seed), seed=seed, pictures=False, **options
        )
        for key, run in runs.items():
            found[key].append(run)
    return found


def fresh_scores(
    runs: list[lope.Run], keys: tuple[str, ...] = (), **options: Any
) -> dict[str, Any]:
    results = [lope.evaluate(run, **{"episodes": 20} | options) for run in runs]
    return {
        key: [each[key] for each in results] for key in ("return_mean", *keys) if key in results[0]
    }


def gaits(stages: Stages) -> dict[str, Any]:
    each = {
        name: {"steps_to_target": [*map(cost_to_target, runs)]} | fresh_scores(runs, GAIT_FIGURES)
        for name, runs in stages.items()
    }
    return {"comparison": compare_with_scratch(stages), "stages": each}


def walker() -> dict[str, Any]:
    return gaits(train("walk-run-jump", "walker", 5, scratch=True))


def ant() -> dict[str, Any]:
    plan = stock("walk-run-jump", {"run": {"steps": 100_000}, "jump": {"steps": 100_000}})
    return gaits(train(plan, "ant", 3, robot="ant", scratch=True))


def ablation() -> dict[str, Any]:
    """Steps until the walker runs, by what carries and by the kind of parent."""

    def run(parent: str = "walk", *carry: str, **settings: Any) -> dict[str, Any]:
        chosen = (
            {"transfer": {"carry": ["normaliser", *carry], "critic_warmup": 0}} if carry else {}
        )
        return {"task": "run", "parent": parent, "target": "gait", "settings": chosen | settings}

    broad = {
        "learner.temperature.target_entropy": 0.1,
        "randomise": {"push_speed": 1, "push_seconds": 1.5},
    }
    stages = {
        "policy": run("walk", "policy"),
        "critic": run("walk", "critic", "temperature"),
        "experience": run("walk", "policy", "critic", "temperature", "experience"),
        "broad-walk": {"task": "walk", "settings": broad},
        "broad": run("broad-walk"),
    }
    for algo in ("sac", "td3"):
        stages[f"{algo}-walk"] = {"task": "walk", "algo": algo}
        stages[algo] = run(f"{algo}-walk")
        stages[f"{algo}-alone"] = run(None) | {"algo": algo}
    found = from_walks("ablation", stages)
    return {name: [*map(cost_to_target, runs)] for name, runs in found.items()}


def algorithms() -> dict[str, Any]:
    """Each evaluation of a walk in a new algorithm, as a share of its parent's return."""
    changes = {"to-ppo": ("walk", "ppo"), "to-sac": ("walk", "sac")}
    changes |= {"from-ppo": ("to-ppo", "softq"), "from-sac": ("to-sac", "softq")}
    stages = {
        name: {
            "task": "walk",
            "parent": parent,
            "algo": algo,
            "steps": 200_000 if algo == "ppo" else None,
        }
        for name, (parent, algo) in changes.items()
    }
    figures: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for name, runs in from_walks("algorithms", stages, settings={"eval.episodes": 10}).items():
        for run in runs:
            source = lope.evaluate(run.config.init, episodes=20)["return_mean"]
            shares = [row["eval_return"] / source for row in evaluations(run)]
            for key, share in {
                "at once": shares[0],
                "lowest": min(shares),
                "last": shares[-1],
            }.items():
                figures[name][key].append(share)
    return figures


def pushes() -> dict[str, Any]:
    """The share of 10 s episodes that end standing, with a push every 3 s on average."""
    figures: dict[str, Any] = defaultdict(dict)
    for algo, folder in {"softq": "walker/seed-{}/walk", "td3": "ablation/{}/td3-walk"}.items():
        runs = [lope.Run(RUNS / folder.format(FIRST_SEED + index)) for index in range(3)]
        for speed in PUSHES:
            scores = fresh_scores(
                runs, ("falls",), episodes=50, settings={"randomise.push_speed": speed}
            )
            figures[algo][speed] = [1 - falls / 50 for falls in scores["falls"]]
    return figures


def mazes(seeds: int = 1) -> dict[str, Any]:
    soft = train("roam-mazes", "mazes", seeds, scratch=True)
    settings = find_pipeline(Registry(), "roam-mazes").stages["roam"].settings
    plain = {key: value for key, value in settings.items() if not key.startswith("learner.")}
    ddpg = train(
        stock("roam-mazes", {"roam": {"settings": plain}}), "mazes-ddpg", seeds, algo="ddpg"
    )
    stages = soft | {f"{name}-ddpg": runs for name, runs in ddpg.items()}
    draw_mazes(stages)
    return {
        name: fresh_scores(runs, ("speed", "goal_share", "falls")) for name, runs in stages.items()
    }


def draw_mazes(stages: Stages) -> None:
    figure = Figure(figsize=(15, 3.2), layout="constrained")
    panels = iter(figure.subplots(1, 5))
    for name, title in {"roam": "softq on roam", "roam-ddpg": "ddpg on roam"}.items():
        evaluator, panel = (
            Evaluator.of(stages[name][0], {"randomise.push_speed": 0}, ()),
            next(panels),
        )
        with closing(make_environments(evaluator.registry, evaluator.config.world, 40, 0)) as envs:
            for trace in trace_episodes(
                envs, TrainedPolicy(evaluator.agent, 0), deterministic=False
            ):
                panel.plot(*trace["position"][:, :2].T, linewidth=0.8)
        panel.set(title=title, xlabel="metres", xlim=(-16, 16), ylim=(-16, 16), aspect="equal")
    labels = {"": "softq from roam", "-scratch": "softq from scratch", "-ddpg": "ddpg from roam"}
    for task, panel in zip(("wide-hallway", "narrow-hallway", "u-maze"), panels, strict=True):
        for colour, (suffix, label) in enumerate(labels.items()):
            for index, run in enumerate(stages[task + suffix]):
                curve = np.array(
                    [(row["step"] / 1000, row["eval_return"]) for row in evaluations(run)]
                )
                panel.plot(*curve.T, f"C{colour}", label=None if index else label)
        panel.set(title=f"return on {task}", xlabel="thousand steps")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower right", ncols=3)
    figure.savefig(IMAGES / "mazes.png", dpi=90)


def composition() -> dict[str, Any]:
    """Each stage's return on the summed task. The ant's first seeds informed its pipeline."""
    summed = {
        "compose-point": {"episodes": 200, "settings": {"task": {"x": 2, "y": 2}}},
        "compose-directions": {"task": "along-both", "settings": {"randomise.push_speed": 0}},
    }
    return {
        f"{name}/{stage}": fresh_scores(runs, ("speed", "ground_speed"), **options)
        for name, options in summed.items()
        for stage, runs in train(
            name, name, 3, FIRST_SEED + 10 * (name == "compose-directions")
        ).items()
    }


if __name__ == "__main__":
    experiments = (walker, ablation, algorithms, pushes, ant, mazes, composition)
    by_name = {each.__name__: each for each in experiments}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=by_name)
    for name in parser.parse_args().names:
        figures = json.loads(
            json.dumps(by_name[name]()), parse_float=lambda text: round(float(text), 3)
        )
        text = (
            "{\n"
            + ",\n".join(
                f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in figures.items()
            )
            + "\n}\n"
        )
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{name}.json").write_text(text)
        print(name, text, flush=True)
