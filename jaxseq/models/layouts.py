"""How a published model's `config.json` and weight names map to our networks."""

from collections.abc import Iterator
from typing import Any

from jaxseq._support.errors import InputError
from jaxseq.networks import T5, LanguageModel, Llama
from jaxseq.networks.language import ACTIVATIONS, STACKS

_ENCODER, _DECODER, _LAYER = "encoder.block.{}.layer", "decoder.block.{}.layer", "model.layers.{}"
_PLACES = "block.0.layer.0.SelfAttention.relative_attention_bias"
_T5_NAMES = {
    "embedding": "shared",
    "source_places": f"encoder.{_PLACES}",
    "own_places": f"decoder.{_PLACES}",
    "source_norm": "encoder.final_layer_norm",
    "final_norm": "decoder.final_layer_norm",
    "decoder_cross_norm": f"{_DECODER}.1.layer_norm",
    **{f"decoder_cross_{x}": f"{_DECODER}.1.EncDecAttention.{x}" for x in "qo"},
    **{f"memory_{x}": f"{_DECODER}.1.EncDecAttention.{x}" for x in "kv"},
    **{
        stack + ours: f"{layer}.{theirs}"
        for stack, layer, feed in (("encoder_", _ENCODER, 1), ("decoder_", _DECODER, 2))
        for ours, theirs in {
            **{x: f"0.SelfAttention.{x}" for x in "qkvo"},
            "attention_norm": "0.layer_norm",
            "feed_norm": f"{feed}.layer_norm",
            "gate": f"{feed}.DenseReluDense.wi_0",
            "up": f"{feed}.DenseReluDense.wi_1",
            "down": f"{feed}.DenseReluDense.wo",
        }.items()
    },
}
_LLAMA_NAMES = {
    "embedding": "model.embed_tokens",
    "final_norm": "model.norm",
    "decoder_attention_norm": f"{_LAYER}.input_layernorm",
    "decoder_feed_norm": f"{_LAYER}.post_attention_layernorm",
    **{f"decoder_{x}": f"{_LAYER}.self_attn.{x}_proj" for x in "qkvo"},
    **{f"decoder_{x}": f"{_LAYER}.mlp.{x}_proj" for x in ("gate", "up", "down")},
}
HEAD = "lm_head.weight"
# Published files may hold these: copies, and what the network computes or never reads.
UNUSED = ("embed_tokens.weight", "inv_freq", "EncDecAttention.relative_attention_bias.weight")
# Any other value of these changes what the network computes.
_ONLY = {
    **dict.fromkeys(("quantization_config", "auto_map")),
    **dict.fromkeys(
        ("attention_bias", "mlp_bias", "use_sliding_window", "rope_interleaved"), False
    ),
    "partial_rotary_factor": 1,
}
_STRETCH = "factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"


def published_names(policy: LanguageModel, name: str) -> Iterator[str]:
    """What one of our weights is called in a published file: in each layer, if it has layers."""
    table = {"head": "lm_head", **(_T5_NAMES if isinstance(policy, T5) else _LLAMA_NAMES)}
    theirs = table[name.removesuffix("_bias")] + (".bias" if name.endswith("_bias") else ".weight")
    theirs = theirs if policy.gated else theirs.replace("wi_1", "wi")
    return map(theirs.format, range(policy.shapes()[name][0] if name.startswith(STACKS) else 1))


def network_of(config: dict[str, Any]) -> LanguageModel:
    """Raises `InputError` for what is not implemented, and `KeyError` for a missing setting."""
    config = {key: value for key, value in config.items() if value is not None}
    _check("model_type", config["model_type"], "t5", "llama", "qwen2")
    for key, only in _ONLY.items():
        _check(key, config.get(key, only), only)
    network = _t5(config) if config["model_type"] == "t5" else _llama(config)
    _check("the activation", network.activation, *ACTIVATIONS)
    return network


def _check(name: str, value: object, *known: object) -> None:
    if value not in known:
        advice = f"there is {', '.join(map(str, known))}" if known[0] else ""
        raise InputError(f"{name} {str(value)[:40]!r} is not implemented", advice)


def _t5(config: dict[str, Any]) -> T5:
    feed, tied = config.get("feed_forward_proj", "relu"), config.get("tie_word_embeddings", True)
    usual = "gelu_new" if feed == "gated-gelu" else feed.removeprefix("gated-")
    return T5(
        size=config["vocab_size"],
        width=config["d_model"],
        layers=config.get("num_decoder_layers", config["num_layers"]),
        encoder_layers=config["num_layers"],
        heads=config["num_heads"],
        groups=config["num_heads"],
        head_width=config["d_kv"],
        hidden=config["d_ff"],
        activation=config.get("dense_act_fn", usual),
        gated=feed.startswith("gated-"),
        epsilon=float(config.get("layer_norm_epsilon", 1e-6)),
        tied=tied,
        scaled=config.get("scale_decoder_outputs", tied),
        buckets=config.get("relative_attention_num_buckets", 32),
        max_distance=config.get("relative_attention_max_distance", 128),
        start=config.get("decoder_start_token_id", 0),
    )


def _llama(config: dict[str, Any]) -> Llama:
    rope = config.get("rope_scaling") or config.get("rope_parameters", {})
    kind = rope.get("rope_type", rope.get("type", "default"))
    _check("rope_type", kind, "default", "llama3")
    _check("partial_rotary_factor", rope.get("partial_rotary_factor", 1), 1)
    for layer in config.get("layer_types", ()):
        _check("layer_types", layer, "full_attention")
    heads = config["num_attention_heads"]
    return Llama(
        size=config["vocab_size"],
        width=config["hidden_size"],
        layers=config["num_hidden_layers"],
        heads=heads,
        groups=config.get("num_key_value_heads", heads),
        head_width=config.get("head_dim", config["hidden_size"] // heads),
        hidden=config["intermediate_size"],
        activation=config.get("hidden_act", "silu"),
        epsilon=float(config.get("rms_norm_eps", 1e-6)),
        tied=config.get("tie_word_embeddings", False),
        theta=float(rope.get("rope_theta", config.get("rope_theta", 10_000))),
        stretch=tuple(float(rope[key]) for key in _STRETCH if kind == "llama3"),
        biased=config["model_type"] == "qwen2",
    )
