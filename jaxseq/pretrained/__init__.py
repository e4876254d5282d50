"""The text around a pretrained Transformer: its tokens, its outputs and their rewards."""

from jaxseq.models.published import save_published
from jaxseq.pretrained.completing import Completer
from jaxseq.pretrained.critic import token_critic
from jaxseq.pretrained.rewards import with_reward
from jaxseq.pretrained.tokens import Tokenizer

__all__ = ["Completer", "Tokenizer", "save_published", "token_critic", "with_reward"]
