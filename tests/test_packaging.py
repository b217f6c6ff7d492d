"""Lope and its plugins as users install them: from wheels, outside the checkout."""

import os
from pathlib import Path

import pytest

TINY = [
    f"--set={each}"
    for each in (
        "steps=320",
        "buffer.warmup=160",
        "task.seconds=0.2",
        "eval={episodes: 1, every: 999}",
    )
]


@pytest.fixture
def install(python, tmp_path):
    """Builds and installs projects into a folder; gives an environment that finds them first."""

    def run(*projects):
        python(
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--no-index",
            "--target",
            tmp_path / "site",
            *projects,
        )
        return os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    return run


def test_the_wheel_and_the_tutorials_package_run_the_pipeline_beside_a_users_own_files(
    root, install, python
):
    env = install(root, root / "examples/lope-tqc")
    Path("tasks.py").write_text("raise SystemExit('tasks.py was imported')")
    Path("plugins").mkdir()
    Path("plugins/__init__.py").write_text("raise SystemExit('plugins was imported')")
    assert "/site/lope/" in python("-c", "import lope; print(lope.__file__)", env=env)
    assert {path.name for path in Path("site").iterdir() if "-" not in path.name} <= {
        "bin",
        "__pycache__",
        "lope",
        "lope_plugins",
        "lope_robots",
        "lope_tasks",
        "lope_tqc.py",
    }

    output = python(
        "-m", "lope", "pipeline", "walk-run-jump", "--algo", "tqc", "--out", "out", *TINY, env=env
    )
    assert "Training walker jump with tqc" in output
    assert {"curves.png", "report.html", "walk", "run", "jump"} <= set(os.listdir("out"))
    assert "Trained for 480 steps" in python(
        "-m", "lope", "resume", "out/run", "--steps", 480, env=env
    )


def test_the_tutorials_algorithm_is_short_and_passes_the_check(root, cli):
    source = root / "examples/lope-tqc/lope_tqc.py"
    assert len(source.read_text().splitlines()) < 100
    status, output, _ = cli("check", "tqc", "--plugin", source, "--set", "envs=16")
    assert (status, output.count("passed")) == (0, 8)


def test_a_new_plugin_installs_and_passes_its_own_test(cli, install, python):
    assert cli("new", "plugin", "my-idea")[0] == 0
    env = install("./my-idea")
    assert "my-idea (lope" in python("-m", "lope", "list", "my-idea", env=env)
    assert "8 passed" in python("-m", "pytest", "-q", "my-idea", env=env)
    assert cli("new", "plugin", "other", "--out", "my-idea")[0] == 1
