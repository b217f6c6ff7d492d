"""One contestant's process: python contestant.py NAME ID SEED LIMIT GOAL."""

import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium
from referee import Act, Referee

LONG_BUDGETS = 4


def race_lope(env_id: str, seed: int, referee: Referee, budgets: int = 1) -> None:
    """What `lope train ID` does, with the referee's evaluations for its own. With several
    `budgets` it is as if `--steps` were that many times the default."""
    from lope.config.resolution import resolve
    from lope.parts.agent import Agent
    from lope.parts.registry import Registry
    from lope.runs.trained import TrainedPolicy
    from lope.training.building import build_training
    from lope.training.process import process_set_up

    registry = Registry()
    config = resolve(registry, [{"env": env_id, "seed": seed}])
    # Schedules keep to the budget, but a slow seed may go on past it.
    endless = {
        "steps": 10**9,
        "horizon": budgets * config.steps,
        "eval": config.eval.model_copy(update={"every": 10**9, "episodes": 1}),
    }
    config = config.model_copy(update=endless)

    def make_act() -> Act:
        agent = Agent(registry, config.recipe, training.envs.layout)
        agent.load_state_dict(training.agent.state_dict())
        return TrainedPolicy(agent).act

    with (
        tempfile.TemporaryDirectory() as folder,
        process_set_up(config),
        closing(build_training(registry, config)) as training,
        training.create_run(Path(folder)) as run,
    ):
        training.run(run, lambda: referee.is_over(training.clock.step, make_act))


if __name__ == "__main__":
    name, env_id, seed, limit, goal = sys.argv[1:]
    referee = Referee(env_id, int(seed), float(limit), float(goal))
    if name in ("lope", "lope-first-use"):
        race_lope(env_id, int(seed), referee)
    elif name == "lope-long":
        race_lope(env_id, int(seed), referee, LONG_BUDGETS)
    elif name == "lope-renamed":
        gymnasium.registry["Renamed-v0"] = replace(gymnasium.spec(env_id), id="Renamed-v0")
        race_lope("Renamed-v0", int(seed), referee)
    else:
        from peers import race

        race(name, env_id, int(seed), referee)
