"""The ways to replay a recording."""

import copy
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import torch
from torch import Tensor, fx

from lope.capture.compiler import compiled_library
from lope.capture.strands import independent_strands

Backend = Literal["eager", "traced", "compiled", "cuda-graph"]
Program = Callable[[list[Tensor]], Sequence[Tensor]]
"""From the tensors that are given for one call to the recording's outputs."""

CUDA_WARM_UPS = 3


@dataclass
class Recording:
    graph: fx.GraphModule
    """Takes `given` and then `state`."""
    given: list[Tensor]
    state: list[Tensor]
    written: list[bool]
    """Which of those it changes."""
    threads: int
    """How many threads a replay may use."""


def build_program(backend: Backend, recording: Recording) -> Program:
    builders = {"traced": _traced, "compiled": _compiled, "cuda-graph": _cuda_graph}
    return builders[backend](recording)


def _traced(recording: Recording) -> Program:
    """The same kernels in the same order, called by torch's interpreter and with no autograd."""
    graph, state = copy.deepcopy(recording.graph), recording.state
    for node in graph.graph.nodes:  # TorchScript picks an operator's overload itself.
        node.target = getattr(node.target, "overloadpacket", node.target)
    graph.recompile()
    try:
        with warnings.catch_warnings(action="ignore"):
            run = torch.jit.script(graph).forward
    except RuntimeError:  # It lacks some operators, and Python can call any.
        run = recording.graph.forward

    def program(given: list[Tensor]) -> Sequence[Tensor]:
        # Its optimiser would fuse operations, which changes how they round.
        optimising = torch._C._get_graph_executor_optimize(False)
        try:
            with torch._C._InferenceMode(True):
                return run(*given, *state)
        finally:
            torch._C._set_graph_executor_optimize(optimising)

    return program


def _compiled(recording: Recording) -> Program:
    """Fused loops in C++. The strands are the same for any thread count, and so is the result."""
    strands = independent_strands(recording.graph, recording.written)
    first, *others = (
        compiled_library(each.graph, recording.given + recording.state) for each in strands
    )
    if not others:
        return lambda given: first(given + recording.state)
    order = np.argsort([place for strand in strands for place in strand.outputs])
    pool = (
        ThreadPoolExecutor(
            min(len(others), recording.threads - 1), "lope-update", torch.set_num_threads, (1,)
        )
        if recording.threads > 1
        else None
    )

    def program(given: list[Tensor]) -> Sequence[Tensor]:
        inputs = given + recording.state
        rest = (pool.map if pool else map)(lambda library: library(inputs), others)
        outputs = [*first(inputs), *chain.from_iterable(rest)]
        return [outputs[index] for index in order]

    return program


def _cuda_graph(recording: Recording) -> Program:
    """One launch for the whole function. Its inputs and outputs keep their places in memory."""
    places = [each.clone() for each in recording.given]
    inputs = places + recording.state
    stand_ins = [
        each.clone() if written else each
        for each, written in zip(inputs, recording.written, strict=True)
    ]
    # Libraries set themselves up at their first call on a stream, which a graph cannot hold.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(CUDA_WARM_UPS):
            recording.graph(*stand_ins)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        outputs = recording.graph(*inputs)

    def program(given: list[Tensor]) -> Sequence[Tensor]:
        for place, value in zip(places, given, strict=True):
            place.copy_(value, non_blocking=True)
        graph.replay()
        return [each.clone() for each in outputs]

    return program
