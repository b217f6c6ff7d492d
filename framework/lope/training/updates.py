"""Runs a learner's updates and a sampler's choices through the run's back end."""

from collections.abc import Iterator

import torch

from lope.capture import Backend, Captured
from lope.config.schema import RunConfig
from lope.learning.batch import Batch
from lope.parts.agent import Agent
from lope.parts.interfaces import CPU, Buffer, Learner, Metrics, Sampler
from lope.training.mirroring import Mirroring


class Updates:
    """Iterating makes the updates that are due in this round."""

    def __init__(self, learner: Learner, sampler: Sampler, agent: Agent, config: RunConfig) -> None:
        self.learner, self.buffer, self.device = learner, agent.setup.buffer, agent.setup.device
        symmetry = agent.setup.symmetry
        self.mirroring = Mirroring(symmetry, config.levels, self.device) if symmetry else None
        self.memory, self.step = agent.setup.memory, getattr(learner, learner.captures)
        whole_update = learner.captures == "update"
        self.with_sampling = whole_update and type(self.buffer).batches is Buffer.batches
        step = self._recall_and_step if self.memory else self.step
        function = self._sample_and_update if self.with_sampling else step
        owners = [learner, self.buffer, *agent.networks()]
        self.captured = Captured(function, owners, config.backend, self.device, config.threads)
        if not whole_update:  # Its own `update` calls that method.
            setattr(learner, learner.captures, self.captured)
        self.acting = Captured(
            sampler.choose, [sampler, *agent.networks()], config.backend, self.device
        )
        sampler.choose = self.acting  # type: ignore[method-assign, assignment]

    @property
    def compile_seconds(self) -> float:
        return self.captured.compile_seconds + self.acting.compile_seconds

    def stop_compiled_acting(self, backend: Backend) -> None:
        """Once the update has fallen back, act as a run resumed with that back end would."""
        if self.acting.backend == "compiled":
            self.acting.use(backend)

    def __iter__(self) -> Iterator[Metrics]:
        if self.with_sampling:
            for _ in range(self.buffer.batches_due()):
                yield self.captured() or {}
            return
        update = self.captured if self.learner.captures == "update" else self._recall_and_update
        for batch in self.buffer.batches():
            yield update(self._prepared(batch)) or {}

    def _sample_and_update(self) -> Metrics:
        return self._recall_and_step(self._prepared(self.buffer.sample()))

    def _recall_and_step(self, batch: Batch) -> Metrics:
        return self.step(self.memory.recall(batch) if self.memory else batch)

    def _recall_and_update(self, batch: Batch) -> Metrics:
        """For an `update` whose gradients are all taken in the method that it `captures`."""
        if self.memory:
            with torch.no_grad():
                batch = self.memory.recall(batch)
        return self.learner.update(batch)

    def _prepared(self, batch: Batch) -> Batch:
        batch = batch if self.device == CPU else batch.to(self.device)
        return self.mirroring(batch) if self.mirroring else batch
