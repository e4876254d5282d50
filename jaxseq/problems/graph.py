"""A graph as arrays, and how graphs of mixed sizes are padded to a few shapes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxseq._support.errors import InputError


class Graph(NamedTuple):
    """Nodes and a list of directed edges; or with a first axis added, a batch of graphs.

    An edge counts only while `mask` holds both its ends. So `graph._replace(mask=left)` is the
    graph of the nodes that are left.

    Attributes:
        nodes: [n, d], their features. There may be none.
        edges: [m, 2], of (sender, receiver), or (-1, -1) on padding. An undirected edge is listed
            in both directions.
        edge_features: [m, k]. There may be none.
        mask: [n], False on padding.

    >>> import networkx as nx
    >>> from jaxseq.problems import graph_from_networkx
    >>> graph_from_networkx(nx.path_graph(3)).padded(4, 10).degrees().tolist()
    [1, 2, 1, 0]
    """

    nodes: Array
    edges: Array
    edge_features: Array
    mask: Array

    def received(self, messages: Array) -> Array:
        """Sums a message for each edge [m, ...] at the receivers [n, ...]."""
        senders, receivers = self.edges.T
        mask = jnp.expand_dims(self.mask, range(1, messages.ndim))
        sums = jax.ops.segment_sum(jnp.where(mask[senders], messages, 0), receivers, len(mask))
        return jnp.where(mask, sums, 0)

    def degrees(self) -> Array:
        """[n], how many edges end at each node."""
        return self.received(jnp.ones(len(self.edges), jnp.int32))

    def neighbours(self, node: Array | int) -> Array:
        """[n], True where an edge from this node ends."""
        return self.received(jnp.int32(self.edges[:, 0] == node)) > 0

    def padded(self, nodes: int, edges: int) -> "Graph":
        """The same graph with room for this many nodes and directed edges, on the host."""

        def pad(rows: Array, count: int, value: int = 0) -> Any:
            widths = [(0, count - len(rows))] + [(0, 0)] * (rows.ndim - 1)
            return np.pad(np.asarray(rows), widths, constant_values=value)

        return Graph(
            nodes=pad(self.nodes, nodes),
            edges=pad(self.edges, edges, -1),
            edge_features=pad(self.edge_features, edges),
            mask=pad(self.mask, nodes),
        )


def graph_from_networkx(
    graph: Any, node_features: Sequence[str] = (), edge_features: Sequence[str] = ()
) -> Graph:
    """Numbers the nodes as in `list(graph)`. The features are named attributes, each a number."""

    def table(owners: Sequence[tuple], names: Sequence[str]) -> Any:
        rows = np.zeros((len(owners), len(names)), np.float32)
        for column, name in enumerate(names):
            for row, (*owner, attributes) in enumerate(owners):
                value = attributes.get(name)
                if not (isinstance(value, int | float | np.number) and np.isfinite(value)):
                    where = f"edge {tuple(owner)}" if owner[1:] else f"node {owner[0]!r}"
                    raise InputError(f"{where}: {name!r} must be a number, not {value!r}")
                rows[row, column] = value
        return rows

    if not len(graph):
        raise InputError("the graph has no nodes")
    arcs = list(graph.to_directed(as_view=True).edges(data=True))
    numbers = {node: number for number, node in enumerate(graph)}
    edges: Any = np.array([(numbers[a], numbers[b]) for a, b, _ in arcs], np.int32).reshape(-1, 2)
    nodes, mask = table(list(graph.nodes(data=True)), node_features), np.ones(len(graph), bool)
    return Graph(nodes, edges, table(arcs, edge_features), mask)  # type: ignore[arg-type]


def bucket_graphs(graphs: Sequence[Graph], buckets: int = 4) -> list[Graph]:
    """Pads each graph to the largest of those of similar size, so that few shapes are compiled.

    The order stays. Sizes within a factor of two of the smallest always share a bucket.
    """
    shapes = np.array([(len(graph.mask), len(graph.edges)) for graph in graphs])
    doublings = np.log2(shapes.sum(axis=1) / shapes.sum(axis=1).min())
    members = np.minimum(doublings // max(1, doublings.max() / buckets), buckets - 1)
    largest = {bucket: shapes[members == bucket].max(axis=0) for bucket in set(members)}
    return [graph.padded(*largest[bucket]) for graph, bucket in zip(graphs, members, strict=True)]
