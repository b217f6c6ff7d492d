"""YAML as people write it: `3e-4` is a number, and a repeated key is a mistake."""

import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import yaml

from lope.errors import LopeError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LopeError(f"{source}{line}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise LopeError(f"{source} is not UTF-8 text: {error.reason}") from None


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    try:
        content = _parse(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise LopeError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(content, dict | None):
        raise LopeError(f"{path} must hold `key: value` lines")
    return content or {}


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set KEY=VALUE` options, by dotted key."""
    values = {}
    for assignment in assignments:
        key, equals, text = (piece.strip() for piece in assignment.partition("="))
        if not (key and equals):
            raise LopeError(f"--set takes KEY=VALUE, not {assignment!r}")
        if key in values:
            raise LopeError(f"--set: the key {key!r} is given twice")
        values[key] = _parse(text, f"--set {key}")
    return values
