import base64
import csv
import html
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lope
from lope.report.figures import learning_curves
from lope.report.statistics import interquartile_mean, with_interval
from lope.report.tables import gaits, group_seeds, kept_results

BRIEF = {"threads": 1, "eval": {"episodes": 1, "every": 100}}


def downloads(page):
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', Path(page).read_text())
    return {name: base64.b64decode(data).decode() for name, data in links}


def test_the_interquartile_mean_ignores_outliers_and_its_interval_narrows():
    assert interquartile_mean(np.array([-99, 0, 1, 2, 3, 4, 5, 999])) == 2.5
    values = np.random.default_rng(0).normal(size=400)
    (_, low, high), (middle, near_low, near_high) = with_interval(values[:8]), with_interval(values)
    assert near_low < middle < near_high
    assert 0.15 < near_high - near_low < 0.3 < high - low


def test_seeds_are_grouped_and_differences_listed():
    for name, discount in (("=low", 0.9), ("$high$", 0.99)):
        for seed in (0, 1):
            lope.train(
                "CartPole-v1",
                algo="a2c",
                steps=200,
                seed=seed,
                out=f"study/{name}/{seed}",
                settings=BRIEF | {"discount": discount},
            )
    files = downloads(lope.write_report("study"))
    results = list(csv.DictReader(files["Results.csv"].splitlines()))
    assert [(row["runs"], row["seeds"]) for row in results] == [("$high$", "2"), ("'=low", "2")]
    assert files["Settings that differ.csv"].splitlines()[1:] == ["discount,0.99,0.9"]
    assert "<svg" in files["return-by-time.svg"] and "Gaits.csv" not in files


def test_a_robots_gait_has_a_table_of_its_own(walked):
    (row,) = gaits(kept_results({"walked": [walked]}))
    assert row["speed, m/s"] in [each.get("speed") for each in walked.metrics]
    assert (row["runs"], "episodes that fell" in row) == ("walked", True)


def test_no_two_curves_look_alike(walked):
    (panel,) = learning_curves({str(each): [walked] for each in range(25)}, "step").axes
    assert len({(line.get_color(), line.get_linestyle()) for line in panel.lines}) == 25


@pytest.mark.usefixtures("graphics")
def test_in_a_browser_every_picture_loads_and_names_stay_text(walked, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    name = "<script>document.title='run'"
    page = lope.write_report(shutil.copytree(walked, name), out="report.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', page)

    # The page forbids scripts, so a copy without that rule holds the probe.
    probe = "<script>onload = () => document.body.dataset.widths = [...document.images].map(i => i.naturalWidth)</script>"
    Path("probed.html").write_text(re.sub(r"<meta http-equiv.*", probe, page))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", (tmp_path / "probed.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout

    assert f"<h1>{html.escape(name, quote=False)}</h1>" in shown
    assert shown.count("<script") == 1
    widths = re.search(r'data-widths="([\d,]+)"', shown)[1].split(",")
    assert len(widths) == 5
    assert "0" not in widths


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return lope.train("point", steps=32, out=tmp_path_factory.mktemp("template"), settings=BRIEF)


@pytest.fixture
def stored(template):
    """Makes a finished run with other settings, without training it."""

    def make(name, **changes):
        run = lope.Run(shutil.copytree(template, name))
        run.save_config(run.config.model_copy(update=changes))
        return run

    return make


def grouped(*runs):
    return [[run.path.name for run in group] for group in group_seeds(runs).values()]


def test_a_seed_counts_once_on_whatever_machine(stored):
    a, copy = stored("a"), stored("copy")
    b = stored("b", seed=1, threads=7, backend="eager", checkpoint_seconds=1.0, log_every=9)
    assert grouped(a, lope.Run("a"), copy, b) == [["a", "b"]]


def test_one_seed_in_two_precisions_is_a_comparison(stored):
    runs = [
        stored(f"{precision}-{seed}", seed=seed, precision=precision)
        for precision in ("float32", "bfloat16")
        for seed in (0, 1)
    ]
    assert grouped(*runs) == [["float32-0", "float32-1"], ["bfloat16-0", "bfloat16-1"]]


def test_a_run_that_was_cut_short_is_kept_apart_and_marked(stored):
    done, cut = stored("done", steps=64), stored("cut", steps=64, seed=1)
    done.append_metrics({"step": 64, "seconds": 1, "eval_return": 0})
    assert list(group_seeds([done, cut])) == ["done", "cut (unfinished)"]


def test_runs_are_seeds_of_one_experiment_only_if_their_whole_ancestry_agrees(stored):
    def chain(name, **first):
        run = stored(f"{name}0", **first)
        for depth in (1, 2, 3):
            run = stored(f"{name}{depth}", init=str(run.path))
        return run

    last = chain("a"), chain("b", seed=1), chain("c", seed=2, envs=3)
    assert grouped(*last) == [["a3", "b3"], ["c3"]]
    assert grouped(stored("own", init="own")) == [["own"]]
