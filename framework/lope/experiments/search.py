"""A search with Optuna. Trials advance rung by rung, and weak ones are pruned between rungs.

The study is seeded and its inputs are in the runs' metrics, so a rerun replays it without
any stored state and trains only what is missing. No proposal depends on the number of trials.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from lope.base.errors import LopeError, import_extra
from lope.config.schema import RunConfig
from lope.experiments.jobs import Jobs
from lope.experiments.reruns import set_aside_stale
from lope.experiments.sweep_file import Interval, Search

Configure = Callable[[Mapping[str, Any]], RunConfig]


def run_search(
    search: Search, seeds: Sequence[int], configure: Configure, jobs: Jobs, folder: Path
) -> list[dict[str, Any]]:
    """Return a table row for each trial, the best first."""
    optuna = import_extra("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    startup = search.random_trials
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=startup, seed=seeds[0]),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=startup),
    )
    states, table = optuna.trial.TrialState, []

    def close(trial: Any, state: Any, score: float | None = None) -> None:
        study.tell(trial, score if state == states.COMPLETE else None, state)
        table.append(
            {"trial": trial.number, "state": state.name.lower(), "return": score} | alive.pop(trial)
        )

    while remaining := search.trials - len(study.trials):
        trials = [study.ask() for _ in range(min(search.batch, remaining))]
        alive = {trial: _suggest(trial, search.space) for trial in trials}
        for rung in range(1, search.rungs + 1):
            planned = {}
            for trial, values in list(alive.items()):
                try:
                    planned[trial] = {
                        folder / f"trial-{trial.number}" / f"seed-{seed}": _up_to(
                            configure({**values, "seed": seed}), rung, search.rungs
                        )
                        for seed in seeds
                    }
                except LopeError as error:
                    jobs.failures[folder / f"trial-{trial.number}"] = str(error)
                    close(trial, states.FAIL)
            due = {path: config for configs in planned.values() for path, config in configs.items()}
            set_aside_stale(jobs.registry, due, folder)
            jobs.run(due)
            for trial, configs in planned.items():
                if jobs.failures.keys() & configs.keys():
                    close(trial, states.FAIL)
                    continue
                score = mean(
                    _return_at(jobs.runs[path].metrics, config.steps)
                    for path, config in configs.items()
                )
                trial.report(score, rung)
                if rung == search.rungs or trial.should_prune():
                    close(trial, states.COMPLETE if rung == search.rungs else states.PRUNED, score)
    return sorted(table, key=lambda row: (row["state"] != "complete", -(row["return"] or 0)))


def extremes(search: Search) -> list[dict[str, Any]]:
    """Values that show a misspelt setting, or an interval that leaves its range."""
    return [{key: _ends(values)[end] for key, values in search.space.items()} for end in (0, -1)]


def _ends(values: Interval | list[Any]) -> list[Any]:
    return [values.low, values.high] if isinstance(values, Interval) else values


def _suggest(trial: Any, space: Mapping[str, Interval | list[Any]]) -> dict[str, Any]:
    chosen = {}
    for key, values in space.items():
        if isinstance(values, Interval):
            whole = all(isinstance(end, int) for end in _ends(values))
            suggest = trial.suggest_int if whole else trial.suggest_float
            chosen[key] = suggest(key, values.low, values.high, log=values.log)
        else:  # By index, because Optuna's choices cannot be lists.
            chosen[key] = values[trial.suggest_categorical(key, range(len(values)))]
    return chosen


def _up_to(config: RunConfig, rung: int, rungs: int) -> RunConfig:
    every = max(1, config.steps // rungs)
    return config.model_copy(
        update={"steps": rung * every, "eval": config.eval.model_copy(update={"every": every})}
    )


def _return_at(metrics: Sequence[Mapping[str, Any]], steps: int) -> float:
    rows = [row for row in metrics if "eval_return" in row]
    return next((row for row in rows if row["step"] >= steps), rows[-1])["eval_return"]
