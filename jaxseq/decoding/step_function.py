"""Beam search for a model that is only a function, dressed as a policy and a problem."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.decoding.beam import beam_search
from jaxseq.decoding.decoder import NO_ACTION, Trajectory
from jaxseq.networks import Policy
from jaxseq.types import PyTree


def beam_search_over(
    step: Callable[[PyTree, Array], tuple[Array, PyTree]],
    carry: PyTree,
    width: int,
    steps: int,
    *,
    start: int | Array = NO_ACTION,
    end: int | None = None,
    temperature: float | Array = 1.0,
    length_bonus: float | Array = 0.0,
) -> Trajectory:
    """`beam_search` over a plain step function, with no policy or problem to write.

    Args:
        step: maps (carry, the previous token) to scores [tokens] and the next carry, for one
            sequence. The scores need not be normalised, and -inf rules a token out.
        carry: the first one, any pytree.
        width: as in `beam_search`, like the other arguments that are not listed here.
        steps: the most tokens in a sequence.
        start: is given as the previous token at the first step.
        end: the token that ends a sequence. Without one, each has `steps` tokens.

    Returns:
        Trajectories [width], the most probable first. A `score` is the sum of the `log_probs`.

    >>> import jax.numpy as jnp
    >>> from jaxseq.decoding import beam_search_over
    >>> chances = jnp.array([[0.5, 0.5], [0.1, 0.9], [0.6, 0.4]])  # After 0, 1 and the start.
    >>> beams = beam_search_over(lambda _, token: (jnp.log(chances[token]), None), None, 2, 2)
    >>> beams.actions[0].tolist(), round(float(jnp.exp(beams.score[0])), 2)
    ([1, 1], 0.36)
    """

    class Stepper(Policy):
        def encode(self, features: PyTree, mask: Array) -> tuple[None, PyTree]:
            return None, carry

        def step(
            self, memory: None, carry: PyTree, previous_action: Array, view: None, allowed: Array
        ) -> tuple[Array, PyTree]:
            return step(carry, jnp.where(previous_action < 0, start, previous_action))

    scores, _ = jax.eval_shape(step, carry, jnp.int32(start))
    check_shapes("the step's scores [actions]", scores, advice="")
    beams = beam_search(
        Stepper(), {}, _Tokens(len(scores), steps, end), None, width,
        temperature=temperature, length_bonus=length_bonus,
    )  # fmt: skip
    return beams._replace(score=jnp.sum(beams.log_probs, axis=1), final_state=None)


@dataclasses.dataclass(frozen=True)
class _Tokens:
    """Any token may follow any other. The state is the length, and whether that is all."""

    size: int
    steps: int
    end: int | None

    def inputs(self, instance: None) -> tuple[None, Array]:
        return None, jnp.zeros(0, bool)

    def max_steps(self, instance: None) -> int:
        return self.steps

    def reset(self, instance: None) -> tuple[Array, Array]:
        return jnp.int32(0), jnp.bool_(False)

    def observe(self, instance: None, state: tuple[Array, Array]) -> tuple[None, Array]:
        return None, jnp.full(self.size, ~state[1])

    def step(self, instance: None, state: tuple[Array, Array], action: Array) -> PyTree:
        length = state[0] + 1
        return length, length == self.steps if self.end is None else action == self.end

    def score(self, instance: None, state: tuple[Array, Array]) -> Array:
        return jnp.zeros(())
