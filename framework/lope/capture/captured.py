"""A function that is recorded for each way through it, and replayed from then on."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lope.capture.backends import Backend, Program, Recording, build_program
from lope.capture.compiler import CompileError
from lope.capture.purity import Assumptions
from lope.capture.tracer import Stretch, Tracer
from lope.learning.batch import Batch

# A traced function gives the very numbers of an eager one, so a short use need not pay for it.
CALLS_BEFORE_TRACING = 200
MOST_RECORDINGS = 16

Argument = Batch | Tensor
Path = tuple[Hashable, ...]
"""The arguments' names and shapes, and then each decision so far."""


@dataclass
class _Replay:
    program: Program
    result: Any
    """What the function returned when it was recorded: a tensor, a mapping or None."""
    deferred: list[tuple[Callable[..., None], int]]

    def __call__(self, given: list[Tensor]) -> Any:
        outputs = iter(self.program(given))
        result = self.result
        if isinstance(result, Tensor):
            result = next(outputs)
        elif result is not None:
            result = {
                name: next(outputs) if isinstance(value, Tensor) else value
                for name, value in result.items()
            }
        for step, count in self.deferred:
            step(*(next(outputs) for _ in range(count)))
        return result


class Captured:
    """Stands in for a function from batches or tensors to a tensor or a mapping of them.

    Where that is not tensors in, tensors out, `backend` becomes "eager", `refusal` says why,
    and the function itself goes on running.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        owners: Sequence[Any],
        backend: Backend,
        device: torch.device,
        threads: int = 1,
    ) -> None:
        """`owners` are the objects whose attributes the function might change."""
        self.function, self.owners, self.backend, self.device = function, owners, backend, device
        self.threads, self.__wrapped__ = threads, function
        self.refusal: str | None = None
        self.compile_seconds = 0.0
        self.eager_calls_left = CALLS_BEFORE_TRACING if backend == "traced" else 0
        self.stretches: dict[Hashable, Stretch] = {}
        self.replays: dict[Hashable, _Replay] = {}
        self.assumptions = Assumptions()
        self.line_by_line = False

    def examine(self) -> None:
        """Record from the first call on, and slowly, so that a refusal names its line."""
        self.eager_calls_left, self.line_by_line = 0, True

    def __call__(self, *arguments: Argument) -> Any:
        if self.backend == "eager" or self._is_stale():
            return self.function(*arguments)
        if self.eager_calls_left:
            self.eager_calls_left -= 1
            return self.function(*arguments)
        given, names = _flatten(arguments)
        start, answered = (names, *_shapes(given)), list[Any]()
        if replay := self._find_replay(start, given, answered):
            return replay(given)
        return self._record(arguments, start, answered)

    def _find_replay(self, path: Path, given: list[Tensor], answered: list[Any]) -> _Replay | None:
        """Make the host's calls as the function would, for as far as its way is known. Their
        results are added to `answered`, and the values among them to `given`."""
        while stretch := self.stretches.get(path):
            values = [torch.as_tensor(compute()).contiguous() for compute in stretch.values]
            given += values
            answered += values
            if not stretch.question:
                return self.replays.get((path, *_shapes(given)))
            answered.append(bool(stretch.question()))
            path += (answered[-1],)
        return None

    def _is_stale(self) -> bool:
        """Whether an attribute that a recording took for a constant has changed since."""
        if changed := self.assumptions.first_broken():
            self.use("eager", f"it reads {changed}")
        return changed is not None

    def use(self, backend: Backend, reason: str | None = None) -> None:
        self.backend, self.refusal = backend, reason
        self.replays.clear()

    def _record(self, arguments: Sequence[Argument], start: Path, answered: list[Any]) -> Any:
        arguments = [_own_copy(each) for each in arguments]
        tracer = Tracer(_flatten(arguments)[0], self.owners, answered, self.assumptions)
        result = tracer.run(lambda: self.function(*arguments), self.line_by_line)
        if refusal := tracer.refusal or self._other_refusal(tracer, result):
            self.use("eager", refusal)
        if self.backend == "eager" or self._is_stale():
            tracer.run_deferred()
            return result

        returned = result.values() if isinstance(result, Mapping) else [result]
        outputs = [each for each in returned if isinstance(each, Tensor)]
        graph = tracer.finish(
            outputs + [each for _, tensors in tracer.deferred for each in tensors]
        )
        # The first call is replayed too, or a resumed run would round as no unbroken one does.
        tracer.undo()
        given, state = ([each.detach() for each in group] for group in (tracer.given, tracer.state))
        program = self._build(Recording(graph, given, state, tracer.written_inputs(), self.threads))
        replay = _Replay(
            program, result, [(step, len(tensors)) for step, tensors in tracer.deferred]
        )
        for taken, stretch in enumerate(tracer.stretches):
            self.stretches[(*start, *tracer.decisions[:taken])] = stretch
        self.replays[((*start, *tracer.decisions), *_shapes(given))] = replay
        return replay(given)

    def _other_refusal(self, tracer: Tracer, result: Any) -> str | None:
        if len(self.replays) >= MOST_RECORDINGS:
            return "its shapes or its branches keep changing"
        if not isinstance(result, Mapping | Tensor | None):
            return f"it returns a {type(result).__name__}"
        if any(each.device.type != self.device.type for each in tracer.state + tracer.made):
            return f"it uses a tensor that is not on the {self.device.type} device"
        return None

    def _build(self, recording: Recording) -> Program:
        began = time.perf_counter()
        try:
            return build_program(self.backend, recording)
        except CompileError as error:
            self.use("traced", str(error))
            return build_program(self.backend, recording)
        finally:
            if self.backend == "compiled" or self.refusal:
                self.compile_seconds += time.perf_counter() - began


def _flatten(arguments: Sequence[Argument]) -> tuple[list[Tensor], tuple[str, ...]]:
    """The arguments' tensors, and the names of the batches' columns."""
    tensors, names = list[Tensor](), list[str]()
    for argument in arguments:
        columns = vars(argument) if isinstance(argument, Batch) else {"": argument}
        tensors += [column.contiguous() for column in columns.values()]
        names += columns
    return tensors, tuple(names)


def _own_copy(argument: Argument) -> Argument:
    """With a tensor of its own for each column, so that the recording tells them apart."""
    if isinstance(argument, Batch):
        return Batch(**{name: _own_copy(column) for name, column in vars(argument).items()})  # type: ignore[arg-type]
    return argument.clone(memory_format=torch.contiguous_format)


def _shapes(tensors: Sequence[Tensor]) -> list[Hashable]:
    return [(each.shape, each.dtype) for each in tensors]
