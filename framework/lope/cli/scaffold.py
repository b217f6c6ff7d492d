"""`lope new plugin`: a package to start from."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from lope.base.errors import LopeError
from lope.base.files import write_errors
from lope.parts.registry import Registry
from lope.runs.folder import check_free

TEMPLATES = Path(__file__).parent / "template"


def write_plugin(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise LopeError(
            f"{name!r} cannot name a package: start with a letter, and use letters, digits, - and _"
        )
    words = re.split("[-_]", name.lower())
    module = "_".join(["lope", *words])
    if name in Registry().offers["algorithm"] or find_spec(module):
        raise LopeError(f"the name {name!r} is taken by an installed plugin; choose another")
    check_free(folder)
    values = {"name": name, "module": module, "learner": "".join(map(str.title, words))}
    files = {
        "pyproject": "pyproject.toml",
        "readme": "README.md",
        "learner": f"{module}.py",
        "test": f"test_{module}.py",
    }
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for template, file in files.items():
            text = Template((TEMPLATES / f"{template}.txt").read_text()).substitute(values)
            (folder / file).write_text(text)
    return folder
