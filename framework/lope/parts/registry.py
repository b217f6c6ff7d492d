"""Finds plugins and keeps what they offer, by role and name."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import logging
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from lope.base.errors import LopeError, nearest, unknown
from lope.parts import hookspecs
from lope.parts.interfaces import Buffer, Cell, Critic, Learner, Policy, Sampler
from lope.parts.pipeline import Pipeline
from lope.sim import Robot, Task
from lope.sim.task.pieces import PIECE_KINDS

log = logging.getLogger("lope")

Plugins = Iterable[str | os.PathLike[str] | object]
"""Paths of Python files, names of modules, or objects that implement hooks."""

OFFERED_AS_CLASSES: dict[str, type] = {
    "algorithm": Learner,
    "policy": Policy,
    "memory": Cell,
    "critic": Critic,
    "sampler": Sampler,
    "buffer": Buffer,
    **{kind.role: kind for kind in PIECE_KINDS},
}
OFFERED_AS_VALUES: dict[str, type] = {"robot": Robot, "task": Task, "pipeline": Pipeline}
ROLES = (*OFFERED_AS_CLASSES, *OFFERED_AS_VALUES)
HOOKS = [name for name in vars(hookspecs) if name.startswith("lope_")]


@dataclass(frozen=True)
class Offer:
    item: Any
    plugin: str
    source: str
    """The package, file or module that it came from."""


class Registry:
    """The installed plugins, then `plugins`. A plugin is taken whole or not at all: an installed
    one that is broken is skipped with a warning, and one asked for by name is an error."""

    def __init__(self, plugins: Plugins = ()) -> None:
        self._manager = pluggy.PluginManager("lope")
        self._manager.add_hookspecs(hookspecs)
        self.hook = self._manager.hook
        self.offers: dict[str, dict[str, Offer]] = {role: {} for role in ROLES}
        self.broken: dict[str, str] = {}

        installed = [
            (each.dist.name if each.dist else "", each) for each in entry_points(group="lope")
        ]
        for package, entry in sorted(installed, key=lambda pair: (pair[0] != "lope", pair[0])):
            name = f"{package}:{entry.name}"
            try:
                self._add(entry.load(), name, package)
            except Exception as error:
                self.broken[name] = _describe(error)
                log.warning("skipped the plugin %s: %s", name, self.broken[name])
        plugins = [plugins] if isinstance(plugins, str | os.PathLike) else list(plugins)
        self.requested = [str(each) for each in plugins if isinstance(each, str | os.PathLike)]
        for plugin in plugins:
            name = _name_of(plugin)
            try:
                self._add(_load(plugin), name, name)
            except Exception as error:
                raise LopeError(f"cannot load the plugin {name}: {_describe(error)}") from error

    def get(self, role: str, name: str) -> Any:
        if name in self.offers[role]:
            return self.offers[role][name].item
        broken = f" (broken plugins: {', '.join(self.broken)})" if self.broken else ""
        raise LopeError(f"{unknown(role, name, self.offers[role])}{broken}")

    def has_outside_observers(self) -> bool:
        """Whether any code but Lope's own hears of a run as it trains."""
        observers = [
            getattr(self.hook, name).get_hookimpls()
            for name in HOOKS
            if name.startswith("lope_on_")
        ]
        packages = {
            each.function.__module__.partition(".")[0] for hook in observers for each in hook
        }
        return bool(packages - {"lope", "lope_plugins"})

    def _add(self, plugin: object, name: str, source: str) -> None:
        if self._manager.is_registered(plugin):
            return
        self._check_hooks(plugin)
        offered: dict[tuple[str, str], Offer] = {}
        for role in ROLES:
            items: Any = getattr(plugin, f"lope_{role}", list)()
            if not isinstance(items, list | tuple):
                raise LopeError(f"lope_{role} must return a list, not {items!r}")
            for item in items:
                _check_offer(role, item)
                if rival := self.offers[role].get(item.name) or offered.get((role, item.name)):
                    raise LopeError(
                        f"the {role} {item.name!r} is already offered by {rival.plugin}"
                    )
                offered[role, item.name] = Offer(item, name, source)
        self._manager.register(plugin)
        for (role, key), offer in offered.items():
            self.offers[role][key] = offer

    def _check_hooks(self, plugin: object) -> None:
        """Catch the mistakes that pluggy would pass over in silence."""
        for name, function in inspect.getmembers(plugin, inspect.isroutine):
            marked = self._manager.parse_hookimpl_opts(plugin, name) is not None
            if name not in HOOKS:
                if marked:
                    raise LopeError(
                        f"unknown hook {name!r}; the nearest is {nearest(name, HOOKS)!r}"
                    )
                continue
            if not marked:
                raise LopeError(f"{name} lacks the decorator @lope.hookimpl")
            passed = inspect.signature(getattr(hookspecs, name)).parameters
            for argument in inspect.signature(function).parameters.values():
                if argument.name not in passed:
                    raise unknown(f"argument of {name}", argument.name, passed)
                if argument.default is not argument.empty:
                    raise LopeError(
                        f"{name} would never receive {argument.name!r}: remove its default"
                    )


def _check_offer(role: str, item: Any) -> None:
    if role in OFFERED_AS_VALUES:
        if not isinstance(item, OFFERED_AS_VALUES[role]):
            raise LopeError(f"lope_{role} must offer {role.title()} objects, not {item!r}")
        return
    base = OFFERED_AS_CLASSES[role]
    if not (isinstance(item, type) and issubclass(item, base)):
        raise LopeError(f"lope_{role} must offer subclasses of {base.__name__}, not {item!r}")
    if not isinstance(getattr(item, "name", None), str):
        raise LopeError(f"the {role} {item.__name__} needs a `name`")
    if missing := sorted(getattr(item, "__abstractmethods__", ())):
        raise LopeError(f"the {role} {item.__name__} does not implement {', '.join(missing)}")


def _name_of(plugin: object) -> str:
    if isinstance(plugin, str | os.PathLike):
        return str(plugin)
    return getattr(plugin, "__name__", type(plugin).__name__)


def _load(plugin: object) -> object:
    if isinstance(plugin, os.PathLike) or (isinstance(plugin, str) and plugin.endswith(".py")):
        return _import_file(Path(plugin).resolve())
    return import_users_module(plugin) if isinstance(plugin, str) else plugin


@contextmanager
def _also_importing_from(folder: Path) -> Iterator[None]:
    before = sys.path
    sys.path = [*before, str(folder)]
    try:
        yield
    finally:
        sys.path = before


def import_users_module(name: str) -> ModuleType:
    """Import a module that the user named, also from the working folder as `python` would."""
    with _also_importing_from(Path.cwd()):
        return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    # A name of its own, so that a user's `random.py` shadows nothing.
    name = f"lope_plugin_{zlib.crc32(bytes(path) + path.read_bytes()):x}.{path.stem}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise LopeError("it is not a Python file")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            with _also_importing_from(path.parent):
                spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, LopeError) else f"{type(error).__name__}: {error}"
