"""The networks that choose, and those that predict what the choices will earn."""

from typing import TYPE_CHECKING

from jaxseq._support.lazy import on_first_use

if TYPE_CHECKING:
    from jaxseq.networks.attention_model import AttentionModel
    from jaxseq.networks.critics import Critic, DuelingPointer, StateCritic
    from jaxseq.networks.dispatch_rule import MostWork
    from jaxseq.networks.dispatcher import Dispatcher
    from jaxseq.networks.graph import GraphPointer
    from jaxseq.networks.language import LanguageModel, with_lora, without_lora
    from jaxseq.networks.llama import Llama
    from jaxseq.networks.pointer import PointerNetwork
    from jaxseq.networks.pointer_critic import PointerCritic
    from jaxseq.networks.pointwise import PointwisePointer
    from jaxseq.networks.policy import (
        Policy,
        PolicyWithAdapters,
        PolicyWithUnroll,
        Settings,
    )
    from jaxseq.networks.ruin import RuinPolicy, RuinRule
    from jaxseq.networks.seq2seq import Seq2SeqLSTM
    from jaxseq.networks.shuffled import Shuffled
    from jaxseq.networks.spelling import SpellingPointer
    from jaxseq.networks.t5 import T5
    from jaxseq.networks.text import Seq2SeqGRU
    from jaxseq.networks.token_critic import TokenCritic
    from jaxseq.networks.window import NearestNeighbour, WindowPointer

__all__ = [
    "T5",
    "AttentionModel",
    "Critic",
    "Dispatcher",
    "DuelingPointer",
    "GraphPointer",
    "LanguageModel",
    "Llama",
    "MostWork",
    "NearestNeighbour",
    "PointerCritic",
    "PointerNetwork",
    "PointwisePointer",
    "Policy",
    "PolicyWithAdapters",
    "PolicyWithUnroll",
    "RuinPolicy",
    "RuinRule",
    "Seq2SeqGRU",
    "Seq2SeqLSTM",
    "Settings",
    "Shuffled",
    "SpellingPointer",
    "StateCritic",
    "TokenCritic",
    "WindowPointer",
    "with_lora",
    "without_lora",
]

_HOMES = {
    "attention_model": "AttentionModel",
    "critics": "Critic DuelingPointer StateCritic",
    "dispatch_rule": "MostWork",
    "dispatcher": "Dispatcher",
    "graph": "GraphPointer",
    "language": "LanguageModel with_lora without_lora",
    "llama": "Llama",
    "pointer": "PointerNetwork",
    "pointer_critic": "PointerCritic",
    "pointwise": "PointwisePointer",
    "policy": "Policy PolicyWithAdapters PolicyWithUnroll Settings",
    "ruin": "RuinPolicy RuinRule",
    "seq2seq": "Seq2SeqLSTM",
    "shuffled": "Shuffled",
    "spelling": "SpellingPointer",
    "t5": "T5",
    "text": "Seq2SeqGRU",
    "token_critic": "TokenCritic",
    "window": "NearestNeighbour WindowPointer",
}
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
