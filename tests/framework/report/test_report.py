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
from lope.report.statistics import interquartile_mean, with_interval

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
    assert "<svg" in files["return-by-time.svg"]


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
