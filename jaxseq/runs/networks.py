"""The config keys of the networks that several scripts offer."""

from ml_collections import ConfigDict

from jaxseq._support.errors import InputError
from jaxseq.networks import AttentionModel, Policy
from jaxseq.runs.config import Key


def _check_heads(config: ConfigDict) -> None:
    if config.get("network") != "pointer" and config.width % config.heads:
        raise InputError(f"config key 'heads' must divide the width, {config.width}")


TRANSFORMER_KEYS = {
    "width": Key((64, 96, 128), "the network's hidden units", 1),
    "layers": Key(3, "of a Transformer", 0, 1024),
    "heads": Key(4, "of a Transformer; they must divide the width", 1, check=_check_heads),
}
"""The size of any Transformer."""
ATTENTION_KEYS = TRANSFORMER_KEYS | {
    "hidden": Key(0, "the Attention Model's feed-forward units; 0 for 4 times the width", 0),
    "normalisation": Key("instance", "of its layers", choices=("batch", "instance", "layer")),
    "graph_context": Key(False, "add the mean of the inputs to its decoder's query"),
    "logit_clip": Key(10.0, "bounds the logits, by tanh; 0 for no bound", 0),
    "show_distances": Key(False, "add the logarithms of distances to its attention's scores"),
}
"""Those of `attention_model`."""


def attention_model(config: ConfigDict) -> Policy:
    """The `AttentionModel` that `ATTENTION_KEYS` describe."""
    return AttentionModel(
        width=config.width,
        layers=config.layers,
        heads=config.heads,
        hidden=config.hidden or 4 * config.width,
        normalisation=config.normalisation,
        graph_context=config.graph_context,
        coordinates=2 if config.get("show_distances") else 0,
        logit_clip=config.logit_clip or None,
    )
