"""Finds the parts of a recording that share no work, such as PPO's policy and critic."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from torch import fx

# A smaller part is not worth waking a thread for.
LEAST_SHARE = 0.2


@dataclass
class Strand:
    graph: fx.GraphModule
    """It takes all the recording's inputs."""
    outputs: list[int]
    """Which of the recording's outputs it gives."""


def independent_strands(graph: fx.GraphModule, written: Sequence[bool]) -> list[Strand]:
    """They may run in any order or at once: they share only inputs that nothing writes."""
    *nodes, _ = graph.graph.nodes
    shared = {node for node, is_written in zip(nodes, written, strict=False) if not is_written}
    groups: list[set[fx.Node]] = []
    for node in nodes[len(written) :]:
        group = {node, *node.all_input_nodes} - shared
        touched = [each for each in groups if not each.isdisjoint(group)]
        groups = [each for each in groups if each.isdisjoint(group)] + [group.union(*touched)]
    large = [group for group in groups if len(group) >= LEAST_SHARE * len(nodes)] or groups[:1]
    large[0] = large[0].union(*(group for group in groups if group not in large))
    return [_strand(graph, {node.name for node in group}) for group in large]


def _strand(whole: fx.GraphModule, names: set[str]) -> Strand:
    graph = copy.deepcopy(whole.graph)
    *nodes, output = graph.nodes
    kept = {place: node for place, node in enumerate(output.all_input_nodes) if node.name in names}
    output.args = (tuple(kept.values()),)
    for node in reversed(nodes):
        if node.op != "placeholder" and node.name not in names:
            graph.erase_node(node)
    return Strand(fx.GraphModule(whole, graph), list(kept))
