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
    inputs, operations = nodes[: len(written)], nodes[len(written) :]
    read_only = {node for node, is_written in zip(inputs, written, strict=True) if not is_written}
    groups = _connected([{node, *node.all_input_nodes} - read_only for node in operations])
    largest, *others = sorted(groups, key=len, reverse=True)
    large = [group for group in others if len(group) >= LEAST_SHARE * len(nodes)]
    with_the_small = largest.union(*(group for group in others if group not in large))
    return [_strand(graph, {node.name for node in group}) for group in (with_the_small, *large)]


def _connected(links: Sequence[set[fx.Node]]) -> list[set[fx.Node]]:
    groups: list[set[fx.Node]] = []
    for link in links:
        touched = [group for group in groups if not group.isdisjoint(link)]
        groups = [group for group in groups if group.isdisjoint(link)] + [link.union(*touched)]
    return groups


def _strand(whole: fx.GraphModule, names: set[str]) -> Strand:
    graph = copy.deepcopy(whole.graph)
    *nodes, output = graph.nodes
    kept = {place: node for place, node in enumerate(output.all_input_nodes) if node.name in names}
    output.args = (tuple(kept.values()),)
    for node in reversed(nodes):
        if node.op != "placeholder" and node.name not in names:
            graph.erase_node(node)
    return Strand(fx.GraphModule(whole, graph), list(kept))
