"""The Attention Model of Kool et al. (2019), which with other fields is POMO's network."""

from typing import ClassVar, NamedTuple, cast

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.axes import check_axes, declared_axes, undeclared
from jaxseq.networks.policy import Policy
from jaxseq.networks.transformer import NORMALISATIONS, EncoderLayer, attend, by_head, linear
from jaxseq.types import PyTree

_NEAREST = 0.02  # Added to a distance before its logarithm is taken.
_FIRST_NEARNESS = 0.2  # Of nearness in a score, before training.
_MOST_TABLED = 128  # Above it, the gradient of a table of logits costs more than the table saves.
_PARTS = ("whole", "rows", "edges")  # By how many axes run over the inputs. Weights are named so.


class Encoded(NamedTuple):
    """All that is the same at every step."""

    # What each input adds to the glimpse's query [n + 1, width] as the first and the latest choice,
    # and for a small n, to its logits [n + 1, heads, n]. The last rows are for before any choice.
    queries: tuple[Array, Array]
    logits: tuple[Array, Array] | None
    keys: Array  # [heads, width / heads, n]
    values: Array  # [heads, n, width / heads]
    pointer_keys: Array  # [n, width]
    edges: Array  # [kinds, n, n]
    layer: tuple[Array, ...] | None = None  # The one that efficient active search adds.


