"""YAML as people write it: `3e-4` is a number, and a repeated key is a mistake."""

import copy
import functools
import re
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from lope.base.errors import LopeError

MOST_BYTES, MOST_VALUES, MOST_DEPTH = 256 << 10, 50_000, 32


class Key(str):
    """A key that remembers where it was written, for error messages."""

    place = ""


def place_of(key: object) -> str:
    return f"{key.place}: " if isinstance(key, Key) else ""


class _Loader(yaml.SafeLoader):
    source = ""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys: dict[Hashable, Key] = {}
        for written, _ in node.value:
            if isinstance(written, yaml.ScalarNode):
                key = Key(written.value)
                key.place = f"{self.source}, line {written.start_mark.line + 1}"
                if keys.setdefault(key, key) is not key:
                    raise LopeError(f"{key.place}: the key {key!r} is given twice")
        mapping = super().construct_mapping(node, deep)
        return {keys.get(key, key): value for key, value in mapping.items()}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(Key, lambda dumper, key: dumper.represent_str(str(key)))
_EXPONENT = (
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$|^[-+]\.\d+$"),
    list("-+.0123456789"),
)
_Loader.add_implicit_resolver(*_EXPONENT)
_Dumper.add_implicit_resolver(*_EXPONENT)  # So that text like "1e3" gets its quotes.


def _parse(text: str | bytes, source: str) -> Any:
    return copy.deepcopy(_parse_once(text, source))


@functools.lru_cache(maxsize=256)  # Every registry reads the stock files, and parsing is slow.
def _parse_once(text: str | bytes, source: str) -> Any:
    too_large = LopeError(f"{source} has over {MOST_VALUES:,} values or over {MOST_DEPTH} levels")
    try:
        loader = _Loader(text)
        loader.source = source
        if (root := loader.get_single_node()) is None:
            return None
        # Aliases can make a small file endless, so it is measured as if they were spelt out.
        for count, depth in enumerate(_depths(root, 0)):
            if count > MOST_VALUES or depth > MOST_DEPTH:
                raise too_large
        return loader.construct_document(root)
    except RecursionError:
        raise too_large from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LopeError(f"{source}{line}: {error.problem}") from None
    except ValueError as error:  # Text that looks like a date and is none.
        raise LopeError(f"{source}: {error}") from None
    except yaml.reader.ReaderError as error:
        raise LopeError(f"{source} is not UTF-8 text: {error.reason}") from None


def _depths(node: yaml.Node, depth: int) -> Iterator[int]:
    yield depth
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _depths(child, depth + 1)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    if not isinstance(content := _read(path), dict | None):
        raise LopeError(f"{path} must hold `key: value` lines")
    return content or {}


def read_yaml_list(path: str | Path) -> list[Any]:
    if not isinstance(content := _read(path), list | None):
        raise LopeError(f"{path} must hold a list, with `- ` before each entry")
    return content or []


def _read(path: str | Path) -> Any:
    try:
        with Path(path).open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise LopeError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MOST_BYTES:
        raise LopeError(f"{path} is larger than {MOST_BYTES >> 10} KiB, too large for settings")
    return _parse(text, str(path))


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


def to_yaml(values: dict[str, Any]) -> str:
    try:
        return yaml.dump(values, Dumper=_Dumper, sort_keys=False)
    except yaml.representer.RepresenterError as error:
        raise LopeError(
            f"settings must be numbers, text, lists and mappings, not {error.args[-1]!r}"
        ) from None
