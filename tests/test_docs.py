"""Runs each page's commands and snippets in order, with training cut short. So too those of the
manual that was released, which must go on working."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import lope
from lope.experiments.workers import LocalWorkers
from lope.sim.task.locomotion import Locomotion
from lope.training.loop import Training

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED_PAGES = sorted(ROOT.glob("tests/files/0.1.0/docs/*.md"))


def blocks(page):
    return re.findall(
        r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.fixture
def _brief(monkeypatch, graphics):
    really_finished = Training.finished.fget

    def finished(training):
        is_a_check = (training.config.env or "").startswith("lope-toy/")
        if is_a_check or isinstance(training.learner, lope.Planner):
            return really_finished(training)
        return training.clock.step >= 32

    monkeypatch.setattr(Training, "finished", property(finished))
    monkeypatch.setattr(Locomotion, "endings", lambda self: (self.elapsed >= 3, self.elapsed < 0))
    monkeypatch.setattr("lope_plugins.softq.composition.UPDATES_PER_SWEEP", 1)
    monkeypatch.setattr("lope.transfer.warm_start.distil", lambda *_: 0)
    monkeypatch.setattr("lope.experiments.jobs.MOST_JOBS_AT_ONCE", 1)
    monkeypatch.setattr(
        LocalWorkers, "train", lambda self, run, steps: lope.resume(run, steps=steps)
    )
    shutil.copy(ROOT / "tests/files/pup.urdf", "dog.urdf")
    macros = '<robot name="pup" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arg name="payload" default="0"/>'
    Path("dog.urdf.xacro").write_text(
        Path("dog.urdf").read_text().replace('<robot name="pup">', macros)
    )


@pytest.mark.usefixtures("_brief")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES + RELEASED_PAGES if blocks(page)],
    ids=lambda page: f"0.1.0-{page.name}" if page in RELEASED_PAGES else page.name,
)
def test_commands_and_snippets_run(page, cli):
    for language, text in blocks(page):
        if file := re.match(r"# (\S+\.(py|yaml))\n", text):
            with open(file[1], "a") as appended:
                appended.write(text)
        elif language == "python":
            exec(text, {})
        else:
            for words in (shlex.split(line, comments=True) for line in text.splitlines()):
                if words[0] == "lope":
                    status, output, errors = cli(*words[1:])
                    assert status == 0, f"{words}: {output}{errors}"


def test_the_tutorial_shows_the_example_whole():
    shown = "".join(
        text for language, text in blocks(ROOT / "docs/tutorial.md") if language == "python"
    )
    assert (
        shown.replace("# lope_tqc.py", "").split()
        == (ROOT / "examples/lope-tqc/lope_tqc.py").read_text().split()
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_algorithm_has_its_entry(registry):
    headings = " ".join(
        re.findall(r"^## .*", (ROOT / "docs/algorithms.md").read_text(), re.MULTILINE)
    )
    assert {*registry.offers["algorithm"]} <= {*re.findall(r"[\w-]+", headings)}
