"""The fingerprint of what a run depends on beyond its settings, which include its robot's model."""

import ast
import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash
from gymnasium.envs.registration import EnvSpec, load_env_creator

from lope.config.schema import RunConfig
from lope.config.task_pieces import pieces_used
from lope.envs.gymnasium_in import registration_of
from lope.parts.recipe import Recipe
from lope.parts.registry import Registry

Inputs = dict[str, str]
"""A checksum for each input, by the words for it."""

PARENTS, REGISTRATION = "parent's policy", "environment's registration"
# An upgrade of these is no reason to train again.
LIBRARIES = {
    *("lope", "lope_plugins", "lope_tasks", "gymnasium", "pydantic", "torch"),
    *sys.stdlib_module_names,
}


def fingerprint(registry: Registry, config: RunConfig, parent_marks: Sequence[str]) -> Inputs:
    inputs = {PARENTS: " ".join(parent_marks)}
    for role, name in names_used(config):
        item = registry.get(role, name)
        definition = item.environment if role == "task" else item
        inputs[f"code for the {role} {name!r}"] = _code(definition)
    if spec := registration_of(config.env):
        inputs[REGISTRATION] = registration_checksum(spec)
        inputs["environment's code"] = _code(creator_of(spec))
        for option, value in (spec.kwargs | config.env_options).items():
            with suppress(OSError, ValueError):  # Most text names no file.
                if isinstance(value, str) and (file := Path(value).expanduser()).is_file():
                    inputs[f"file for {option}"] = xxhash.xxh64_hexdigest(file.read_bytes())
    return {what: checksum for what, checksum in inputs.items() if checksum}


def registration_checksum(spec: EnvSpec) -> str:
    """The module of a user's own class has no say: it may be a script now and a plugin later."""
    creator = creator_of(spec)
    is_stock = getattr(creator, "__module__", "").startswith("gymnasium.")
    wrappers = [(each.name, each.kwargs) for each in spec.additional_wrappers]
    facts = [creator, is_stock, spec.max_episode_steps, spec.kwargs, wrappers]
    return xxhash.xxh64_hexdigest(json.dumps(facts, default=_plain, skipkeys=True).encode())


def creator_of(spec: EnvSpec) -> Any:
    entry = spec.entry_point
    return load_env_creator(entry) if isinstance(entry, str) else entry


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    return getattr(value, "__qualname__", type(value).__qualname__)


def _code(definition: Any) -> str:
    """Of the files that define a class and its bases. Comments and layout do not count."""
    own = [
        each
        for each in getattr(definition, "__mro__", [definition])
        if getattr(each, "__module__", "builtins").partition(".")[0] not in LIBRARIES
    ]
    sources = list(_sources(own))
    return xxhash.xxh64_hexdigest("\n".join(sources).encode()) if sources else ""


def _sources(definitions: Iterable[Any]) -> Iterator[str]:
    for each in definitions:
        with suppress(OSError, TypeError, SyntaxError):  # A notebook's classes have no file.
            # The rest of the calling script says what to train, which the settings cover.
            if each.__module__ == "__main__":
                yield inspect.getsource(each)
            else:
                yield ast.unparse(ast.parse(Path(inspect.getfile(each)).read_bytes()))


def names_used(
    config: RunConfig,
    with_agent: bool = True,
    with_environment: bool = True,
    with_training: bool = True,
) -> Iterator[tuple[str, str]]:
    """The role and name of each thing that a run takes from a plugin."""
    if with_training:
        yield "algorithm", config.algo
        yield from _named(config, "sampler", "buffer")
    if with_agent:
        for recipe in filter(None, (config, config.source, *config.components)):
            yield from _named(recipe, "policy", "memory", "critic")
    if with_environment and config.task:
        # A robot's task is a list of pieces; any other brings code of its own.
        yield from pieces_used(config) if config.robot else [("task", config.task["name"])]


def _named(recipe: Recipe, *roles: str) -> Iterator[tuple[str, str]]:
    return ((role, section["name"]) for role in roles if (section := getattr(recipe, role)))
