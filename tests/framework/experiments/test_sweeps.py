import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lope
from lope.base.machine import usable_cores
from lope.experiments import workers
from lope.testing.checks import first_difference

SETTINGS = "settings: {env: CartPole-v1, algo: a2c, steps: 1024, eval.episodes: 2}\n"
FAILS_ON_SEED_1 = """
import lope

@lope.hookimpl
def lope_on_metrics(run):
    if run.config.seed == 1:
        raise ValueError("unlucky")
"""


def write(text):
    Path("study.yaml").write_text(text)
    return "study.yaml"


@pytest.fixture
def trained(monkeypatch):
    """Jobs run in this process, which spares each the start of an interpreter."""
    paths = []

    def train(self, run, steps):
        with self.change:
            paths.append(run.path)
            lope.resume(run, steps=steps)

    monkeypatch.setattr(workers.LocalWorkers, "train", train)
    monkeypatch.setattr("lope.experiments.jobs.MOST_JOBS_AT_ONCE", 1)
    return paths


def test_one_failure_stops_no_other_and_a_rerun_does_only_what_is_missing(monkeypatch):
    Path("unlucky.py").write_text(FAILS_ON_SEED_1)
    file, crowd, popen = write(SETTINGS + "seeds: [0, 1, 2]"), [], subprocess.Popen

    def counted(*arguments, **options):
        crowd.append(popen(*arguments, **options))
        assert sum(process.poll() is None for process in crowd) <= usable_cores()
        return crowd[-1]

    monkeypatch.setattr(subprocess, "Popen", counted)
    result = lope.sweep(file, plugins=["unlucky.py"])
    assert result.failures == {Path("runs/study/seed-1"): "ValueError: unlucky"}
    assert [run.config.seed for run in result.runs] == [0, 2]

    result = lope.sweep(file)
    assert (result.failures, len(result.runs), len(crowd)) == ({}, 3, 4)
    assert Path("runs/study/report.html").exists()
    alone = lope.train(config="runs/study/seed-1/config.yaml")
    assert first_difference(alone.load_checkpoint(), result.runs[1].load_checkpoint()) is None


def test_a_grid_can_grow(trained):
    lope.sweep(write(SETTINGS + "grid: {discount: [0.9], policy.hidden: [[8], [8, 8]]}"))
    result = lope.sweep(
        write(SETTINGS + "grid: {discount: [0.9, 0.5], policy.hidden: [[8], [8, 8]]}")
    )
    assert sorted(
        (run.config.discount, len(run.config.policy["hidden"])) for run in result.runs
    ) == [(0.5, 1), (0.5, 2), (0.9, 1), (0.9, 2)]
    assert len(trained) == 4


def test_a_search_prunes_ranks_and_replays(trained):
    file = write(
        SETTINGS
        + "search: {trials: 8, rungs: 2, space: {learner.policy_rate: {low: 1e-5, high: 1e-1, log: true}, envs: [2, 4]}}"
    )
    trials = lope.sweep(file).trials
    steps = {
        row["state"]: lope.Run(f"runs/study/trial-{row['trial']}/seed-0").metrics[-1]["step"]
        for row in trials
    }
    assert steps == {"complete": 1024, "pruned": 512}
    assert trials[0]["return"] == max(row["return"] for row in trials if row["state"] == "complete")
    trained.clear()
    assert lope.sweep(file).trials == trials
    assert trained == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {discount: [0.9, 2]}", "bad setting 'discount'"),
        ("grid: {seed: [1, 2]}", "listed under `seeds`"),
        ("gird: {}", "line 2: unknown setting 'gird'; the nearest is 'grid'"),
        ("search: {space: {discont: [1]}}", "the nearest is 'discount'"),
        ("search: {space: {discount: [1]}}\ngrid: {envs: [1]}", "neither a grid nor a pipeline"),
    ],
)
def test_a_whole_sweep_is_checked_first(text, message):
    with pytest.raises(lope.LopeError, match=message):
        lope.sweep(write(SETTINGS + text))
    assert not Path("runs").exists()


def test_two_ray_nodes_give_the_local_results_although_a_worker_dies(root):
    pytest.importorskip("ray")
    isolated = ["unshare", "--map-root-user", "--net"]
    if (
        not shutil.which("ip")
        or not shutil.which("unshare")
        or subprocess.run([*isolated, "true"]).returncode
    ):
        pytest.skip("needs a network namespace, to keep the cluster on loopback")
    scenario = [
        sys.executable,
        Path(__file__).with_name("ray_scenario.py"),
        root / "tests/files/pup.urdf",
    ]
    done = subprocess.run([*isolated, *scenario], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 runs are identical, on 2 nodes, after 1 lost worker" in done.stdout
