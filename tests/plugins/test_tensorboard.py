import pytest

import lope


def test_tensorboard_shows_the_metrics_once_across_a_resume():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    plugins, settings = ["lope_plugins.tensorboard"], {"eval": {"every": 96, "episodes": 1}}
    run = lope.train("CartPole-v1", steps=160, settings=settings, plugins=plugins)
    run = lope.resume(run, steps=288, plugins=plugins)
    logged = events.EventAccumulator(str(run.path / "tensorboard")).Reload().Scalars("eval_return")
    assert [(each.step, each.value) for each in logged] == [
        (row["step"], row["eval_return"]) for row in run.metrics if "eval_return" in row
    ]
    assert [each.step for each in logged] == [96, 192, 288]
