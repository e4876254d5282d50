"""What T5 and Llama share: a stack of Transformer layers, its key-value cache, and LoRA.

A weight whose name starts with one of `STACKS` has a first axis of layers. Their matrices are
[inputs, outputs], which a CPU multiplies by a few tokens twice as fast as the published transpose.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.policy import Cached, Policy
from jaxseq.types import Params

STACKS = ("encoder_", "decoder_", "memory_")
ACTIVATIONS = {"relu": nn.relu, "gelu_new": nn.gelu, "silu": nn.silu}
_LORA_SCALE = 2.0  # Alpha over the rank, in the terms of Hu et al. (2021).

Shapes = dict[str, tuple[int, ...]]
Pairs = tuple[Array, Array]  # Keys and values, each [groups, tokens, head_width] for one layer.


class Memory(NamedTuple):
    """A prompt as it was read. All of its samples share it, in training too."""

    pairs: Pairs
    mask: Array  # [n]
    start: Array  # the token that the first step reads


class _Weights(nn.Module):
    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @nn.compact
    def __call__(self) -> dict[str, Array]:
        return {
            name: self.param(name, functools.partial(_drawn, name), shape)
            for name, shape in self.shapes
        }


def _drawn(name: str, key: Array, shape: tuple[int, ...]) -> Array:
    if name.endswith(("_norm", "_bias", "_out")):
        return jnp.full(shape, float(name.endswith("_norm")))
    return jax.random.normal(key, shape) / (3 * shape[1]) ** 0.5


class LanguageModel(Policy):
    """A Transformer that writes tokens. `load_model("hf:NAME")` makes one. It has no dropout.

    Its features are those of `problems.Completion`. Its weights have the entry "base", and with an
    adapter, "lora" too. With `remat`, a gradient keeps only each layer's input.

    Attributes:
        size: of the vocabulary.
        width: of a token's state.
        layers: of the decoder.
        heads: of attention.
        groups: of heads, each with keys and values of its own.
        head_width: of a head.
        hidden: units in a feed-forward layer.
        activation: theirs: "relu", "gelu_new" or "silu".
        gated: whether a second product multiplies them.
        epsilon: of the RMS norms.
        tied: the embedding also scores the tokens.
        rank: of the LoRA adapter on every matrix of every layer; 0 for none.
        origin: `hf:NAME`, or the folder of the published model.
        revision: its commit, or for a folder, the checksum of its weights.
    """

    size: int  # type: ignore[misc]
    width: int = 32
    layers: int = 2
    heads: int = 4
    groups: int = 4
    head_width: int = 8
    hidden: int = 64
    activation: str = "relu"
    gated: bool = False
    epsilon: float = 1e-6
    tied: bool = True
    rank: int = 0
    origin: str = ""
    revision: str = ""

    @nn.nowrap
    def shapes(self) -> Shapes:
        """Of each weight in "base"."""
        tables = ("embedding",) if self.tied else ("embedding", "head")
        own = dict.fromkeys(tables, (self.size, self.width)) | {"final_norm": (self.width,)}
        return own | self._layer_shapes("decoder_", self.layers)

    @nn.nowrap
    def _layer_shapes(self, stack: str, layers: int) -> Shapes:
        d, q, kv = self.width, self.heads * self.head_width, self.groups * self.head_width
        shapes: Shapes = {"q": (d, q), "k": (d, kv), "v": (d, kv), "o": (q, d)}
        shapes |= dict.fromkeys(("up", "gate")[: 1 + self.gated], (d, self.hidden))
        shapes |= {"down": (self.hidden, d), "attention_norm": (d,), "feed_norm": (d,)}
        return {stack + name: (layers, *shape) for name, shape in shapes.items()}

    @nn.nowrap
    def _adapter(self) -> _Weights:
        shapes: Shapes = {}
        for name, shape in self.shapes().items():
            if len(shape) == 3:
                shapes[f"{name}_in"] = *shape[:2], self.rank
                shapes[f"{name}_out"] = shape[0], self.rank, shape[2]
        return _Weights(tuple(shapes.items()), parent=None)

    def setup(self) -> None:
        self.base, self.lora = _Weights(tuple(self.shapes().items())), self._adapter()

    def _weights(self) -> dict[str, Array]:
        return self.base() | (self.lora() if self.rank else {})

    def step(
        self, memory: Memory, carry: Cached, previous_action: Array, view: None, allowed: Array
    ) -> tuple[Array, Cached]:
        """Reads one more token, and adds its keys and values to the cache. Past its end, NaN."""
        cache, written = carry.cache
        scores, states, new = self._decode(memory, previous_action[None], written, cache)
        scores = jnp.where(written < cache[0].shape[2], scores, jnp.nan)
        added = functools.partial(jax.lax.dynamic_update_slice_in_dim, start_index=written, axis=2)
        return scores[0], Cached(states[0], (jax.tree.map(added, cache, new), written + 1))

    def unroll(
        self, memory: Memory, carry: Cached, previous_actions: Array, views: None, allowed: Array
    ) -> tuple[Array, Cached]:
        """Scores a whole output at once. The carries that it gives have no cache."""
        scores, states, _ = self._decode(memory, previous_actions, 0, None)
        return scores, Cached(states, None)

    def _first_carry(self, features: tuple[Array, Array], mask: Array, like: Array) -> Cached:
        tokens, room = features
        check_shapes("tokens [n], mask [n], room [steps]", tokens, mask, room)
        blank = jnp.zeros((self.layers, self.groups, len(room), self.head_width), like.dtype)
        return Cached(jnp.zeros(self.width, like.dtype), ((blank, blank), jnp.int32(0)))

    def _decode(
        self, memory: Memory, actions: Array, written: Array | int, cache: Pairs | None
    ) -> tuple[Array, Array, Pairs]:
        """Scores, states and pairs of tokens [t] that follow the `written` ones in the cache."""
        weights, places = self._weights(), written + jnp.arange(len(actions))
        slots = jnp.arange(0 if cache is None else cache[0].shape[2])
        seen = jnp.append(jnp.where(slots < written, slots, jnp.iinfo(jnp.int32).max), places)
        x = weights["embedding"].take(jnp.where(actions < 0, memory.start, actions), axis=0)
        earlier = [] if cache is None else [cache]
        x, pairs = self._decoder(weights, memory, x, places, seen, earlier)
        states = self._normed(x, weights["final_norm"])
        table = weights["embedding" if self.tied else "head"]
        return jnp.einsum("td,vd->tv", self._to_score(states), table), states, pairs

    def _decoder(
        self, weights: Params, memory: Memory, x: Array, places: Array, seen: Array, earlier: list
    ) -> tuple[Array, Pairs]:
        """Runs `_stack` on x [t, width] at `places` [t]. The keys' places are `seen` [keys]."""
        raise NotImplementedError

    def _to_score(self, states: Array) -> Array:
        return states

    def _placed(self, q: Array, k: Array, places: Array) -> Pairs:
        """Queries and keys [heads, t, head_width] as attention compares them."""
        return q, k

    def _normed(self, x: Array, scale: Array) -> Array:
        mean = jnp.mean(jnp.square(x.astype(jnp.float32)), axis=-1, keepdims=True)
        return scale * (x * jax.lax.rsqrt(mean + self.epsilon)).astype(x.dtype)

    def _heads(self, layer: Params, name: str, x: Array) -> Array:
        return _linear(layer, name, x).reshape(len(x), -1, self.head_width).swapaxes(0, 1)

    def _stack(
        self,
        layers: Params,
        x: Array,
        places: Array,
        bias: Array,
        earlier: Sequence[Pairs] = (),
        source: Memory | None = None,
    ) -> tuple[Array, Pairs]:
        """Each layer attends to its `earlier` pairs and then x's own, and to any `source`."""

        def run(x: Array, own: tuple[Params, Sequence[Pairs], Pairs]) -> tuple[Array, Pairs]:
            layer, earlier, read = own
            h = self._normed(x, layer["attention_norm"])
            q, k, v = (self._heads(layer, name, h) for name in "qkv")
            q, k = self._placed(q, k, places)
            x += _linear(layer, "o", _attend(q, [*earlier, (k, v)], bias))
            if source is not None:
                q = self._heads(layer, "cross_q", self._normed(x, layer["cross_norm"]))
                x += _linear(layer, "cross_o", _attend(q, [read], masked(source.mask)))
            h, act = self._normed(x, layer["feed_norm"]), ACTIVATIONS[self.activation]
            up = _linear(layer, "up", h)
            up = act(_linear(layer, "gate", h)) * up if self.gated else act(up)
            return x + _linear(layer, "down", up), (k, v)

        each = layers, earlier, source and source.pairs
        return jax.lax.scan(jax.checkpoint(run, prevent_cse=False) if self.remat else run, x, each)  # type: ignore[arg-type]


