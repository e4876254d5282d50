"""A policy that passes messages over a graph's edges, and points at a node."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.errors import InputError
from jaxseq._support.shapes import check_shapes
from jaxseq.networks.policy import Policy
from jaxseq.problems.graph import Graph


class GraphPointer(Policy):
    """Each node hears the mean of its neighbours, layer by layer, and is then given a score.

    Time and memory grow with nodes plus edges. Action i is node i, so nodes that are never chosen
    may follow the last action's. Neither padding nor the order of nodes or edges changes a score.

    Attributes:
        width: of each node's embedding.
        layers: rounds of messages.
        reencode: if False, the problem's `inputs` are a `Graph`, which is encoded once, and its
            view is None or a row for each action. If True, its view is a `Graph`, which is encoded
            at each step, as in L2D (Zhang et al., 2020).
    """

    width: int = 32
    layers: int = 2
    reencode: bool = False

    def setup(self) -> None:
        self.encoder = _Encoder(self.width, self.layers)
        self.own, self.context = nn.Dense(self.width, use_bias=False), nn.Dense(self.width)
        self.score = nn.Dense(1, use_bias=False)

    def encode(self, features: Graph, mask: Array) -> tuple[Array | None, None]:
        """The embeddings [n, width], unless each step makes its own."""
        if self.reencode:
            return None, None
        if not isinstance(features, Graph):
            raise InputError("GraphPointer needs a Graph from inputs, unless reencode is True")
        return self.encoder(features._replace(mask=features.mask & mask)), None

    def step(
        self,
        memory: Array | None,
        carry: None,
        previous_action: Array,
        view: Graph | Array | None,
        allowed: Array,
    ) -> tuple[Array, None]:
        """Scores each node beside the mean of those allowed, and if encoded once, the last one."""
        if isinstance(view, Graph) != self.reencode:
            raise InputError("GraphPointer needs reencode=True exactly if the view is a Graph")
        embeddings = self.encoder(view) if isinstance(view, Graph) else jnp.asarray(memory)
        rows = embeddings[: len(allowed)]
        if not (view is None or isinstance(view, Graph)):
            check_shapes("allowed [actions], view [actions, d]", allowed, view)
            rows = jnp.concatenate([rows, view], axis=1)
        context = typical = _mean(rows, allowed)
        if not self.reencode:
            context = jnp.append(typical, jnp.where(previous_action < 0, 0, rows[previous_action]))
        rows = jnp.where(allowed[:, None], rows - typical, 0)
        hidden = nn.relu(self.own(rows) + self.context(context))
        return self.score(jnp.concatenate([hidden, rows], axis=1))[:, 0], None


class _Encoder(nn.Module):
    width: int
    layers: int

    @nn.compact
    def __call__(self, graph: Graph) -> Array:
        check_shapes("nodes [n, d], edges [m, 2], edge_features [m, k], mask [n]", *graph)
        degrees = graph.degrees()[:, None].astype(jnp.result_type(graph.nodes, jnp.bfloat16))
        rows = jnp.concatenate([graph.nodes, jnp.log1p(degrees)], axis=1)
        typical = _mean(rows, graph.mask)
        rows = jnp.where(graph.mask[:, None], rows - typical, 0)
        own = nn.Dense(self.width, use_bias=False, name="node")(rows)
        hidden = nn.relu(own + nn.Dense(self.width, name="whole")(typical))
        for layer in range(self.layers):
            messages = hidden[graph.edges[:, 0]]
            if graph.edge_features.shape[1]:
                edge = nn.Dense(self.width, name=f"edge_{layer}")(graph.edge_features)
                messages = nn.relu(messages + edge)
            heard = graph.received(messages) / jnp.maximum(degrees, 1)
            both = jnp.concatenate([hidden, heard], axis=1)
            hidden += nn.relu(nn.Dense(self.width, name=f"update_{layer}")(both))
        return hidden


def _mean(rows: Array, mask: Array) -> Array:
    return jnp.sum(rows, axis=0, where=mask[:, None]) / jnp.maximum(jnp.sum(mask), 1)
