"""The Q critic of a pretrained model."""

from typing import Any

import jax

from jaxseq.algorithms import QCritic
from jaxseq.models.saving import Model
from jaxseq.networks import TokenCritic
from jaxseq.pretrained.tokens import Tokenizer
from jaxseq.types import Params


def token_critic(key: jax.Array, model: Model, tokenizer: Tokenizer) -> tuple[QCritic, Params]:
    """A `TokenCritic` and its first weights, for `algorithms.q_actor_critic`.

    It starts out knowing each token's length, and which tokens the model takes to be alike.
    """
    problem: Any = model.problem
    network, (weights_key, sketch_key) = (
        TokenCritic(size=problem.vocabulary_size),
        jax.random.split(key),
    )
    critic = QCritic(network, actor_states=True)
    params = critic.init(weights_key, model.policy, problem, problem.example())
    lengths = [len(tokenizer.word(x)) * (x not in problem.ends) for x in range(network.size)]
    traits = network.first_traits(sketch_key, model.params["base"]["embedding"], lengths)
    return critic, {**params, "traits": traits}