def stack_of(weights: Params, stack: str) -> Params:
    """The weights of one of the `STACKS`, without its name."""
    return {name.removeprefix(stack): x for name, x in weights.items() if name.startswith(stack)}


def masked(visible: Array, bias: Array | float = 0.0) -> Array:
    """What is added to the scores of attention."""
    return jnp.where(visible, bias, jnp.finfo(jnp.float32).min / 2)


def _linear(layer: Params, name: str, x: Array) -> Array:
    y = x @ layer[name]
    if f"{name}_in" in layer:
        y += _LORA_SCALE * (x @ layer[f"{name}_in"]) @ layer[f"{name}_out"]
    return y + layer[f"{name}_bias"] if f"{name}_bias" in layer else y


def _attend(q: Array, parts: Sequence[Pairs], bias: Array) -> Array:
    """Maps q [heads, t, d] to [t, heads * d]. No part is copied, so samples can share one."""
    heads, count, width = q.shape
    q = q.reshape(len(parts[0][0]), -1, width)
    scores = jnp.concatenate([jnp.einsum("gtd,gsd->gts", q, k) for k, _ in parts], axis=2)
    shares = nn.softmax(scores.reshape(heads, count, -1).astype(jnp.float32) + bias)
    each = jax.lax.split(shares.reshape(scores.shape), [k.shape[1] for k, _ in parts], axis=2)
    read = sum(p.astype(v.dtype) @ v for p, (_, v) in zip(each, parts, strict=True))
    return jnp.reshape(read, (heads, count, width)).swapaxes(0, 1).reshape(count, -1)


def with_lora(
    policy: LanguageModel, params: Params, key: Array, rank: int = 8
) -> tuple[LanguageModel, Params]:
    """Adds an adapter that changes nothing yet (Hu et al., 2021), after merging any that is there.

    Returns:
        The policy, and weights with the entry "lora". `algorithms.with_frozen` trains only that.
    """
    policy, params = without_lora(policy, params)
    policy = policy.clone(rank=rank)
    return policy, {**params, "lora": policy._adapter().init(key)["params"]}


def without_lora(policy: LanguageModel, params: Params) -> tuple[LanguageModel, Params]:
    """The same function with no adapter: it is merged into the matrices."""
    base, lora = dict(params["base"]), params.get("lora", {})
    for name in (name for name in base if f"{name}_in" in lora):
        base[name] = base[name] + _LORA_SCALE * lora[f"{name}_in"] @ lora[f"{name}_out"]
    return policy.clone(rank=0), {"base": base}
