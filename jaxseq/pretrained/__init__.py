"""The text around a pretrained Transformer: its tokens, its outputs and their rewards."""

from typing import TYPE_CHECKING

from jaxseq._support.lazy import on_first_use

if TYPE_CHECKING:
    from jaxseq.models.published import save_published
    from jaxseq.pretrained.completing import Completer
    from jaxseq.pretrained.critic import token_critic
    from jaxseq.pretrained.rewards import with_reward
    from jaxseq.pretrained.tokens import Tokenizer

__all__ = ["Completer", "Tokenizer", "save_published", "token_critic", "with_reward"]

_HOMES = {
    ".models.published": "save_published",
    "completing": "Completer",
    "critic": "token_critic",
    "rewards": "with_reward",
    "tokens": "Tokenizer",
}
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
