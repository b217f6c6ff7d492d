"""The README's commands on other people's machines, with a stand-in for Python and pip."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

# It logs its arguments, and fails where they match $FAILS. Copies in .venv inherit $OLD.
PYTHON = """#!/bin/sh
case "$*" in
  -c*import?pip*) test -e .venv/bin/pip && test ! -e .venv/old; exit;;
  -c*) test -z "$OLD"; exit;;
  *freeze) exit;;
esac
echo "$*" >> log
case "$*" in *venv*) rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python;; esac
echo "$*" | grep -qE -- "${FAILS:-^$}" && exit 1
case "$*" in
  *venv*) touch .venv/bin/pip;;
  *editable*) cp "$0" .venv/bin/lope;;
esac
"""


@pytest.fixture
def make(root):
    if not shutil.which("make"):
        pytest.skip("needs make")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(root / name, name)
    Path("bin").mkdir()
    for name, text in {"python3": PYTHON, "uname": "#!/bin/sh\necho ${SYSTEM:-Linux}"}.items():
        Path("bin", name).write_text(text)
        Path("bin", name).chmod(0o755)

    def run(**variables):
        Path("log").write_text("")
        path = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["make", "demo"], env=path | variables, capture_output=True, text=True
        )
        return done.returncode, done.stdout, Path("log").read_text().splitlines()

    return run


@pytest.mark.parametrize("step", ["venv", "install"])
def test_a_failed_install_is_made_good(make, step):
    assert make(FAILS=step)[0] != 0
    status, _, log = make()
    assert status == 0 and "+cpu" in log[-3] and log[-1] == "pipeline walk-run-jump"
    assert make()[2] == ["pipeline walk-run-jump"]


def test_an_old_python_is_named_and_its_environment_rebuilt(make):
    status, output, log = make(OLD="yes")
    assert status != 0 and "needs Python 3.11" in output and log == []
    make()
    Path(".venv/old").touch()
    status, _, log = make()
    assert status == 0 and log[0] == "-m venv --clear .venv"


@pytest.mark.parametrize(
    ("variables", "sources", "warned"),
    [
        ({}, ["pip"], False),
        ({"FAILS": "no-deps torch"}, ["pip", "pytorch"], False),
        ({"FAILS": "torch"}, ["pip", "pytorch"], True),
        ({"SYSTEM": "Darwin"}, [], False),
    ],
)
def test_the_demo_fetches_no_cuda_or_says_its_size_first(make, variables, sources, warned):
    status, output, log = make(**variables)
    tried = ["pytorch" if "/whl/cpu" in line else "pip" for line in log if line.endswith("+cpu")]
    assert (status, tried, "GB to download" in output) == (0, sources, warned)