class AttentionModel(Policy):
    """A Transformer reads the inputs once. A step glimpses at them, and then points at one.

    The glimpse's query comes from the mean of the inputs, the first and the latest choice, and the
    view. The defaults, with `logit_clip=10`, are the network of Kool et al. (2019). POMO's (Kwon et
    al., 2020) has `layers=6, normalisation="instance", graph_context=False`.

    Features that are one bare array are rows. The features and the view may also be pytrees, whose
    arrays lie under the names `nodes` [n, ...], `edges` [n, n, ...] and `whole`. Rows [n, d] and
    a vector [d] of floats need no name, unless d is n. Any other array without one is refused.

    Attributes:
        width: of an input's embedding.
        layers: of the encoder.
        heads: of every attention. They must divide the width.
        hidden: the width of the encoder's feed-forward layers.
        normalisation: "batch", "instance" or "layer".
        graph_context: whether the query includes the mean of the inputs.
        coordinates: how many of the first features are coordinates. Their distances become edges.
            Neither paper has edges, with which the network learns much sooner.

    >>> import jax
    >>> from jaxseq.networks import AttentionModel
    >>> from jaxseq import decoding, problems
    >>> policy, problem, key = AttentionModel(16, 1, 2), problems.Knapsack(5), jax.random.key(0)
    >>> def play(items):
    ...     params = decoding.init_params(policy, key, problem, items)
    ...     return decoding.rollout(policy, params, problem, items)
    >>> jax.eval_shape(play, problem.generate(key)).actions.shape
    (5,)
    """

    width: int = 128
    layers: int = 3
    heads: int = 8
    hidden: int = 512
    normalisation: str = "batch"
    graph_context: bool = True
    coordinates: int = 0
    input_counts: ClassVar[range] = range(2001)  # It keeps a float for each pair and head.

    def setup(self) -> None:
        if self.normalisation not in NORMALISATIONS:
            raise ValueError(
                f"normalisation must be batch, instance or layer: {self.normalisation!r}"
            )
        chex.assert_is_divisible(self.width, self.heads)
        self.encoder = _Encoder()
        self.decoder = _Decoder(_FIRST_NEARNESS if self.coordinates else 0.0)

    def encode(self, features: PyTree, mask: Array) -> tuple[Encoded, Array]:
        """The carry is the first choice, or -1 until there is one."""
        check_shapes("the mask [n]", mask)
        return self.encoder(features, mask, self.is_training()), jnp.int32(-1)

    def step(
        self, memory: Encoded, carry: PyTree, previous_action: Array, view: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        """Scores the n inputs."""
        advice = "AttentionModel points at its inputs, so it needs an action for each"
        check_shapes(f"allowed [{len(memory.pointer_keys)}]", allowed, advice=advice)
        return self.decoder(memory, carry, previous_action, view, allowed)

    def unroll(
        self, memory: Encoded, carry: Array, previous_actions: Array, views: PyTree, allowed: Array
    ) -> tuple[Array, Array]:
        """All steps at once. None needs more of the others than the first choice."""
        chosen = previous_actions >= 0
        first = jnp.where(jnp.cumsum(chosen) > 0, previous_actions[jnp.argmax(chosen)], -1)
        steps = jnp.where(carry < 0, first, carry), previous_actions, views, allowed
        memory = memory._replace(logits=None)  # One product for all steps costs less than tables.
        each = nn.vmap(lambda model, *step: model.step(memory, *step), {"params": None}, {})
        return each(self, *steps)

    @nn.nowrap
    def adapter(self, memory: Encoded, part: str, key: Array) -> PyTree:
        """The pointer's keys, or a residual layer on the glimpse that at first adds nothing."""
        if part == "embeddings":
            return {"pointer_keys": memory.pointer_keys}
        inner = nn.initializers.xavier_uniform()(key, (self.width, self.width))
        bias = jnp.zeros(self.width)
        return {"layer": (inner, bias, jnp.zeros_like(inner), bias)}

    @nn.nowrap
    def adapted(self, memory: Encoded, adapter: PyTree) -> Encoded:
        """The memory with the adapter in its place."""
        return memory._replace(**adapter)


class _Reader(nn.Module):
    """Sorts a pytree's arrays by their part. A weight's name keeps the part that it was given."""

    def sorted(
        self, name: str, tree: PyTree, mask: Array, sources: Array
    ) -> tuple[list[Array], ...]:
        """Edges [n, n] from `sources` [n], rows [n, d] and vectors [d]. Outside `mask` [n], 0."""
        n = len(mask)
        parts: dict[str, list[Array]] = {"edges": [], "rows": [], "whole": []}
        leaves = declared_axes(tree)
        for number, (path, leaf, axes) in enumerate(leaves):
            drawn = [x for x in _PARTS if self.has_variable("params", f"{x}_{number}")]
            axes = _PARTS.index(drawn[0]) if drawn else axes
            if axes is None:
                axes = _evident_axes(name + path, leaf, n, name == "view" and len(leaves) > 1)
            check_axes(name + path, leaf.shape, axes, n)
            leaf = leaf if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf.astype(jnp.float32)
            part = _PARTS[axes]
            scale = self.param(f"{part}_{number}", nn.initializers.ones, ())
            if part == "edges":
                kinds = leaf.reshape(n, n, -1).transpose(2, 0, 1)
                parts[part] += list(scale * jnp.where(sources[:, None] & mask, kinds, 0))
            elif part == "rows":
                parts[part].append(scale * jnp.where(mask[:, None], leaf.reshape(n, -1), 0))
            else:
                parts[part].append(scale * leaf.ravel())
        return tuple(parts.values())


def _evident_axes(name: str, leaf: Array, n: int, may_be_column: bool) -> int:
    """Of an undeclared array that is plainly rows or a vector. A view's rows may come in parts."""
    indices = jnp.issubdtype(leaf.dtype, jnp.integer)  # Such as those of an edge list.
    if may_be_column and leaf.shape == (n,):
        return 1
    if leaf.ndim == 1 and len(leaf) != n and not indices:
        return 0
    if leaf.ndim > 1 and len(leaf) == n and leaf.shape[1] != n and not indices:
        return 1
    raise undeclared(name, leaf.shape)


class _Encoder(_Reader):
    """Its sizes are the fields of the `AttentionModel` that holds it."""

    @nn.compact
    def __call__(self, features: PyTree, mask: Array, training: bool) -> Encoded:
        model = cast(AttentionModel, self.parent)
        if jax.tree_util.all_leaves([features]):
            features = {"nodes": features}
        given, rows, whole = self.sorted("features", features, mask, mask)
        n, count = len(mask), jnp.maximum(jnp.sum(mask), 1)
        rows += [jnp.sum(x, axis=1, keepdims=True) / count for x in given]
        inputs = jnp.concatenate([*rows, *(jnp.tile(x, (n, 1)) for x in whole)], axis=1)
        if model.coordinates:
            squares = sum((x[:, None] - x) ** 2 for x in inputs.T[: model.coordinates])
            nearness = -jnp.log(jnp.sqrt(squares + 1e-12) + _NEAREST) - 1
            given.insert(0, nearness)
        edges = jnp.stack(given) if given else jnp.zeros((0, n, n), inputs.dtype)

        nodes = linear(model.width, "embed", bias=True)(inputs)
        for number in range(model.layers):
            layer = EncoderLayer(
                model.heads, model.hidden, model.normalisation, name=f"layer_{number}"
            )
            nodes = layer(nodes, edges, mask, training)
        nodes = jnp.where(mask[:, None], nodes, 0)

        # Each linear map of a step is applied here, to all the inputs at once.
        projected = jnp.split(linear(5 * model.width, "project")(nodes), 5, axis=1)
        first, latest, keys, values, pointer_keys = projected
        blank = self.param("placeholder", nn.initializers.zeros, (1, model.width))
        latest = jnp.concatenate([latest, blank])
        if model.graph_context:
            latest += linear(model.width, "graph")(jnp.sum(nodes, axis=0) / count)
        keys = by_head(keys, model.heads).mT * (model.heads / model.width) ** 0.5
        pointer_keys = linear(model.width, "output")(pointer_keys)
        queries = jnp.pad(first, ((0, 1), (0, 0))), latest
        logits = jax.tree.map(lambda x: _logits(x, keys), queries) if n <= _MOST_TABLED else None
        return Encoded(queries, logits, keys, by_head(values, model.heads), pointer_keys, edges)


class _Decoder(_Reader):
    first_nearness: float

    @nn.compact
    def __call__(
        self, memory: Encoded, carry: PyTree, previous_action: Array, view: PyTree, allowed: Array
    ) -> tuple[Array, PyTree]:
        heads, width = len(memory.keys), memory.pointer_keys.shape[1]
        first = jnp.where(carry < 0, previous_action, carry)
        as_first, as_latest = memory.logits or memory.queries
        chosen = as_first[first] + as_latest[previous_action]
        logits = chosen if memory.logits else _logits(chosen, memory.keys)
        latest = jnp.arange(len(allowed)) == previous_action
        edges, rows, whole = self.sorted("view", view, allowed, latest)
        if whole:
            logits += _logits(linear(width, "view")(jnp.concatenate(whole)), memory.keys)
        columns = [x[previous_action] * (first >= 0) for x in (*memory.edges, *edges)]
        columns += [column for x in rows for column in x.T]

        if columns:
            slopes = self.param("slopes", nn.initializers.zeros, (len(columns), heads, 1))
            logits += sum(8 * slope * x for slope, x in zip(slopes, columns, strict=True))
        glimpse = attend(logits, memory.values, allowed).ravel()
        if memory.layer:
            inner, inner_bias, outer, outer_bias = memory.layer
            glimpse += nn.relu(glimpse @ inner + inner_bias) @ outer + outer_bias
        scores = memory.pointer_keys @ glimpse * width**-0.5
        if columns:
            weights = nn.Dense(len(columns), kernel_init=nn.initializers.zeros, name="columns")
            scores += sum(w * x for w, x in zip(weights(glimpse / 8), columns, strict=True))
            scores += self.first_nearness * columns[0]
        return scores, first


def _logits(queries: Array, keys: Array) -> Array:
    """Of queries [..., width] for keys [heads, width / heads, n]: [..., heads, n]."""
    split = queries.reshape(*queries.shape[:-1], len(keys), -1)
    return jnp.einsum("...hd,hdn->...hn", split, keys)
