"""A run's kept policy as an ONNX model: raw observation in, the environment's action out."""

import contextlib
import io
import json
import logging
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lope.base.errors import LopeError, import_extra
from lope.base.outputs import check_output, mark, writing_output
from lope.base.settings import merge
from lope.config.world import make_body
from lope.parts.agent import Agent
from lope.parts.registry import Plugins
from lope.runs.evaluation import Evaluator
from lope.runs.folder import Run, RunPath, encode_model
from lope.runs.robot_metadata import robot_metadata, simulation_of
from lope.runs.trained import SavedPolicy


class _Actor(nn.Module):
    """Takes an input for each group of the observation and then any memory, and gives the
    deterministic action and the next memory."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.spaces, self.policy = agent.setup.spaces, agent.policy
        self.networks = nn.ModuleList((agent.source or agent).networks())
        self.memory = agent.acting_memory()

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        if not self.memory:
            return (self._act(self._flatten(inputs)),)
        observation = self._flatten(inputs[:-1])
        memory = self.memory.step(observation, inputs[-1])
        return self._act(torch.cat([observation, memory], 1)), memory

    def _flatten(self, inputs: list[Tensor]) -> Tensor:
        layout = self.spaces.layout
        columns = [
            (values[:, None] - group.start == torch.arange(group.categories)).float()
            if group.categories
            else values.reshape(values.shape[0], -1)
            for group, values in zip(self.spaces.groups, inputs, strict=True)
        ]
        observation = torch.cat(columns, 1)
        if layout.constants:
            observation = self._with_constants(observation)
        return nn.functional.pad(observation, (0, layout.critic_only))

    def _act(self, observation: Tensor) -> Tensor:
        layout = self.spaces.layout
        commands = self.spaces.commands(self.policy.mode(observation).float(), torch)
        return commands.to(torch.int64 if layout.whole_actions else torch.float32).reshape(
            -1, *layout.action_shape
        )

    def _with_constants(self, observation: Tensor) -> Tensor:
        """Take a fixed command from the input if that has it. Any other width fails to reshape."""
        rows, sensed = observation.shape[0], self.spaces.sensed_size
        constants = torch.tensor(self.spaces.layout.constants).expand(rows, -1)
        both = torch.cat([observation, constants], 1)[:, sensed:]
        command = both.reshape(rows, -1, constants.shape[1])[:, 0]
        return torch.cat([observation[:, :sensed], command], 1)


def export(
    run: RunPath,
    onnx: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> list[Path]:
    """Write the model, and for a robot the simulation that it was trained in; return the files.

    `settings` change that simulation, as for `lope.evaluate`.
    """
    import_extra("onnxscript", "onnx")
    run, file = Run(run), Path(onnx)
    simulation = file.parent / f"{file.stem}-simulation.mjz"
    check_output(file, "policy")
    if run.config.robot:
        check_output(simulation, "simulation")
    if "eval" in merge(settings or {}):
        raise LopeError(
            "eval settings do not apply to an export, which always acts deterministically"
        )
    if settings and not run.config.robot:
        raise LopeError(f"settings change a robot's simulation, and {run.config.title} has none")
    registry = run.registry(plugins)
    agent = SavedPolicy(run).build(registry)
    actor, spaces = _Actor(agent).eval(), agent.setup.spaces
    program = _trace(actor)

    metadata: dict[str, Any] = {
        "lope_format": run.config.format,
        "inputs": [group.model_dump() for group in spaces.groups],
    }
    if memory := actor.memory:
        metadata["memory"] = {"shape": [memory.size], "first": memory.initial().tolist()}
    files = [file]
    world = Evaluator.of(run, settings, plugins).config if settings else run.config
    if world.robot and world.task:
        body, task = make_body(world)
        files.append(simulation)
        metadata |= robot_metadata(registry, body, task, spaces) | {"simulation": simulation.name}
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    program.model.doc_string = mark("policy")
    with writing_output(file, "policy") as aside:
        aside.write_bytes(program.model_proto.SerializeToString())
        if simulation in files:
            with writing_output(simulation, "simulation") as archive:
                encode_model(simulation_of(body), archive, comment=mark("simulation"))
    return files


def _example_inputs(actor: _Actor) -> dict[str, Tensor]:
    examples, spaces = {}, actor.spaces
    for group in spaces.groups:
        name = "/".join(["observation", *map(str, group.path)])
        shape = (spaces.policy_size,) if spaces.layout.critic_only else group.shape
        examples[name] = (
            torch.full((2,), group.start) if group.categories else torch.zeros(2, *shape)
        )
    if actor.memory:
        examples["memory"] = actor.memory.initial().repeat(2, 1)
    return examples


def _trace(actor: _Actor) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    examples, batch = _example_inputs(actor), torch.export.Dim("batch")
    shapes: list[dict[int, Any]] = [{0: batch} for _ in examples]
    if actor.spaces.layout.constants:
        shapes[0][1] = torch.export.Dim.DYNAMIC
    outputs = ["action", "next_memory"] if actor.memory else ["action"]
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            torch.no_grad(),
        ):
            traced = torch.export.export(actor, ([*examples.values()],), dynamic_shapes=[shapes])
            program = torch.onnx.export(
                traced, input_names=[*examples], output_names=outputs, verbose=False
            )
    except Exception as error:
        raise LopeError(
            f"cannot export the policy {actor.policy.name!r}: {str(error).splitlines()[0]}; "
            "it must be plain torch, and read its batch size from .shape and not from len()"
        ) from error
    assert program
    for node in program.model.graph:  # They hold stack traces with this machine's paths.
        node.metadata_props.clear()
    return program
