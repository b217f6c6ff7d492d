"""Runs a function once, and writes down its tensor operations and its calls to the host."""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import currentframe
from types import FrameType
from typing import Any

import torch
from torch import Tensor, fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from lope.capture.places import is_library, plugin_line
from lope.capture.purity import Assumptions, address, python_state, watching_reads
from lope.learning.host import HostValue, recorder
from lope.learning.schedules import Clock

aten = torch.ops.aten

READ_BACKS = {Tensor.numpy, Tensor.tolist, Tensor.__array__, Tensor.__dlpack__, Tensor.__repr__}


@dataclass
class Stretch:
    """The host's calls from one decision up to the next, or up to the end."""

    values: list[Callable[[], HostValue]] = field(default_factory=list)
    question: Callable[[], bool] | None = None


class Tracer(TorchDispatchMode):
    """The function really runs, so one that cannot be replayed has still done its work.

    The graph's inputs are `given`, which differ from call to call, and then `state`: every other
    tensor that the function came across, such as weights.
    """

    def __init__(
        self,
        arguments: Sequence[Tensor],
        owners: Sequence[Any],
        answered: Sequence[Any],
        assumptions: Assumptions,
    ) -> None:
        """`answered` has the results of the first calls to the host, which were already made.
        `owners` are the objects whose Python state the function might change."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.owners, self.answered = owners, list(answered)
        self.graph = fx.Graph()
        self.nodes: dict[int, fx.Node] = {}
        self.given, self.state = list(arguments), list[Tensor]()
        self.placeholders: dict[int, fx.Node] = {}
        self.made: list[Tensor] = []  # Held, so that no two of them share an id or a storage.
        self.backups: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}
        self.stretches, self.decisions = [Stretch()], list[bool]()
        self.deferred: list[tuple[Callable[..., None], tuple[Tensor, ...]]] = []
        self.assumptions = assumptions
        self.refusal: str | None = None
        self.paused = False
        self.last_line = ""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Skipping it would import it, which takes seconds.

    def run(self, function: Callable[[], Any], line_by_line: bool = False) -> Any:
        """`line_by_line` is slow, and finds the line that changes any Python state."""
        self.python_before = python_state(self.owners)
        token, debugger = recorder.set(self), sys.gettrace()
        if line_by_line:
            sys.settrace(self._follow_lines)
        try:
            with watching_reads(self._note_read), _NoticingReadBacks(self), self:
                result = function()
        finally:
            recorder.reset(token)
            if line_by_line:
                sys.settrace(debugger)
        self._check_python_state()
        return result

    def _follow_lines(self, frame: FrameType, event: str, _: Any) -> Any:
        if self.paused or self.refusal or is_library(frame):
            return None
        self.paused = True  # Looking at the state reads attributes.
        self._check_python_state()
        self.paused = False
        self.last_line = plugin_line(frame.f_back if event == "return" else frame)
        return self._follow_lines

    def finish(self, outputs: Sequence[Tensor]) -> fx.GraphModule:
        """The graph, from `given` and `state` to `outputs`."""
        # Copies, since an output may be a tensor of the state.
        copies = [
            self.graph.call_function(aten.clone.default, (self._node(each),)) for each in outputs
        ]
        self.graph.output(tuple(copies))
        for tensor in reversed(self.given + self.state):
            self._node(tensor)
            first, placeholder = next(iter(self.graph.nodes)), self.placeholders[id(tensor)]
            if placeholder is not first:
                first.prepend(placeholder)
        operations = [node for node in self.graph.nodes if hasattr(node.target, "tags")]
        if not any(torch.Tag.inplace_view in node.target.tags for node in operations):
            for node in operations:
                if node.target is aten.detach.default:  # A replay has no autograd to detach from.
                    node.replace_all_uses_with(node.args[0])
        self.graph.eliminate_dead_code()
        return fx.GraphModule(torch.nn.Module(), self.graph)

    def written_inputs(self) -> list[bool]:
        return [address(each) in self.backups for each in self.given + self.state]

    def undo(self) -> None:
        """Put every input back as it was before the function ran."""
        for storage, backup in self.backups.values():
            storage.copy_(backup)

    def refuse(self, reason: str) -> None:
        if not self.refusal:
            self.refusal = f"it {reason}{plugin_line(currentframe())}"
            self.run_deferred()

    def from_host(self, compute: Callable[[], HostValue], device: torch.device) -> Tensor:
        self._check_not_awaited(getattr(compute, "__self__", compute))
        self.stretches[-1].values.append(compute)
        with self._on_the_host():
            value = self.answered.pop(0) if self.answered else compute()
            self.given.append(torch.as_tensor(value).contiguous().to(device))
        return self.given[-1]

    def decide(self, question: Callable[[], bool]) -> bool:
        self.stretches[-1].question = question
        self.stretches.append(Stretch())
        with self._on_the_host():
            self.decisions.append(bool(self.answered.pop(0) if self.answered else question()))
        return self.decisions[-1]

    def after_update(self, step: Callable[..., None], tensors: tuple[Tensor, ...]) -> None:
        self._check_not_awaited(getattr(step, "__self__", step))
        self.deferred.append((step, tensors))
        if self.refusal:
            self.run_deferred()

    def _check_not_awaited(self, owner: Any) -> None:
        """An object that is used again must first have had its deferred step."""
        if any(getattr(step, "__self__", step) is owner for step, _ in self.deferred):
            self.refuse("takes several steps that need Python between them")

    def run_deferred(self) -> None:
        """After a refusal, the function goes on as it would have without a tracer."""
        deferred, self.deferred = self.deferred, []
        with torch.no_grad():
            for step, tensors in deferred:
                step(*tensors)

    @contextmanager
    def _on_the_host(self) -> Iterator[None]:
        self.paused, token = True, recorder.set(None)
        try:
            self._check_python_state()
            yield
            self.python_before = python_state(self.owners)
        finally:
            self.paused = False
            recorder.reset(token)

    def _check_python_state(self) -> None:
        before, now = self.python_before, python_state(self.owners)
        changed = [place for place in before | now if before.get(place) != now.get(place)]
        if changed and not self.refusal:
            self.refusal = f"it changes {changed[0]} in Python{self.last_line}"
            self.run_deferred()

    def _note_read(self, owner: Any, name: str) -> None:
        if self.paused or self.refusal:
            return
        self.paused = True  # Looking at the attribute reads others.
        followed = self.assumptions.add_attribute(owner, name, plugin_line(currentframe()))
        self.paused = False
        if not followed or isinstance(owner, Clock):
            self.refuse(f"reads {type(owner).__name__}.{name} outside from_host")
        self._check_not_awaited(owner)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.paused or self.refusal:
            return func(*args, **kwargs)
        self._check_operation(func, args)
        if func is aten.lift_fresh.default:  # A constant, which what follows may overwrite.
            result, func, args = args[0], aten.clone.default, (args[0].clone(),)
            inputs = tree_map_only(Tensor, self._node, (args, kwargs))
        else:
            inputs = tree_map_only(Tensor, self._node, (args, kwargs))
            self._back_up_written(func, args, kwargs)
            result = func(*args, **kwargs)
        if not self.refusal:
            self._name(result, self.graph.call_function(func, *inputs))
        return result

    def _check_operation(self, func: Any, args: Any) -> None:
        picks_by_place = func is aten.index.Tensor and all(
            index is None or index.dtype != torch.bool for index in args[1]
        )
        if torch.Tag.data_dependent_output in func.tags:
            self.refuse("reads a tensor's value")
        elif torch.Tag.dynamic_output_shape in func.tags and not picks_by_place:
            self.refuse("makes a tensor whose shape depends on values")
        elif torch.Tag.nondeterministic_seeded in func.tags:
            self.refuse("draws random numbers outside from_host")

    def _back_up_written(self, func: Any, args: Any, kwargs: Any) -> None:
        if not func._schema.is_mutable:
            return
        values = (
            dict(zip((each.name for each in func._schema.arguments), args, strict=False)) | kwargs
        )
        written = [values.get(each.name) for each in func._schema.arguments if each.is_write]
        inputs = {address(each) for each in self.given + self.state}
        for tensor in tree_leaves(written):
            if isinstance(tensor, Tensor) and address(tensor) in inputs - self.backups.keys():
                storage = tensor.untyped_storage()
                self.paused = True
                self.backups[address(tensor)] = storage, storage.clone()
                self.paused = False

    def _node(self, tensor: Tensor) -> fx.Node:
        if id(tensor) not in self.nodes:
            if not any(tensor is each for each in self.given):
                if any(address(tensor) == address(each) != 0 for each in self.made + self.state):
                    self.refuse("uses two tensors that share their memory unseen")
                self.state.append(tensor)
                self.assumptions.add_tensor(tensor)
            node = self.graph.placeholder(f"input_{len(self.placeholders)}")
            self.nodes[id(tensor)] = self.placeholders[id(tensor)] = node
        return self.nodes[id(tensor)]

    def _name(self, result: Any, node: fx.Node) -> None:
        if isinstance(result, Tensor):
            self.nodes[id(result)] = node
            self.made.append(result)
        elif isinstance(result, list | tuple):
            for index, item in enumerate(result):
                self._name(item, self.graph.call_function(operator.getitem, (node, index)))


class _NoticingReadBacks(TorchFunctionMode):
    """These ways out of a tensor never reach the dispatcher."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in READ_BACKS and not self.tracer.paused:
            self.tracer.refuse("reads a tensor's value")
        return func(*args, **(kwargs or {}))
