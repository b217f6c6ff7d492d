"""Importing this registers Lope's tasks: `gymnasium.make("lope.gym:lope/walker-run-v0")`."""

import gymnasium

from lope.registry import Registry


def _register() -> None:
    offers = Registry().offers
    for task, offer in offers["task"].items():
        if offer.item.environment:
            targets = {task: {"robot": task}}
        else:
            targets = {f"{name}-{task}": {"robot": name, "task": task} for name in offers["robot"]}
        for name, arguments in targets.items():
            gymnasium.register(f"lope/{name}-v0", "lope.world:make_env", kwargs=arguments)


_register()
