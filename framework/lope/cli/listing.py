"""`lope list`: everything on offer, with its package and settings."""

import inspect
import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from lope.base.errors import unknown
from lope.base.settings import merge
from lope.config.schema import RunConfig
from lope.learning import Schedule
from lope.parts.registry import OFFERED_AS_VALUES, Offer, Registry
from lope.sim.task.pieces import PIECE_KINDS

Offers = dict[str, dict[str, Any]]

PIECE_PREFIXES = {kind.role: f"task.{kind.section}.NAME" for kind in PIECE_KINDS}
PREFIXES = {"algorithm": "learner", "memory": "policy.memory", **PIECE_PREFIXES}


def describe_offers(registry: Registry, only: str | None = None) -> Offers:
    """By role and name. The entry `settings` stands for those that every run has."""
    offers: Offers = {
        role: {name: _describe(role, offer) for name, offer in by_name.items()}
        for role, by_name in registry.offers.items()
    }
    common = dict(_settings(RunConfig.model_construct(algo="softq"), ""))
    summary = "What every run has. An algorithm brings its own defaults for them."
    offers["run"] = {"settings": {"package": "lope", "summary": summary, "settings": common}}
    offers["broken plugin"] = {
        name: {"package": name.partition(":")[0], "summary": reason, "settings": {}}
        for name, reason in registry.broken.items()
    }
    if only is None:
        return offers
    if not (
        found := {role: {only: named[only]} for role, named in offers.items() if only in named}
    ):
        raise unknown("name", only, [name for named in offers.values() for name in named])
    return found


def _describe(role: str, offer: Offer) -> dict[str, Any]:
    item, prefix = offer.item, PREFIXES.get(role, role).replace("NAME", offer.item.name) + "."
    if role == "pipeline":
        return {"package": offer.source, "summary": item.summary, "settings": {}}
    if role in OFFERED_AS_VALUES:
        summary, values = item.summary, item.settings
    else:
        summary = inspect.cleandoc(item.__doc__ or "").split("\n\n")[0].replace("\n", " ")
        values = (item if role in PIECE_PREFIXES else item.settings_type()).model_construct()
    entry = {"package": offer.source, "summary": summary}
    if role == "algorithm":
        defaults = merge(item.defaults)
        own = merge(values.defaults(), defaults.pop("learner", {}))
        with suppress(ValidationError):  # It may have a setting that the user must give.
            values = type(values).model_validate(own)
        entry |= {
            "defaults": defaults,
            "variants": {tag: merge(each) for tag, each in item.variants.items()},
        }
    return entry | {"settings": dict(_settings(values, prefix))}


def _settings(values: BaseModel, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    dumped = values.model_dump(mode="json", exclude_none=True)
    for name, field in type(values).model_fields.items():
        value = getattr(values, name, None)
        if isinstance(value, BaseModel) and not isinstance(value, Schedule):
            yield from _settings(value, f"{prefix}{name}.")
        else:
            yield prefix + name, {"default": dumped.get(name), "help": field.description or ""}
    for name, path in getattr(values, "short_forms", {}).items():
        yield prefix + name, {"default": None, "help": f"Short for {prefix}{path}."}


def print_offers(offers: Offers, explain: bool) -> None:
    for role, named in offers.items():
        if named:
            print(role.upper())
        for name, entry in named.items():
            _wrap(f"{name} ({entry['package']}): {entry['summary']}", 2)
            if explain:
                _explain(entry)
            elif entry["settings"]:
                _wrap(", ".join(entry["settings"]), 6)
    if not explain:
        print("\n`lope list NAME` explains the settings of one; change them with --set KEY=VALUE.")


def _explain(entry: Mapping[str, Any]) -> None:
    for key, setting in entry["settings"].items():
        _wrap(f"{key} = {json.dumps(setting['default'])}", 4)
        _wrap(setting["help"], 8)
    if "defaults" in entry:
        _wrap(f"runs with {json.dumps(entry['defaults'])}", 4)
        for tag, changes in entry["variants"].items():
            _wrap(f"and for {tag}: {json.dumps(changes)}", 4)


def _wrap(text: str, indent: int) -> None:
    width = min(100, shutil.get_terminal_size().columns)
    for line in textwrap.wrap(
        text,
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * max(6, indent),
        break_on_hyphens=False,
    ):
        print(line)
