"""A prompt in and its completion out, in the tokens of a pretrained model."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxseq.problems.text.problem import with_end


class Prompt(NamedTuple):
    """One instance, or with a first axis added, a batch. -1 pads the end of the tokens.

    Attributes:
        tokens: [n], with whatever special tokens the model expects around them.
        reference: [m], without an end token; blank if there is none. Decoding does not read it.
        row: a scalar, by which a reward on the host finds the texts as they were typed.
    """

    tokens: Array
    reference: Array
    row: Array


class _Output(NamedTuple):
    tokens: Array  # [steps], those written so far, then -1
    length: Array
    ended: Array


@dataclasses.dataclass(frozen=True)
class Completion:
    """Write tokens, and then an end token. An instance is a `Prompt`.

    Its own score is 0. Wrap it in a `PythonReward`, as `jaxseq.pretrained.with_reward` does.

    Attributes:
        vocabulary_size: of the model.
        ends: the tokens that end an output. The first ends a reference.
        max_tokens: in an output, with its end token.
        context: the most tokens that the model was made for, in a prompt and its output.
        prefix: is put before each prompt's text.
        chat: that text is a user's turn in the model's chat template.
        cut: for training only, and not saved. If set, an episode also stops this many tokens past
            the length that the reference is padded to.
    """

    vocabulary_size: int
    ends: tuple[int, ...]
    max_tokens: int = 128
    context: int = 2048
    prefix: str = ""
    chat: bool = False
    cut: int | None = dataclasses.field(default=None, metadata={"saved": False})

    def example(self) -> Prompt:
        """A blank instance, from which `init_params` can take its shapes."""
        return Prompt(jnp.full(1, -1), jnp.full(1, -1), jnp.int32(0))

    def inputs(self, instance: Prompt) -> tuple[tuple[Array, Array], Array]:
        """The tokens [n] beside blanks [steps] that give a cache its size; and their mask."""
        room = jnp.zeros(self.max_steps(instance), bool)
        return (instance.tokens, room), instance.tokens >= 0

    def critic_inputs(self, instance: Prompt) -> tuple[tuple[Array, Array], Array]:
        """The prompt [n] beside the targets [m + 1]; and the targets' mask."""
        targets = self.targets(instance)
        return (instance.tokens, targets), targets >= 0

    def targets(self, instance: Prompt) -> Array:
        """The reference, the end token, then -1: [m + 1]."""
        return with_end(instance.reference, self.ends[0])

    def max_steps(self, instance: Prompt) -> int:
        """The longest output, with its end token."""
        if self.cut is None:
            return self.max_tokens
        return min(self.max_tokens, len(instance.reference) + self.cut + 1)

    def reset(self, instance: Prompt) -> _Output:
        """The empty output."""
        return _Output(jnp.full(self.max_steps(instance), -1), jnp.int32(0), jnp.bool_(False))

    def observe(self, instance: Prompt, state: _Output) -> tuple[None, Array]:
        """No view, and every token [vocabulary_size] until the end."""
        return None, jnp.full(self.vocabulary_size, ~state.ended)

    def step(self, instance: Prompt, state: _Output, action: Array) -> _Output:
        """Appends a token, or ends."""
        ending = jnp.any(jnp.array(self.ends) == action)
        here = ~ending & (jnp.arange(len(state.tokens)) == state.length)
        return _Output(jnp.where(here, action, state.tokens), state.length + 1, ending)

    def score(self, instance: Prompt, state: _Output) -> Array:
        """Always 0."""
        return jnp.zeros(())

    def solution(self, instance: Prompt, state: _Output) -> Array:
        """The tokens [steps] without the end token, then -1."""
        return state.tokens
