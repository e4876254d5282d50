"""Choosing what a typist meant: the word as it stands, or one of the known words near it."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

SPELLINGS, COLUMNS, SYMBOLS, FACTS = 9, 24, 30, 14


class Spellings(NamedTuple):
    """One doubtful word, or with a first axis added, a batch. Row 0 is the word as it was typed.

    Attributes:
        letters: [SPELLINGS, COLUMNS, 2], the typed word and the spelling, aligned by their edits.
            Symbols are below SYMBOLS, and 0 pads the end, or fills a row that has no spelling.
        facts: [SPELLINGS, FACTS], such as how often the spelling follows the word before.
        edits: [SPELLINGS], the edit distance to what was meant. Decoding does not depend on it.
    """

    letters: Array
    facts: Array
    edits: Array


@dataclasses.dataclass(frozen=True)
class Typos:
    """Point at one of the `Spellings`. The score is minus its edit distance to what was meant."""

    def example(self) -> Spellings:
        """A blank instance, from which `init_params` can take its shapes."""
        letters = jnp.ones((SPELLINGS, COLUMNS, 2), jnp.int8)
        facts = jnp.zeros((SPELLINGS, FACTS), jnp.float16)
        return Spellings(letters, facts, jnp.zeros(SPELLINGS, jnp.int8))

    def inputs(self, instance: Spellings) -> tuple[tuple[Array, Array], Array]:
        """The letters and the facts, and which rows hold a spelling."""
        return (instance.letters, instance.facts), instance.letters[:, 0, 0] > 0

    def targets(self, instance: Spellings) -> Array:
        """[1], the word that was meant; or the typed one, if no spelling is right."""
        return jnp.argmax(self.inputs(instance)[1] & (instance.edits == 0))[None]

    def max_steps(self, instance: Spellings) -> int:
        """There is one choice."""
        return 1

    def reset(self, instance: Spellings) -> Array:
        """The state is the chosen row, and -1 until then."""
        return jnp.int32(-1)

    def observe(self, instance: Spellings, state: Array) -> tuple[None, Array]:
        """No view, and every spelling until one is chosen."""
        return None, self.inputs(instance)[1] & (state < 0)

    def step(self, instance: Spellings, state: Array, action: Array) -> Array:
        """Chooses a row."""
        return action

    def score(self, instance: Spellings, state: Array) -> Array:
        """Before the choice it is the typed word's, so the reward is the edits that were saved."""
        return -jnp.float32(instance.edits[jnp.maximum(state, 0)])
